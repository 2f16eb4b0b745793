from toptwo._core.arms cimport Arms
from toptwo._core.support.common cimport Pair
from toptwo._core.support.memory cimport Pool

from .thresholds cimport Threshold


cdef class StoppingRule:
    # Judges one comparison at a time: is the leader's mean, plus epsilon, better than the arm's?
    # The question says which to judge. This class is the GLR rule, and a subclass has a statistic
    # of its own. It saves nothing, unless it holds more than caches.
    cdef Arms arms
    cdef Threshold threshold
    cdef Pool pool
    cdef Pair* pairs          # solved with the counts alone: pending pulls are no evidence
    cdef double level         # the threshold when last looked at
    # The watched comparison is the last that `blocks` was asked about. At the point u, the sum of
    # its arms' count * Kinf is still at most the ceiling, and so is its statistic.
    cdef ptrdiff_t leader
    cdef ptrdiff_t blocker
    cdef double epsilon
    cdef double point
    cdef double ceiling

    # Each call that tells results makes room for all of them first, and then has them observed.
    cdef int reserve(self, ptrdiff_t arm, double reward, ptrdiff_t n_entries) except -1 nogil
    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil

    # True if the watched comparison still matters and is sure to be short of the threshold.
    # Otherwise it drops the watch and brings `level` up to date, ready for calls of `blocks`.
    cdef int is_blocked(self, bint still_matters) except -1 nogil

    # Whether the statistic is at most `level`. If so, the comparison is now watched.
    cdef int blocks(self, ptrdiff_t leader, ptrdiff_t arm, double epsilon) except -1 nogil

    # Never too high. It may be too low, if it is still above `enough`.
    cdef double pair_statistic(self, ptrdiff_t leader, ptrdiff_t arm, double epsilon,
                               double enough) except? -1 nogil

    # The same if it is above `level`, and otherwise only an estimate.
    cdef double rough_statistic(self, ptrdiff_t leader, ptrdiff_t arm, double epsilon,
                                double level) except? -1 nogil

    # The statistic for one arm against the mean u, which is inside the range of means.
    cdef double arm_statistic(self, ptrdiff_t arm, int role, double u) except? -1 nogil

    # At least the statistic less W, at the pair that `pair_cost` has just solved.
    cdef double excess_over_cost(self, ptrdiff_t arm, double epsilon) except? -1 nogil

    cdef int role_of(self, ptrdiff_t arm) noexcept nogil
    cdef double pair_cost(self, ptrdiff_t leader, ptrdiff_t arm, double epsilon) except -1 nogil
    cdef bint watch_holds(self) noexcept nogil
    cdef void drop_watch(self) noexcept nogil
