from .support.common cimport Batch
from .support.rng cimport bitgen_t


cdef struct Tally:
    # Two values with their counts, which have the same sufficient statistics as many rewards.
    double values[2]
    double counts[2]


cdef class Source:
    # Where a run's rewards come from.
    cdef ptrdiff_t n_arms
    cdef bint needs_gil

    cdef double pull(self, ptrdiff_t arm, bitgen_t* rng) except? -1 nogil
    cdef int pull_many(self, ptrdiff_t arm, bitgen_t* rng, double* out, ptrdiff_t n) except -1 nogil
    # Draws `out.size` rewards. The arrays of `out` must have room for `most_entries(arm, out.size)`
    # entries.
    cdef int pull_batch(self, ptrdiff_t arm, bitgen_t* rng, Batch* out) except -1 nogil
    cdef ptrdiff_t most_entries(self, ptrdiff_t arm, double size) noexcept nogil
    # Draws a Tally of n rewards, in a time that does not grow with n. Only a parametric source
    # supplies it.
    cdef int tally(self, ptrdiff_t arm, double n, bitgen_t* rng, Tally* out) except -1 nogil
