"""Which arm is best? The leader must beat every other arm in play.

One arm that it does not beat, the blocker, is enough to go on, and the rule watches that pair by a
cheap upper bound. A stop is declared only after every pair has been solved.
"""

from libc.math cimport INFINITY

from toptwo._core.pairs cimport PairTable
from toptwo._core.stopping.rules cimport StoppingRule

from .question cimport Question


cdef class BestArmQuestion(Question):
    def __init__(self, PairTable table, StoppingRule rule):
        Question.__init__(self, table, rule)
        self.blocker = 1

    cdef int is_answered(self) except -1 nogil:
        cdef ptrdiff_t n_arms = self.arms.n_arms, leader = self.arms.recommended(), first, i
        cdef bint same_pair = leader == self.leader and self.arms.in_play[self.blocker]
        if self.rule.is_blocked(same_pair and not self.table.exhaustive):
            return False
        if self.table.exhaustive:
            return self.least_statistic(True) > self.rule.level
        if leader != self.leader:
            self.leader, self.blocker = leader, self.leader
        if self.blocks(self.blocker):
            return False
        if self.arms.n_in_play > 2:
            self.table.find_cheapest(leader)
            if self.table.cheapest[0] != self.blocker and self.blocks(self.table.cheapest[0]):
                return False
        # The scan starts after the old blocker. Starting at arm 0 would solve the arms that have
        # already passed over and over, and make the end of a run quadratic.
        first = self.blocker
        for i in range(1, n_arms):
            if self.blocks((first + i) % n_arms):
                return False
        return True

    cdef int blocks(self, ptrdiff_t arm) except -1 nogil:
        if arm == self.leader or not self.arms.in_play[arm]:
            return False
        if not self.rule.blocks(self.leader, arm, self.arms.epsilon):
            return False
        self.blocker = arm
        return True

    cdef double least_statistic(self, bint exhaustive) except? -1 nogil:
        cdef ptrdiff_t leader = self.arms.recommended(), arm, i
        cdef double least = INFINITY
        for i in range(self.arms.n_arms):
            arm = (self.blocker + i) % self.arms.n_arms
            if arm != leader and self.arms.in_play[arm]:
                least = min(least, self.rule.pair_statistic(
                    leader, arm, self.arms.epsilon, INFINITY if exhaustive else least
                ))
        return least

    def statistic(self):
        cdef double least
        with nogil:
            least = self.least_statistic(False)
        return least

    def answer(self):
        return [self.arms.recommended()]

    def candidates(self):
        cdef double level = self.threshold()
        cdef ptrdiff_t leader = self.arms.recommended(), arm
        return [
            arm for arm in range(self.arms.n_arms)
            if self.arms.in_play[arm] and (
                arm == leader or self.arms.counts[arm] == 0
                or self.rule.pair_statistic(leader, arm, 0, level) <= level
            )
        ]

    def get_state(self):
        return self.rule.get_state()  # the blocker only saves time

    def set_state(self, state):
        self.rule.set_state(state)
