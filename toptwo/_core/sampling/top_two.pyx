"""The Top Two sampling rule: either a leader or its challenger."""

cimport cython
from libc.math cimport pow

from toptwo._core.arms cimport Arms, leader_share
from .challengers cimport Challenger
from toptwo._core.support.common cimport Pair, not_implemented
from .leaders cimport Leader
from toptwo._core.pairs cimport PairTable
from toptwo._core.support.rng cimport bitgen_t, uniform
from .rules cimport SamplingRule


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
    cdef Leader leader
    cdef Challenger challenger

    def __init__(self, Arms arms, Leader leader, Challenger challenger, exploration):
        Exploring.__init__(self, arms, exploration)
        self.leader, self.challenger = leader, challenger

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

    def __init__(self, Arms arms, Leader leader, Challenger challenger, exploration, beta):
        TopTwo.__init__(self, arms, leader, challenger, exploration)
        self.beta = beta

    cdef ptrdiff_t choose_freely(self, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t leader = self.leader.choose(rng)
        return leader if uniform(rng) < self.beta else self.challenger.choose(leader, rng)


@cython.final
cdef class InformationDirectedTopTwo(TopTwo):
    """Each arm has its share of the pair's cost (You, Qin, Wang and Yang 2023)."""

    cdef PairTable table

    def __init__(self, PairTable table, Leader leader, Challenger challenger, exploration):
        TopTwo.__init__(self, table.arms, leader, challenger, exploration)
        self.table = table

    cdef ptrdiff_t choose_freely(self, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t leader = self.leader.choose(rng)
        cdef ptrdiff_t challenger = self.challenger.choose(leader, rng)
        cdef const Pair* pair = self.table.solved_pair(leader, challenger)
        cdef double share = leader_share(self.arms, leader, challenger, pair)
        return leader if uniform(rng) < share else challenger
