"""The challengers of the Top Two rule."""

cimport cython
from libc.math cimport INFINITY, log

from toptwo._core.arms cimport Arms
from toptwo._core.support.common cimport Pair, not_implemented
from toptwo._core.support.memory cimport from_sequence, to_list
from toptwo._core.families.posterior cimport Posterior
from toptwo._core.support.rng cimport pick

cdef double STALE = 1.03  # the growth in an arm's samples after which its pairs are solved again


cdef class Challenger:
    cdef ptrdiff_t choose(self, ptrdiff_t leader, bitgen_t* rng) except -1 nogil:
        return not_implemented()

    def get_memory(self):
        """See `SamplingRule`. Most challengers keep nothing but caches."""
        return []

    def set_memory(self, memory):
        pass


cdef class Closest(Challenger):
    """TC: the arm of least W."""

    def __init__(self, PairTable table):
        self.table = table

    cdef ptrdiff_t choose(self, ptrdiff_t leader, bitgen_t* rng) except -1 nogil:
        return pick(rng, self.table.cheapest, self.table.find_cheapest(leader))


cdef double log_pulls(double planned) noexcept nogil:
    return log(planned)


@cython.final
cdef class PenalizedClosest(Closest):
    """TCI: the arm of least W + log(pulls), so that a neglected arm gets its turn."""

    def __init__(self, PairTable table):
        Closest.__init__(self, table)
        table.penalty = log_pulls


@cython.final
cdef class RememberedClosest(Challenger):
    """TC or TCI, for a family in which W is slow to find and has no quick bound.

    A pair is solved again when its leader changes, or either arm has grown by a few percent.
    """

    cdef Arms arms
    cdef bint is_penalized
    cdef ptrdiff_t leader
    cdef double* memory  # by arm: W for each effective sample, and the two arms' sizes then
    cdef ptrdiff_t* tied

    def __init__(self, Arms arms, bint is_penalized):
        self.arms, self.is_penalized, self.leader = arms, is_penalized, -1
        self.memory = arms.arena.doubles(3 * arms.n_arms)
        self.tied = arms.arena.indices(arms.n_arms)

    cdef ptrdiff_t choose(self, ptrdiff_t leader, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t n_arms = self.arms.n_arms, n_tied = 0, arm
        cdef const double* planned = self.arms.planned
        cdef double* rates = self.memory
        cdef double* own_sizes = rates + n_arms
        cdef double* leader_sizes = own_sizes + n_arms
        cdef double least = INFINITY, leader_size = planned[leader] + self.arms.counts[leader]
        cdef double size, effective, score
        cdef Pair pair
        for arm in range(n_arms):
            if arm == leader or not self.arms.in_play[arm]:
                continue
            size = planned[arm] + self.arms.counts[arm]
            effective = planned[arm] * planned[leader] / (planned[arm] + planned[leader])
            if (
                leader != self.leader or size > STALE * own_sizes[arm]
                or leader_size > STALE * leader_sizes[arm]
            ):
                self.arms.cost(
                    leader, arm, planned[leader], planned[arm], self.arms.epsilon, 0, &pair
                )
                rates[arm] = pair.cost / effective
                own_sizes[arm], leader_sizes[arm] = size, leader_size
            score = rates[arm] * effective + (log(planned[arm]) if self.is_penalized else 0)
            if score <= least:
                n_tied = n_tied if score == least else 0
                least, self.tied[n_tied] = score, arm
                n_tied += 1
        self.leader = leader
        return pick(rng, self.tied, n_tied)

    def get_memory(self):
        return [float(self.leader), *to_list(self.memory, 3 * self.arms.n_arms)]

    def set_memory(self, memory):
        self.leader = int(memory[0])
        from_sequence(self.memory, 3 * self.arms.n_arms, memory[1:])


@cython.final
cdef class Resampled(Challenger):
    """RS: the best arm in a draw from the posterior, given that it is not the leader."""

    cdef Posterior posterior

    def __init__(self, Posterior posterior):
        self.posterior = posterior

    cdef ptrdiff_t choose(self, ptrdiff_t leader, bitgen_t* rng) except -1 nogil:
        return self.posterior.resample(leader, rng)


@cython.final
cdef class CallableChallenger(Challenger):
    """A Python function of the leader's index, which must return another valid index."""

    cdef object function

    def __init__(self, function):
        self.function = function

    cdef ptrdiff_t choose(self, ptrdiff_t leader, bitgen_t* rng) except -1 nogil:
        with gil:
            return self.function(leader)
