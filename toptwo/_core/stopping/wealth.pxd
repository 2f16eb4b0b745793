from toptwo._core.arms cimport Arms
from toptwo._core.bets cimport LogWealth
from toptwo._core.support.kernels cimport Curve

# Writes to `out` log E(u) for one arm, with its derivatives. E is the weighted sum of the bets'
# wealth. `bets` gets each bet's derivatives, and its `values` get each bet's share of E.
cdef int log_mixture(Arms arms, ptrdiff_t arm, int role, double u, Curve* out,
                     LogWealth* bets) except -1 nogil

# Returns log E(u) without its derivatives.
cdef double log_evidence(Arms arms, ptrdiff_t arm, int role, double u) except? -1 nogil

# Returns the nearest mean to the arm's own at which the search saw log E reach the level. If it saw
# none, it returns the end of the range of means.
cdef double confidence_bound(Arms arms, ptrdiff_t arm, int role, double level) except? -1 nogil
