from toptwo._core.bets cimport MAX_BETS, LogWealth
from toptwo._core.support.kernels cimport Curve
from .matching cimport Matching, Weights
from .rules cimport StoppingRule


cdef enum:
    # If more results than this come at once, starting a new watch is quicker than updating the old
    # one.
    FEW_RESULTS = 8


cdef struct Search:
    # The state of a search for the minimum of one comparison's objective. A point is a candidate
    # mean of the second arm.
    ptrdiff_t first
    ptrdiff_t second
    double shift
    double offset    # the first arm's point is (the second arm's point - offset) * stretch
    double stretch   # 1, unless the margin is a ratio
    double balance   # see Matching
    double short_of  # the search may end once it finds a value under this
    double enough    # it may also end once the floor is over this
    double floor     # no value is below this
    double value     # the least value seen
    double point     # the point at which that value was seen
    int piece
    double scale     # the wealth there, over the product of the two arms' own mixtures
    double latest_point
    Curve product    # the log of that product, at the latest point


cdef struct Stakes:
    # Each bet's part of one factor of the statistic.
    LogWealth latest          # at the last point evaluated, as log_mixture leaves it
    double best[MAX_BETS]     # at the best point of the search
    double watched[MAX_BETS]  # at the watched point, grown by the samples since; upper bounds
    double total              # the sum of `watched`


cdef class MixtureRule(StoppingRule):
    # W is a cheap upper bound on the watched comparison's statistic. When W is too large to show
    # that the statistic is below the threshold, the bets' wealth at one point is tracked instead.
    # The statistic is below the threshold as long as `watched_value` is below `headroom`.
    cdef Matching matching
    # The least evidence that an arm can contribute, which its zero bet and the matching assure.
    cdef double least_log_evidence
    cdef Search search
    cdef Weights weights
    cdef Stakes own    # the first arm's stakes
    cdef Stakes other  # the second arm's stakes
    cdef Weights watched_weights
    cdef double watched_point
    cdef double watched_value  # as a multiple of its value when the watch began; -1 if out of date
    cdef double headroom

    # Writes the first arm's factor to `out`, and each bet's share of it to `own.latest`. `opposite`
    # is the second arm's point that goes with `point`.
    cdef int first_factor(self, double point, double opposite, Curve* out) except -1 nogil
    # For exponential arms: the objective is convex in 1 / (u - this), for a shift of at least 0.
    cdef double rate_offset(self) noexcept nogil
    # The function to minimise. The first arm is evaluated as if the point were `first_as_at`. That
    # usually equals `point`. A different value gives a bound over the interval between the two.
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
    # Does as `minimize` for means from 0 to 1, and returns the search's floor. It starts from a
    # guess, so it does not need W. Here `shift` is in the rewards' units.
    cdef double floor_on_line(self, ptrdiff_t first, ptrdiff_t second, double shift, double ratio,
                              double short_of, double enough) except? -1 nogil
    cdef void use_piece(self, int piece) noexcept nogil
    cdef double search_pieces(self, double start, double least, double most) except? -1 nogil
    cdef double search_convex(self, double start, double least, double most, bint has_least,
                              bint has_most) except? -1 nogil
    cdef double search_monotone(self, double start, double end) except? -1 nogil


cdef void watch(Stakes* stakes, int n_bets, double share) noexcept nogil
cdef void add_up(Stakes* stakes, int n_bets) noexcept nogil
