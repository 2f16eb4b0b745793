"""Poisson counts."""

cimport cython
from libc.math cimport expm1, floor

from toptwo._core.bets cimport MAX_BETS, LogWealth
from toptwo._core.support.common cimport HIGH, Pair
from .parametric cimport ParametricStore, exp_ceiling, log_ratio, tilt_gamma_to, tilt_gammas
from .posterior cimport Posterior
from toptwo._core.support.rng cimport bitgen_t, gamma


@cython.final
cdef class PoissonStore(ParametricStore):
    cdef double largest_reward
    cdef double prices[2][MAX_BETS]  # exp(role * bet) - 1, indexed by role == HIGH

    def __init__(self, n_arms, maximize, epsilon, bets, largest_reward):
        cdef int m
        ParametricStore.__init__(self, n_arms, maximize, epsilon, bets)
        self.lowest, self.largest_reward = 0, largest_reward
        for m in range(self.bets.n):
            self.prices[False][m] = expm1(-self.bets.sizes[m])
            self.prices[True][m] = expm1(self.bets.sizes[m])

    cdef bint accepts(self, double reward) noexcept nogil:
        return 0 <= reward <= self.largest_reward and reward == floor(reward)

    cdef double divergence(self, ptrdiff_t arm, double mean, double u) noexcept nogil:
        return max(mean * log_ratio(mean, u) - (mean - u), 0) if mean else u

    cdef double variance(self, ptrdiff_t arm, double mean) noexcept nogil:
        return mean

    cdef int spread(self, ptrdiff_t arm, int role, double* variance, double* reach) except -1 nogil:
        variance[0], reach[0] = self.centres[arm], 0 if role == HIGH else 1
        return 0

    cdef int log_wealth(self, ptrdiff_t arm, int role, double u, LogWealth* out) except -1 nogil:
        cdef double n = self.counts[arm], price
        cdef int m
        for m in range(self.bets.n):
            price = self.prices[role == HIGH][m]
            out.values[m] = n * (role * self.bets.sizes[m] * self.centres[arm] - u * price)
            out.slopes[m] = -n * price
            out.curvatures[m] = 0
        return 0

    cdef int grow_wealth(
        self, ptrdiff_t arm, int role, double u, double x, double* wealth
    ) except -1 nogil:
        cdef int m
        for m in range(self.bets.n):
            wealth[m] *= exp_ceiling(
                role * self.bets.sizes[m] * x - u * self.prices[role == HIGH][m]
            )
        return 0


@cython.final
cdef class PoissonPosterior(Posterior):
    """Gamma(shape 1 + sum, rate count)."""

    cdef int tilt(self, ptrdiff_t high, ptrdiff_t low, Pair* tilt) except -1 nogil:
        tilt_gammas(1 + self.arms.sums[high], self.arms.counts[high],
                    1 + self.arms.sums[low], self.arms.counts[low], tilt)
        return 0

    cdef int tilt_to(self, ptrdiff_t arm, int role, double u, Pair* tilt) except -1 nogil:
        tilt_gamma_to(1 + self.arms.sums[arm], self.arms.counts[arm], role, u, tilt)
        return 0

    cdef int draw(self, ptrdiff_t arm, int role, const Pair* tilt, bitgen_t* rng) except -1 nogil:
        self.floors[arm] = self.ceilings[arm] = (
            gamma(rng, 1 + self.arms.sums[arm]) / (self.arms.counts[arm] + role * tilt.slope)
        )
        return 0
