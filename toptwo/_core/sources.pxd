from .support.rng cimport bitgen_t


cdef class Source:
    # Where a run's rewards come from.
    cdef ptrdiff_t n_arms
    cdef bint needs_gil

    cdef double pull(self, ptrdiff_t arm, bitgen_t* rng) except? -1 nogil
