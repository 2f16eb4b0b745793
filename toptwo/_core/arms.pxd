from libc.math cimport exp, log
from libc.stdint cimport uint64_t

from .bets cimport Bets, LogWealth
from .support.common cimport Batch, Pair
from .support.interrupts cimport Pacer
from .support.memory cimport Arena

cdef enum:
    VALUE = -1  # in a comparison, stands for the goal's value in place of an arm
    # With this many arms or more, arms that have the same samples (twins) are solved only once.
    ARMS_FOR_TWINS = 32


cdef struct Cursor:
    # Where the last search for the arm with the fewest planned pulls left off. `level` is that
    # fewest number, and every arm before `arm` has more. A negative level means that the search
    # must start afresh.
    ptrdiff_t arm
    double level


cdef class Arms:
    # What has been observed of the K arms, in any design. For independent draws, a subclass for
    # each family supplies the mathematics, and the rules know nothing else of the family.
    #
    # Rewards arrive in the user's units. Centres, epsilon and every candidate mean u are in the
    # family's units, to which `scaled` converts.
    #
    # W is the transportation cost. A bet's log-product is the logarithm of its wealth.
    cdef Arena arena
    cdef readonly ptrdiff_t n_arms
    cdef int sign                    # HIGH to maximise, LOW to minimise: the leader's role
    cdef double epsilon
    cdef double origin
    cdef double width
    cdef bint on_logs                # whether the family's units are logarithms of rewards
    cdef double value                # what VALUE stands for
    cdef double* prices              # of one result of each arm; NULL if they are all alike
    cdef double lowest               # the least and the greatest possible mean
    cdef double highest
    cdef bint convex_in_rate         # whether the log-products are convex in 1 / u rather than u
    cdef bint is_stepwise            # whether they change only where u passes a sample
    cdef bint has_sample_gain        # whether the family supplies `sample_gain`
    cdef bint is_pool                # whether this is the pool, whose centre may be left at 0
    cdef Bets bets
    cdef Pacer pacer

    cdef readonly double n_samples   # counts are whole doubles, which are exact to 2^53
    cdef readonly double n_pending
    cdef readonly ptrdiff_t n_in_play
    cdef readonly ptrdiff_t n_unseen  # the arms in play that have no sample yet
    cdef char* in_play               # an arm out of play keeps its samples, but is never picked
    cdef double* counts
    cdef double* pending
    cdef double* planned             # counts + pending: what the sampling rules go by
    cdef double* centres             # what the arms are compared by: means, or else quantiles
    # Sums of (reward - origin) * unit and their rounding errors, so that order does not matter.
    cdef double* sums
    cdef double* sum_errors
    cdef double unit                 # a power of two near 1 / width

    cdef double* deficits            # -sign * centre, and infinity if unseen or out of play
    cdef ptrdiff_t* precedence       # breaks ties in both mean and count: the least goes first
    cdef ptrdiff_t* top              # the arms that find_top found
    cdef double rival_deficit        # no arm but top[0] has a smaller deficit
    cdef ptrdiff_t known_best        # the recommended arm, or -1 if that takes a search
    cdef Cursor lightest_cursor
    cdef Cursor unseen_cursor

    # Makes room for n_entries calls of add on this arm, of which one has this reward.
    cdef int reserve(self, ptrdiff_t arm, double reward, ptrdiff_t n_entries) except -1 nogil
    cdef void add(self, ptrdiff_t arm, double reward, double count) noexcept nogil
    # These do `reserve` and `add` for a batch, which a family may do faster than one reward at a
    # time.
    cdef int reserve_many(self, ptrdiff_t arm, const Batch* batch) except -1 nogil
    cdef void add_many(self, ptrdiff_t arm, const Batch* batch) noexcept nogil
    cdef int trim(self, ptrdiff_t arm) except -1 nogil  # gives back unused room
    cdef void update_centre(self, ptrdiff_t arm, double count) noexcept nogil
    cdef void move_centre(self, ptrdiff_t arm, double count, double centre) noexcept nogil
    cdef void change_pending(self, ptrdiff_t arm, double change) noexcept nogil
    cdef void remove(self, ptrdiff_t arm) noexcept nogil  # takes the arm out of play, for good

    # Puts the arms that share the best mean in `top`, and returns how many there are.
    cdef ptrdiff_t find_top(self) noexcept nogil
    # Returns one of those arms. Ties go to the larger count and then by precedence, not at random.
    cdef ptrdiff_t recommended(self) noexcept nogil
    # Returns the arm in play with the fewest planned pulls.
    cdef ptrdiff_t lightest(self, bint unseen_only) noexcept nogil

    # Writes to `pair` the W for the leader against the challenger, whether the best mean is the
    # highest or the lowest. Either arm may be VALUE. An arm's weight is the number of samples that
    # it counts as.
    cdef int cost(self, ptrdiff_t leader, ptrdiff_t challenger, double leader_weight,
                  double challenger_weight, double epsilon, double tolerance,
                  Pair* pair) except -1 nogil

    cdef int cost_to_value(self, ptrdiff_t arm, int role, double weight, double epsilon,
                           Pair* pair) except -1 nogil

    # Each family supplies the methods below, and also `get_samples` and `set_samples`. In them,
    # `role` is HIGH or LOW, and every arm that is named has samples.

    cdef bint accepts(self, double reward) noexcept nogil
    # Returns True only if the family accepts all n rewards. A family with no quick way to tell
    # returns False, and the caller then checks each one.
    cdef bint surely_accepts(self, const double* rewards, ptrdiff_t n) noexcept nogil

    # Writes to `pair` the W with these weights. It needs means[high] + epsilon > means[low].
    cdef int swap_cost(self, ptrdiff_t high, ptrdiff_t low, double high_weight, double low_weight,
                       double epsilon, double tolerance, Pair* pair) except -1 nogil

    # Returns Kinf- (for HIGH) or Kinf+ (for LOW) at u, per sample. It writes the absolute value of
    # the derivative to `slope`.
    cdef double kinf(self, ptrdiff_t arm, int role, double u, double* slope) except -1 nogil

    # An upper bound on what one more sample x adds to count * Kinf at u.
    cdef double sample_ceiling(self, ptrdiff_t arm, int role, double u, double x) noexcept nogil

    # What one more sample x adds to the dual of count * Kinf at u, with the bet left as it is.
    # A family in which W is quick to solve afresh has no need of it.
    cdef double sample_gain(self, int role, double u, double bet, double x) noexcept nogil

    # Writes a `variance` and a `reach` such that, for 0 <= t <= 1 / (2 reach) and every u,
    #     Kinf(u) >= t role (mean - u) - t^2 variance / (2 (1 - t reach)).
    cdef int spread(self, ptrdiff_t arm, int role, double* variance,
                    double* reach) except -1 nogil

    # Let e = role (x - mean). If the last term of the bound in `spread` comes from the mean of
    # log(1 + t e), this writes the means of e^3 and e^4. It returns whether it wrote them.
    cdef bint shape(self, ptrdiff_t arm, int role, double* third, double* fourth) noexcept nogil

    # The furthest point from u, towards the arm's centre, at which the evidence is still the same.
    cdef double tighten(self, ptrdiff_t arm, int role, double u) noexcept nogil
    # A point strictly between two, at which to split a search; NaN if there is none worth trying.
    cdef double point_between(self, ptrdiff_t arm, double start, double end) noexcept nogil
    # Returns a hash that is equal for two arms whose samples are the same, as far as the family can
    # tell. It is called only if there are at least ARMS_FOR_TWINS arms.
    cdef uint64_t fingerprint(self, ptrdiff_t arm) noexcept nogil

    # Writes each bet's log-product against the mean u, which must be inside the range of means.
    cdef int log_wealth(self, ptrdiff_t arm, int role, double u, LogWealth* out) except -1 nogil

    # Multiplies each bet's wealth by its factor for the sample x, or by slightly more.
    cdef int grow_wealth(self, ptrdiff_t arm, int role, double u, double x,
                         double* wealth) except -1 nogil


cdef inline double leader_part(const Pair* pair, int sign) noexcept nogil:
    return pair.high_part if sign > 0 else pair.low_part


cdef inline double challenger_part(const Pair* pair, int sign) noexcept nogil:
    return pair.low_part if sign > 0 else pair.high_part


cdef inline double leader_share(
    Arms arms, ptrdiff_t leader, ptrdiff_t challenger, const Pair* pair
) noexcept nogil:
    # Returns the share of the pair's samples that the leader should get. It is the leader's share
    # of W (You, Qin, Wang and Yang 2023), after each arm's part is divided by its price.
    cdef double own = arms.planned[challenger], other = arms.planned[leader]
    if pair.cost > 0:
        own, other = leader_part(pair, arms.sign), challenger_part(pair, arms.sign)
    if arms.prices != NULL:
        own, other = own / arms.prices[leader], other / arms.prices[challenger]
    return own / (own + other)


cdef inline double scaled(Arms arms, double reward) noexcept nogil:
    return log(reward) if arms.on_logs else (reward - arms.origin) / arms.width


cdef inline double unscaled(Arms arms, double u) noexcept nogil:
    return exp(u) if arms.on_logs else arms.origin + arms.width * u


cdef inline double point_of(double u, double epsilon, int role) noexcept nogil:
    # Where an arm's mean ends up when the HIGH arm's is at u.
    return u if role > 0 else u + epsilon
