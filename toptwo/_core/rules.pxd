from .arms cimport Arms
from .memory cimport Pool
from .rng cimport bitgen_t


cdef class SamplingRule:
    # Chooses the next arm to pull. It is called only once every arm has a sample.
    cdef Arms arms
    cdef Pool pool

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil
