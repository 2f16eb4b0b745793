from toptwo._core.arms cimport Arms
from toptwo._core.evidence cimport Evidence
from .agenda cimport Agenda

cdef enum:
    OUT = -1  # the arm is ruled out of the answer
    OPEN = 0
    IN = 1
    NO_ARM = -2
    EACH_OUTSIDE = -3  # in place of the second arm: every arm that `outside` marks
    MOST_CLAIMS = 2


cdef struct Claim:
    # The claim that the first arm, given a head start of `shift`, is better than the second.
    ptrdiff_t first
    ptrdiff_t second
    double shift
    bint has_epsilon   # whether epsilon is part of the shift
    bint allows_tie
    int outcome        # the status that an arm gets once this claim is certified
    bint settles_hub   # whether that arm is the hub, and not the arm whose claim this is


cdef class Goal:
    # Uses the evidence of any design to *settle* arms, that is, to put them in the answer or out of
    # it for good. A new goal needs to supply only `claims`. The settling, the sampling and the
    # forecast all follow from those.
    cdef readonly Evidence evidence
    cdef Arms arms
    cdef Agenda agenda
    cdef readonly ptrdiff_t winner  # -1 until the question is answered, and then the leader
    cdef signed char* status
    cdef double* records            # the statistic that settled each arm
    cdef ptrdiff_t n_open
    cdef ptrdiff_t* listed          # in order: the open arms, and some that have settled since
    cdef ptrdiff_t n_listed
    cdef double level               # just over the threshold, as of the last review
    cdef ptrdiff_t hub              # an arm that is in every claim, or NO_ARM
    cdef char* outside              # NULL unless some claim is against EACH_OUTSIDE
    cdef ptrdiff_t hint[2]          # the pair last sampled for, which is likely to be uncertified
    cdef ptrdiff_t n_changes        # rises whenever any arm's claims change
    cdef ptrdiff_t n_upheavals      # rises whenever the evidence on many arms may have changed

    # Writes the arm's claims, and returns how many there are. Certifying any one of them settles
    # the arm.
    cdef int claims(self, ptrdiff_t arm, Claim* out) noexcept nogil

    # Settles what can be settled, and sets `winner` if that answers the question.
    cdef int test(self) except -1 nogil
    # Does as `test`, when only the evidence against these arms has changed since the last test.
    cdef int test_some(self, const ptrdiff_t* arms, ptrdiff_t n_arms) except -1 nogil
    cdef int review(self) except -1 nogil
    # Tries to settle an arm, which must be open and have results.
    cdef int look_at(self, ptrdiff_t arm) except -1 nogil
    cdef void certify(self, ptrdiff_t arm, const Claim* claim, double statistic) noexcept nogil
    cdef void settle(self, ptrdiff_t arm, int status, double statistic) noexcept nogil
    cdef int is_answered(self) except -1 nogil
    cdef void observe(self, ptrdiff_t arm, double count) noexcept nogil
    cdef void remove(self, ptrdiff_t arm) noexcept nogil  # takes the arm out of play
    cdef void reopen(self) noexcept nogil                 # makes every arm in play open again
    cdef int update_level(self) except -1 nogil
    cdef bint has_results(self, const Claim* claim) noexcept nogil
    cdef tuple describe(self, const Claim* claim)
