from toptwo._core.arms cimport Arms


cdef struct Curve:
    double value
    double slope
    double curvature

# log E(u) for one arm: the log of the bets' weighted wealth, with its derivatives. Unless it is
# NULL, `shares` gets each bet's part of E.
cdef int log_mixture(Arms arms, ptrdiff_t arm, int role, double u, Curve* out,
                     double* shares) except -1 nogil
