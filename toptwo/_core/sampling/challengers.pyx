"""The challengers of the Top Two rule."""

cimport cython
from libc.math cimport log

from toptwo._core.support.common cimport not_implemented
from toptwo._core.families.posterior cimport Posterior
from toptwo._core.support.rng cimport pick


cdef class Challenger:
    cdef ptrdiff_t choose(self, ptrdiff_t leader, bitgen_t* rng) except -1 nogil:
        return not_implemented()

    def get_memory(self):
        """See `SamplingRule`. Most challengers keep nothing but caches."""
        return []

    def set_memory(self, memory):
        pass


cdef class Cheapest(Challenger):
    """TC: the arm of least W."""

    def __init__(self, PairTable table):
        self.table = table

    cdef ptrdiff_t choose(self, ptrdiff_t leader, bitgen_t* rng) except -1 nogil:
        return pick(rng, self.table.cheapest, self.table.find_cheapest(leader))


cdef double log_pulls(double planned) noexcept nogil:
    return log(planned)


@cython.final
cdef class PenalizedCheapest(Cheapest):
    """TCI: the arm of least W + log(pulls), so that a neglected arm gets its turn."""

    def __init__(self, PairTable table):
        Cheapest.__init__(self, table)
        table.penalty = log_pulls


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
