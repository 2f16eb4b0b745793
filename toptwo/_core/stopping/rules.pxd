from toptwo._core.arms cimport Arms
from toptwo._core.evidence cimport Evidence
from toptwo._core.support.common cimport Pair


cdef class StoppingRule(Evidence):
    # The evidence in independent draws. This class has the GLR statistic, W, and a subclass has a
    # statistic of its own. It saves nothing, unless it holds more than caches.
    cdef Pair* pairs  # by second arm, VALUE included. Pending pulls are no evidence, and left out.

    # The watched comparison. At the point u, the sum of its arms' count * Kinf is still at most the
    # ceiling, and so is its statistic.
    cdef ptrdiff_t watched_first
    cdef ptrdiff_t watched_second
    cdef double watched_shift
    cdef double point
    cdef double ceiling

    cdef int role_of(self, ptrdiff_t arm) noexcept nogil
    cdef bint watch_holds(self) noexcept nogil
    cdef void drop_watch(self) noexcept nogil
    # The log-evidence of one arm's bets against VALUE, for the subclasses that bet.
    cdef double bets_against_value(self, ptrdiff_t first, ptrdiff_t second,
                                   double shift) except? -1 nogil
