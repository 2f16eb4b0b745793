"""The Top Two sampling rule: the leader with probability beta, or else its challenger."""

cimport cython
from libc.math cimport pow

from toptwo._core.arms cimport leader_part
from .challengers cimport Challenger
from toptwo._core.support.common cimport Pair
from .leaders cimport Leader
from toptwo._core.pairs cimport PairTable
from toptwo._core.support.rng cimport bitgen_t, uniform
from .rules cimport SamplingRule


@cython.final
cdef class TopTwo(SamplingRule):
    """A beta of 0 stands for information-directed selection; an exploration of 0 for none."""

    cdef PairTable table
    cdef Leader leader
    cdef Challenger challenger
    cdef double beta
    cdef double exploration

    def __init__(self, PairTable table, Leader leader, Challenger challenger, beta, exploration):
        SamplingRule.__init__(self, table.arms)
        self.table, self.leader, self.challenger = table, leader, challenger
        self.beta, self.exploration = beta, exploration

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t leader, challenger, lightest
        if self.exploration:
            lightest = self.arms.lightest(False)
            if self.arms.weights[lightest] < pow(
                self.arms.n_samples + self.arms.n_pending, self.exploration
            ):
                return lightest
        leader = self.leader.choose(rng)
        if self.beta:
            return leader if uniform(rng) < self.beta else self.challenger.choose(leader, rng)
        challenger = self.challenger.choose(leader, rng)
        return leader if uniform(rng) < self.leader_share(leader, challenger) else challenger

    cdef double leader_share(self, ptrdiff_t leader, ptrdiff_t challenger) except? -1 nogil:
        # You, Qin, Wang and Yang (2023).
        cdef const Pair* pair = self.table.solved_pair(leader, challenger)
        cdef double* weights = self.arms.weights
        if pair.cost > 0:
            return leader_part(pair, self.arms.sign) / (pair.high_part + pair.low_part)
        return weights[challenger] / (weights[leader] + weights[challenger])
