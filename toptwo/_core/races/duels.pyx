"""One pair's evidence on shared items. docs/races.rst has the proofs."""

cimport cython
from libc.math cimport INFINITY, exp, fabs, log
from libc.string cimport memcpy, memset

from toptwo._core.bets cimport MAX_BETS
from toptwo._core.numerics.student cimport log_student
from toptwo._core.numerics.variety cimport (
    ENOUGH_ANYWAY,
    VARIETY_SIZE,
    Variety,
    is_varied,
    note_value,
)
from toptwo._core.support.kernels cimport kernels
from toptwo._core.support.memory cimport from_sequence

# Wealth is kept in this range, away from overflow and denormals: more is capped, and less becomes
# 0. Both changes only lower it.
cdef double LEAST_WEALTH = 1e-280
cdef double MOST_WEALTH = 1e290

# m is the mean that the remaining differences would have if the claim were false. This is the least
# that 1 + m is taken to be. Raising m only lowers the wealth.
cdef double LEAST_ROOM = 1e-9


cdef enum:
    # Where the bets start in a tally, after the sum of the differences and the sum of their
    # squares.
    FIRST_BET = 2


cdef class Duel:
    cdef void start(self, double* tally) noexcept nogil:
        memset(tally, 0, self.size * sizeof(double))

    cdef void play(self, double* tally, double difference, double shift, double t) noexcept nogil:
        tally[0] += difference
        tally[1] += difference * difference

    cdef double value(self, const double* tally, double shift, double t) noexcept nogil:
        return 0

    cdef double lead(self, const double* tally, double shift, double t) noexcept nogil:
        return tally[0] / t + shift

    cdef double variance(self, const double* tally, double t) noexcept nogil:
        return max(tally[1] / t - (tally[0] / t) ** 2, 0)

    def log_evidence(self, const double[::1] differences, double shift):
        """Play all the differences, in order."""
        cdef double tally[FIRST_BET + MAX_BETS]
        cdef ptrdiff_t t
        with nogil:
            self.start(tally)
            for t in range(differences.shape[0]):
                self.play(tally, differences[t], shift, t)
        return log(self.value(tally, shift, differences.shape[0]))


cdef class BettingDuel(Duel):
    """For differences of at least -1. A tally ends with each bet's wealth."""

    cdef int n_bets
    cdef double sizes[MAX_BETS]
    cdef double priors[MAX_BETS]
    cdef double population  # infinite for draws with replacement
    cdef double rounding    # the most rounding error in one difference

    def __init__(self, bets, double population, double rounding):
        sizes, priors = bets
        if len(sizes) > MAX_BETS:
            raise ValueError(f"At most {MAX_BETS} bets are supported, got {len(sizes)}.")
        self.n_bets, self.size = len(sizes), FIRST_BET + len(sizes)
        self.population, self.rounding = population, rounding
        self.usual_variance = 0.25
        from_sequence(self.sizes, self.n_bets, sizes)
        from_sequence(self.priors, self.n_bets, priors)

    cdef void start(self, double* tally) noexcept nogil:
        tally[0] = tally[1] = 0
        memcpy(tally + FIRST_BET, self.priors, self.n_bets * sizeof(double))

    cdef inline double room(self, const double* tally, double shift, double t) noexcept nogil:
        # The most that 1 + difference can sum to over the items left, if the claim is false.
        cdef double slack = self.population * (self.rounding + 2e-16 * fabs(tally[0]))
        return (self.population - t) - tally[0] - shift * self.population + slack

    cdef void play(self, double* tally, double difference, double shift, double t) noexcept nogil:
        cdef double room = 1 - shift, gain
        if self.population < INFINITY:
            room = self.room(tally, shift, t) / (self.population - t)
        gain = max(1 + difference, 0) / max(room, LEAST_ROOM) - 1
        Duel.play(self, tally, difference, shift, t)
        kernels.grow(tally + FIRST_BET, self.sizes, self.n_bets, gain, LEAST_WEALTH, MOST_WEALTH)

    cdef double value(self, const double* tally, double shift, double t) noexcept nogil:
        cdef double total = 0
        cdef int m
        if self.population < INFINITY and self.room(tally, shift, t) < 0:
            return INFINITY  # the claim holds even if the first arm loses on all the items left
        for m in range(FIRST_BET, self.size):
            total += tally[m]
        return total


@cython.final
cdef class SignDuel(BettingDuel):
    """Bets on whether the first arm, with its head start, wins each item."""

    cdef void play(self, double* tally, double difference, double shift, double t) noexcept nogil:
        cdef double lead = difference + shift, rounding = 1e-12 * fabs(shift)
        BettingDuel.play(self, tally, (lead > rounding) - (lead < -rounding), 0, t)

    cdef double value(self, const double* tally, double shift, double t) noexcept nogil:
        return BettingDuel.value(self, tally, 0, t)

    cdef double lead(self, const double* tally, double shift, double t) noexcept nogil:
        return tally[0] / t


@cython.final
cdef class StudentDuel(Duel):
    """For normal differences. A tally is their mean, their squared deviations, and a Variety."""

    def __cinit__(self):
        self.size = 2 + VARIETY_SIZE

    cdef void play(self, double* tally, double difference, double shift, double t) noexcept nogil:
        cdef double deviation = difference - tally[0]
        tally[0] += deviation / (t + 1)
        tally[1] += deviation * deviation * (t / (t + 1))
        if t < ENOUGH_ANYWAY:
            note_value(<Variety*>(tally + 2), difference, 1)

    cdef double value(self, const double* tally, double shift, double t) noexcept nogil:
        if not (tally[0] + shift > 0 and is_varied(<const Variety*>(tally + 2), t)):
            return 0
        return min(exp(log_student(t, tally[0] + shift, tally[1])), MOST_WEALTH)

    cdef double lead(self, const double* tally, double shift, double t) noexcept nogil:
        return tally[0] + shift

    cdef double variance(self, const double* tally, double t) noexcept nogil:
        return tally[1] / t


@cython.final
cdef class WeightedDuel(BettingDuel):
    """Bets on differences times their items' weights, which are at most 1 and go by turn."""

    cdef const double[::1] weights
    cdef double mean_weight

    def __init__(self, bets, double population, double rounding, weights):
        BettingDuel.__init__(self, bets, population, rounding)
        self.weights, self.mean_weight = weights, weights.mean()

    cdef inline double scaled(self, double shift) noexcept nogil:
        return shift * self.mean_weight if self.population < INFINITY else shift

    cdef void play(self, double* tally, double difference, double shift, double t) noexcept nogil:
        cdef double weight = self.weights[<ptrdiff_t>t]
        difference *= weight
        if self.population == INFINITY:  # so that the gain is weight (d + shift) / (1 - shift)
            difference -= (1 - weight) * shift
        BettingDuel.play(self, tally, difference, self.scaled(shift), t)

    cdef double value(self, const double* tally, double shift, double t) noexcept nogil:
        return BettingDuel.value(self, tally, self.scaled(shift), t)

    cdef double lead(self, const double* tally, double shift, double t) noexcept nogil:
        return BettingDuel.lead(self, tally, self.scaled(shift), t)
