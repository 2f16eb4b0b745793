"""Rewards of 0 or 1: the bounded family on two atoms, in closed form."""

cimport cython

from toptwo._core.bets cimport MAX_BETS, LogWealth
from toptwo._core.support.common cimport Pair
from .parametric cimport ParametricStore, bernoulli_divergence
from .posterior cimport Posterior
from toptwo._core.support.rng cimport bitgen_t, gamma
from .unit_interval cimport (
    add_results,
    bounded_grow_wealth,
    bounded_sample_ceiling,
    dirichlet_log_acceptance,
    distance,
    finish_log_wealth,
    start_log_wealth,
)


@cython.final
cdef class BernoulliStore(ParametricStore):
    def __init__(self, n_arms, maximize, epsilon, bets):
        ParametricStore.__init__(self, n_arms, maximize, epsilon, bets)
        self.lowest, self.highest = 0, 1

    cdef bint accepts(self, double reward) noexcept nogil:
        return (reward == 0) | (reward == 1)

    cdef double divergence(self, ptrdiff_t arm, double mean, double u) noexcept nogil:
        return bernoulli_divergence(mean, u)

    cdef double variance(self, ptrdiff_t arm, double mean) noexcept nogil:
        return mean * (1 - mean)

    cdef double sample_ceiling(self, ptrdiff_t arm, int role, double u, double x) noexcept nogil:
        return bounded_sample_ceiling(role, u, x)

    cdef int spread(self, ptrdiff_t arm, int role, double* variance, double* reach) except -1 nogil:
        variance[0] = self.variance(arm, self.centres[arm])
        reach[0] = distance(self.centres[arm], role)
        return 0

    cdef bint shape(self, ptrdiff_t arm, int role, double* third, double* fourth) noexcept nogil:
        cdef double mean = self.centres[arm], variance = mean * (1 - mean)
        third[0], fourth[0] = role * variance * (1 - 2 * mean), variance * (1 - 3 * variance)
        return True

    cdef int log_wealth(self, ptrdiff_t arm, int role, double u, LogWealth* out) except -1 nogil:
        cdef double wins = self.sums[arm] if role > 0 else self.counts[arm] - self.sums[arm]
        cdef double v = distance(u, role)
        cdef double scaled[MAX_BETS]
        start_log_wealth(&self.bets, v, scaled, out)
        add_results(self.bets.n, scaled, distance(u, -role), wins, out)
        add_results(self.bets.n, scaled, -v, self.counts[arm] - wins, out)
        finish_log_wealth(&self.bets, role, v, self.counts[arm], out)
        return 0

    cdef int grow_wealth(
        self, ptrdiff_t arm, int role, double u, double x, double* wealth
    ) except -1 nogil:
        bounded_grow_wealth(&self.bets, role, u, x, wealth)
        return 0


@cython.final
cdef class BetaPosterior(Posterior):
    """Beta(1 + successes, 1 + failures), which is the Dirichlet sampler on two atoms."""

    cdef int tilt(self, ptrdiff_t high, ptrdiff_t low, Pair* tilt) except -1 nogil:
        cdef double n_high = self.arms.counts[high] + 2, n_low = self.arms.counts[low] + 2
        cdef double high_mean = (self.arms.sums[high] + 1) / n_high
        cdef double low_mean = (self.arms.sums[low] + 1) / n_low
        cdef double u = (self.arms.sums[high] + self.arms.sums[low] + 2) / (n_high + n_low)
        tilt.cost = 0
        if high_mean > low_mean:
            tilt.point = u
            tilt.slope = (high_mean - low_mean) * n_high * n_low / ((n_high + n_low) * u * (1 - u))
            tilt.cost = (
                n_high * bernoulli_divergence(high_mean, u)
                + n_low * bernoulli_divergence(low_mean, u)
            )
        return 0

    cdef int tilt_to(self, ptrdiff_t arm, int role, double u, Pair* tilt) except -1 nogil:
        cdef double n = self.arms.counts[arm] + 2, mean = (self.arms.sums[arm] + 1) / n
        tilt.point, tilt.slope = u, n * role * (mean - u) / (u * (1 - u))
        tilt.cost = n * bernoulli_divergence(mean, u) if tilt.slope > 0 else 0
        return 0

    cdef int draw(self, ptrdiff_t arm, int role, const Pair* tilt, bitgen_t* rng) except -1 nogil:
        cdef double n = self.arms.counts[arm], successes = self.arms.sums[arm]
        cdef double bet = role * tilt.slope / (n + 2)
        cdef double ones = gamma(rng, 1 + successes) / (1 + bet * (1 - tilt.point))
        cdef double zeros = gamma(rng, 1 + n - successes) / (1 - bet * tilt.point)
        self.floors[arm] = self.ceilings[arm] = ones / (ones + zeros)
        return 0

    cdef double log_acceptance(
        self, ptrdiff_t high, ptrdiff_t low, const Pair* tilt, double theta_high, double theta_low
    ) noexcept nogil:
        return dirichlet_log_acceptance(
            tilt, self.arms.counts[high] + 2, self.arms.counts[low] + 2, theta_high, theta_low
        )
