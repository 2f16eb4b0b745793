"""The Top Two sampling rule: either a leader or its challenger."""

cimport cython
from libc.math cimport pow

from toptwo._core.arms cimport Arms, leader_share
from .challengers cimport Challenger
from toptwo._core.support.common cimport Pair, not_implemented
from .leaders cimport Leader
from toptwo._core.pairs cimport PairTable
from toptwo._core.questions.question cimport Question
from toptwo._core.support.rng cimport bitgen_t, uniform
from .rules cimport SamplingRule


cdef class TopTwo(SamplingRule):
    """An arm with fewer than n^exploration pulls goes first, unless `exploration` is None."""

    cdef Leader leader
    cdef Challenger challenger
    cdef bint explores
    cdef double exploration

    def __init__(self, Arms arms, Leader leader, Challenger challenger, exploration):
        SamplingRule.__init__(self, arms)
        self.leader, self.challenger = leader, challenger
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

    def get_memory(self):
        return []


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
        cdef double* planned = self.arms.planned
        cdef double share = leader_share(pair, self.arms.sign, planned[leader], planned[challenger])
        return leader if uniform(rng) < share else challenger


@cython.final
cdef class GoalDirected(TopTwo):
    """The question names the pair, and each of the two has its share of the cost."""

    cdef Question question

    def __init__(self, Question question, exploration):
        TopTwo.__init__(self, question.arms, None, None, exploration)
        self.question = question

    cdef ptrdiff_t choose_freely(self, bitgen_t* rng) except -1 nogil:
        return self.question.choose(rng)
