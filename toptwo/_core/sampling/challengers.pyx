"""The challengers of the Top Two rule."""

cimport cython

from toptwo._core.support.common cimport not_implemented
from toptwo._core.pairs cimport PairTable
from toptwo._core.families.posterior cimport Posterior
from toptwo._core.support.rng cimport pick


cdef class Challenger:
    cdef ptrdiff_t choose(self, ptrdiff_t leader, bitgen_t* rng) except -1 nogil:
        return not_implemented()


@cython.final
cdef class Cheapest(Challenger):
    """TC, the arm of least W, or TCI if the table is penalized."""

    cdef PairTable table

    def __init__(self, PairTable table):
        self.table = table

    cdef ptrdiff_t choose(self, ptrdiff_t leader, bitgen_t* rng) except -1 nogil:
        return pick(rng, self.table.cheapest, self.table.find_cheapest(leader))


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
