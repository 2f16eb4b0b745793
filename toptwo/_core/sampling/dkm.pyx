"""Kinf-DKM: an AdaHedge learner plays the allocation against the cheapest alternative."""

cimport cython
from libc.math cimport INFINITY, exp, fabs, log

from toptwo._core.arms cimport Arms, challenger_part, leader_part
from toptwo._core.support.common cimport Pair
from toptwo._core.support.kernels cimport kernels
from toptwo._core.support.memory cimport from_sequence, to_list
from toptwo._core.support.rng cimport bitgen_t, pick
from .tracking cimport Tracker

# Shares are scaled up so that costs are large, where the solver's tolerance is relative, and
# kept from underflowing to an arm that weighs nothing.
cdef double SCALE = 1e12
cdef double LEAST_SHARE = 1e-12


@cython.final
cdef class DKM(Tracker):
    cdef double gap          # AdaHedge's cumulative mixability gap
    cdef double* gains       # summed over the rounds
    cdef double* targets     # the learner's shares, summed
    cdef double* shares
    cdef double* costs
    cdef Pair* pairs

    def __init__(self, Arms arms):
        Tracker.__init__(self, arms)
        self.gap = 0.01
        self.gains = self.arena.doubles(arms.n_arms)
        self.targets = self.arena.doubles(arms.n_arms)
        self.shares = self.arena.doubles(arms.n_arms)
        self.costs = self.arena.doubles(arms.n_arms)
        self.pairs = <Pair*>self.arena.zeros(arms.n_arms, sizeof(Pair))

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        cdef double rate = log(self.arms.n_arms) / self.gap
        cdef ptrdiff_t leader = pick(rng, self.arms.top, self.arms.find_top()), arm
        self.set_shares(rate)
        self.learn(rate, leader, self.best_response(leader, rng))
        self.follow_pulls()
        for arm in range(self.arms.n_arms):
            self.targets[arm] += self.shares[arm]
        arm = self.starved()
        return arm if arm >= 0 else self.track(self.targets, 1, rng)

    cdef void follow_pulls(self) noexcept nogil:
        # After pulls that it did not choose, or that were cancelled, it starts from the counts as
        # they are. Otherwise a whole batch would go to making up the difference.
        cdef double excess = self.arms.n_samples + self.arms.n_pending
        cdef ptrdiff_t arm
        for arm in range(self.arms.n_arms):
            excess -= self.targets[arm]
        if fabs(excess) > 0.5:
            for arm in range(self.arms.n_arms):
                self.targets[arm] = self.arms.planned[arm]

    cdef void set_shares(self, double rate) noexcept nogil:
        cdef double most = -INFINITY, total = 0
        cdef ptrdiff_t arm
        for arm in range(self.arms.n_arms):
            if self.arms.in_play[arm]:
                most = max(most, self.gains[arm])
        for arm in range(self.arms.n_arms):
            self.shares[arm] = 0
            if self.arms.in_play[arm]:
                self.shares[arm] = max(exp(rate * (self.gains[arm] - most)), LEAST_SHARE)
            total += self.shares[arm]
        for arm in range(self.arms.n_arms):
            self.shares[arm] /= total

    cdef ptrdiff_t best_response(self, ptrdiff_t leader, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t n_arms = self.arms.n_arms, arm
        for arm in range(n_arms):
            self.costs[arm] = INFINITY
            if arm != leader and self.arms.in_play[arm]:
                self.arms.cost(leader, arm, SCALE * self.shares[leader], SCALE * self.shares[arm],
                               self.arms.epsilon, 1e-15, self.pairs + arm)
                self.costs[arm] = self.pairs[arm].cost
        return pick(rng, self.tied, kernels.select_at_most(
            self.costs, n_arms, kernels.minimum(self.costs, n_arms) * (1 + 1e-9), self.tied
        ))

    cdef void learn(self, double rate, ptrdiff_t leader, ptrdiff_t challenger) noexcept nogil:
        # Each of the two arms gains its Kinf at the pair's u, and the others gain nothing.
        cdef const Pair* pair = self.pairs + challenger
        cdef double first_share = self.shares[leader], second_share = self.shares[challenger]
        cdef double first = max(leader_part(pair, self.arms.sign), 0) / (SCALE * first_share)
        cdef double second = max(challenger_part(pair, self.arms.sign), 0) / (SCALE * second_share)
        cdef double most = max(first, second)
        cdef double mix = most + log(
            first_share * exp(rate * (first - most)) + second_share * exp(rate * (second - most))
            + max(1 - first_share - second_share, 0) * exp(-rate * most)
        ) / rate
        self.gap += max(mix - first_share * first - second_share * second, 0)
        self.gains[leader] += first
        self.gains[challenger] += second

    def get_memory(self):
        cdef ptrdiff_t n_arms = self.arms.n_arms
        return [self.gap, *to_list(self.gains, n_arms), *to_list(self.targets, n_arms)]

    def set_memory(self, memory):
        cdef ptrdiff_t n_arms = self.arms.n_arms
        from_sequence(self.gains, n_arms, memory[1:1 + n_arms])
        from_sequence(self.targets, n_arms, memory[1 + n_arms:])
        if not memory[0] > 0:
            raise ValueError("The learner's gap must be positive.")
        self.gap = memory[0]
