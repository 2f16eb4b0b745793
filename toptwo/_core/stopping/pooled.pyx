"""The mixture rule with a pool: a virtual arm that gets the results of whichever arm led.

The leader's factor becomes (1 - w) E_leader + w (K - 1) E_pool. The pool bets against the other
arm's mean, with no epsilon. Part of the prior goes to pairs of equal bets, which pays the price of
mixing once instead of twice. docs/stopping.rst has the proof.
"""

cimport cython
from libc.math cimport INFINITY, exp, log

from toptwo._core.arms cimport Arms, leader_part, point_of, scaled
from toptwo._core.bets cimport MAX_BETS, LogWealth
from toptwo._core.support.common cimport HIGH, log_1p
from toptwo._core.support.kernels cimport kernels
from toptwo._core.support.memory cimport from_sequence

from .mixture cimport MixtureRule, Stakes, add_up, watch
from toptwo._core.thresholds cimport Threshold
from .wealth cimport Curve, log_mixture

from toptwo._core.support.state import State, require

cdef struct Parts:
    # Of the leader's factor, scaled so that the objective at their u is 1.
    double own
    double pool


cdef inline double log_sum(double x, double y) noexcept nogil:
    return max(x, y) + log_1p(exp(min(x, y) - max(x, y)))


@cython.final
cdef class PooledRule(MixtureRule):
    """`pooled` has one arm, to which a result of arm i counts as `precisions[i]` <= 1 results."""

    cdef Arms pooled
    cdef double* precisions
    cdef double log_own        # log(1 - w)
    cdef double log_pooled     # log(w (K - 1))
    cdef ptrdiff_t giver       # the arm whose results go to the pool, or -1
    cdef Stakes pool_stakes
    cdef bint merged           # the pool's stakes grow as the leader's do, and are kept with them
    cdef Parts latest_parts
    cdef Parts best_parts
    cdef double blend          # the prior's weight on matched bets
    cdef double matched_priors[MAX_BETS]  # blend / prior: shares have the prior in them already
    cdef double watched_value  # as a multiple of its value when the watch began; -1 if out of date

    def __init__(
        self, Arms arms, Threshold threshold, Arms pooled, double weight, precisions, double blend
    ):
        cdef int m
        MixtureRule.__init__(self, arms, threshold)
        self.pooled, self.giver, self.blend = pooled, -1, blend
        for m in range(arms.bets.n):
            self.matched_priors[m] = blend / arms.bets.priors[m]
        self.log_own, self.log_pooled = log_1p(-weight), log(weight * (arms.n_arms - 1))
        self.precisions = self.pool.doubles(arms.n_arms)
        from_sequence(self.precisions, arms.n_arms, precisions)
        pooled.unused_role = -arms.sign
        pooled.pacer.next_look = INFINITY  # the arms answer Ctrl-C, unless they are told not to

    cdef int reserve(self, ptrdiff_t arm, double reward, ptrdiff_t n_entries) except -1 nogil:
        # The proof needs the giver to be chosen here, before any of the call's results is seen.
        if self.arms.counts[arm]:
            self.giver = self.arms.recommended()
        return self.pooled.reserve(0, reward, n_entries) if arm == self.giver else 0

    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil:
        cdef double before = self.ceiling
        MixtureRule.observe(self, arm, reward, count)
        if self.role_of(arm):
            self.watched_value = -1
        if arm != self.giver:
            return 0
        cdef double precision = self.precisions[arm]
        cdef double x = scaled(self.arms, reward)
        cdef int role = self.arms.sign
        self.pooled.add(0, reward, count * precision)
        if arm != self.watched_first:
            self.drop_watch()
        if self.watched_shift and self.ceiling < INFINITY:  # or else it gains as the leader does
            self.ceiling = max(self.ceiling, before + count * self.arms.sample_ceiling(
                arm, role, point_of(self.point, self.watched_shift, -role), x
            ))
        if self.headroom and not self.merged:
            self.grow(point_of(self.watched_point, self.watched_shift, -role), x, precision)
        return 0

    cdef int grow(self, double u, double x, double precision) except -1 nogil:
        cdef Stakes* stakes = &self.pool_stakes
        cdef double before[MAX_BETS]
        cdef int m
        if precision < 1:
            before = stakes.watched
        self.pooled.grow_wealth(0, self.arms.sign, u, x, stakes.watched)
        if precision < 1:  # f^p is at most 1 + p (f - 1)
            for m in range(self.arms.bets.n):
                stakes.watched[m] = precision * stakes.watched[m] + (1 - precision) * before[m]
        add_up(stakes, self.arms.bets.n)
        return 0

    cdef inline double value_of(self, const Stakes* first, const Stakes* second) noexcept nogil:
        return (1 - self.blend) * first.total * second.total + kernels.triple_dot(
            first.watched, second.watched, self.matched_priors, self.arms.bets.n
        )

    cdef bint watch_holds(self) noexcept nogil:
        cdef Stakes* own = &self.stakes[self.arms.sign == HIGH]
        cdef Stakes* other = &self.stakes[self.arms.sign != HIGH]
        if self.ceiling < self.level or not self.headroom:
            return self.ceiling < self.level
        if self.watched_value < 0:
            self.watched_value = self.value_of(own, other)
            if not self.merged:
                self.watched_value += self.value_of(&self.pool_stakes, other)
        return self.watched_value < self.headroom

    cdef double excess_over_cost(self, ptrdiff_t arm, double epsilon) except? -1 nogil:
        cdef double u = point_of(self.pairs[arm].point, epsilon, -self.arms.sign), slope
        cdef double pooled = self.log_pooled - leader_part(self.pairs + arm, self.arms.sign)
        if self.pooled.counts[0]:
            pooled += self.pooled.counts[0] * self.pooled.kinf(0, self.arms.sign, u, &slope)
        return log_sum(self.log_own, pooled)

    cdef int objective(
        self, ptrdiff_t high, ptrdiff_t low, double u, double epsilon, Curve* out
    ) except -1 nogil:
        cdef int sign = self.arms.sign, m
        cdef ptrdiff_t leader = high if sign == HIGH else low
        cdef double at = point_of(u, epsilon, -sign)
        cdef LogWealth* owns = &self.stakes[sign == HIGH].latest
        cdef LogWealth* others = &self.stakes[sign != HIGH].latest
        cdef LogWealth* pools = &self.pool_stakes.latest
        cdef Curve own, other, pool
        log_mixture(self.arms, leader, sign, point_of(u, epsilon, sign), &own, owns)
        log_mixture(self.arms, high + low - leader, -sign, at, &other, others)
        log_mixture(self.pooled, 0, sign, at, &pool, pools)

        # The bets mixed apart.
        cdef double factor = log_sum(self.log_own + own.value, self.log_pooled + pool.value)
        cdef double own_part = exp(self.log_own + own.value - factor)
        cdef double pool_part = exp(self.log_pooled + pool.value - factor)
        cdef double total = 1 - self.blend, matched
        cdef double slope = total * (own_part * own.slope + pool_part * pool.slope + other.slope)
        # And matched. Their curvature is left out, since it only guides the search.
        for m in range(self.arms.bets.n):
            if others.values[m]:
                matched = others.values[m] * self.matched_priors[m]
                if owns.values[m]:
                    total += matched * own_part * owns.values[m]
                    slope += matched * own_part * owns.values[m] * (
                        owns.slopes[m] + others.slopes[m]
                    )
                if pools.values[m]:
                    total += matched * pool_part * pools.values[m]
                    slope += matched * pool_part * pools.values[m] * (
                        pools.slopes[m] + others.slopes[m]
                    )
        out.value, out.slope = factor + other.value + log(total), slope / total
        out.curvature = other.curvature + own_part * own.curvature + pool_part * (
            pool.curvature + own_part * (pool.slope - own.slope) ** 2
        )
        self.latest_parts = Parts(own_part / total, pool_part / total)
        return 0

    cdef void keep_best(self) noexcept nogil:
        MixtureRule.keep_best(self)
        self.pool_stakes.best, self.best_parts = self.pool_stakes.latest.values, self.latest_parts

    cdef void watch_best(self) noexcept nogil:
        cdef Stakes* own = &self.stakes[self.arms.sign == HIGH]
        cdef int n = self.arms.bets.n, m
        watch(own, n, self.best_parts.own)
        watch(&self.stakes[self.arms.sign != HIGH], n, 1)
        watch(&self.pool_stakes, n, self.best_parts.pool)
        self.merged = self.watched_shift == 0 and self.precisions[self.watched_first] == 1
        if self.merged:
            for m in range(n):
                own.watched[m] += self.pool_stakes.watched[m]
            add_up(own, n)
        self.watched_value = -1

    def get_state(self):
        return {"pool": {"counts": self.pooled.get_counts(), **self.pooled.get_samples()}}

    def set_state(self, state):
        saved = State(state["pool"])  # which has one arm, however many the experiment has
        counts = saved.numbers("counts", 1)
        require("pool", 0 <= counts[0] <= self.arms.n_samples)
        self.pooled.set_samples(counts, saved)
        require("pool", self.pooled.get_counts() == counts.tolist())
