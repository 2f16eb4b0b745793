"""Top Two sampling for any goal: take the least settled claim, and pull one of its two arms."""

cimport cython
from libc.math cimport INFINITY, log

from toptwo._core.arms cimport VALUE, leader_share
from toptwo._core.goals.goal cimport EACH_OUTSIDE, MOST_CLAIMS, OPEN, Claim, Goal
from toptwo._core.pairs cimport PairTable
from toptwo._core.support.common cimport Pair
from toptwo._core.support.kernels cimport kernels
from toptwo._core.support.memory cimport from_sequence, to_list
from toptwo._core.support.rng cimport bitgen_t, pick, uniform
from .top_two cimport Exploring

import numpy as np

# An arm keeps its hardest opponent for a number of turns, which is this share of that opponent's
# pulls. That spares most searches.
cdef double TURN_SHARE = 0.2
cdef double MOST_TURNS = 12
# The tolerance is tight so that a loaded run, whose solves have no earlier solution to start from,
# goes on as the original does.
cdef double TOLERANCE = 1e-9


@cython.final
cdef class GoalDirected(Exploring):
    cdef Goal goal
    cdef PairTable table
    # How near each arm was to being settled when last chosen: infinite if it has no claim. Working
    # out one arm's claims a round keeps the rounds quick, and only the sampling depends on it.
    cdef double* scores
    cdef ptrdiff_t n_changes  # the goal's n_changes at the last call of follow_goal
    cdef ptrdiff_t n_upheavals
    cdef char* opponents      # the goal's `outside`, as the table last knew it
    cdef double* partners     # the opponent that each arm was last sampled against,
    cdef double* turns        # and how many more times it will be
    cdef Pair* pairs          # each arm's claims, with pending pulls counted
    cdef ptrdiff_t* tied

    def __init__(self, Goal goal, PairTable table, exploration):
        cdef ptrdiff_t n_arms = table.arms.n_arms
        Exploring.__init__(self, table.arms, exploration)
        self.goal, self.table, self.n_changes, self.n_upheavals = goal, table, -1, -1
        self.scores = self.arena.doubles(n_arms)
        self.partners, self.turns = self.arena.doubles(n_arms), self.arena.doubles(n_arms)
        self.pairs = <Pair*>self.arena.zeros(MOST_CLAIMS * n_arms, sizeof(Pair))
        self.tied = self.arena.indices(n_arms)
        table.eligible = self.opponents = <char*>self.arena.zeros(n_arms, 1)

    cdef void follow_goal(self) noexcept nogil:
        cdef Claim claims[MOST_CLAIMS]
        cdef ptrdiff_t arm
        self.n_changes = self.goal.n_changes
        for arm in range(self.arms.n_arms):
            if self.goal.status[arm] != OPEN or not self.goal.claims(arm, claims):
                self.scores[arm] = INFINITY
            elif self.scores[arm] == INFINITY:
                self.scores[arm] = 0
            if self.goal.outside != NULL and self.opponents[arm] != self.goal.outside[arm]:
                self.opponents[arm] = self.goal.outside[arm]
                self.table.forget(arm)

    cdef ptrdiff_t choose_freely(self, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t n_arms = self.arms.n_arms, arm
        cdef double least
        if self.n_changes != self.goal.n_changes:
            self.follow_goal()
        if self.n_upheavals != self.goal.n_upheavals:
            for arm in range(n_arms):
                if self.scores[arm] < INFINITY:
                    self.turns[arm] = 0
                    self.pull_for(arm, rng)
            self.n_upheavals = self.goal.n_upheavals
        least = kernels.minimum(self.scores, n_arms)
        if least == INFINITY:
            return self.arms.lightest(False)
        arm = pick(rng, self.tied, kernels.select_at_most(self.scores, n_arms, least, self.tied))
        return self.pull_for(arm, rng)

    cdef ptrdiff_t pull_for(self, ptrdiff_t arm, bitgen_t* rng) except -1 nogil:
        # Brings the arm's score up to date, and returns the arm to pull for its sake.
        cdef Claim claims[MOST_CLAIMS]
        cdef Pair* pairs = self.pairs + MOST_CLAIMS * arm
        cdef double pulls = self.arms.planned[arm], cost
        cdef int n_claims = self.goal.claims(arm, claims), nearest = 0, i
        cdef bint is_penalized = True
        for i in range(n_claims):
            if claims[i].second == EACH_OUTSIDE:
                claims[i].second = self.hardest_opponent(claims + i, pairs + i, rng)
                pulls *= self.arms.planned[claims[i].second]
                is_penalized = self.table.penalty != NULL
            else:
                self.solve(claims + i, TOLERANCE, pairs + i)
            nearest = i if pairs[i].cost >= pairs[nearest].cost else nearest
        cdef const Claim* claim = claims + nearest
        cost = min(pairs[nearest].cost, 1e300)
        # The logarithm keeps an arm that is tied with its opponent from taking every sample.
        self.scores[arm] = cost + log(pulls) if is_penalized else cost
        if claim.settles_hub and cost > 0:
            # Any one arm can settle the hub, so the one that does it most cheaply goes first.
            self.scores[arm] = log(pulls / cost * self.price_beside_hub(arm))
        if claim.first == VALUE or claim.second == VALUE:
            return arm
        self.goal.hint[0], self.goal.hint[1] = claim.first, claim.second
        if uniform(rng) < leader_share(self.arms, claim.first, claim.second, pairs + nearest):
            return claim.first
        return claim.second

    cdef double price_beside_hub(self, ptrdiff_t arm) noexcept nogil:
        if self.arms.prices == NULL:
            return 1
        return 0.5 + 0.5 * self.arms.prices[arm] / self.arms.prices[self.goal.hub]

    cdef int solve(self, const Claim* claim, double tolerance, Pair* pair) except -1 nogil:
        cdef const double* planned = self.arms.planned
        return self.arms.cost(
            claim.first, claim.second, 1 if claim.first == VALUE else planned[claim.first],
            1 if claim.second == VALUE else planned[claim.second], claim.shift, tolerance, pair,
        )

    cdef ptrdiff_t hardest_opponent(self, Claim* claim, Pair* pair, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t arm = claim.first, other = <ptrdiff_t>self.partners[arm]
        if self.opponents[other] and self.turns[arm] > 0:
            self.turns[arm] -= 1
            claim.second = other
            self.solve(claim, 0.1, pair)
            return other
        other = pick(rng, self.table.cheapest, self.table.find_cheapest(arm))
        pair[0] = self.table.entries[self.table.entries[other].twin].pair
        self.partners[arm] = other
        self.turns[arm] = <ptrdiff_t>min(TURN_SHARE * self.arms.planned[other], MOST_TURNS)
        return other

    def get_state(self):
        cdef ptrdiff_t n_arms = self.arms.n_arms
        return {"schedule": {
            "scores": np.array(to_list(self.scores, n_arms)),
            "partners": np.array(to_list(self.partners, n_arms)),
            "turns": np.array(to_list(self.turns, n_arms)),
            "is_stale": self.n_upheavals != self.goal.n_upheavals,
        }}

    def set_state(self, state):
        cdef ptrdiff_t n_arms = self.arms.n_arms
        if state["schedule"] is not None:  # an earlier format's scores are worked out again
            saved = state.part("schedule")
            from_sequence(self.scores, n_arms, saved.by_arm("scores", n_arms, 0, False))
            from_sequence(self.partners, n_arms, saved.counts("partners", n_arms) % n_arms)
            from_sequence(self.turns, n_arms, saved.counts("turns", n_arms))
            self.n_upheavals = self.goal.n_upheavals - bool(saved["is_stale"])
