cimport cython

from toptwo._core.arms cimport Arms
from toptwo._core.support.common cimport Pair
from toptwo._core.support.memory cimport Arena


@cython.final
cdef class Oracle:
    # The optimal allocation for the arms' empirical distributions. Each solve starts from the last.
    cdef Arms arms
    cdef Arena arena
    cdef double precision
    cdef bint beta_is_fixed
    cdef double beta       # the best arm's share, if that is fixed
    cdef Pair* pairs
    cdef double* ratios    # each arm's weight over the best arm's
    cdef double* shares    # w*
    cdef double time       # T*

    # `best` must be the only arm with the best mean. If epsilon > 0, it may be any arm within
    # epsilon of the best.
    cdef int solve(self, ptrdiff_t best) except -1 nogil

    cdef double cost(self, ptrdiff_t best, ptrdiff_t arm) except -1 nogil
    cdef int match(self, ptrdiff_t best, ptrdiff_t arm, double target) except -1 nogil
    cdef double imbalance(self, ptrdiff_t best, ptrdiff_t nearest) except? -1 nogil
