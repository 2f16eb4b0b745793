"""Normal rewards, each arm with a variance of its own that is not known.

The costs here only guide the sampling. The evidence is T, which `StudentRule` works out.
"""

cimport cython
from libc.math cimport INFINITY, NAN, fabs
from libc.stdint cimport uint64_t

from toptwo._core.bets cimport LogWealth
from toptwo._core.numerics.student cimport log_student
from toptwo._core.numerics.variety cimport VARIETY_SIZE, commonest_count, is_varied, note_value
from toptwo._core.support.common cimport Pair, log_1p, scramble
from toptwo._core.support.memory cimport from_sequence, to_list

import numpy as np

from toptwo._core.support.state import State, require

_MOMENTS = "anchors", "offsets", "scatters", "slacks"


@cython.final
cdef class StudentStore(Arms):
    def __init__(self, n_arms, maximize, epsilon, largest_reward):
        Arms.__init__(self, n_arms, maximize, epsilon, ((0,), (1,)))  # T is the one bet
        self.largest_reward = largest_reward
        self.anchors, self.offsets = self.arena.doubles(n_arms), self.arena.doubles(n_arms)
        self.scatters, self.slacks = self.arena.doubles(n_arms), self.arena.doubles(n_arms)
        self.varieties = <Variety*>self.arena.zeros(n_arms, sizeof(Variety))

    cdef bint accepts(self, double reward) noexcept nogil:
        return fabs(reward) <= self.largest_reward

    cdef void add(self, ptrdiff_t arm, double reward, double count) noexcept nogil:
        cdef double before = self.counts[arm], share = count / (before + count), deviation
        if not before:
            self.anchors[arm] = reward
        deviation = (reward - self.anchors[arm]) - self.offsets[arm]
        self.offsets[arm] += deviation * share
        self.scatters[arm] += deviation * deviation * (before * share)
        note_value(self.varieties + arm, reward - self.anchors[arm], count)
        Arms.add(self, arm, reward, count)

    cdef double gap(self, ptrdiff_t high, ptrdiff_t low) noexcept nogil:
        return (
            (self.anchors[high] - self.anchors[low]) + (self.offsets[high] - self.offsets[low])
            - self.slacks[high] / self.counts[high] - self.slacks[low] / self.counts[low]
        )

    cdef double lead(self, ptrdiff_t arm, int role, double u) noexcept nogil:
        cdef double exact = role * ((self.anchors[arm] - u) + self.offsets[arm])
        return max(exact - self.slacks[arm] / self.counts[arm], 0)

    cdef bint has_evidence(self, ptrdiff_t arm) noexcept nogil:
        return is_varied(self.varieties + arm, self.counts[arm])

    cdef double divergence(self, ptrdiff_t arm, double gap) noexcept nogil:
        # Like log T / n, it levels off as the gap grows. Otherwise a few samples that happen to
        # be close together would seem to settle their arm, which would then never be sampled.
        cdef double n = self.counts[arm], squared = gap * gap
        if not (squared > 0 and self.has_evidence(arm)):
            return 0
        return 0.5 * (n - 1) / n * log_1p(n * squared / (self.scatters[arm] + 0.25 * squared))

    cdef int swap_cost(
        self, ptrdiff_t high, ptrdiff_t low, double high_weight, double low_weight,
        double epsilon, double tolerance, Pair* pair,
    ) except -1 nogil:
        # The objective is not convex. This tries the minimum for known variances, and both ends.
        cdef double gap = max(self.gap(high, low) + epsilon, 0), high_part, low_part
        cdef double high_spread = self.scatters[high] / (self.counts[high] * high_weight)
        cdef double low_spread = self.scatters[low] / (self.counts[low] * low_weight)
        cdef double[3] shares = [high_spread / (high_spread + low_spread), 0, 1]
        cdef int i
        pair.cost, pair.slack, pair.slope = INFINITY, 0, 0
        for i in range(not high_spread + low_spread > 0, 3):
            high_part = high_weight * self.divergence(high, gap * shares[i])
            low_part = low_weight * self.divergence(low, gap * (1 - shares[i]))
            if high_part + low_part < pair.cost:
                pair.cost, pair.point = high_part + low_part, self.centres[high] - gap * shares[i]
                pair.high_part, pair.low_part = high_part, low_part
        return 0

    cdef double kinf(self, ptrdiff_t arm, int role, double u, double* slope) except -1 nogil:
        slope[0] = 0
        return self.divergence(arm, self.lead(arm, role, u))

    cdef int spread(self, ptrdiff_t arm, int role, double* variance, double* reach) except -1 nogil:
        variance[0], reach[0] = 0, INFINITY  # no tangent bounds the cost
        return 0

    cdef uint64_t fingerprint(self, ptrdiff_t arm) noexcept nogil:
        return scramble(self.centres[arm], scramble(self.scatters[arm], 0))

    cdef int log_wealth(self, ptrdiff_t arm, int role, double u, LogWealth* out) except -1 nogil:
        out.values[0] = log_student(self.counts[arm], self.lead(arm, role, u), self.scatters[arm])
        if not self.has_evidence(arm):
            out.values[0] = 0
        out.slopes[0] = out.curvatures[0] = NAN  # so searches bisect
        return 0

    def commonest_counts(self):
        """Return how often, at least, each arm has had its commonest reward."""
        cdef ptrdiff_t arm
        return [commonest_count(self.varieties + arm) for arm in range(self.n_arms)]

    def get_samples(self):
        cdef double* columns[4]
        columns[:] = [self.anchors, self.offsets, self.scatters, self.slacks]
        return {
            "sums": to_list(self.sums, self.n_arms),
            "sum_errors": to_list(self.sum_errors, self.n_arms),
            "varieties": np.reshape(
                to_list(<double*>self.varieties, VARIETY_SIZE * self.n_arms), (-1, VARIETY_SIZE)
            ).T.ravel(),
            **{_MOMENTS[i]: to_list(columns[i], self.n_arms) for i in range(4)},
        }

    def set_samples(self, counts, state):
        cdef double* columns[6]
        cdef ptrdiff_t arm
        columns[:] = [
            self.anchors, self.offsets, self.scatters, self.slacks, self.sums, self.sum_errors
        ]
        for i, name in enumerate((*_MOMENTS, "sums", "sum_errors")):
            values = state.by_arm(name, self.n_arms)
            require(name, name not in ("scatters", "slacks") or (values >= 0).all())
            from_sequence(columns[i], self.n_arms, values)
        for arm in range(self.n_arms):
            if counts[arm]:
                self.update_centre(arm, counts[arm])
                # Summaries and older files do not record ties. A scatter of 0 is the only sign that
                # the rewards were all equal.
                if not self.scatters[arm] > 0:
                    note_value(self.varieties + arm, 0, counts[arm])
        if "varieties" in state:
            size = VARIETY_SIZE * self.n_arms
            saved = State(state, state.n_added, VARIETY_SIZE).by_arm("varieties", size)
            from_sequence(<double*>self.varieties, size, saved.reshape(VARIETY_SIZE, -1).T.ravel())
