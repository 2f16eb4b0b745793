# Types and inline helpers that the whole core shares. There is no module behind this file.

from libc.math cimport log
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

# Declared here, since every module would otherwise have to parse much of Cython's cpython package.
cdef extern from "Python.h":
    int PyErr_CheckSignals() except -1

# An arm's role in a pair. The transportation cost W pushes the HIGH arm's mean down to u, for
# Kinf-, and the LOW arm's up to u + epsilon, for Kinf+. The values serve as signs.
cdef enum:
    HIGH = 1
    LOW = -1

cdef struct Pair:
    double cost        # never above W
    double slack       # cost + slack is never below W
    double point       # u
    double slope       # s, the multiplier that ties the two means; 0 where none is known
    double high_part   # each arm's term of the dual at (slope, point)
    double low_part    # at the optimum, a term is the arm's weight times its Kinf
    # How the last solution differed from the solution for normal arms. The next solve starts from
    # the new normal solution with the same corrections, unless `slope_ratio` is 0.
    double slope_ratio
    double point_offset

cdef struct Batch:
    # Rewards of one arm, with how many times each came up. A value may have several entries.
    double* values
    double* counts
    ptrdiff_t n_entries
    double size  # the total of the counts


cdef inline void set_costless(Pair* pair, double point) noexcept nogil:
    pair.cost = pair.slack = pair.slope = pair.high_part = pair.low_part = 0
    pair.point = point


cdef inline double clip(double x, double least, double most) noexcept nogil:
    return min(max(x, least), most)


cdef inline double log_1p(double x) noexcept nogil:
    # As accurate as the C library's log1p, and about twice as fast as glibc's.
    cdef double rounded = 1 + x
    return log(rounded) + (x - (rounded - 1)) / rounded


cdef inline uint64_t scramble(double x, uint64_t salt) noexcept nogil:
    # A 64-bit hash, with SplitMix64's constants.
    cdef uint64_t bits
    memcpy(&bits, &x, sizeof(bits))
    bits += salt + 0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline int check_signals() except -1 with gil:
    return PyErr_CheckSignals()


cdef inline int unchecked_reward(double reward) except -1 with gil:
    raise ValueError(f"The reward {reward} is outside what the family allows.")


cdef inline int not_implemented() except -1 with gil:
    raise NotImplementedError
