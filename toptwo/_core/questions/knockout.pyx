"""The best arm, with arms ruled out for good. The rule's threshold must be constant.

Working out every pair's statistic in every round would take most of the time, so an arm is looked
at when it is due. That can only delay its going. The stop is still tested exactly, in every round.
The schedule is saved, so that a loaded experiment goes on as the original would.
"""

cimport cython

from toptwo._core.pairs cimport PairTable
from toptwo._core.stopping.rules cimport StoppingRule
from toptwo._core.support.memory cimport from_sequence, to_list

from .best_arm cimport BestArmQuestion

import numpy as np

from toptwo._core.support.state import finite_numbers, require

cdef double MARGIN = 1e-9        # over the threshold, which an arm that is out is known to have had
cdef double PATIENCE = 0.4       # of the growth in its count that an arm seems to need
cdef double LEAST_GROWTH = 0.01
cdef double SWEEP_GROWTH = 1.25  # of all samples, between looks at the arms that get none
cdef double MIXING_PRICE = 2.3   # a low guess at the nats by which the statistic is under its bound


@cython.final
cdef class KnockoutQuestion(BestArmQuestion):
    cdef double level
    cdef double* due_counts   # an arm is looked at when its count gets here,
    cdef double* due_costs    # and closely if W has got here
    cdef ptrdiff_t* due
    cdef ptrdiff_t n_due
    cdef double reviewed_at   # numbers of samples
    cdef double next_sweep
    cdef bint answered

    def __init__(self, PairTable table, StoppingRule rule):
        BestArmQuestion.__init__(self, table, rule)
        self.level = rule.current_threshold() + MARGIN
        self.due_counts = self.arms.pool.doubles(self.arms.n_arms)
        self.due_costs = self.arms.pool.doubles(self.arms.n_arms)
        self.due = self.arms.pool.indices(self.arms.n_arms)

    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil:
        cdef double before = self.arms.counts[arm] - count
        if before < self.due_counts[arm] <= self.arms.counts[arm] and self.n_due < self.arms.n_arms:
            self.due[self.n_due] = arm
            self.n_due += 1
        return self.rule.observe(arm, reward, count)

    cdef int review(self) except -1 nogil:
        cdef double n_samples = self.arms.n_samples
        cdef ptrdiff_t arm
        # A large batch pays for an exact look at every arm.
        cdef bint exact = n_samples > self.reviewed_at and (
            self.reviewed_at == 0 or n_samples - self.reviewed_at >= self.arms.n_in_play
        )
        if self.arms.n_in_play == 2:
            return 0  # ruling one out is stopping
        if exact or n_samples >= self.next_sweep:
            self.n_due = 0
            for arm in range(self.arms.n_arms):
                self.look_at(arm, exact)
            self.next_sweep = max(SWEEP_GROWTH * n_samples, n_samples + 2 * self.arms.n_in_play)
        while self.n_due:
            self.n_due -= 1
            self.look_at(self.due[self.n_due], False)
        self.reviewed_at = n_samples
        return 0

    cdef int look_at(self, ptrdiff_t arm, bint exact) except -1 nogil:
        cdef double count = self.arms.counts[arm], cost, bound, statistic, shortfall = 1
        cdef ptrdiff_t leader
        if not self.arms.in_play[arm] or not count:
            return 0
        leader = self.arms.recommended()
        if arm != leader:
            cost = self.rule.pair_cost(leader, arm, 0)
            if exact or cost >= self.due_costs[arm]:
                bound = cost + self.rule.excess_over_cost(arm, 0)
                statistic = bound - MIXING_PRICE
                if (bound if exact else statistic) > self.level:
                    statistic = self.rule.rough_statistic(leader, arm, 0, self.level)
                if statistic > self.level:
                    self.remove(arm)
                    return 0
                self.due_costs[arm] = cost + self.level - statistic
            shortfall = 1 - cost / max(self.due_costs[arm], MARGIN)
        self.due_counts[arm] = count * (1 + max(PATIENCE * shortfall, LEAST_GROWTH))
        return 0

    cdef int is_answered(self) except -1 nogil:
        self.answered = BestArmQuestion.is_answered(self)
        return self.answered

    def statistic(self):
        # An arm that is out counts as it stands now, or as it stood then if that is more.
        cdef double least = BestArmQuestion.statistic(self)
        cdef ptrdiff_t leader = self.arms.recommended(), arm
        with nogil:
            for arm in range(self.arms.n_arms):
                if least > self.level and not self.arms.in_play[arm] and self.arms.counts[arm]:
                    least = min(least, max(self.level, self.rule.pair_statistic(
                        leader, arm, self.arms.epsilon, least
                    )))
        return least

    def candidates(self):
        if self.answered:
            return BestArmQuestion.candidates(self)
        return np.flatnonzero(self.arms.get_in_play()).tolist()

    def get_state(self):
        cdef ptrdiff_t n_arms = self.arms.n_arms
        knockout = {
            "in_play": self.arms.get_in_play(),
            "due_counts": np.array(to_list(self.due_counts, n_arms)),
            "due_costs": np.array(to_list(self.due_costs, n_arms)),
            "next_sweep": self.next_sweep,
        }
        return {"knockout": knockout, **self.rule.get_state()}

    def set_state(self, state):
        cdef ptrdiff_t n_arms = self.arms.n_arms, arm
        knockout = state["knockout"]
        self.rule.set_state(state)
        from_sequence(self.due_counts, n_arms, finite_numbers(knockout, "due_counts", n_arms))
        from_sequence(self.due_costs, n_arms, finite_numbers(knockout, "due_costs", n_arms))
        self.reviewed_at, self.next_sweep = self.arms.n_samples, knockout["next_sweep"]
        for arm in np.flatnonzero(finite_numbers(knockout, "in_play", n_arms) == 0):
            self.remove(arm)
        require("in_play", self.arms.n_in_play > (state["verdict"] is None))
