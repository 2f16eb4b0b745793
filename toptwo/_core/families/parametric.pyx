"""What one-parameter exponential families have in common."""

from libc.math cimport INFINITY, NAN, fabs
from libc.stdint cimport uint64_t

from toptwo._core.numerics.bracket cimport MAX_STEPS, Bracket, advance, bracket
from toptwo._core.support.common cimport HIGH, LOW, scramble
from toptwo._core.support.memory cimport to_list

from toptwo._core.support.state import require


cdef class ParametricStore(Arms):
    cdef double divergence(self, ptrdiff_t arm, double mean, double u) noexcept nogil:
        return NAN

    cdef double variance(self, ptrdiff_t arm, double mean) noexcept nogil:
        return NAN

    cdef double meeting_point(
        self, ptrdiff_t high, ptrdiff_t low, double high_weight, double low_weight, double epsilon
    ) noexcept nogil:
        cdef double high_mean = self.centres[high], low_mean = self.centres[low]
        cdef double least = max(low_mean - epsilon, self.lowest)
        cdef double most = min(high_mean, self.highest - epsilon)
        cdef double share = high_weight / (high_weight + low_weight)
        cdef double u = least + share * (most - least), following
        cdef double high_precision, low_precision, derivative, step
        cdef int _
        if epsilon == 0 or least >= most:
            return u
        cdef Bracket points = bracket(least, most, 0)
        for _ in range(MAX_STEPS):
            # Fisher scoring: Newton's method with the expected curvature.
            high_precision = high_weight / self.variance(high, u)
            low_precision = low_weight / self.variance(low, u + epsilon)
            derivative = high_precision * (u - high_mean) + low_precision * (u - low_mean + epsilon)
            step = -derivative / (high_precision + low_precision)
            if fabs(derivative) * (points.high - points.low) < 1e-13:
                break
            if fabs(step) < 1e-13 * min(u - least, most - u):
                break
            following = advance(&points, u, derivative, step)
            if following == u:
                break
            u = following
        return u

    cdef int swap_cost(
        self, ptrdiff_t high, ptrdiff_t low, double high_weight, double low_weight,
        double epsilon, double tolerance, Pair* pair,
    ) except -1 nogil:
        cdef double u = self.meeting_point(high, low, high_weight, low_weight, epsilon)
        cdef double high_slope, low_slope
        pair.high_part = high_weight * self.kinf(high, HIGH, u, &high_slope)
        pair.low_part = low_weight * self.kinf(low, LOW, min(u + epsilon, self.highest), &low_slope)
        pair.cost, pair.slack, pair.point = pair.high_part + pair.low_part, 0, u
        # The challenger's own tangent, which stays valid whatever the leader does.
        pair.slope = low_weight * low_slope if self.sign == HIGH else high_weight * high_slope
        if pair.cost == INFINITY:
            # Rounding put u on a bound. Claiming no evidence can only delay a stop.
            pair.cost = pair.slope = pair.high_part = pair.low_part = 0
        return 0

    cdef double kinf(self, ptrdiff_t arm, int role, double u, double* slope) except -1 nogil:
        cdef double gap = role * (self.centres[arm] - u)
        slope[0] = 0
        if gap <= 0:
            return 0
        if not self.lowest < u < self.highest:
            return INFINITY
        slope[0] = gap / self.variance(arm, u)
        return self.divergence(arm, self.centres[arm], u)

    cdef double sample_ceiling(self, ptrdiff_t arm, int role, double u, double x) noexcept nogil:
        if role * (x - u) <= 0:
            return 0
        return self.divergence(arm, x, u) if self.lowest < u < self.highest else INFINITY

    cdef uint64_t fingerprint(self, ptrdiff_t arm) noexcept nogil:
        return scramble(self.centres[arm], scramble(self.variance(arm, self.centres[arm]), 0))

    def get_samples(self):
        return {
            "sums": to_list(self.sums, self.n_arms),
            "sum_errors": to_list(self.sum_errors, self.n_arms),
        }

    def set_samples(self, counts, state):
        sums = state.by_arm("sums", self.n_arms)
        self.set_sums(counts, sums, state.by_arm("sum_errors", self.n_arms))
        for count, mean in zip(counts, self.get_means()):
            require("sums", not count or self.lowest <= mean <= self.highest)

    def set_sums(self, counts, sums, errors):
        """Give arms that have no samples yet these counts and sums."""
        cdef ptrdiff_t arm
        for arm in range(self.n_arms):
            if counts[arm]:
                self.sums[arm], self.sum_errors[arm] = sums[arm], errors[arm]
                self.update_centre(arm, counts[arm])
