from .view cimport View

# Kinf- at u, per sample, from its dual: the largest mean of log(1 + bet (y - u)) over bets in
# [0, 1 / u]. The best bet, which is minus the derivative in u, goes to `bet`. Any bet gives a
# lower bound, so neither solver can overstate.
cdef double kinf_newton(const View* view, double u, double* bet) noexcept nogil
cdef double kinf_brent(const View* view, double u, double* bet) except -1 nogil
