from toptwo._core.support.rng cimport bitgen_t


cdef class Challenger:
    cdef ptrdiff_t choose(self, ptrdiff_t leader, bitgen_t* rng) except -1 nogil
