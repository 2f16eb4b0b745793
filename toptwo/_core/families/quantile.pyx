"""Arms compared by their q-quantiles, with nothing assumed of their distributions.

If an arm's quantile is at most u, a reward is above u with probability at most 1 - q. If it is at
least u, a reward is below u with probability at most q. So the bets are on those two coins.
"""

cimport cython
from libc.math cimport INFINITY, NAN, ceil, fabs, floor, isfinite, log
from libc.stdlib cimport free

from toptwo._core.arms cimport Arms, scaled, unscaled
from toptwo._core.bets cimport MAX_BETS, LogWealth
from toptwo._core.numerics.ranks cimport (
    Ranks,
    count_below,
    ranks_add,
    ranks_export,
    ranks_reserve,
    value_at_rank,
)
from toptwo._core.support.common cimport HIGH, LOW, Pair, log_1p, unchecked_reward
from toptwo._core.support.memory cimport from_sequence, to_list

import numpy as np

from toptwo._core.support.state import require

# W only guides the sampling, so it need not be exact. The search skips a stretch once the lower
# bound there is at least this share of the least cost found.
cdef double CLOSE_ENOUGH = 0.7


cdef struct Trial:
    double rank  # a rank among the LOW arm's samples
    double point  # the HIGH arm's point that goes with that rank
    double high_part
    double low_part


@cython.final
@cython.no_gc_clear  # __dealloc__ reads the arena's arrays
cdef class QuantileStore(Arms):
    """With `on_logs`, it keeps the rewards' logarithms, so that a shift is a ratio."""

    cdef Ranks* ranks
    cdef double q
    cdef double largest_reward
    # By role == HIGH: the coin's chance of a win, and each bet's factor for a loss and for a win.
    cdef double chances[2]
    cdef double factors[2][2][MAX_BETS]
    cdef double log_factors[2][2][MAX_BETS]

    def __init__(self, n_arms, maximize, epsilon, bets, q, on_logs, largest_reward):
        cdef int side, wins, m
        cdef double gain
        Arms.__init__(self, n_arms, maximize, epsilon, bets)
        self.q, self.on_logs, self.largest_reward = q, on_logs, largest_reward
        self.is_stepwise = True
        self.chances[False], self.chances[True] = q, 1 - q
        for side in range(2):
            for wins in range(2):
                for m in range(self.bets.n):
                    gain = self.bets.sizes[m] * (wins / self.chances[side] - 1)
                    self.factors[side][wins][m] = 1 + gain
                    self.log_factors[side][wins][m] = log_1p(gain)
        self.ranks = <Ranks*>self.arena.zeros(n_arms, sizeof(Ranks))

    def __dealloc__(self):
        cdef ptrdiff_t arm
        for arm in range(self.n_arms if self.ranks != NULL else 0):
            free(self.ranks[arm].nodes)

    cdef bint accepts(self, double reward) noexcept nogil:
        return fabs(reward) <= self.largest_reward and (reward > 0 or not self.on_logs)

    cdef int reserve(self, ptrdiff_t arm, double reward, ptrdiff_t n_entries) except -1 nogil:
        if not self.accepts(reward):  # the callers check, but a search over NaN would never end
            return unchecked_reward(reward)
        return ranks_reserve(self.ranks + arm, n_entries)

    cdef void add(self, ptrdiff_t arm, double reward, double count) noexcept nogil:
        ranks_add(self.ranks + arm, scaled(self, reward), count)
        Arms.add(self, arm, reward, count)

    cdef void update_centre(self, ptrdiff_t arm, double count) noexcept nogil:
        cdef double rank = ceil(self.q * (self.counts[arm] + count) * (1 - 1e-15))
        self.move_centre(arm, count, 0 if self.is_pool else value_at_rank(self.ranks + arm, rank))

    cdef inline double past(self, ptrdiff_t arm, int role, double u) noexcept nogil:
        # A shift is rounded, so a reward that is beyond u by no more than that is no win.
        if not isfinite(u):
            return u
        return u + role * 1e-15 * (fabs(u) + fabs(self.centres[arm]) + self.on_logs)

    cdef inline double wins(self, ptrdiff_t arm, int role, double u) noexcept nogil:
        cdef double below = count_below(self.ranks + arm, self.past(arm, role, u), role == HIGH)
        return self.counts[arm] - below if role == HIGH else below

    cdef inline double divergence(self, ptrdiff_t arm, int role, double wins) noexcept nogil:
        cdef double rate = wins / self.counts[arm], chance = self.chances[role == HIGH]
        if rate <= chance:
            return 0
        if rate >= 1:
            return -log(chance)
        return max(rate * log(rate / chance) + (1 - rate) * log((1 - rate) / (1 - chance)), 0)

    cdef double kinf(self, ptrdiff_t arm, int role, double u, double* slope) except -1 nogil:
        slope[0] = 0
        return self.divergence(arm, role, self.wins(arm, role, u))

    cdef int spread(self, ptrdiff_t arm, int role, double* variance, double* reach) except -1 nogil:
        variance[0], reach[0] = 0, INFINITY  # no tangent bounds the cost
        return 0

    cdef int swap_cost(
        self, ptrdiff_t high, ptrdiff_t low, double high_weight, double low_weight,
        double epsilon, double tolerance, Pair* pair,
    ) except -1 nogil:
        # Searches the LOW arm's samples, from its own quantile to the HIGH arm's, by bisecting
        # their ranks.
        cdef double weights[2]
        weights[0], weights[1] = low_weight, high_weight
        cdef double last = count_below(self.ranks + low, self.centres[high] + epsilon, False) + 1
        cdef Trial start, end
        pair.cost, pair.slack, pair.slope = INFINITY, 0, 0
        self.attempt(high, low, weights, epsilon, ceil(self.q * self.counts[low]), pair, &start)
        self.attempt(high, low, weights, epsilon, last, pair, &end)
        self.narrow(high, low, weights, epsilon, &start, &end, pair)
        return 0

    cdef void attempt(
        self, ptrdiff_t high, ptrdiff_t low, const double* weights, double epsilon, double rank,
        Pair* pair, Trial* out,
    ) noexcept nogil:
        cdef double point = max(self.centres[high] + epsilon, self.centres[low])
        if rank <= self.counts[low]:
            point = value_at_rank(self.ranks + low, rank)
        out.rank, out.point = rank, point - epsilon
        out.high_part = weights[1] * self.divergence(high, HIGH, self.wins(high, HIGH, out.point))
        out.low_part = weights[0] * self.divergence(low, LOW, self.wins(low, LOW, point))
        if out.high_part + out.low_part < pair.cost:
            pair.cost, pair.point = out.high_part + out.low_part, out.point
            pair.high_part, pair.low_part = out.high_part, out.low_part

    cdef void narrow(
        self, ptrdiff_t high, ptrdiff_t low, const double* weights, double epsilon,
        const Trial* start, const Trial* end, Pair* pair,
    ) noexcept nogil:
        cdef Trial middle
        if (
            end.rank - start.rank < 2 or start.point == end.point
            or start.low_part + end.high_part >= CLOSE_ENOUGH * pair.cost
        ):
            return
        self.attempt(
            high, low, weights, epsilon, floor(0.5 * (start.rank + end.rank)), pair, &middle
        )
        self.narrow(high, low, weights, epsilon, start, &middle, pair)
        self.narrow(high, low, weights, epsilon, &middle, end, pair)

    cdef double tighten(self, ptrdiff_t arm, int role, double u) noexcept nogil:
        cdef double wins = self.wins(arm, role, u)
        if not wins:
            return u
        return value_at_rank(
            self.ranks + arm, self.counts[arm] - wins + 1 if role == HIGH else wins
        )

    cdef double point_between(self, ptrdiff_t arm, double start, double end) noexcept nogil:
        cdef double first = count_below(self.ranks + arm, start, True) + 1
        cdef double last = count_below(self.ranks + arm, end, False)
        if first > last:
            return NAN
        return value_at_rank(self.ranks + arm, floor(0.5 * (first + last)))

    cdef int log_wealth(self, ptrdiff_t arm, int role, double u, LogWealth* out) except -1 nogil:
        cdef double wins = self.wins(arm, role, u), losses = self.counts[arm] - wins
        cdef int side = role == HIGH, m
        for m in range(self.bets.n):
            out.values[m] = (
                losses * self.log_factors[side][0][m] + wins * self.log_factors[side][1][m]
            )
            out.slopes[m] = out.curvatures[m] = NAN  # so searches bisect
        return 0

    cdef int grow_wealth(
        self, ptrdiff_t arm, int role, double u, double x, double* wealth
    ) except -1 nogil:
        cdef const double* factors = self.factors[role == HIGH][role * (x - u) > 0]
        cdef int m
        for m in range(self.bets.n):
            wealth[m] *= factors[m]
        return 0

    def get_centres(self):
        cdef ptrdiff_t arm
        return [
            unscaled(self, self.centres[arm]) if self.counts[arm] else NAN
            for arm in range(self.n_arms)
        ]

    def distribution(self, ptrdiff_t arm):
        """Return the arm's distinct rewards, increasing, and their counts."""
        values, counts = ranks_export(self.ranks + arm)
        return np.exp(values) if self.on_logs else values, counts

    def get_samples(self):
        cdef ptrdiff_t arm
        values, counts = zip(*[ranks_export(self.ranks + arm) for arm in range(self.n_arms)])
        return {
            "n_distinct": [len(each) for each in values],
            "rewards": np.concatenate(values),
            "multiplicities": np.concatenate(counts),
            "sums": to_list(self.sums, self.n_arms),
            "sum_errors": to_list(self.sum_errors, self.n_arms),
        }

    def set_samples(self, counts, state):
        n_distinct = state.counts("n_distinct", self.n_arms).astype(np.intp)
        cdef const double[::1] values = state.numbers("rewards", n_distinct.sum())
        multiplicities = state.numbers("multiplicities", n_distinct.sum())
        require("multiplicities", np.all(multiplicities > 0))
        cdef const double[::1] times = multiplicities
        cdef ptrdiff_t start = 0, end, arm, i
        from_sequence(self.sums, self.n_arms, state.by_arm("sums", self.n_arms))
        from_sequence(self.sum_errors, self.n_arms, state.by_arm("sum_errors", self.n_arms))
        for arm in range(self.n_arms):
            end = start + n_distinct[arm]
            for i in range(start, end):
                ranks_reserve(self.ranks + arm, 1)
                ranks_add(self.ranks + arm, values[i], times[i])
            if end > start:
                self.update_centre(arm, multiplicities[start:end].sum())
            start = end
