from toptwo._core.pairs cimport PairTable
from toptwo._core.support.rng cimport bitgen_t


cdef class Challenger:
    # Returns an arm in play other than the leader.
    cdef ptrdiff_t choose(self, ptrdiff_t leader, bitgen_t* rng) except -1 nogil


cdef class Closest(Challenger):
    cdef PairTable table
