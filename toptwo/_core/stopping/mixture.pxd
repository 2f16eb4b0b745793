from toptwo._core.arms cimport Arms
from toptwo._core.bets cimport MAX_BETS, LogWealth

from .rules cimport StoppingRule
from .wealth cimport Curve

cdef struct Minimum:
    double floor  # no value is below this
    double value  # the least value seen,
    double point  # and its u

cdef struct Stakes:
    # Each bet's part of one factor of the statistic.
    LogWealth latest          # at the last u evaluated, as log_mixture leaves it
    double best[MAX_BETS]     # at the best u of the search
    double watched[MAX_BETS]  # at the watched u, grown by the samples since; upper bounds
    double total              # of those


cdef class MixtureRule(StoppingRule):
    # When W is too large to show that the blocker blocks, each bet's wealth at one u does:
    # the statistic is below the level while the product of the two totals is below the headroom.
    cdef Stakes stakes[2]  # indexed by role == HIGH
    cdef double headroom
    cdef double least_log_evidence  # of one arm, which its zero bet always has
    cdef double watched_point

    # The function to minimise, with its derivatives in u.
    cdef int objective(self, ptrdiff_t high, ptrdiff_t low, double u, double epsilon,
                       Curve* out) except -1 nogil
    cdef void keep_best(self) noexcept nogil
    cdef void watch_best(self) noexcept nogil

    cdef int minimize(self, ptrdiff_t leader, ptrdiff_t arm, double epsilon, double short_of,
                      double enough, Minimum* found) except -1 nogil


cdef void watch(Stakes* stakes, int n_bets, double share) noexcept nogil
cdef void add_up(Stakes* stakes, int n_bets) noexcept nogil
