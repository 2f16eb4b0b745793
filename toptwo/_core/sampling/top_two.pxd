from toptwo._core.support.rng cimport bitgen_t
from .rules cimport SamplingRule


cdef class Exploring(SamplingRule):
    # An arm with fewer than n^exploration pulls goes first, if the rule explores at all.
    cdef bint explores
    cdef double exploration

    cdef ptrdiff_t choose_freely(self, bitgen_t* rng) except -1 nogil
