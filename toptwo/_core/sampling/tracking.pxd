from toptwo._core.support.rng cimport bitgen_t
from .rules cimport SamplingRule


cdef class Tracker(SamplingRule):
    # A rule that follows target counts (Garivier and Kaufmann 2016).
    cdef double* surpluses
    cdef ptrdiff_t* tied

    # The arm furthest behind scale * targets.
    cdef ptrdiff_t track(self, const double* targets, double scale, bitgen_t* rng) noexcept nogil

    # Does as `track`, for shares that sum to 1. The shares of arms out of play go to the rest.
    cdef ptrdiff_t track_shares(self, const double* shares, bitgen_t* rng) noexcept nogil

    # The arm that forced exploration calls for, or -1.
    cdef ptrdiff_t starved(self) noexcept nogil
