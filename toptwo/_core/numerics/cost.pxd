from toptwo._core.support.common cimport Pair
from .view cimport View


cdef struct Problem:
    # W = min over u of high_weight Kinf-(high, u) + low_weight Kinf-(low, span - u).
    View high
    View low
    double high_weight
    double low_weight
    double span  # 1 - epsilon
    double gap   # high.mean + low.mean - span, which must be positive

# Solves for W by Newton's method. It starts from the pair's last solution, and ends with pair.slack
# <= tolerance * max(1, pair.cost).
cdef void cost_newton(const Problem* problem, double tolerance, Pair* pair) noexcept nogil

# The paper's method: a Brent search over u, around a Brent search for each Kinf.
cdef int cost_nested_brent(const Problem* problem, Pair* pair) except -1 nogil
