"""LUCB's stopping rule: the two arms' intervals have parted."""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt

from toptwo._core.families.parametric cimport bernoulli_divergence
from toptwo._core.numerics.bracket cimport MAX_STEPS, Bracket, advance, bracket
from toptwo._core.support.common cimport HIGH, LOW
from toptwo._core.support.interrupts cimport poll

from .rules cimport StoppingRule
from toptwo._core.thresholds cimport Threshold

cdef double TOLERANCE = 1e-11


cdef double divergence(
    Arms arms, bint means_only, ptrdiff_t arm, int role, double u, double* slope
) except -1 nogil:
    cdef double gap = role * (arms.centres[arm] - u)
    poll(&arms.pacer, 1)
    if not means_only:
        return arms.kinf(arm, role, u, slope)
    slope[0] = 0
    if gap <= 0:
        return 0
    if not 0 < u < 1:
        return INFINITY
    slope[0] = gap / (u * (1 - u))
    return bernoulli_divergence(arms.centres[arm], u)


@cython.final
cdef class Separation(StoppingRule):
    """A pair's statistic is the level at which its two intervals just separate."""

    cdef bint means_only

    def __init__(self, Arms arms, Threshold threshold, bint means_only):
        StoppingRule.__init__(self, arms, threshold)
        self.means_only = means_only

    cdef int blocks(self, ptrdiff_t leader, ptrdiff_t arm, double epsilon) except -1 nogil:
        return (
            StoppingRule.blocks(self, leader, arm, epsilon)
            or self.separation(leader, arm, epsilon, self.level, self.level) <= self.level
        )

    cdef double statistic(
        self, ptrdiff_t leader, ptrdiff_t arm, double epsilon, double enough
    ) except? -1 nogil:
        if self.cost_bound(leader, arm, epsilon) == 0:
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
            max(self.arms.centres[low] - epsilon, self.arms.lowest),
            min(self.arms.centres[high], self.arms.highest - epsilon), 0,
        )
        cdef double u = self.pairs[arm].point, below, above, high_slope, low_slope, following
        cdef double assured = 0
        cdef int _
        if ends.low >= ends.high:
            # One arm's interval is stuck at a bound, and only the other's can move.
            if self.arms.centres[high] <= self.arms.lowest:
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
