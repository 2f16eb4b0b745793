from toptwo._core.evidence cimport Evidence
from .duels cimport Duel
from .scores cimport Scores

cdef enum:
    UNKNOWN = 2


cdef struct Slot:
    # A cached tally of one comparison, over the first `t` items.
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
    # Each arm has a few slots. A comparison may be cached in a slot of either of its arms.
    cdef Slot* slots
    cdef ptrdiff_t n_lookups
    # Whether the steps since the last test may have changed the evidence against an arm that had no
    # part in them.
    cdef bint affects_all

    # The race calls these before and after each step, in which each of `arms` gets its next score.
    # Those arms all have the same number of scores. It is under `scores.n_reached` if they are
    # catching up.
    cdef void before_step(self, const ptrdiff_t* arms, ptrdiff_t n_arms,
                          const double* scores) noexcept nogil
    cdef void after_step(self, const ptrdiff_t* arms, ptrdiff_t n_arms) noexcept nogil

    cdef const Slot* slot(self, ptrdiff_t first, ptrdiff_t second, double shift) noexcept nogil
    cdef double wealth(self, ptrdiff_t first, ptrdiff_t second, double shift) noexcept nogil
    # If both arms have a score on every item of a finite population, returns 1 if the comparison
    # holds, 0 if it is tied, and -1 if it fails. Otherwise it returns UNKNOWN.
    cdef int exact_outcome(self, ptrdiff_t first, ptrdiff_t second, double shift) noexcept nogil
