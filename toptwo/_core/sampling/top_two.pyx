"""The Top Two sampling rule: either a leader or its challenger."""

cimport cython
from libc.math cimport pow

from toptwo._core.arms cimport Arms, leader_share
from .challengers cimport Challenger
from toptwo._core.support.common cimport Pair, not_implemented
from toptwo._core.support.memory cimport from_sequence, to_list
from .leaders cimport Leader
from toptwo._core.pairs cimport PairTable
from toptwo._core.support.rng cimport bitgen_t, uniform
from .rules cimport SamplingRule

import numpy as np

from toptwo._core.support.state import require

# A pair is chosen anew when the challenger's pulls, or the leader's, have grown by these factors.
cdef double CHALLENGER_GROWTH = 1.05, LEADER_GROWTH = 1.1
# An arm goes first if its pulls are under half the square root of the challenger's pulls. After an
# unlucky start, TCI alone can neglect the best arm for a million rounds.
cdef double NEGLECT = 4


cdef class Exploring(SamplingRule):
    def __init__(self, Arms arms, exploration):
        SamplingRule.__init__(self, arms)
        if exploration is not None:
            self.explores, self.exploration = True, exploration

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t lightest
        if self.explores:
            lightest = self.arms.lightest(False)
            if self.arms.planned[lightest] < pow(
                self.arms.n_samples + self.arms.n_pending, self.exploration
            ):
                return lightest
        return self.choose_freely(rng)

    cdef ptrdiff_t choose_freely(self, bitgen_t* rng) except -1 nogil:
        return not_implemented()


cdef class TopTwo(Exploring):
    cdef PairTable table
    cdef Leader leader
    cdef Challenger challenger

    def __init__(self, PairTable table, Leader leader, Challenger challenger, exploration):
        Exploring.__init__(self, table.arms, exploration)
        self.table, self.leader, self.challenger = table, leader, challenger

    @cython.final
    cdef double directed_share(self, ptrdiff_t leader, ptrdiff_t challenger) except -1 nogil:
        cdef const Pair* pair = self.table.solved_pair(leader, challenger)
        return max(leader_share(self.arms, leader, challenger, pair), 0)

    def get_state(self):
        return Exploring.get_state(self) | self.leader.get_state()

    def set_state(self, state):
        Exploring.set_state(self, state)
        self.leader.set_state(state)

    def get_memory(self):
        return self.challenger.get_memory()

    def set_memory(self, memory):
        self.challenger.set_memory(memory)


@cython.final
cdef class FixedTopTwo(TopTwo):
    """The leader has the probability beta."""

    cdef double beta

    def __init__(self, PairTable table, Leader leader, Challenger challenger, exploration, beta):
        TopTwo.__init__(self, table, leader, challenger, exploration)
        self.beta = beta

    cdef ptrdiff_t choose_freely(self, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t leader = self.leader.choose(rng)
        return leader if uniform(rng) < self.beta else self.challenger.choose(leader, rng)


@cython.final
cdef class InformationDirectedTopTwo(TopTwo):
    """Each arm has its share of the pair's cost (You, Qin, Wang and Yang 2023)."""

    cdef ptrdiff_t choose_freely(self, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t leader = self.leader.choose(rng)
        cdef ptrdiff_t challenger = self.challenger.choose(leader, rng)
        cdef double share = self.directed_share(leader, challenger)
        return leader if uniform(rng) < share else challenger


@cython.final
cdef class LastingTopTwo(TopTwo):
    """The same shares, but a pair and its shares are kept until either arm has grown a little."""

    cdef ptrdiff_t first, second
    cdef double share
    cdef double first_until, second_until  # pulls

    cdef ptrdiff_t choose_freely(self, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t leader = self.leader.choose(rng)
        cdef const double* planned = self.arms.planned
        cdef ptrdiff_t lightest
        if not (
            leader == self.first and planned[leader] < self.first_until
            and self.arms.in_play[self.second] and planned[self.second] < self.second_until
        ):
            self.first_until = 0  # in case of an interrupt
            self.first, self.second = leader, self.challenger.choose(leader, rng)
            lightest = self.arms.lightest(False)
            if NEGLECT * planned[lightest] ** 2 < planned[self.second]:
                if lightest == leader:
                    return leader
                self.second = lightest
            self.share = self.directed_share(leader, self.second)
            self.first_until = LEADER_GROWTH * planned[leader]
            self.second_until = CHALLENGER_GROWTH * planned[self.second]
        return leader if uniform(rng) < self.share else self.second

    def get_state(self):
        pair = [self.first, self.second, self.share, self.first_until, self.second_until]
        return TopTwo.get_state(self) | {"pair": pair}

    def set_state(self, state):
        TopTwo.set_state(self, state)
        first, second, self.share, self.first_until, self.second_until = state.numbers("pair", 5)
        require("pair", 0 <= min(first, second) <= max(first, second) < self.arms.n_arms)
        self.first, self.second = int(first), int(second)


@cython.final
cdef class TrackedTopTwo(TopTwo):
    """No coin: an arm is pulled when it is not ahead of its share of the rounds so far.

    `by_leader` counts each leader's rounds, as TTUCB does. Otherwise each ordered pair has its own
    count, as in EB-TC-epsilon. With no `beta`, the shares are those of the pair's cost.
    """

    cdef double beta
    cdef bint by_leader
    # Row i has the pulls that each arm is owed from the rounds that i led. It is NULL until then.
    cdef double** owed

    def __init__(
        self, PairTable table, Leader leader, Challenger challenger, exploration, beta, by_leader
    ):
        TopTwo.__init__(self, table, leader, challenger, exploration)
        self.beta, self.by_leader = beta or 0, by_leader
        self.owed = <double**>self.arena.zeros(self.arms.n_arms, sizeof(double*))

    cdef ptrdiff_t row_length(self) noexcept nogil:
        return 1 if self.by_leader else self.arms.n_arms

    cdef ptrdiff_t choose_freely(self, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t leader = self.leader.choose(rng)
        cdef ptrdiff_t challenger = self.challenger.choose(leader, rng)
        cdef double share = self.beta if self.beta else self.directed_share(leader, challenger)
        if self.owed[leader] == NULL:
            with gil:
                self.owed[leader] = self.arena.doubles(self.row_length())
        if self.by_leader:
            return leader if is_due(self.owed[leader], share) else challenger
        return challenger if is_due(self.owed[leader] + challenger, 1 - share) else leader

    def get_state(self):
        cdef ptrdiff_t arm
        leaders = [arm for arm in range(self.arms.n_arms) if self.owed[arm] != NULL]
        rows = [to_list(self.owed[arm], self.row_length()) for arm in leaders]
        return TopTwo.get_state(self) | {"leaders": leaders, "owed": np.ravel(rows)}

    def set_state(self, state):
        cdef ptrdiff_t arm, length = self.row_length()
        TopTwo.set_state(self, state)
        leaders, saved = state["leaders"], length - state.n_added * (not self.by_leader)
        require("leaders", set(leaders) <= set(range(self.arms.n_arms)))
        rows = state.numbers("owed", len(leaders) * saved).reshape(-1, saved)
        for arm, row in zip(leaders, rows):
            self.owed[arm] = self.arena.doubles(length)
            from_sequence(self.owed[arm], saved, row)


cdef inline bint is_due(double* owed, double share) noexcept nogil:
    owed[0] += share
    if owed[0] < -1e-9:  # a share such as 0.3 adds up to a whole number only within rounding
        return False
    owed[0] -= 1
    return True
