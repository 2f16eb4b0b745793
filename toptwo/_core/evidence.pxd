from .arms cimport VALUE, Arms
from .support.common cimport Batch
from .support.memory cimport Arena
from .thresholds cimport Threshold


cdef class Evidence:
    # Answers one question, for one design and family: how strong is the evidence that the first
    # arm, given a head start of `shift`, is better than the second? Either may be VALUE. It knows
    # no goal.
    #
    # An Evidence that was built to *pool* serves only the best-arm goal. If the first arm is
    # `leader`, its statistic includes what the other leading arms have shown against the second.
    cdef readonly Arms arms
    cdef Threshold threshold
    cdef Arena arena
    cdef double level  # the threshold's value when it was last worked out
    # Whether results come one at a time, so that a look at every arm after each would be too slow.
    cdef bint is_frequent

    # A caller that records results first calls `reserve` for all of them, and then `observe`. So if
    # memory runs out, nothing has been recorded.
    cdef int reserve(self, ptrdiff_t arm, double reward, ptrdiff_t n_entries) except -1 nogil
    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil
    # These do `reserve` and `observe` for a batch.
    cdef int reserve_many(self, ptrdiff_t arm, const Batch* batch) except -1 nogil
    cdef int observe_many(self, ptrdiff_t arm, const Batch* batch) except -1 nogil
    cdef ptrdiff_t leader(self) noexcept nogil

    # Returns the evidence, or a lower bound on it. To save time, the bound may be loose, provided
    # that it is still above `enough`.
    cdef double statistic(self, ptrdiff_t first, ptrdiff_t second, double shift,
                          double enough) except? -1 nogil
    # Positive if the comparison seems to hold, on the results so far.
    cdef double lead(self, ptrdiff_t first, ptrdiff_t second, double shift) except? -1 nogil
    # Whether the two are known to be exactly level. That can be known only from all the items of a
    # finite population.
    cdef int is_tied(self, ptrdiff_t first, ptrdiff_t second, double shift) except -1 nogil
    # Returns the statistic to report for a comparison that was certified earlier, when its
    # statistic was `then`.
    cdef double settled_statistic(self, ptrdiff_t first, ptrdiff_t second, double shift,
                                  double then, double enough) except? -1 nogil

    # The methods below only save time, and a subclass need not supply them.

    # The statistic if it is above `level`, and otherwise only an estimate.
    cdef double rough_statistic(self, ptrdiff_t first, ptrdiff_t second, double shift,
                                double level) except? -1 nogil
    # Returns a quick upper bound on the statistic, leaving out anything that is pooled.
    cdef double cost_bound(self, ptrdiff_t first, ptrdiff_t second, double shift) except -1 nogil
    # The most that pooling adds to the `cost_bound` that was just found.
    cdef double excess_over_cost(self, ptrdiff_t second, double shift) except? -1 nogil
    # Returns a confidence bound on the arm. If, after the shift, the HIGH arm's bound is above the
    # LOW arm's, their comparison is sure to be above `level`.
    cdef double sure_bound(self, ptrdiff_t arm, int role, double level) except? -1 nogil
    # Whether the comparison is a blocker: neither above `level` nor tied. If so, it is now
    # *watched*, which means that a cheap upper bound on its statistic is kept up to date.
    cdef int blocks(self, ptrdiff_t first, ptrdiff_t second, double shift) except -1 nogil
    # Returns True if the watched comparison `still_matters` and is sure to be below the threshold.
    # Otherwise it brings `level` up to date, ready for calls of `blocks`.
    cdef int is_blocked(self, bint still_matters) except -1 nogil


cdef inline double count_of(Arms arms, ptrdiff_t arm) noexcept nogil:
    return 1 if arm == VALUE else arms.counts[arm]
