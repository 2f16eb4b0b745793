"""The best arm, with arms ruled out for good. The rule's threshold must be constant.

An arm is looked at only when it is due. The stop is still tested exactly, in every round.
"""

cimport cython

from toptwo._core.pairs cimport PairTable
from toptwo._core.stopping.rules cimport StoppingRule

from .agenda cimport Agenda, next_due, note_results
from .best_arm cimport BestArmQuestion

import numpy as np

from toptwo._core.support.state import finite_numbers, require

cdef double MARGIN = 1e-9  # over the threshold, which an arm that is out is known to have had
cdef double SWEEP_GROWTH = 1.25
cdef double MIXING_PRICE = 2.3  # a low guess at the nats by which the statistic is under its bound


@cython.final
cdef class KnockoutQuestion(BestArmQuestion):
    cdef Agenda agenda
    cdef double level
    cdef bint answered

    def __init__(self, PairTable table, StoppingRule rule):
        BestArmQuestion.__init__(self, table, rule)
        self.agenda = Agenda(self.arms, SWEEP_GROWTH)
        self.level = rule.current_threshold() + MARGIN

    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil:
        note_results(self.agenda, arm, count)
        return self.rule.observe(arm, reward, count)

    cdef int review(self) except -1 nogil:
        if self.arms.n_in_play > 2:  # with two, ruling one out is stopping
            self.agenda.begin(self.arms.n_in_play)
            while self.agenda.n_due:
                self.look_at(next_due(self.agenda), self.agenda.exact)
        return 0

    cdef int look_at(self, ptrdiff_t arm, bint exact) except -1 nogil:
        cdef double cost = 0, lack = -1, bound, statistic
        cdef ptrdiff_t leader
        if not self.arms.in_play[arm] or not self.arms.counts[arm]:
            return 0
        leader = self.arms.recommended()
        if arm != leader:
            cost = self.rule.pair_cost(leader, arm, 0)
            if exact or cost >= self.agenda.due_costs[arm]:
                bound = cost + self.rule.excess_over_cost(arm, 0)
                statistic = bound - MIXING_PRICE
                if (bound if exact else statistic) > self.level:
                    statistic = self.rule.rough_statistic(leader, arm, 0, self.level)
                if statistic > self.level:
                    self.remove(arm)
                    return 0
                lack = self.level - statistic
        self.agenda.put_off(arm, cost, lack)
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
        knockout = {"in_play": self.arms.get_in_play(), **self.agenda.get_state()}
        return {"knockout": knockout, **self.rule.get_state()}

    def set_state(self, state):
        self.rule.set_state(state)
        self.agenda.set_state(state["knockout"])
        in_play = finite_numbers(state["knockout"], "in_play", self.arms.n_arms)
        for arm in np.flatnonzero(in_play == 0):
            self.remove(arm)
        require("in_play", self.arms.n_in_play > 0)
