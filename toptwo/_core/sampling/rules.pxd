from toptwo._core.arms cimport Arms
from toptwo._core.support.memory cimport Pool
from toptwo._core.support.rng cimport bitgen_t


cdef class SamplingRule:
    # Chooses the next arm to pull. It is called only once every arm has a sample.
    cdef Arms arms
    cdef Pool pool

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil
