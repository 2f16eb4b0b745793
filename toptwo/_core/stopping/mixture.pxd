from toptwo._core.bets cimport MAX_BETS, LogWealth
from toptwo._core.support.kernels cimport Curve
from .matching cimport Matching, Weights
from .rules cimport StoppingRule


cdef enum:
    FEW_RESULTS = 8  # for more at once, a new watch takes less time than updating the old one


cdef struct Search:
    # For the least value of one comparison's objective. A point is the second arm's.
    ptrdiff_t first
    ptrdiff_t second
    double shift
    double offset    # the first arm's point is the second's less this,
    double stretch   # times this, which is 1 unless the margin is a ratio
    double balance   # see Matching
    double short_of  # it may end once a value is under this,
    double enough    # or the floor is over this
    double floor     # no value is below this
    double value     # the least value seen,
    double point     # where,
    int piece
    double scale     # and that value's ratio to the product of the two arms' own mixtures
    double latest_point
    Curve product    # the log of that product, at the latest point


cdef struct Stakes:
    # Each bet's part of one factor of the statistic.
    LogWealth latest          # at the last point evaluated, as log_mixture leaves it
    double best[MAX_BETS]     # at the best point of the search
    double watched[MAX_BETS]  # at the watched point, grown by the samples since; upper bounds
    double total              # of those


cdef class MixtureRule(StoppingRule):
    # When W is too large to show that the watched comparison is short of the threshold, each bet's
    # wealth at one point does: it is short while `watched_value` is below the headroom.
    cdef Matching matching
    cdef double least_log_evidence  # that the matching can be sure of from an arm's zero bet
    cdef Search search
    cdef Weights weights
    cdef Stakes own    # the first arm's
    cdef Stakes other  # the second's
    cdef Weights watched_weights
    cdef double watched_point
    cdef double watched_value  # as a multiple of its value when the watch began; -1 if out of date
    cdef double headroom

    # The first arm's factor, which leaves each bet's share of it in `own.latest`. `opposite` is the
    # second arm's point that goes with `point`.
    cdef int first_factor(self, double point, double opposite, Curve* out) except -1 nogil
    # For exponential arms: the objective is convex in 1 / (u - this), for a shift of at least 0.
    cdef double rate_offset(self) noexcept nogil
    # The function to minimise. To bound it, the first arm may be taken at another point's place.
    cdef int objective(self, double point, double first_as_at, Curve* out) except -1 nogil
    cdef int visit(self, double point, Curve* out) except -1 nogil
    cdef void keep_best(self) noexcept nogil
    cdef void watch_best(self) noexcept nogil
    cdef double value_of(self, Stakes* own) noexcept nogil
    cdef double current_value(self) noexcept nogil

    # The search is over the points where the LOW arm's is `ratio` times the HIGH arm's plus
    # `shift`. A ratio other than 1 needs means from 0 to 1, and no pool.
    cdef int minimize(self, ptrdiff_t first, ptrdiff_t second, double shift, double ratio,
                      double short_of, double enough) except -1 nogil
    # Does the same for such means from a guess, with no need of W, and returns the floor. This
    # shift is in the rewards' units.
    cdef double floor_on_line(self, ptrdiff_t first, ptrdiff_t second, double shift, double ratio,
                              double short_of, double enough) except? -1 nogil
    cdef void use_piece(self, int piece) noexcept nogil
    cdef double search_pieces(self, double start, double least, double most) except? -1 nogil
    cdef double search_convex(self, double start, double least, double most, bint has_least,
                              bint has_most) except? -1 nogil
    cdef double search_monotone(self, double start, double end) except? -1 nogil


cdef void watch(Stakes* stakes, int n_bets, double share) noexcept nogil
cdef void add_up(Stakes* stakes, int n_bets) noexcept nogil
