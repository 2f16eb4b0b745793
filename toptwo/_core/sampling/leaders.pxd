from toptwo._core.support.rng cimport bitgen_t


cdef class Leader:
    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil
