cimport cython

from toptwo._core.arms cimport Arms
from toptwo._core.numerics.variety cimport Variety


@cython.final
cdef class StudentStore(Arms):
    # An arm's moments are taken about its first reward, the anchor, so that rewards such as 1e9
    # plus noise lose no digits.
    cdef double largest_reward
    cdef double* anchors
    cdef double* offsets   # the mean, less the anchor
    cdef double* scatters  # the sum of the squared deviations from the mean
    cdef double* slacks    # how far a rounded summary may have moved the sum
    cdef Variety* varieties  # of the rewards less the anchor

    # The high arm's mean minus the low arm's, lowered by the most that rounding could have added.
    cdef double gap(self, ptrdiff_t high, ptrdiff_t low) noexcept nogil
    # How far the arm's mean is past u in its role's direction, lowered likewise, and at least 0.
    cdef double lead(self, ptrdiff_t arm, int role, double u) noexcept nogil

    cdef bint has_evidence(self, ptrdiff_t arm) noexcept nogil
    cdef double divergence(self, ptrdiff_t arm, double gap) noexcept nogil
