cimport cython
from libc.stdint cimport uint64_t

from toptwo._core.arms cimport Arms
from toptwo._core.numerics.buffer cimport Buffer
from toptwo._core.numerics.cost cimport Problem
from toptwo._core.numerics.view cimport View
from toptwo._core.numerics.summary cimport Summary


cdef struct Side:
    # The moments of the distances from one bound. Most arms are only ever asked about in one role,
    # so a side is kept up to date only while it is being read.
    Summary summary
    # How many more samples will be added to the summary unless it is read. At 0 it is out of date.
    ptrdiff_t n_adds_left

cdef struct Samples:
    Buffer buffer
    Side sides[2]  # of x and of 1 - x; not used until the buffer has over FEW_VALUES
    double least
    double most
    double scatter  # the sum of squared deviations, in the family's units
    # The sums of their third and fourth powers, which are needed only with over two arms.
    double cubes
    double fourths
    uint64_t hash


@cython.final
cdef class BoundedStore(Arms):
    cdef Samples* samples
    cdef double high
    cdef double scale  # 1 / width
    cdef bint brent

    cdef void view(self, ptrdiff_t arm, int role, View* out) noexcept nogil
    cdef int reserve_summaries(self, Samples* samples, double reward) except -1 nogil
    cdef const Summary* summary_of(self, Samples* samples, int role) noexcept nogil
    cdef void pose(self, ptrdiff_t high, ptrdiff_t low, double high_weight, double low_weight,
                   double epsilon, Problem* out) noexcept nogil
