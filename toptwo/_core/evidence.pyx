"""The interface between the designs and the goals."""

cimport cython
from libc.math cimport INFINITY

from .support.common cimport not_implemented


cdef class Evidence:
    def __init__(self, Arms arms, Threshold threshold):
        self.arms, self.threshold, self.arena = arms, threshold, arms.arena

    cdef int reserve(self, ptrdiff_t arm, double reward, ptrdiff_t n_entries) except -1 nogil:
        return 0

    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil:
        return 0

    cdef int reserve_many(self, ptrdiff_t arm, const Batch* batch) except -1 nogil:
        cdef ptrdiff_t i
        for i in range(batch.n_entries):
            self.reserve(arm, batch.values[i], batch.n_entries)
        return 0

    cdef int observe_many(self, ptrdiff_t arm, const Batch* batch) except -1 nogil:
        cdef ptrdiff_t i
        for i in range(batch.n_entries):
            self.observe(arm, batch.values[i], batch.counts[i])
        return 0

    cdef ptrdiff_t leader(self) noexcept nogil:
        return self.arms.recommended()

    cdef double statistic(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double enough
    ) except? -1 nogil:
        return not_implemented()

    cdef double lead(self, ptrdiff_t first, ptrdiff_t second, double shift) except? -1 nogil:
        cdef double own = self.arms.value if first == VALUE else self.arms.centres[first]
        cdef double other = self.arms.value if second == VALUE else self.arms.centres[second]
        return self.arms.sign * (own - other) + shift

    cdef int is_tied(self, ptrdiff_t first, ptrdiff_t second, double shift) except -1 nogil:
        return False

    cdef double settled_statistic(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double then, double enough
    ) except? -1 nogil:
        return max(then, self.statistic(first, second, shift, enough))

    cdef double rough_statistic(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double level
    ) except? -1 nogil:
        return self.statistic(first, second, shift, level)

    cdef double cost_bound(self, ptrdiff_t first, ptrdiff_t second, double shift) except -1 nogil:
        return INFINITY

    cdef double excess_over_cost(self, ptrdiff_t second, double shift) except? -1 nogil:
        return 0

    cdef double sure_bound(self, ptrdiff_t arm, int role, double level) except? -1 nogil:
        return -role * INFINITY

    cdef int blocks(self, ptrdiff_t first, ptrdiff_t second, double shift) except -1 nogil:
        return not (
            self.rough_statistic(first, second, shift, self.level) > self.level
            or self.is_tied(first, second, shift)
        )

    cdef int is_blocked(self, bint still_matters) except -1 nogil:
        self.level = self.threshold.at(self.arms.n_samples)
        return False

    def current_threshold(self):
        return self.threshold.at(max(self.arms.n_samples, 1))

    def current_leader(self):
        return self.leader()

    def lead_in(self, ptrdiff_t first, ptrdiff_t second, double shift):
        """Return a number that is positive if a comparison seems to hold."""
        return self.lead(first, second, shift / self.arms.width)

    def statistic_of(self, ptrdiff_t first, ptrdiff_t second, double shift, double enough):
        """Return a comparison's statistic, or any lower bound on it that is over `enough`."""
        return self.statistic(first, second, shift / self.arms.width, enough)

    def certifies(self, ptrdiff_t first, ptrdiff_t second, double shift):
        """Tell whether a comparison is above the threshold. The shift is in the rewards' units."""
        return self.excess(first, second, shift) > 0

    def excess(self, ptrdiff_t first, ptrdiff_t second, double shift):
        """Return about how far it is above the threshold. The sign is exact."""
        cdef double level = self.current_threshold()
        return self.rough_statistic(first, second, shift / self.arms.width, level) - level

    def get_state(self):
        return {}

    def set_state(self, state):
        pass


@cython.final
cdef class CallableEvidence(Evidence):
    """Evidence that Python works out with arrays, for the designs that are tested seldom.

    `source` has the methods `statistic`, `rough_statistic`, `lead` and `is_tied`, which take what
    those of `Evidence` do.
    """

    cdef public object source
    cdef public ptrdiff_t named_leader

    def __init__(self, Arms arms, Threshold threshold, source):
        Evidence.__init__(self, arms, threshold)
        self.source = source

    cdef ptrdiff_t leader(self) noexcept nogil:
        return self.named_leader

    cdef double statistic(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double enough
    ) except? -1 nogil:
        with gil:
            return self.source.statistic(first, second, shift, enough)

    cdef double rough_statistic(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double level
    ) except? -1 nogil:
        with gil:
            return self.source.rough_statistic(first, second, shift, level)

    cdef double lead(self, ptrdiff_t first, ptrdiff_t second, double shift) except? -1 nogil:
        with gil:
            return self.source.lead(first, second, shift)

    cdef int is_tied(self, ptrdiff_t first, ptrdiff_t second, double shift) except -1 nogil:
        with gil:
            return self.source.is_tied(first, second, shift)
