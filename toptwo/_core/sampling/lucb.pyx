"""LUCB: pull the leader and the arm with the most optimistic index, until their intervals part."""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt

from toptwo._core.arms cimport Arms
from toptwo._core.numerics.bracket cimport MAX_STEPS, Bracket, advance, bracket
from toptwo._core.support.common cimport HIGH, LOW
from toptwo._core.pairs cimport PairTable
from toptwo._core.families.parametric cimport bernoulli_divergence
from toptwo._core.support.rng cimport bitgen_t, pick
from .rules cimport SamplingRule
from toptwo._core.stopping.rules cimport StoppingRule
from toptwo._core.stopping.thresholds cimport Threshold

cdef double TOLERANCE = 1e-11
cdef double TIE = 1e-9


cdef inline double divergence(
    Arms arms, bint means_only, ptrdiff_t arm, int side, double u, double* slope
) except -1 nogil:
    # Kinf, or with `means_only` the Bernoulli divergence of bounded arms, which is never larger.
    cdef double gap = side * (arms.means[arm] - u)
    if not means_only:
        return arms.kinf(arm, side, u, slope)
    slope[0] = 0
    if gap <= 0:
        return 0
    if not 0 < u < 1:
        return INFINITY
    slope[0] = gap / (u * (1 - u))
    return bernoulli_divergence(arms.means[arm], u)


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
        if arm < 0:
            arm = pick(rng, self.arms.top, self.arms.find_top())
            self.queued = pick(rng, self.tied, self.find_most_optimistic(arm))
        return arm

    cdef ptrdiff_t find_most_optimistic(self, ptrdiff_t leader) except -1 nogil:
        # An arm's index is beyond the best so far if its divergence there is under the level,
        # so only the arms that set a record need an inversion.
        cdef double level = self.threshold.at(self.arms.n_samples + self.arms.n_pending)
        cdef int side = -self.arms.sign
        cdef double end = self.arms.highest if side == LOW else self.arms.lowest
        cdef double record = 0, reached = 0, used, slope
        cdef ptrdiff_t n_tied = 0, arm
        for arm in range(self.arms.n_arms):
            if arm == leader:
                continue
            if n_tied:
                used = self.arms.weights[arm] * divergence(
                    self.arms, self.means_only, arm, side, record, &slope
                )
                if used > reached + TIE * fabs(level):
                    continue
                if record == end or used >= reached - TIE * fabs(level):
                    self.tied[n_tied] = arm
                    n_tied += 1
                    continue
            self.tied[0], n_tied = arm, 1
            record = self.invert(arm, side, end, level, &reached)
        return n_tied

    cdef double invert(
        self, ptrdiff_t arm, int side, double end, double level, double* reached
    ) except? -1 nogil:
        # The u at which weight * divergence is the level. The search runs over x = -side * u,
        # on the divergence's square root, which is nearly linear.
        cdef double mean = self.arms.means[arm], x = -side * self.indices[arm], following, slope
        cdef double weight = self.arms.weights[arm]
        cdef Bracket ends = bracket(-side * mean, -side * end, fabs(mean))
        cdef int _
        reached[0] = 0
        if mean == end or level <= 0:
            return mean
        if not ends.low < x < ends.high:
            x = advance(&ends, ends.low, -1, 0)
        for _ in range(MAX_STEPS):
            self.indices[arm] = -side * x
            reached[0] = weight * divergence(
                self.arms, self.means_only, arm, side, -side * x, &slope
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


@cython.final
cdef class Separation(StoppingRule):
    """A pair's statistic is the level at which its two intervals just separate."""

    cdef bint means_only

    def __init__(self, PairTable table, Threshold threshold, bint means_only):
        StoppingRule.__init__(self, table, threshold)
        self.means_only = means_only

    cdef int blocks(self, ptrdiff_t arm) except -1 nogil:
        if StoppingRule.blocks(self, arm):
            return True
        cdef double level = self.level
        if self.separation(self.leader, arm, self.arms.epsilon, level, level) > level:
            return False
        self.blocker = arm
        return True

    cdef double pair_statistic(
        self, ptrdiff_t leader, ptrdiff_t arm, double epsilon, double enough
    ) except? -1 nogil:
        if self.pair_cost(leader, arm, epsilon) == 0:
            return 0
        return self.separation(leader, arm, epsilon, -INFINITY, enough)

    cdef double separation(
        self, ptrdiff_t leader, ptrdiff_t arm, double epsilon, double short_of, double enough
    ) except? -1 nogil:
        # At any u, the level lies between the two arms' count * divergence. This returns the
        # lesser, once they have met or both are on one side of the limits given.
        cdef ptrdiff_t high = leader if self.arms.sign == HIGH else arm, low = leader + arm - high
        cdef double n_high = self.arms.counts[high], n_low = self.arms.counts[low]
        cdef Bracket ends = bracket(
            max(self.arms.means[low] - epsilon, self.arms.lowest),
            min(self.arms.means[high], self.arms.highest - epsilon), 0,
        )
        cdef double u = self.pairs[arm].point, below, above, high_slope, low_slope, following
        cdef double assured = 0
        cdef int _
        if ends.low >= ends.high:
            # One arm's interval is stuck at a bound, and only the other's can move.
            if self.arms.means[high] <= self.arms.lowest:
                return n_low * divergence(
                    self.arms, self.means_only, low, LOW, ends.low + epsilon, &low_slope
                )
            return n_high * divergence(
                self.arms, self.means_only, high, HIGH, ends.high, &high_slope
            )
        if not ends.low < u < ends.high:
            u = 0.5 * (ends.low + ends.high)
        for _ in range(MAX_STEPS):
            below = n_high * divergence(self.arms, self.means_only, high, HIGH, u, &high_slope)
            above = n_low * divergence(
                self.arms, self.means_only, low, LOW, u + epsilon, &low_slope
            )
            assured = max(assured, min(below, above))
            if (
                assured > enough or max(below, above) < short_of
                or fabs(above - below) <= TOLERANCE * assured
            ):
                break
            below, above = sqrt(below), sqrt(above)
            following = advance(
                &ends, u, above - below,
                2 * (below - above) / (n_high * high_slope / below + n_low * low_slope / above),
            )
            if following == u:
                break
            u = following
        return assured
