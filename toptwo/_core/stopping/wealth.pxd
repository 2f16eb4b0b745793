from toptwo._core.arms cimport Arms
from toptwo._core.bets cimport LogWealth
from toptwo._core.support.kernels cimport Curve

# log E(u) for one arm: the log of the bets' weighted wealth, with its derivatives. `bets` gets each
# bet's derivatives, and in place of its value, its share of E.
cdef int log_mixture(Arms arms, ptrdiff_t arm, int role, double u, Curve* out,
                     LogWealth* bets) except -1 nogil

cdef double log_evidence(Arms arms, ptrdiff_t arm, int role, double u) except? -1 nogil  # alone

# The nearest mean to the arm's own at which log E was seen to reach the level, and failing that the
# end of the range.
cdef double confidence_bound(Arms arms, ptrdiff_t arm, int role, double level) except? -1 nogil
