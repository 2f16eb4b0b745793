cimport cython

from toptwo._core.arms cimport Arms
from toptwo._core.numerics.variety cimport Variety


@cython.final
cdef class StudentStore(Arms):
    # An arm's moments are about its first reward, so 1e9 plus noise loses no digits.
    cdef double largest_reward
    cdef double* anchors
    cdef double* offsets   # the mean, less the anchor
    cdef double* scatters  # the squared deviations from the mean
    cdef double* slacks    # how far a rounded summary may have moved the sum
    cdef Variety* varieties  # of the rewards less the anchor

    # The high arm's mean less the low arm's, with any rounding against it.
    cdef double gap(self, ptrdiff_t high, ptrdiff_t low) noexcept nogil
    cdef double lead(self, ptrdiff_t arm, int role, double u) noexcept nogil  # the same, over u

    cdef bint has_evidence(self, ptrdiff_t arm) noexcept nogil
    cdef double divergence(self, ptrdiff_t arm, double gap) noexcept nogil
