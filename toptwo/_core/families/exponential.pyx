"""Exponential waiting times."""

cimport cython
from libc.math cimport INFINITY, expm1

from toptwo._core.bets cimport MAX_BETS, LogWealth
from toptwo._core.support.common cimport HIGH, Pair
from .parametric cimport ParametricStore, exp_ceiling, log_ratio, tilt_gamma_to, tilt_gammas
from .posterior cimport Posterior
from toptwo._core.support.rng cimport bitgen_t, gamma


@cython.final
cdef class ExponentialStore(ParametricStore):
    cdef double least_reward
    cdef double largest_reward
    cdef double payoffs[2][MAX_BETS]  # 1 - exp(-role * bet), indexed by role == HIGH

    def __init__(self, n_arms, maximize, epsilon, bets, least_reward, largest_reward):
        cdef int m
        ParametricStore.__init__(self, n_arms, maximize, epsilon, bets)
        self.lowest, self.convex_in_rate = 0, True
        self.least_reward, self.largest_reward = least_reward, largest_reward
        for m in range(self.bets.n):
            self.payoffs[False][m] = -expm1(self.bets.sizes[m])
            self.payoffs[True][m] = -expm1(-self.bets.sizes[m])

    cdef bint accepts(self, double reward) noexcept nogil:
        return self.least_reward <= reward <= self.largest_reward

    cdef double divergence(self, ptrdiff_t arm, double mean, double u) noexcept nogil:
        return max((mean - u) / u - log_ratio(mean, u), 0)

    cdef double variance(self, ptrdiff_t arm, double mean) noexcept nogil:
        return mean * mean

    cdef int spread(self, ptrdiff_t arm, int role, double* variance, double* reach) except -1 nogil:
        # These numbers describe the rate at the challenger's point, since Kinf is convex in rates.
        # When that point is epsilon below the leader's, its rate is above a tangent that is
        # `stretch` times as steep.
        cdef double mean = self.centres[arm], stretch = 1
        variance[0], reach[0] = 0, INFINITY
        if role == HIGH or mean > 2 * self.epsilon:
            if role != HIGH:
                stretch = (mean / (mean - self.epsilon)) ** 2
            variance[0], reach[0] = (stretch / mean) ** 2, 1 / mean if role == HIGH else 0
        return 0

    cdef int log_wealth(self, ptrdiff_t arm, int role, double u, LogWealth* out) except -1 nogil:
        cdef double n = self.counts[arm], rate = 1 / u, winnings
        cdef int m
        for m in range(self.bets.n):
            winnings = n * self.centres[arm] * rate * self.payoffs[role == HIGH][m]
            out.values[m] = winnings - n * role * self.bets.sizes[m]
            out.slopes[m] = -winnings * rate
            out.curvatures[m] = 2 * winnings * rate * rate
        return 0

    cdef int grow_wealth(
        self, ptrdiff_t arm, int role, double u, double x, double* wealth
    ) except -1 nogil:
        cdef double ratio = x / u
        cdef int m
        for m in range(self.bets.n):
            wealth[m] *= exp_ceiling(
                ratio * self.payoffs[role == HIGH][m] - role * self.bets.sizes[m]
            )
        return 0


@cython.final
cdef class ExponentialPosterior(Posterior):
    """The rate, 1 / mean, is Gamma(shape count, rate sum). The LOW arm has the larger one."""

    cdef int tilt(self, ptrdiff_t high, ptrdiff_t low, Pair* tilt) except -1 nogil:
        tilt_gammas(self.arms.counts[low], self.arms.sums[low],
                    self.arms.counts[high], self.arms.sums[high], tilt)
        return 0

    cdef int tilt_to(self, ptrdiff_t arm, int role, double u, Pair* tilt) except -1 nogil:
        tilt_gamma_to(self.arms.counts[arm], self.arms.sums[arm], -role, 1 / u, tilt)
        return 0

    cdef int draw(self, ptrdiff_t arm, int role, const Pair* tilt, bitgen_t* rng) except -1 nogil:
        self.floors[arm] = self.ceilings[arm] = (
            (self.arms.sums[arm] - role * tilt.slope) / gamma(rng, self.arms.counts[arm])
        )
        return 0

    cdef double log_acceptance(
        self, ptrdiff_t high, ptrdiff_t low, const Pair* tilt, double theta_high, double theta_low
    ) noexcept nogil:
        return tilt.slope * (1 / theta_low - 1 / theta_high)
