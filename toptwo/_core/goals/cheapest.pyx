"""Which is the cheapest arm that is nearly as good as the best?

The arms are the candidate in turn, in order of price. One is out when a dearer arm beats it by more
than within - epsilon, and it is the answer when it trails each dearer arm by less than within.
"""

cimport cython
from libc.math cimport INFINITY

from .goal cimport IN, OPEN, OUT, Claim, Goal

from toptwo._core.support.state import require


@cython.final
cdef class CheapestGoal(Goal):
    """The hub is the candidate."""

    cdef double within
    cdef ptrdiff_t* by_price
    cdef ptrdiff_t place       # the candidate's position in by_price
    cdef char* is_cleared      # whether the candidate is known to be close enough to each arm
    cdef ptrdiff_t n_uncleared
    cdef ptrdiff_t* beaten_by  # the arm that ruled out each arm, or -1

    def __init__(self, evidence, arms, double within, by_price):
        cdef ptrdiff_t i
        Goal.__init__(self, evidence, arms)
        self.within = within / self.arms.width
        self.by_price = self.arms.arena.indices(self.arms.n_arms)
        self.beaten_by = self.arms.arena.indices(self.arms.n_arms)
        self.is_cleared = <char*>self.arms.arena.zeros(self.arms.n_arms, 1)
        for i in range(self.arms.n_arms):
            self.by_price[i], self.beaten_by[i] = by_price[i], -1
        self.next_candidate()

    cdef int claims(self, ptrdiff_t arm, Claim* out) noexcept nogil:
        if arm == self.hub or self.status[arm] != OPEN or self.is_cleared[arm]:
            return 0
        out[0] = Claim(self.hub, arm, self.within, False, True, OPEN, False)
        out[1] = Claim(arm, self.hub, self.arms.epsilon - self.within, True, False, OUT, True)
        return 2

    cdef void next_candidate(self) noexcept nogil:
        cdef ptrdiff_t arm
        while self.place < self.arms.n_arms - 1 and self.status[self.by_price[self.place]] == OUT:
            self.place += 1
        self.hub, self.n_uncleared = self.by_price[self.place], self.n_open - 1
        for arm in range(self.arms.n_arms):
            self.is_cleared[arm] = False
        self.agenda.reviewed_at = 0  # so that every arm is looked at again
        self.n_upheavals += 1

    cdef void certify(self, ptrdiff_t arm, const Claim* claim, double statistic) noexcept nogil:
        if claim.settles_hub:
            self.beaten_by[self.hub] = arm
            self.settle(self.hub, OUT, statistic)
            self.next_candidate()
        else:
            self.is_cleared[arm], self.records[arm] = True, statistic
            self.n_uncleared -= 1
            self.n_changes += 1

    cdef int review(self) except -1 nogil:
        cdef ptrdiff_t place = -1, arm
        while place != self.place:
            place = self.place
            Goal.review(self)
        for arm in range(self.arms.n_arms if self.n_uncleared == 0 else 0):
            if self.status[arm] == OPEN:
                self.settle(arm, IN if arm == self.hub else OUT, self.records[arm])
                self.records[arm] = INFINITY if arm == self.hub else self.records[arm]
        return 0

    cdef void remove(self, ptrdiff_t arm) noexcept nogil:
        Goal.remove(self, arm)
        self.reopen()  # an arm may have been put out by this one

    cdef void reopen(self) noexcept nogil:
        cdef ptrdiff_t arm
        Goal.reopen(self)
        for arm in range(self.arms.n_arms):
            self.beaten_by[arm] = -1
        self.place = 0
        self.next_candidate()

    def _seeming_losers(self):
        """Return the candidates that the leader seems about to put out, and then the next one."""
        cdef ptrdiff_t leader = self.evidence.leader(), arm, i
        found = []
        for i in range(self.place, self.arms.n_arms):
            arm = self.by_price[i]
            if self.status[arm] != OUT:
                found.append(arm)
                if (
                    self.status[arm] == IN or arm == leader or not self.arms.counts[arm]
                    or self.evidence.lead(leader, arm, 0.5 * self.arms.epsilon - self.within) <= 0
                ):
                    break
        return found

    def answer(self):
        return [self._seeming_losers().pop()]

    def needs(self, bint in_full):
        leader, losers, within = self.evidence.leader(), self._seeming_losers(), self.within
        within *= self.arms.width
        guess, rivals = losers.pop(), set(self.candidates()).difference(losers)
        return [[(leader, arm, -within, True)] for arm in losers] + [
            [(guess, arm, within, False)]
            for arm in sorted(rivals - {guess}) if losers or not self.is_cleared[arm]
        ]

    def reasons(self):
        cdef ptrdiff_t arm
        return {
            arm: self.beaten_by[arm] for arm in range(self.arms.n_arms) if self.beaten_by[arm] >= 0
        }

    def get_state(self):
        cdef ptrdiff_t arm
        state = Goal.get_state(self)
        state["goal"]["cleared"] = [self.is_cleared[arm] for arm in range(self.arms.n_arms)]
        state["goal"]["beaten_by"] = [self.beaten_by[arm] for arm in range(self.arms.n_arms)]
        return state

    def set_state(self, state):
        cdef ptrdiff_t n_arms = self.arms.n_arms, arm
        if state.n_added:
            return  # a new arm may be cheaper, or better, so the search starts again
        Goal.set_state(self, state)
        saved = state.part("goal")
        beaten_by, cleared = saved.by_arm("beaten_by", n_arms), saved.by_arm("cleared", n_arms)
        require("beaten_by", beaten_by.max() < n_arms and self.candidates())
        self.next_candidate()
        self.agenda.reviewed_at = self.arms.n_samples
        for arm in range(n_arms):
            self.beaten_by[arm] = int(beaten_by[arm])
            if cleared[arm] and self.status[arm] == OPEN and arm != self.hub:
                self.is_cleared[arm], self.records[arm] = True, saved["records"][arm]
                self.n_uncleared -= 1
