"""The loop of a race by votes: each open arm in turn meets the leader, or the control.

A pair is one number: its first arm times the number of arms, plus its second.
"""

cimport cython

from libc.math cimport INFINITY, sqrt
from libc.stdlib cimport qsort
from libc.string cimport memset

from toptwo._core.goals.goal cimport OPEN, Goal
from toptwo._core.support.interrupts cimport seconds
from toptwo._core.support.rng cimport bit_generator, bitgen_t, uniform
from .standings cimport Standing, arms_allowed, best_first
from .votes cimport Tallies, Tally, VoteEvidence, tally_of

from toptwo._core.support.state import require

# The number of votes between two choices of the leader, as a share of the number of open arms.
cdef double ELECTION_SHARE = 0.5
# The share of the votes that go to the leader's most promising rival.
cdef double FAVOURITE_SHARE = 0.5


@cython.final
cdef class VoteLoop:
    cdef Goal goal
    cdef VoteEvidence evidence
    cdef Tallies tallies
    cdef object generator
    cdef bitgen_t* rng
    cdef ptrdiff_t n_arms
    cdef ptrdiff_t* open_arms  # in order
    cdef ptrdiff_t n_open
    cdef ptrdiff_t* following  # for every arm: the next open one that is not set aside, going round
    cdef ptrdiff_t n_changes   # the goal's n_changes when the open arms were listed
    cdef ptrdiff_t challenger  # the last challenger that was asked for
    cdef double next_election  # the number of votes at which the leader is next chosen
    cdef bint is_test_due      # whether the goal must be tested after the next vote
    cdef public double budget  # in votes. As it runs down, the weakest arms are set aside.
    cdef char* is_aside
    cdef Standing* standings

    def __init__(self, Goal goal, generator):
        self.goal, self.evidence, self.tallies = goal, goal.evidence, goal.arms
        self.generator, self.rng = generator, bit_generator(generator)
        self.n_arms, self.n_changes, self.is_test_due = self.tallies.n_arms, -1, True
        self.open_arms = self.tallies.arena.indices(self.n_arms)
        self.following = self.tallies.arena.indices(self.n_arms)
        self.budget, self.is_aside = INFINITY, <char*>self.tallies.arena.zeros(self.n_arms, 1)
        self.standings = <Standing*>self.tallies.arena.zeros(self.n_arms, sizeof(Standing))

    cdef inline void list_open_arms(self) noexcept nogil:
        cdef ptrdiff_t n_active = 0, first = 0, arm
        if self.n_changes == self.goal.n_changes:
            return
        self.n_changes, self.n_open = self.goal.n_changes, 0
        for arm in range(self.n_arms):
            self.open_arms[self.n_open] = arm
            self.n_open += self.goal.status[arm] == OPEN
            n_active += self.is_active(arm)
        for arm in range(self.n_arms - 1, -1, -1):
            self.is_aside[arm] &= n_active > 1
            first = arm if self.is_active(arm) else first
        for arm in range(self.n_arms - 1, -1, -1):
            self.following[arm] = first
            first = arm if self.is_active(arm) else first

    cdef inline bint is_active(self, ptrdiff_t arm) noexcept nogil:
        return self.goal.status[arm] == OPEN and not self.is_aside[arm]

    cdef void set_aside(self) noexcept nogil:
        cdef double share = self.tallies.n_samples / 2 / self.budget
        cdef ptrdiff_t n_allowed = arms_allowed(self.n_arms, 2, share), arm, i
        for i in range(self.n_open):
            arm = self.open_arms[i]
            self.standings[i] = Standing(
                INFINITY if arm == self.evidence.named_leader or self.tallies.counts[arm] == 0
                else self.evidence.ratings[arm] + 1 / sqrt(self.evidence.precisions[arm]),
                arm,
            )
        qsort(self.standings, self.n_open, sizeof(Standing), best_first)
        for i in range(self.n_open):
            self.is_aside[self.standings[i].arm] = i >= n_allowed
        self.n_changes = -1

    cdef ptrdiff_t choose(self) noexcept nogil:
        cdef ptrdiff_t hub = self.goal.hub if self.goal.hub >= 0 else self.evidence.named_leader
        cdef ptrdiff_t arm = self.evidence.favourite
        # The closest rival needs many votes anyway. Taking them early finds the right leader soon,
        # and then the other arms waste few votes on a wrong one.
        if not (
            self.goal.hub < 0 and arm != hub and self.goal.status[arm] == OPEN
            and uniform(self.rng) < FAVOURITE_SHARE
            and 2 * self.tallies.pending[arm] <= self.tallies.counts[arm]
        ):
            self.list_open_arms()
            arm = self.following[self.challenger]
            arm = self.challenger = self.following[hub] if arm == hub else arm
        return hub * self.n_arms + arm if uniform(self.rng) < 0.5 else arm * self.n_arms + hub

    cdef int change_pending(self, ptrdiff_t first, ptrdiff_t second, double change) except -1 nogil:
        cdef Tally* tally
        change = max(change, -tally_of(self.tallies, first, second).n_pending)
        if change:
            tally = self.tallies.make_tally(first, second)
            tally.n_pending += change
            self.tallies.change_pending(first, change)
            self.tallies.change_pending(second, change)
        return 0

    cdef int elect(self) except -1 nogil:
        cdef ptrdiff_t arm
        if self.goal.hub < 0:
            self.list_open_arms()
            self.evidence.elect(self.open_arms, self.n_open)
            if self.budget < INFINITY:
                self.set_aside()
        else:  # the leader is only reported, and may be any arm
            self.n_changes = -1
            for arm in range(self.n_arms):
                self.open_arms[arm] = arm
            self.evidence.elect(self.open_arms, self.n_arms)
        return 0

    cdef int test(self) except -1 nogil:
        self.is_test_due = False
        if self.goal.winner < 0:
            self.elect()
            self.goal.test()
        return 0

    cdef int take(self, ptrdiff_t first, ptrdiff_t second, double score) except -1 nogil:
        # The goal is tested only when that could change something.
        cdef ptrdiff_t leader = self.evidence.named_leader
        cdef bint is_new = self.tallies.counts[first] == 0 or self.tallies.counts[second] == 0
        cdef bint has_crossed
        self.evidence.add(first, second, score, 1)
        has_crossed = self.evidence.has_crossed(first) | self.evidence.has_crossed(second)
        if self.tallies.n_samples >= 2 * self.next_election:
            self.elect()
            self.next_election = self.tallies.n_samples / 2 + ELECTION_SHARE * (
                self.goal.n_open if self.goal.hub < 0 else 4 * self.n_arms
            )
        if has_crossed and self.goal.hub < 0 and self.evidence.looks[2 * leader].value > (
            self.evidence.level
        ):
            self.elect()
        if has_crossed or is_new or self.is_test_due or leader != self.evidence.named_leader:
            self.is_test_due = False
            self.goal.test()
        return 0

    def bring_back(self):
        """Set no arm aside, until the leader is next chosen."""
        memset(self.is_aside, False, self.n_arms)
        self.n_changes = -1

    def ask_one(self):
        """Return a pair, which is now pending."""
        cdef ptrdiff_t pair = self.choose()
        self.change_pending(pair // self.n_arms, pair % self.n_arms, 1)
        return pair

    def add_pending(self, ptrdiff_t pair, double change):
        self.change_pending(pair // self.n_arms, pair % self.n_arms, change)

    def tell_one(self, ptrdiff_t first, ptrdiff_t second, double score):
        """Record a valid vote before the stop, and test the goal."""
        self.change_pending(first, second, -1)
        self.take(first, second, score)

    def record_many(
        self, const ptrdiff_t[::1] firsts, const ptrdiff_t[::1] opponents, const double[::1] scores,
        const double[::1] counts,
    ):
        """Record valid votes without testing: all of them, or none if memory runs out."""
        cdef ptrdiff_t i
        with nogil:
            for i in range(firsts.shape[0]):
                self.tallies.make_tally(firsts[i], opponents[i])
            for i in range(firsts.shape[0]):
                if counts[i]:
                    self.change_pending(firsts[i], opponents[i], -counts[i])
                    self.evidence.add(firsts[i], opponents[i], scores[i], counts[i])

    def test_now(self):
        """Name the leader, and test the goal."""
        with nogil:
            self.test()

    def run(self, const double[:, ::1] wins, generator, double limit, double duration):
        """Draw votes by these chances of winning, up to `limit` in all, or until time is up."""
        cdef bitgen_t* rng = bit_generator(generator)
        cdef double end = seconds() + duration, luck
        cdef ptrdiff_t pair, first, second, n_drawn = 0
        with nogil:
            while self.goal.winner < 0 and self.tallies.n_samples < 2 * limit:
                pair, luck = self.choose(), uniform(rng)
                first, second = pair // self.n_arms, pair % self.n_arms
                self.take(
                    first, second,
                    1 if luck < wins[first, second] else 0.5 * (luck < 1 - wins[second, first]),
                )
                n_drawn += 1
                if n_drawn % 256 == 0 and seconds() > end:
                    break

    def get_state(self):
        cdef ptrdiff_t arm
        return {
            "challenger": self.challenger,
            "next_election": self.next_election,
            "vote_budget": self.budget,
            "set_aside": [arm for arm in range(self.n_arms) if self.is_aside[arm]],
        }

    def set_state(self, state):
        require("challenger", state["challenger"] in range(self.n_arms))
        require("leader", self.goal.hub >= 0 or self.tallies.in_play[self.evidence.named_leader])
        require("set_aside", set(state["set_aside"]) <= set(range(self.n_arms)))
        self.challenger, self.next_election = state["challenger"], state["next_election"]
        self.budget = state["vote_budget"]
        for arm in state["set_aside"]:
            self.is_aside[<ptrdiff_t>arm] = True
