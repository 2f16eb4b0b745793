"""The base of the goals."""

from libc.math cimport INFINITY

from toptwo._core.evidence cimport count_of
from toptwo._core.support.memory cimport to_list
from .agenda cimport note_results

import numpy as np

from toptwo._core.support.state import require

cdef double MARGIN = 1e-9  # how far over the threshold a settled arm's statistic is known to be


cdef class Goal:
    def __init__(self, Evidence evidence, Arms arms, double sweep_growth=1.05):
        # `arms` are the evidence's own, unless that has stand-ins for summaries.
        self.evidence, self.arms = evidence, arms
        self.agenda = Agenda(arms, sweep_growth, not evidence.is_frequent)
        self.status = <signed char*>arms.arena.zeros(arms.n_arms, 1)
        self.records = arms.arena.doubles(arms.n_arms)
        self.listed = arms.arena.indices(arms.n_arms)
        self.winner, self.hub = -1, NO_ARM
        Goal.reopen(self)

    cdef int claims(self, ptrdiff_t arm, Claim* out) noexcept nogil:
        return 0

    cdef int test(self) except -1 nogil:
        if self.winner < 0:
            self.review()
            if self.is_answered():
                self.winner = self.evidence.leader()
        return 0

    cdef int test_some(self, const ptrdiff_t* arms, ptrdiff_t n_arms) except -1 nogil:
        return self.test()

    cdef int review(self) except -1 nogil:
        cdef ptrdiff_t n_kept = 0, arm, i
        if self.agenda.begin(self.n_open):
            self.update_level()
            self.n_upheavals += self.agenda.is_thorough and self.n_open > 1
            for i in range(self.n_listed):
                arm = self.listed[i]
                if self.status[arm] == OPEN and self.arms.counts[arm]:
                    self.look_at(arm)
            for i in range(self.n_listed):
                self.listed[n_kept] = self.listed[i]
                n_kept += self.status[self.listed[i]] == OPEN
            self.n_listed = n_kept
        elif self.agenda.n_due:
            self.update_level()
        while self.agenda.n_due:
            self.agenda.n_due -= 1
            arm = self.agenda.due[self.agenda.n_due]
            if self.status[arm] == OPEN:
                self.look_at(arm)
        return 0

    cdef int look_at(self, ptrdiff_t arm) except -1 nogil:
        cdef Claim claims[MOST_CLAIMS]
        cdef const Claim* claim
        cdef double most = 0, lack = INFINITY, cost, found
        cdef int i
        for i in range(self.claims(arm, claims)):
            claim = claims + i
            if not self.has_results(claim):
                return 0
            found = cost = self.evidence.cost_bound(claim.first, claim.second, claim.shift)
            most = max(most, cost)
            if self.agenda.is_thorough or cost >= self.agenda.due_costs[arm]:
                if claim.allows_tie and self.evidence.is_tied(
                    claim.first, claim.second, claim.shift
                ):
                    found = INFINITY
                elif cost > self.level:
                    found = self.evidence.rough_statistic(
                        claim.first, claim.second, claim.shift, self.level
                    )
                if found > self.level:
                    self.certify(arm, claim, found)
                    return 0
                lack = min(lack, self.level - found)
        self.agenda.put_off(arm, most, lack if lack < INFINITY else -1)
        return 0

    cdef bint has_results(self, const Claim* claim) noexcept nogil:
        return count_of(self.arms, claim.first) > 0 and count_of(self.arms, claim.second) > 0

    cdef void certify(self, ptrdiff_t arm, const Claim* claim, double statistic) noexcept nogil:
        self.settle(arm, claim.outcome, statistic)

    cdef void settle(self, ptrdiff_t arm, int status, double statistic) noexcept nogil:
        self.n_open -= self.status[arm] == OPEN
        self.n_changes += 1
        self.status[arm] = status
        # A rough statistic depends on where its search began, which is not saved.
        self.records[arm] = self.level if self.evidence.is_frequent else statistic

    cdef int is_answered(self) except -1 nogil:
        return self.n_open == 0

    cdef void observe(self, ptrdiff_t arm, double count) noexcept nogil:
        note_results(self.agenda, arm, count)

    cdef void remove(self, ptrdiff_t arm) noexcept nogil:
        self.arms.remove(arm)
        self.evidence.arms.remove(arm)
        self.settle(arm, OUT, INFINITY)

    cdef void reopen(self) noexcept nogil:
        cdef ptrdiff_t arm
        for arm in range(self.arms.n_arms):
            self.status[arm] = OPEN if self.arms.in_play[arm] else OUT
            self.listed[arm], self.records[arm] = arm, INFINITY
        self.n_open, self.n_listed = self.arms.n_in_play, self.arms.n_arms
        self.agenda.reviewed_at = 0
        self.n_changes += 1

    cdef int update_level(self) except -1 nogil:
        self.level = self.evidence.threshold.at(max(self.arms.n_samples, 1)) + MARGIN
        return 0

    cdef tuple describe(self, const Claim* claim):
        cdef double shift = claim.shift - claim.has_epsilon * self.arms.epsilon
        return claim.first, claim.second, shift * self.arms.width, claim.has_epsilon

    def test_now(self):
        with nogil:
            self.test()

    def test_every_arm(self):
        """Do the same, with a close look at each open arm, whether or not it is due."""
        self.agenda.reviewed_at = 0
        self.test_now()

    def set_winner(self, ptrdiff_t winner):
        """Take back a saved verdict, or with -1, drop the verdict."""
        self.winner = winner

    def retire(self, ptrdiff_t arm):
        """Take an arm out of play."""
        self.remove(arm)

    def statistic(self):
        """Return the least evidence among the comparisons that the answer needs."""
        # An open arm may have passed the threshold without having been examined yet. Until it is,
        # its statistic is reported as just under the threshold.
        cdef Claim claims[MOST_CLAIMS]
        cdef const Claim* claim
        cdef double least = INFINITY, found
        cdef ptrdiff_t arm
        cdef int n_claims, i
        self.update_level()
        for arm in range(self.arms.n_arms):
            n_claims = self.claims(arm, claims) if self.arms.in_play[arm] else 0
            if self.status[arm] == OPEN and n_claims:
                found = -INFINITY
                for i in range(n_claims):
                    claim = claims + i
                    found = max(found, self.evidence.statistic(
                        claim.first, claim.second, claim.shift, least
                    ))
                least = min(least, found, self.level - 2 * MARGIN)
            elif not self.n_open and self.arms.in_play[arm]:
                found = max(self.records[arm], self.level)  # the threshold may have grown
                for i in range(n_claims):
                    claim = claims + i
                    if claim.outcome == self.status[arm]:
                        found = self.evidence.settled_statistic(
                            claim.first, claim.second, claim.shift, found, least
                        )
                least = min(least, found)
        return least

    def answer(self):
        """Return the arms in the present answer. There is at least one result."""
        cdef Claim claims[MOST_CLAIMS]
        cdef const Claim* claim
        cdef ptrdiff_t arm
        cdef int i
        answer = self.accepted()
        for arm in range(self.arms.n_arms):
            for i in range(self.claims(arm, claims) if self.status[arm] == OPEN else 0):
                claim = claims + i
                if claim.outcome == IN and self.has_results(claim):
                    if self.evidence.lead(claim.first, claim.second, claim.shift) > 0:
                        answer.append(arm)
        return sorted(answer)

    def accepted(self):
        """Return the arms that are in the answer for good."""
        cdef ptrdiff_t arm
        return [arm for arm in range(self.arms.n_arms) if self.status[arm] == IN]

    def candidates(self):
        """Return the arms not ruled out of the answer."""
        cdef ptrdiff_t arm
        return [arm for arm in range(self.arms.n_arms) if self.status[arm] != OUT]

    def wanted(self):
        """Return the arms of which more results are wanted."""
        cdef ptrdiff_t arm
        return [
            arm for arm in range(self.arms.n_arms) if self.status[arm] == OPEN or arm == self.hub
        ]

    def needs(self, bint in_full):
        """Return lists of claims, such that certifying any one of each list would end the run.

        A claim is its two arms, its shift without epsilon, and whether it has epsilon too. Unless
        `in_full`, a goal that `has_many_comparisons` gives only the closest.
        """
        cdef Claim claims[MOST_CLAIMS]
        cdef ptrdiff_t arm
        cdef int i
        return [
            [self.describe(claims + i) for i in range(self.claims(arm, claims))]
            for arm in range(self.arms.n_arms) if self.status[arm] == OPEN
        ]

    def reasons(self):
        """Return the arm that put each out, if the goal settles arms by one opponent."""
        return {}

    def has_many_comparisons(self):
        """Tell whether there are too many open comparisons to report on every one."""
        return False

    def get_state(self):
        cdef ptrdiff_t arm
        return {"goal": {
            "status": [self.status[arm] for arm in range(self.arms.n_arms)],
            "records": np.array(to_list(self.records, self.arms.n_arms)),
            **self.agenda.get_state(),
        }}

    def set_state(self, state):
        cdef ptrdiff_t n_arms = self.arms.n_arms, arm
        saved = state.part("goal")
        statuses = saved.by_arm("status", n_arms)
        records = saved.by_arm("records", n_arms, finite=False)
        require("status", np.isin(statuses, (OUT, OPEN, IN)).all())
        self.update_level()
        for arm in range(n_arms):
            if statuses[arm] != OPEN:
                self.settle(arm, int(statuses[arm]), 0)
                self.records[arm] = max(records[arm], self.level)
        self.agenda.set_state(saved)
