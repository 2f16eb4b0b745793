"""Gaussian rewards with known standard deviations."""

cimport cython
from libc.math cimport fabs, sqrt

from toptwo._core.bets cimport LogWealth
from toptwo._core.support.common cimport Pair
from toptwo._core.support.memory cimport from_sequence
from .parametric cimport ParametricStore, exp_ceiling
from .posterior cimport Posterior
from toptwo._core.support.rng cimport bitgen_t, normal


cdef inline void gaussian_cost(
    double high_mean, double gap, double high_spread, double low_spread, Pair* pair
) noexcept nogil:
    # A spread is a variance divided by a weight.
    pair.slope = gap / (high_spread + low_spread)
    pair.point = high_mean - pair.slope * high_spread
    pair.high_part = 0.5 * pair.slope * (pair.slope * high_spread)
    pair.low_part = 0.5 * pair.slope * (pair.slope * low_spread)
    pair.cost, pair.slack = 0.5 * pair.slope * gap, 0


@cython.final
cdef class GaussianStore(ParametricStore):
    cdef double* sigmas
    cdef double largest_reward

    def __init__(self, n_arms, maximize, epsilon, bets, sigmas, largest_reward):
        ParametricStore.__init__(self, n_arms, maximize, epsilon, bets)
        self.largest_reward = largest_reward
        self.sigmas = self.pool.doubles(n_arms)
        from_sequence(self.sigmas, n_arms, sigmas)

    cdef bint accepts(self, double reward) noexcept nogil:
        return fabs(reward) <= self.largest_reward

    cdef double divergence(self, ptrdiff_t arm, double mean, double u) noexcept nogil:
        return 0.5 * (mean - u) * (mean - u) / self.variance(arm, mean)

    cdef double variance(self, ptrdiff_t arm, double mean) noexcept nogil:
        return self.sigmas[arm] * self.sigmas[arm]

    cdef int swap_cost(
        self, ptrdiff_t high, ptrdiff_t low, double high_weight, double low_weight,
        double epsilon, double tolerance, Pair* pair,
    ) except -1 nogil:
        gaussian_cost(
            self.means[high], (self.means[high] - self.means[low]) + epsilon,
            self.variance(high, 0) / high_weight, self.variance(low, 0) / low_weight, pair,
        )
        return 0

    cdef int spread(self, ptrdiff_t arm, int role, double* variance, double* reach) except -1 nogil:
        variance[0], reach[0] = self.variance(arm, 0), 0
        return 0

    cdef int log_wealth(self, ptrdiff_t arm, int role, double u, LogWealth* out) except -1 nogil:
        cdef double n = self.counts[arm], scale = role / self.sigmas[arm], bet
        cdef int m
        for m in range(self.bets.n):
            bet = self.bets.sizes[m]
            out.values[m] = n * bet * ((self.means[arm] - u) * scale - 0.5 * bet)
            out.slopes[m] = -n * bet * scale
            out.curvatures[m] = 0
        return 0

    cdef int grow_wealth(
        self, ptrdiff_t arm, int role, double u, double x, double* wealth
    ) except -1 nogil:
        cdef double score = role * (x - u) / self.sigmas[arm]
        cdef int m
        for m in range(self.bets.n):
            wealth[m] *= exp_ceiling(self.bets.sizes[m] * (score - 0.5 * self.bets.sizes[m]))
        return 0


@cython.final
cdef class GaussianPosterior(Posterior):
    """Normal(mean, sigma^2 / count). A tilt shifts both centres to the meeting point."""

    cdef GaussianStore gaussian

    def __init__(self, GaussianStore arms):
        Posterior.__init__(self, arms)
        self.gaussian = arms

    cdef inline double spread(self, ptrdiff_t arm) noexcept nogil:
        return self.gaussian.variance(arm, 0) / self.arms.counts[arm]

    cdef int tilt(self, ptrdiff_t high, ptrdiff_t low, Pair* tilt) except -1 nogil:
        cdef double gap = max(self.arms.means[high] - self.arms.means[low], 0)
        gaussian_cost(self.arms.means[high], gap, self.spread(high), self.spread(low), tilt)
        return 0

    cdef int draw(self, ptrdiff_t arm, int role, const Pair* tilt, bitgen_t* rng) except -1 nogil:
        cdef double centre = tilt.point if tilt.slope else self.arms.means[arm]
        self.floors[arm] = self.ceilings[arm] = centre + sqrt(self.spread(arm)) * normal(rng)
        return 0
