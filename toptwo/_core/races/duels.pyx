"""One pair's evidence on shared items. docs/races.rst has the proofs."""

cimport cython
from libc.math cimport INFINITY, exp, fabs, log

from toptwo._core.bets cimport MAX_BETS
from toptwo._core.numerics.student cimport log_student
from toptwo._core.support.memory cimport from_sequence

# Wealth is cut to this range, away from overflow and denormals. Both cuts only lower it.
cdef double LEAST_WEALTH = 1e-280
cdef double MOST_WEALTH = 1e290

# The least that 1 + m is taken to be. Raising m only lowers the wealth.
cdef double LEAST_ROOM = 1e-9


cdef class Duel:
    cdef void start(self, double* cell) noexcept nogil:
        pass

    cdef void play(self, double* cell, double difference, double shift, double t) noexcept nogil:
        pass

    cdef double value(self, const double* cell, double shift, double t) noexcept nogil:
        return 0

    def log_evidence(self, const double[::1] differences, double shift):
        """Play all the differences, in order."""
        cdef double cell[MAX_BETS + 1]
        cdef ptrdiff_t t
        with nogil:
            self.start(cell)
            for t in range(differences.shape[0]):
                self.play(cell, differences[t], shift, t)
        return log(self.value(cell, shift, differences.shape[0]))


@cython.final
cdef class BettingDuel(Duel):
    """For differences of at least -1. A cell is their sum, and then each bet's wealth."""

    cdef double sizes[MAX_BETS]
    cdef double priors[MAX_BETS]
    cdef double population  # infinite for draws with replacement
    cdef double rounding    # of one difference

    def __init__(self, bets, double population, double rounding):
        sizes, priors = bets
        if len(sizes) > MAX_BETS:
            raise ValueError(f"At most {MAX_BETS} bets are supported, got {len(sizes)}.")
        self.size, self.population, self.rounding = 1 + len(sizes), population, rounding
        from_sequence(self.sizes, self.size - 1, sizes)
        from_sequence(self.priors, self.size - 1, priors)

    cdef void start(self, double* cell) noexcept nogil:
        cdef int m
        cell[0] = 0
        for m in range(1, self.size):
            cell[m] = self.priors[m - 1]

    cdef inline double room(self, const double* cell, double shift, double t) noexcept nogil:
        # The most that 1 + difference can sum to over the items left, if the claim is false.
        cdef double slack = self.population * (self.rounding + 2e-16 * fabs(cell[0]))
        return (self.population - t) - cell[0] - shift * self.population + slack

    cdef void play(self, double* cell, double difference, double shift, double t) noexcept nogil:
        cdef double room = 1 - shift, gain, wealth
        cdef int m
        if self.population < INFINITY:
            room = self.room(cell, shift, t) / (self.population - t)
        gain = max(1 + difference, 0) / max(room, LEAST_ROOM) - 1
        cell[0] += difference
        for m in range(1, self.size):
            wealth = cell[m] * (1 + self.sizes[m - 1] * gain)
            cell[m] = min(wealth if wealth > LEAST_WEALTH else 0, MOST_WEALTH)

    cdef double value(self, const double* cell, double shift, double t) noexcept nogil:
        cdef double total = 0
        cdef int m
        if self.population < INFINITY and self.room(cell, shift, t) < 0:
            return INFINITY  # even if it lost on all the items left
        for m in range(1, self.size):
            total += cell[m]
        return total


@cython.final
cdef class StudentDuel(Duel):
    """For normal differences. A cell is their mean, and their squared deviations from it."""

    def __cinit__(self):
        self.size = 2

    cdef void start(self, double* cell) noexcept nogil:
        cell[0] = cell[1] = 0

    cdef void play(self, double* cell, double difference, double shift, double t) noexcept nogil:
        cdef double deviation = difference - cell[0]
        cell[0] += deviation / (t + 1)
        cell[1] += deviation * deviation * (t / (t + 1))

    cdef double value(self, const double* cell, double shift, double t) noexcept nogil:
        if not cell[0] + shift > 0:
            return 0
        return min(exp(log_student(t, cell[0] + shift, cell[1])), MOST_WEALTH)
