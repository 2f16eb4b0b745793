from toptwo._core.arms cimport Arms
from toptwo._core.support.common cimport Pair
from toptwo._core.support.memory cimport Pool
from toptwo._core.pairs cimport PairTable
from .thresholds cimport Threshold


cdef class StoppingRule:
    # The GLR rule. Subclasses have other pair statistics, none of which exceeds W.
    cdef Arms arms
    cdef PairTable table
    cdef Threshold threshold
    cdef Pool pool
    cdef bint exhaustive
    cdef Pair* pairs          # solved with the counts alone: pending pulls are no evidence
    cdef double level         # the threshold when last looked at
    # The blocker kept the leader from stopping at the last test. At the point u, the sum of
    # their count * Kinf is still at most the ceiling, and so is their statistic.
    cdef ptrdiff_t leader
    cdef ptrdiff_t blocker
    cdef double point
    cdef double ceiling

    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil
    cdef int should_stop(self) except -1 nogil

    cdef int side_of(self, ptrdiff_t arm) noexcept nogil
    cdef double pair_cost(self, ptrdiff_t leader, ptrdiff_t arm, double epsilon) except -1 nogil
    cdef bint still_blocked(self) noexcept nogil
    cdef void forget_ceiling(self) noexcept nogil
    cdef double least_statistic(self, ptrdiff_t leader, bint exhaustive) except? -1 nogil
    cdef int blocks(self, ptrdiff_t arm) except -1 nogil  # if so, the arm becomes the blocker

    # Never too high. It may be too low, if it is still above `enough`.
    cdef double pair_statistic(self, ptrdiff_t leader, ptrdiff_t arm, double epsilon,
                               double enough) except? -1 nogil
