from toptwo._core.arms cimport Arms
from toptwo._core.evidence cimport Evidence
from toptwo._core.support.common cimport Pair


cdef class StoppingRule(Evidence):
    # The evidence in independent draws. This class computes the GLR statistic, W, and each subclass
    # computes a statistic of its own. A rule that holds only caches saves nothing.

    # Each comparison's last solution, indexed by its second arm, which may be VALUE. Pending pulls
    # are not evidence, so they are not counted.
    cdef Pair* pairs

    # The watched comparison, as `Evidence.blocks` defines it. The sum of its two arms' count * Kinf
    # at `point` is at most `ceiling`, so its statistic is too.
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
