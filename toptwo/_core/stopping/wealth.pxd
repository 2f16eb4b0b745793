from toptwo._core.arms cimport Arms
from toptwo._core.bets cimport LogWealth


cdef struct Curve:
    double value
    double slope
    double curvature

# log E(u) for one arm: the log of the bets' weighted wealth, with its derivatives. `bets` gets each
# bet's derivatives, and in place of its value, its share of E.
cdef int log_mixture(Arms arms, ptrdiff_t arm, int role, double u, Curve* out,
                     LogWealth* bets) except -1 nogil
