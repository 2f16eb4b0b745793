"""Which arm is best? The leader must beat every other arm in play.

One arm that it does not beat, the blocker, is enough to go on, and the evidence may watch that pair
by a cheap upper bound. A stop is declared only after every pair has been worked out.
"""

cimport cython
from libc.math cimport INFINITY

from .goal cimport OPEN, OUT, Goal

from toptwo._core.support.state import require

cdef double SWEEP_GROWTH = 1.25
cdef double LEAST_MIXING_LOSS = 2.3  # a low guess at how far a statistic is under its bound


@cython.final
cdef class BestArmGoal(Goal):
    """With `rules_out`, an arm that has lost is out for good. That needs a constant threshold.

    `exhaustive` works out every pair at every test, as a reference for the tests.
    """

    cdef bint rules_out
    cdef bint exhaustive
    cdef ptrdiff_t leader  # the leader at the last test
    cdef ptrdiff_t blocker

    def __init__(self, evidence, arms, bint rules_out, bint exhaustive):
        Goal.__init__(self, evidence, arms, SWEEP_GROWTH)
        self.rules_out, self.exhaustive, self.blocker = rules_out, exhaustive, 1

    cdef int review(self) except -1 nogil:
        # With two arms in play, ruling one out is stopping.
        return Goal.review(self) if self.rules_out and self.n_open > 2 else 0

    cdef int test_some(self, const ptrdiff_t* arms, ptrdiff_t n_arms) except -1 nogil:
        cdef ptrdiff_t i
        if self.winner >= 0 or not self.rules_out or self.n_open <= 2:
            return self.test()
        for i in range(n_arms):
            if self.status[arms[i]] == OPEN:
                self.look_at(arms[i])
        if self.is_answered():
            self.winner = self.evidence.leader()
        return 0

    cdef int look_at(self, ptrdiff_t arm) except -1 nogil:
        cdef ptrdiff_t leader = self.evidence.leader()
        cdef double cost = 0, lack = -1, bound, found
        cdef bint is_thorough = self.agenda.is_thorough
        if arm != leader:
            cost = self.evidence.cost_bound(leader, arm, 0)
            if is_thorough or cost >= self.agenda.due_costs[arm]:
                bound = cost + self.evidence.excess_over_cost(arm, 0)
                found = bound - LEAST_MIXING_LOSS
                if (bound if is_thorough else found) > self.level:
                    found = self.evidence.rough_statistic(leader, arm, 0, self.level)
                if found > self.level:
                    self.settle(arm, OUT, found)
                    return 0
                lack = self.level - found
        self.agenda.put_off(arm, cost, lack)
        return 0

    cdef void settle(self, ptrdiff_t arm, int status, double statistic) noexcept nogil:
        Goal.settle(self, arm, status, statistic)
        self.arms.remove(arm)
        self.evidence.arms.remove(arm)

    cdef int is_answered(self) except -1 nogil:
        if self.arms.n_unseen:
            return False
        cdef ptrdiff_t n_arms = self.arms.n_arms, leader = self.evidence.leader(), first, i
        cdef bint same_pair = leader == self.leader and self.arms.in_play[self.blocker]
        if self.evidence.is_blocked(same_pair and not self.exhaustive):
            return False
        if self.exhaustive:
            return self.least_statistic() > self.evidence.level
        if leader != self.leader:
            self.leader, self.blocker = leader, self.leader
        if self.blocks(self.blocker):
            return False
        # The runner-up is the likeliest to block. After that, the scan starts from the old blocker:
        # starting at arm 0 would make the end of a run quadratic in the number of arms.
        first, i = self.blocker, self.runner_up()
        if i != first and self.blocks(i):
            return False
        for i in range(1, n_arms):
            if self.blocks((first + i) % n_arms):
                return False
        return True

    cdef ptrdiff_t runner_up(self) noexcept nogil:
        cdef ptrdiff_t found = self.blocker, arm
        cdef double least = INFINITY
        for arm in range(self.arms.n_arms):
            if self.arms.deficits[arm] < least and arm != self.leader:
                found, least = arm, self.arms.deficits[arm]
        return found

    cdef int blocks(self, ptrdiff_t arm) except -1 nogil:
        if arm == self.leader or not self.arms.in_play[arm]:
            return False
        if not self.evidence.blocks(self.leader, arm, self.arms.epsilon):
            return False
        self.blocker = arm
        return True

    cdef double least_statistic(self) except? -1 nogil:
        cdef ptrdiff_t leader = self.evidence.leader(), arm, i
        cdef double least = INFINITY, epsilon = self.arms.epsilon
        for i in range(self.arms.n_arms):
            arm = (self.blocker + i) % self.arms.n_arms
            if arm != leader and self.arms.in_play[arm]:
                if not self.evidence.is_tied(leader, arm, epsilon):
                    least = min(least, self.evidence.statistic(
                        leader, arm, epsilon, INFINITY if self.exhaustive else least
                    ))
        return least

    def statistic(self):
        cdef ptrdiff_t leader = self.evidence.leader(), arm
        cdef double least
        with nogil:
            self.update_level()
            least = self.least_statistic()
            for arm in range(self.arms.n_arms if self.rules_out else 0):
                if least > self.level and self.status[arm] == OUT and self.arms.counts[arm]:
                    least = min(least, self.evidence.settled_statistic(
                        leader, arm, self.arms.epsilon, self.records[arm], least
                    ))
        return least

    def answer(self):
        return [self.evidence.leader()]

    def candidates(self):
        if self.rules_out and self.winner < 0:
            return Goal.candidates(self)
        cdef double level = self.evidence.current_threshold()
        cdef ptrdiff_t leader = self.evidence.leader(), arm
        return [
            arm for arm in Goal.candidates(self)
            if arm == leader or self.arms.counts[arm] == 0
            or self.evidence.statistic(leader, arm, 0, level) <= level
        ]

    def needs(self, bint in_full):
        leader, arms = self.evidence.leader(), Goal.candidates(self)
        return [[(leader, arm, 0.0, True)] for arm in arms if arm != leader]

    def set_state(self, state):
        Goal.set_state(self, state)
        require("status", self.n_open > 0 and not self.accepted())
