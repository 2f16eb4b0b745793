cimport cython

from toptwo._core.arms cimport Arms
from toptwo._core.bets cimport MAX_BETS
from toptwo._core.evidence cimport Evidence

cdef enum:
    N_POINTS = 17  # the number of points of the grid on which scores are tallied


cdef struct Tally:
    # The votes between two arms, from the side of the one with the lower index.
    double n_votes
    double n_won
    double n_lost
    double n_pending
    double points[N_POINTS]


@cython.final
cdef class Tallies(Arms):
    # Each vote is a sample of both of its arms. A score between two points of the grid is shared
    # between them, which keeps its mean and can only lower the evidence.

    # For each pair of arms, with the lower index first, the index of its tally. Pairs with no tally
    # have 0, which is the index of an empty one.
    cdef int* places
    cdef Tally* tallies
    cdef int n_tallies
    cdef int capacity

    cdef Tally* make_tally(self, ptrdiff_t first, ptrdiff_t second) except NULL nogil


cdef inline const Tally* tally_of(Tallies own, ptrdiff_t first, ptrdiff_t second) noexcept nogil:
    return own.tallies + own.places[min(first, second) * own.n_arms + max(first, second)]


cdef struct Factors:
    # Each bet's log-factor for a score at each point of the grid. A cache, filled by point.
    double shift
    bint is_known[N_POINTS]
    double logs[N_POINTS][MAX_BETS]


cdef struct Look:
    # A comparison's statistic when it was last worked out, and the most that it can be now.
    ptrdiff_t first
    ptrdiff_t second  # -1 for none
    double shift
    double value
    double bound


@cython.final
cdef class VoteEvidence(Evidence):
    cdef Tallies tallies
    # The control, or -1. With no control, an arm's losses to all the others count together.
    cdef ptrdiff_t control
    cdef bint are_dependent  # whether votes on different pairs may be dependent
    cdef Factors factors[3]  # for a shift under 0, of 0, and over 0
    cdef Look* looks         # two for each arm
    # A running guess at the ratings, on the scale of log-odds. It only chooses the leader.
    cdef double* ratings
    cdef double* precisions
    cdef ptrdiff_t named_leader
    cdef ptrdiff_t favourite  # the leader's most promising rival

    cdef int add(self, ptrdiff_t first, ptrdiff_t second, double score,
                 double count) except -1 nogil
    # Whether one of the arm's comparisons has passed the threshold since it was worked out.
    cdef int has_crossed(self, ptrdiff_t arm) except -1 nogil
    # Names the leader and the favourite, from among these arms.
    cdef int elect(self, const ptrdiff_t* arms, ptrdiff_t n_arms) except -1 nogil

    cdef Look* look_for(self, ptrdiff_t first, ptrdiff_t second, double shift) noexcept nogil
    cdef void log_wealth(self, ptrdiff_t first, ptrdiff_t second, double shift,
                         double* out) noexcept nogil
    cdef double of_pair(self, ptrdiff_t first, ptrdiff_t second, double shift) noexcept nogil
    cdef double of_all(self, ptrdiff_t first, ptrdiff_t second, double shift) noexcept nogil
    cdef double mixed(self, const double* logs) noexcept nogil
