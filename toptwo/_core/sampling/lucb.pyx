"""LUCB: pull the leader and the arm with the most optimistic index, until their intervals part."""

cimport cython
from libc.math cimport fabs, sqrt

from toptwo._core.arms cimport Arms
from toptwo._core.numerics.bracket cimport MAX_STEPS, Bracket, advance, bracket
from toptwo._core.stopping.separation cimport divergence
from toptwo._core.stopping.thresholds cimport Threshold
from toptwo._core.support.common cimport LOW
from toptwo._core.support.rng cimport bitgen_t, pick

from .rules cimport SamplingRule

cdef double TOLERANCE = 1e-11
cdef double TIE = 1e-9


@cython.final
cdef class LUCB(SamplingRule):
    cdef Threshold threshold
    cdef bint means_only
    cdef ptrdiff_t queued      # the round's second arm, or -1
    cdef double* indices       # each arm's last index, where the next search starts
    cdef ptrdiff_t* tied

    def __init__(self, Arms arms, Threshold threshold, bint means_only):
        SamplingRule.__init__(self, arms)
        self.threshold, self.means_only, self.queued = threshold, means_only, -1
        self.indices = self.pool.doubles(arms.n_arms)
        self.tied = self.pool.indices(arms.n_arms)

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
        cdef ptrdiff_t n_tied = 0, arm
        for arm in range(self.arms.n_arms):
            if arm == leader or not self.arms.in_play[arm]:
                continue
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

    cdef double invert(
        self, ptrdiff_t arm, int role, double end, double level, double* reached
    ) except? -1 nogil:
        # The u at which weight * divergence is the level. The search runs over x = -role * u,
        # on the divergence's square root, which is nearly linear.
        cdef double mean = self.arms.means[arm], x = -role * self.indices[arm], following, slope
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
