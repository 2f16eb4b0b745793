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
    ptrdiff_t n_adds_left  # before it is left to go out of date, which it is at 0

cdef struct Samples:
    Buffer buffer
    Side sides[2]  # of x and of 1 - x; not used until the buffer has over FEW_VALUES
    double least
    double most
    double scatter  # the sum of squared deviations, in the family's units
    double cubes    # and of their third and fourth powers, if there are rivals to choose among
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
