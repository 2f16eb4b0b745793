cimport cython

from toptwo._core.arms cimport Arms
from toptwo._core.bets cimport MAX_BETS

cdef enum:
    N_RUNGS = 48  # the number of bets on the ladder, each 1.5 times the next. They come first.


cdef struct Band:
    # The pairs of bets that are a fixed number of rungs apart: pair i has the bets `high + i` and
    # `low + i`. A factor is the pair's weight over the product of its two bets' own.
    int high
    int low
    int n
    double factors[MAX_BETS]


cdef struct Weights:
    double balance  # what these were worked out for
    int piece
    Band bands[2]


@cython.final
cdef class Matching:
    # The weights on pairs of bets. They depend only on the second arm's point, and on nothing that
    # was observed. A *piece* is a stretch of points over which they are constant.
    cdef Arms arms
    cdef double product   # the weight spread over all pairs, by the product of their own weights
    cdef double plain     # the weight spread over matched pairs, by the larger bet's own weight
    cdef double bell      # the weight spread over matched pairs near the expected effect
    cdef double slope     # that effect over a result's variance, in the units of bets
    cdef bint has_pieces  # whether the best pair depends on the point, as between two bounds
    cdef double base      # rungs that the LOW arm's bet is under the HIGH arm's, at equal shares
    cdef double* levels   # each arm's share of the samples, in rungs
    cdef int extra_rungs  # by which one band is moved, to suit a leader with many more samples
    cdef double leader_level  # used in place of the first arm's level, unless it is NaN

    # How many rungs the LOW arm's bet is under the HIGH arm's, at the point 1/2 if there are
    # pieces.
    cdef double balance(self, ptrdiff_t first, ptrdiff_t second) noexcept nogil
    cdef int piece_at(self, double balance, double point) noexcept nogil
    cdef double piece_start(self, double balance, int piece) noexcept nogil  # may be infinite
    cdef void weigh(self, double balance, int piece, Weights* out) noexcept nogil
