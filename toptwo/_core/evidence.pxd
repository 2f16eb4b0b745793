from .arms cimport VALUE, Arms
from .support.common cimport Batch
from .support.memory cimport Arena
from .thresholds cimport Threshold


cdef class Evidence:
    # Answers one question, for one design and family: how strong is the evidence that the first
    # arm, given a head start of `shift`, is better than the second? Either may be VALUE. It knows
    # no goal.
    #
    # An evidence that was built to *pool* serves only the best-arm goal. If its first arm is
    # `leader`, it adds what the other leading arms have shown against the second.
    cdef readonly Arms arms
    cdef Threshold threshold
    cdef Arena arena
    cdef double level  # the threshold when last looked at
    # Whether results come one at a time, so that a look at every arm after each would be too slow.
    cdef bint is_frequent

    # Each call that tells results makes room for all of them first, and then has them observed.
    cdef int reserve(self, ptrdiff_t arm, double reward, ptrdiff_t n_entries) except -1 nogil
    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil
    # The same two for a batch.
    cdef int reserve_many(self, ptrdiff_t arm, const Batch* batch) except -1 nogil
    cdef int observe_many(self, ptrdiff_t arm, const Batch* batch) except -1 nogil
    cdef ptrdiff_t leader(self) noexcept nogil

    # The log-evidence. Never too high. It may be too low, if it is still above `enough`.
    cdef double statistic(self, ptrdiff_t first, ptrdiff_t second, double shift,
                          double enough) except? -1 nogil
    # Positive if the comparison seems to hold, on the results so far.
    cdef double lead(self, ptrdiff_t first, ptrdiff_t second, double shift) except? -1 nogil
    # Whether the two are known to be exactly level, which takes all of a finite population.
    cdef int is_tied(self, ptrdiff_t first, ptrdiff_t second, double shift) except -1 nogil
    # What to report for a comparison that was certified earlier, with the statistic `then`.
    cdef double settled_statistic(self, ptrdiff_t first, ptrdiff_t second, double shift,
                                  double then, double enough) except? -1 nogil

    # The rest only saves time, and a subclass need not supply it.

    # The statistic if it is above `level`, and otherwise only an estimate.
    cdef double rough_statistic(self, ptrdiff_t first, ptrdiff_t second, double shift,
                                double level) except? -1 nogil
    # Quick to find, and at least the statistic if nothing is pooled.
    cdef double cost_bound(self, ptrdiff_t first, ptrdiff_t second, double shift) except -1 nogil
    # The most that pooling adds to the `cost_bound` that was just found.
    cdef double excess_over_cost(self, ptrdiff_t second, double shift) except? -1 nogil
    # A point such that a comparison is above `level` if, after the shift, the HIGH arm's point is
    # above the LOW arm's.
    cdef double sure_bound(self, ptrdiff_t arm, int role, double level) except? -1 nogil
    # Whether the comparison is neither above `level` nor tied. If so, it is now *watched*.
    cdef int blocks(self, ptrdiff_t first, ptrdiff_t second, double shift) except -1 nogil
    # True if the watched comparison still matters and is sure to be short of the threshold.
    # Otherwise it brings `level` up to date, ready for calls of `blocks`.
    cdef int is_blocked(self, bint still_matters) except -1 nogil


cdef inline double count_of(Arms arms, ptrdiff_t arm) noexcept nogil:
    return 1 if arm == VALUE else arms.counts[arm]
