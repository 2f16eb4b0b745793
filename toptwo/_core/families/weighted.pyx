"""Bounded results with weights, which scale every bet. docs/metrics.rst has the proof."""

cimport cython

from toptwo._core.arms cimport Arms
from toptwo._core.bets cimport MAX_BETS, Bets, LogWealth
from .unit_interval cimport add_results, distance, finish_log_wealth, start_log_wealth

import numpy as np


@cython.final
cdef class WeightedArms(Arms):
    """For the mixture rule alone. Each arm is given whole, as its results, weights and counts.

    Means and weights are from 0 to 1, and no result is past the bound at which a bet on it loses.
    """

    cdef const double[::1] results
    cdef const double[::1] weights
    cdef const double[::1] repeats
    cdef ptrdiff_t* starts  # of each arm's rows, which are in order of weight

    def __init__(self, arms, bets):
        cdef ptrdiff_t arm
        Arms.__init__(self, len(arms), True, 0, bets)
        self.lowest, self.highest, self.starts = 0, 1, self.arena.indices(self.n_arms + 1)
        rows = []
        for arm, (results, weights, counts) in enumerate(arms):
            rows.append(np.array([results, weights, counts]).take(np.argsort(weights), axis=1))
            self.starts[arm + 1] = self.starts[arm] + len(counts)
            if (total := weights @ counts) > 0:
                self.move_centre(arm, total, (weights * counts) @ results / total)
        self.results, self.weights, self.repeats = np.hstack(rows)

    cdef int log_wealth(self, ptrdiff_t arm, int role, double u, LogWealth* out) except -1 nogil:
        # The results of one weight are plain bounded results, under bets that much smaller.
        cdef ptrdiff_t row = self.starts[arm], end = self.starts[arm + 1]
        cdef double v = distance(u, role), weight, count, excess
        cdef double scaled[MAX_BETS]
        cdef Bets stakes = self.bets
        cdef LogWealth part
        cdef int m
        start_log_wealth(&stakes, v, scaled, out)
        while row < end:
            weight, count = self.weights[row], 0
            for m in range(stakes.n):
                stakes.sizes[m] = weight * self.bets.sizes[m]
            start_log_wealth(&stakes, v, scaled, &part)
            while row < end and not self.weights[row] > weight:
                excess = role * (self.results[row] - u)
                add_results(stakes.n, scaled, excess, self.repeats[row], &part)
                count += self.repeats[row]
                row += 1
            finish_log_wealth(&stakes, role, v, count, &part)
            for m in range(stakes.n):
                out.values[m] += part.values[m]
                out.slopes[m] += part.slopes[m]
                out.curvatures[m] += part.curvatures[m]
        return 0
