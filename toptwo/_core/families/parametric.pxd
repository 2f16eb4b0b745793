from libc.math cimport exp

from toptwo._core.arms cimport Arms
from toptwo._core.support.common cimport Pair, log_1p


cdef class ParametricStore(Arms):
    # A one-parameter exponential family: Kinf is the divergence between two of its members, and
    # a count and a sum are all that an arm needs.

    # KL(mean || u), for u strictly inside the range of means or equal to the mean.
    cdef double divergence(self, ptrdiff_t arm, double mean, double u) noexcept nogil
    cdef double variance(self, ptrdiff_t arm, double mean) noexcept nogil

    # Returns the point u at which W is attained, for arms with a common variance function.
    cdef double meeting_point(self, ptrdiff_t high, ptrdiff_t low, double high_weight,
                              double low_weight, double epsilon) noexcept nogil


cdef inline double log_ratio(double x, double y) noexcept nogil:
    # log(x / y), to full precision when they are close as well.
    return log_1p((x - y) / y) if x > y else -log_1p((y - x) / x)


cdef inline double bernoulli_divergence(double mean, double u) noexcept nogil:
    cdef double total = 0
    if mean > 0:
        total += mean * log_ratio(mean, u)
    if mean < 1:
        total += (1 - mean) * (
            log_1p((u - mean) / (1 - u)) if u > mean else -log_1p((mean - u) / (1 - mean))
        )
    return max(total, 0)


cdef inline double exp_ceiling(double z) noexcept nogil:
    # Returns an upper bound on exp(z). Most bets are tiny, and for them it avoids calling exp.
    if -0.1 < z < 0.1:
        return 1 + z * (1 + z * (0.5 + z * (1.0 / 6 + z * 0.045)))
    return exp(z)


cdef inline void tilt_gammas(
    double larger_shape, double larger_rate, double smaller_shape, double smaller_rate, Pair* tilt
) noexcept nogil:
    # Adding the slope to the first rate and taking it from the second makes the means meet.
    tilt.slope = (
        (larger_shape * smaller_rate - smaller_shape * larger_rate) / (larger_shape + smaller_shape)
    )
    tilt.cost = 0
    if tilt.slope > 0:
        tilt.slope = min(tilt.slope, (1 - 1e-15) * smaller_rate)
        tilt.cost = (
            larger_shape * log_1p(tilt.slope / larger_rate)
            + smaller_shape * log_ratio(smaller_rate - tilt.slope, smaller_rate)
        )


cdef inline void tilt_gamma_to(
    double shape, double rate, int role, double u, Pair* tilt
) noexcept nogil:
    # Adding role * slope to the rate moves the mean to u.
    tilt.slope, tilt.cost = role * (shape / u - rate), 0
    if tilt.slope > 0:
        tilt.slope = min(tilt.slope, (1 - 1e-15) * rate) if role < 0 else tilt.slope
        tilt.cost = shape * log_ratio(rate + role * tilt.slope, rate) - role * tilt.slope * u
