cimport cython
from libc.stdint cimport uint64_t

from toptwo._core.arms cimport Arms
from toptwo._core.numerics.buffer cimport Buffer
from toptwo._core.numerics.cost cimport Problem
from toptwo._core.numerics.view cimport View
from toptwo._core.numerics.summary cimport Summary


cdef struct Samples:
    Buffer buffer
    # The moments of x and of 1 - x. They are filled in once the buffer has over FEW_VALUES.
    Summary from_low
    Summary from_high
    double least
    double most
    double scatter  # the sum of squared deviations, in the family's units
    uint64_t hash


@cython.final
cdef class BoundedStore(Arms):
    cdef Samples* samples
    cdef double high
    cdef double scale  # 1 / width
    cdef bint brent

    cdef void view(self, ptrdiff_t arm, int role, View* out) noexcept nogil
    cdef int reserve_summaries(self, Samples* samples, double reward) except -1 nogil
    cdef void summarize(self, Samples* samples, double reward, double count) noexcept nogil
    cdef void pose(self, ptrdiff_t high, ptrdiff_t low, double high_weight, double low_weight,
                   double epsilon, Problem* out) noexcept nogil
