"""LUCB: pull the leader and the arm with the most optimistic index, until their intervals part."""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt

from toptwo._core.arms cimport Arms
from toptwo._core.numerics.bracket cimport MAX_STEPS, Bracket, advance, bracket
from toptwo._core.stopping.separation cimport divergence
from toptwo._core.thresholds cimport Threshold
from toptwo._core.support.common cimport LOW
from toptwo._core.support.kernels cimport kernels
from toptwo._core.support.rng cimport bitgen_t, pick

from .rules cimport SamplingRule

cdef double TOLERANCE = 1e-11
cdef double TIE = 1e-9
cdef double HEADROOM = 0.02  # how far the level may rise before all the bounds are found again

cdef enum:
    MANY_ARMS = 16


@cython.final
cdef class LUCB(SamplingRule):
    cdef Threshold threshold
    cdef bint means_only
    cdef ptrdiff_t queued      # the round's second arm, or -1
    cdef double* indices       # each arm's last index, where the next search starts
    cdef ptrdiff_t* tied
    # Each arm's index at a slightly higher level, times its role, so that less is more optimistic.
    cdef double* bounds
    cdef double* bounded_at    # each arm's pulls and samples when its bound was found
    cdef double bounds_level
    cdef ptrdiff_t n_bounded

    def __init__(self, Arms arms, Threshold threshold, bint means_only):
        SamplingRule.__init__(self, arms)
        self.threshold, self.means_only, self.queued = threshold, means_only, -1
        self.indices = self.arena.doubles(arms.n_arms)
        self.bounds = self.arena.doubles(arms.n_arms)
        self.bounded_at = self.arena.doubles(2 * arms.n_arms)
        self.tied = self.arena.indices(arms.n_arms)

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t arm = self.queued
        self.queued = -1
        if arm < 0 or not self.arms.in_play[arm]:
            arm = pick(rng, self.arms.top, self.arms.find_top())
            self.queued = pick(rng, self.tied, self.find_most_optimistic(arm))
        return arm

    cdef ptrdiff_t find_most_optimistic(self, ptrdiff_t leader) except -1 nogil:
        # An arm's index is beyond the best so far if its divergence there is under the level,
        # so only the arms that set a record need an inversion.
        cdef double level = self.threshold.at(self.arms.n_samples + self.arms.n_pending)
        cdef int role = -self.arms.sign
        cdef double end = self.arms.highest if role == LOW else self.arms.lowest
        cdef double record = 0, reached = 0, used, slope
        cdef ptrdiff_t n_tied = 0, arm, i
        for i in range(self.shortlist(leader, role, end, level)):
            arm = self.tied[i]
            if n_tied:
                used = self.arms.planned[arm] * divergence(
                    self.arms, self.means_only, arm, role, record, &slope
                )
                if used > reached + TIE * fabs(level):
                    continue
                if record == end or used >= reached - TIE * fabs(level):
                    self.tied[n_tied] = arm
                    n_tied += 1
                    continue
            self.tied[0], n_tied = arm, 1
            record = self.invert(arm, role, end, level, &reached)
        return n_tied

    cdef ptrdiff_t shortlist(
        self, ptrdiff_t leader, int role, double end, double level
    ) except -1 nogil:
        # Lists in `tied` the arms whose bounds are beyond the index of the likeliest one.
        cdef ptrdiff_t n_arms = self.arms.n_arms, n_listed = 0, arm
        cdef const double* planned = self.arms.planned
        cdef const double* counts = self.arms.counts
        cdef double* then = self.bounded_at
        cdef double reached, index
        if n_arms < MANY_ARMS:
            for arm in range(n_arms):
                self.tied[n_listed] = arm
                n_listed += arm != leader and self.arms.in_play[arm] != 0
            return n_listed
        if self.n_bounded != self.arms.n_in_play or not 0 <= self.bounds_level - level < 0.1:
            self.bounds_level, self.n_bounded = level + HEADROOM, self.arms.n_in_play
            for arm in range(n_arms):
                then[arm], self.bounds[arm] = 0, INFINITY
        self.bounds[leader] = INFINITY
        for arm in range(n_arms):
            if then[arm] != planned[arm] or then[n_arms + arm] != counts[arm]:
                if arm != leader and self.arms.in_play[arm]:
                    index = self.invert(arm, role, end, self.bounds_level, &reached)
                    self.bounds[arm], then[arm] = role * index, planned[arm]
                    then[n_arms + arm] = counts[arm]
        then[leader] = 0
        kernels.select_at_most(self.bounds, n_arms, kernels.minimum(self.bounds, n_arms), self.tied)
        index = role * self.invert(self.tied[0], role, end, level, &reached)
        index = max(index + TIE * fabs(index), self.bounds[self.tied[0]])
        return kernels.select_at_most(self.bounds, n_arms, index, self.tied)

    cdef double invert(
        self, ptrdiff_t arm, int role, double end, double level, double* reached
    ) except? -1 nogil:
        # The u at which weight * divergence is the level. The search runs over x = -role * u,
        # on the divergence's square root, which is nearly linear.
        cdef double mean = self.arms.centres[arm], x = -role * self.indices[arm], following, slope
        cdef double weight = self.arms.planned[arm]
        cdef Bracket ends = bracket(-role * mean, -role * end, fabs(mean))
        cdef int _
        reached[0] = 0
        if mean == end or level <= 0:
            return mean
        if not ends.low < x < ends.high:
            x = advance(&ends, ends.low, -1, 0)
        for _ in range(MAX_STEPS):
            self.indices[arm] = -role * x
            reached[0] = weight * divergence(
                self.arms, self.means_only, arm, role, -role * x, &slope
            )
            if fabs(reached[0] - level) <= TOLERANCE * level:
                break
            following = advance(
                &ends, x, reached[0] - level,
                2 * (sqrt(level * reached[0]) - reached[0]) / (weight * slope),
            )
            if following == x:
                break
            x = following
        return self.indices[arm]

    def get_memory(self):
        return [float(self.queued)]

    def set_memory(self, memory):
        (queued,) = memory
        if not -1 <= queued < self.arms.n_arms:
            raise ValueError("The queued arm does not exist.")
        self.queued = int(queued)
