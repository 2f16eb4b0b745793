"""Gaussian rewards with known standard deviations."""

cimport cython
from libc.math cimport erfc, fabs, log1p, sqrt
from libc.string cimport memcmp

from toptwo._core.bets cimport LogWealth
from toptwo._core.support.common cimport Pair
from toptwo._core.support.interrupts cimport poll
from toptwo._core.support.kernels cimport kernels
from toptwo._core.support.memory cimport from_sequence
from .parametric cimport ParametricStore, exp_ceiling
from .posterior cimport Posterior
from toptwo._core.support.rng cimport bitgen_t, exponential, normal

cdef enum:
    MANY_ARMS = 64

cdef double TAIL = 2.4  # standard deviations, which one draw in 120 exceeds
cdef double TAIL_RATE = -log1p(-0.5 * erfc(TAIL / sqrt(2)))


cdef inline double normal_in_tail(bitgen_t* rng) noexcept nogil:
    # Marsaglia's method.
    cdef double excess
    while True:
        excess = exponential(rng) / TAIL
        if 2 * exponential(rng) > excess * excess:
            return TAIL + excess


cdef inline double normal_below_tail(bitgen_t* rng) noexcept nogil:
    cdef double z = normal(rng)
    while z > TAIL:
        z = normal(rng)
    return z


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
        self.sigmas = self.arena.doubles(n_arms)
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
            self.centres[high], (self.centres[high] - self.centres[low]) + epsilon,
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
            out.values[m] = n * bet * ((self.centres[arm] - u) * scale - 0.5 * bet)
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
    cdef double* reaches     # each arm's deficit if its draw were at the edge of the tail
    cdef double* reached_at  # the arm's count when its reach was worked out
    cdef ptrdiff_t n_in_play
    cdef double* drawn_in    # the last call in which each arm was drawn
    cdef double n_calls

    def __init__(self, GaussianStore arms):
        Posterior.__init__(self, arms)
        self.gaussian, self.is_sparse = arms, arms.n_arms >= MANY_ARMS
        self.reaches = self.arena.doubles(arms.n_arms)
        self.reached_at = self.arena.doubles(arms.n_arms)
        self.drawn_in = self.arena.doubles(arms.n_arms)

    cdef inline double deficit(self, ptrdiff_t arm, double z) noexcept nogil:
        return self.arms.deficits[arm] - z * sqrt(self.spread(arm))

    cdef void update_reaches(self) noexcept nogil:
        cdef ptrdiff_t n_arms = self.arms.n_arms, start = 0, size = 64, arm
        cdef const double* counts = self.arms.counts
        cdef bint all_stale = self.n_in_play != self.arms.n_in_play
        self.n_in_play = self.arms.n_in_play
        while start < n_arms:
            size = min(size, n_arms - start)
            if all_stale or memcmp(counts + start, self.reached_at + start, size * sizeof(double)):
                for arm in range(start, start + size):
                    if all_stale or counts[arm] != self.reached_at[arm]:
                        self.reaches[arm] = self.deficit(arm, TAIL)
                        self.reached_at[arm] = counts[arm]
            start += size

    cdef ptrdiff_t plain_best(self, bitgen_t* rng) except -1 nogil:
        # Skips from one draw in the tail to the next. Of the other arms, only those that could
        # still win are drawn.
        if not self.is_sparse:
            return Posterior.plain_best(self, rng)
        cdef ptrdiff_t n_arms = self.arms.n_arms, best = self.arms.recommended(), first = best
        cdef ptrdiff_t n_listed, arm = -1, i
        cdef double least = self.deficit(first, normal(rng)), drawn, skip
        poll(&self.arms.pacer, n_arms // 100)
        self.update_reaches()
        self.n_calls += 1
        self.drawn_in[first] = self.n_calls
        while True:
            skip = exponential(rng) / TAIL_RATE
            if skip >= n_arms - 1 - arm:
                break
            arm += 1 + <ptrdiff_t>skip
            if arm != first:
                drawn, self.drawn_in[arm] = self.deficit(arm, normal_in_tail(rng)), self.n_calls
                if drawn < least:
                    best, least = arm, drawn
        n_listed = kernels.select_at_most(self.reaches, n_arms, least, self.tied)
        for i in range(n_listed):
            arm = self.tied[i]
            if self.drawn_in[arm] != self.n_calls and self.reaches[arm] < least:
                drawn = self.deficit(arm, normal_below_tail(rng))
                if drawn < least:
                    best, least = arm, drawn
        return best

    cdef inline double spread(self, ptrdiff_t arm) noexcept nogil:
        return self.gaussian.variance(arm, 0) / self.arms.counts[arm]

    cdef int tilt(self, ptrdiff_t high, ptrdiff_t low, Pair* tilt) except -1 nogil:
        cdef double gap = max(self.arms.centres[high] - self.arms.centres[low], 0)
        gaussian_cost(self.arms.centres[high], gap, self.spread(high), self.spread(low), tilt)
        return 0

    cdef int draw(self, ptrdiff_t arm, int role, const Pair* tilt, bitgen_t* rng) except -1 nogil:
        cdef double centre = tilt.point if tilt.slope else self.arms.centres[arm]
        self.floors[arm] = self.ceilings[arm] = centre + sqrt(self.spread(arm)) * normal(rng)
        return 0
