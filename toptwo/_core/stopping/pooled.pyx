"""The mixture rule with a pool: a virtual arm that gets the results of whichever arm led.

The leader's factor becomes (1 - w) E_leader + w (K - 1) E_pool. The pool bets against the other
arm's point, with no epsilon. docs/stopping.rst has the proof.
"""

cimport cython
from libc.math cimport INFINITY, exp, log

from toptwo._core.arms cimport Arms, leader_part, point_of, scaled
from toptwo._core.bets cimport MAX_BETS, LogWealth
from toptwo._core.support.common cimport Batch, log_1p
from toptwo._core.support.kernels cimport Curve
from toptwo._core.support.memory cimport from_sequence

from .mixture cimport FEW_RESULTS, MixtureRule, Stakes, add_up, watch
from .wealth cimport log_mixture

from toptwo._core.support.state import State, require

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
    cdef double own_shares[MAX_BETS]  # the leader's part of each bet's share, as last worked out
    # Whether the pool's stakes grow as the leader's do, and are kept with them.
    cdef bint merged

    def __init__(self, arms, threshold, matching, Arms pooled, double weight, precisions):
        MixtureRule.__init__(self, arms, threshold, matching)
        self.pooled, self.giver = pooled, -1
        self.log_own, self.log_pooled = log_1p(-weight), log(weight * (self.arms.n_arms - 1))
        self.precisions = self.arena.doubles(self.arms.n_arms)
        from_sequence(self.precisions, self.arms.n_arms, precisions)
        pooled.is_pool = True
        # The pool never looks for Ctrl-C. The real arms do that, unless the caller has turned it
        # off.
        pooled.pacer.next_look = INFINITY

    cdef bint gives(self, ptrdiff_t arm) noexcept nogil:
        # The proof needs the giver to be chosen here, before any of the call's results is seen.
        if self.arms.counts[arm]:
            self.giver = self.arms.recommended()
        return arm == self.giver

    cdef int reserve(self, ptrdiff_t arm, double reward, ptrdiff_t n_entries) except -1 nogil:
        return self.pooled.reserve(0, reward, n_entries) if self.gives(arm) else 0

    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil:
        cdef double before = self.ceiling
        MixtureRule.observe(self, arm, reward, count)
        if arm != self.giver:
            return 0
        cdef double precision = self.precisions[arm]
        cdef double x = scaled(self.arms, reward)
        cdef int role = self.arms.sign
        self.pooled.add(0, reward, count * precision)
        if arm != self.watched_first:
            self.drop_watch()
        # With no shift, the pool gains what the leader does, and the ceiling already allows for
        # that.
        if self.watched_shift and self.ceiling < INFINITY:
            self.ceiling = max(self.ceiling, before + count * self.arms.sample_ceiling(
                arm, role, point_of(self.point, self.watched_shift, -role), x
            ))
        if self.headroom and not self.merged:
            self.grow(self.watched_point, x, precision)
        return 0

    cdef int reserve_many(self, ptrdiff_t arm, const Batch* batch) except -1 nogil:
        return self.pooled.reserve_many(0, batch) if self.gives(arm) else 0

    cdef int observe_many(self, ptrdiff_t arm, const Batch* batch) except -1 nogil:
        cdef ptrdiff_t i
        MixtureRule.observe_many(self, arm, batch)
        if batch.n_entries <= FEW_RESULTS or arm != self.giver:
            return 0
        self.drop_watch()
        if self.precisions[arm] == 1:
            self.pooled.add_many(0, batch)
            return 0
        for i in range(batch.n_entries):
            self.pooled.add(0, batch.values[i], batch.counts[i] * self.precisions[arm])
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

    cdef double current_value(self) noexcept nogil:
        return self.value_of(&self.own) + (0 if self.merged else self.value_of(&self.pool_stakes))

    cdef double excess_over_cost(self, ptrdiff_t arm, double epsilon) except? -1 nogil:
        cdef double u = point_of(self.pairs[arm].point, epsilon, -self.arms.sign), slope
        cdef double pooled = self.log_pooled - leader_part(self.pairs + arm, self.arms.sign)
        if self.pooled.counts[0]:
            pooled += self.pooled.counts[0] * self.pooled.kinf(0, self.arms.sign, u, &slope)
        return log_sum(self.log_own, pooled)

    cdef double rate_offset(self) noexcept nogil:
        # The pool's log-wealth is linear in 1 / u, and would be concave in 1 / (u - shift).
        return 0

    cdef int first_factor(self, double point, double opposite, Curve* out) except -1 nogil:
        # Leaves the sum in `own.latest`, and the pool's part of each bet's share in its own stakes.
        cdef LogWealth* bets = &self.own.latest
        cdef LogWealth* pools = &self.pool_stakes.latest
        cdef Curve own, pool
        cdef double part, apart
        cdef int m
        MixtureRule.first_factor(self, point, opposite, &own)
        log_mixture(self.pooled, 0, self.arms.sign, opposite, &pool, pools)
        out.value = log_sum(self.log_own + own.value, self.log_pooled + pool.value)
        cdef double own_part = exp(self.log_own + own.value - out.value)
        cdef double pool_part = exp(self.log_pooled + pool.value - out.value)
        out.slope = own_part * own.slope + pool_part * pool.slope
        out.curvature = own_part * own.curvature + pool_part * (
            pool.curvature + own_part * (pool.slope - own.slope) ** 2
        )
        for m in range(self.arms.bets.n):
            pools.values[m] *= pool_part
            self.own_shares[m] = own_part * bets.values[m]
            bets.values[m] = self.own_shares[m] + pools.values[m]
            if pools.values[m]:
                part, apart = pools.values[m] / bets.values[m], pools.slopes[m] - bets.slopes[m]
                bets.slopes[m] = (1 - part) * bets.slopes[m] + part * pools.slopes[m]
                bets.curvatures[m] = (1 - part) * bets.curvatures[m] + part * (
                    pools.curvatures[m] + (1 - part) * apart * apart
                )
        return 0

    cdef void keep_best(self) noexcept nogil:
        self.own.best, self.other.best = self.own_shares, self.other.latest.values
        self.pool_stakes.best = self.pool_stakes.latest.values

    cdef void watch_best(self) noexcept nogil:
        cdef int m
        self.merged = self.watched_shift == 0 and self.precisions[self.watched_first] == 1
        for m in range(self.arms.bets.n if self.merged else 0):
            self.own.best[m] += self.pool_stakes.best[m]
        MixtureRule.watch_best(self)
        watch(&self.pool_stakes, self.arms.bets.n, 1)

    def get_state(self):
        return {"pool": {"counts": self.pooled.get_counts(), **self.pooled.get_samples()}}

    def set_state(self, state):
        saved = State(state["pool"])  # which has one arm, however many the experiment has
        counts = saved.numbers("counts", 1)
        require("pool", 0 <= counts[0] <= self.arms.n_samples)
        self.pooled.set_samples(counts, saved)
        require("pool", self.pooled.get_counts() == counts.tolist())
