from toptwo._core.evidence cimport Evidence
from .duels cimport Duel
from .scores cimport Scores

cdef enum:
    UNKNOWN = 2


cdef struct Slot:
    # One comparison's tally over the first `t` items. A cache.
    ptrdiff_t first
    ptrdiff_t second
    double shift
    ptrdiff_t t
    double* tally
    ptrdiff_t last_used


cdef class PairedEvidence(Evidence):
    # Each pair of arms is judged on the items that both have.
    cdef Scores scores
    cdef Duel duel
    cdef bint is_finite
    cdef Slot* slots  # a few for each arm. A comparison is kept with either of its two.
    cdef ptrdiff_t n_lookups
    # Whether the steps since the last test may have changed the evidence against an arm that had no
    # part in them.
    cdef bint affects_all

    # The race calls these around each step, in which each of these arms gets its next score. They
    # all have equally many, which are fewer than `scores.n_reached` if they are catching up.
    cdef void before_step(self, const ptrdiff_t* arms, ptrdiff_t n_arms,
                          const double* scores) noexcept nogil
    cdef void after_step(self, const ptrdiff_t* arms, ptrdiff_t n_arms) noexcept nogil

    cdef const Slot* slot(self, ptrdiff_t first, ptrdiff_t second, double shift) noexcept nogil
    cdef double wealth(self, ptrdiff_t first, ptrdiff_t second, double shift) noexcept nogil
    # 1, 0 or -1 as the comparison holds, is tied or fails over a whole finite population, or
    # UNKNOWN.
    cdef int exact_outcome(self, ptrdiff_t first, ptrdiff_t second, double shift) noexcept nogil
