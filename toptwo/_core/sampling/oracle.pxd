cimport cython

from toptwo._core.arms cimport Arms
from toptwo._core.support.common cimport Pair
from toptwo._core.support.memory cimport Pool


@cython.final
cdef class Oracle:
    # The optimal allocation for the arms' empirical distributions. Each solve starts from the last.
    cdef Arms arms
    cdef Pool pool
    cdef double precision
    cdef Pair* pairs
    cdef double* ratios    # each arm's weight over the best arm's
    cdef double* weights   # w*
    cdef double time       # T*

    # `best` has the best mean, alone unless epsilon > 0. A beta of 0 leaves its weight free.
    cdef int solve(self, ptrdiff_t best, double beta) except -1 nogil

    cdef double cost(self, ptrdiff_t best, ptrdiff_t arm) except -1 nogil
    cdef int match(self, ptrdiff_t best, ptrdiff_t arm, double target) except -1 nogil
    cdef double imbalance(self, ptrdiff_t best, ptrdiff_t nearest, double beta) except? -1 nogil
