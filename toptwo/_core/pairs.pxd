cimport cython
from libc.stdint cimport uint64_t

from .arms cimport Arms
from .support.common cimport Pair
from .support.memory cimport Arena


# What is added to an arm's W, given its samples and pending pulls.
ctypedef double (*Penalty)(double planned) noexcept nogil

cdef struct Entry:
    Pair pair
    double score         # cost + penalty, as of search number `search`
    ptrdiff_t search
    ptrdiff_t twin       # the arm with the same samples that was solved in its place, or itself
    uint64_t fingerprint
    bint changed
    double tangent_point  # the arm's own point where its tangent was taken

cdef struct Slot:
    ptrdiff_t search
    ptrdiff_t arm


@cython.final
cdef class PairTable:
    # Finds the arms in play that have the least score against a leader. An arm's score is its W,
    # with pending pulls counted, plus the penalty if a challenger has set one.
    #
    # The owner must call `forget` whenever an arm's samples or pending pulls change, or the arm
    # leaves play. `find_cheapest` then gives the same arms as solving every pair would, except for
    # scores that agree to nine digits. Everything here is a cache, so nothing is saved. The last
    # six methods are private.
    cdef Arms arms
    cdef Arena arena
    cdef Penalty penalty        # NULL for none; set before the first search
    cdef const char* eligible   # the arms to search among: those in play, unless a goal narrows it
    cdef bint exhaustive        # solve every pair every time: the tests' reference
    cdef bint keeps_tangents    # whether `observe` may be called in place of `forget`
    cdef Entry* entries
    # Arm j's term of W is at least offsets[j] + slopes[j] * sign * (the leader's point), for
    # any leader, until j changes. If the family is convex in the rate, -1 / (j's own point)
    # takes the place of that point.
    cdef double* slopes
    cdef double* offsets
    cdef double* penalties
    cdef double* bounds
    cdef ptrdiff_t* changed
    cdef ptrdiff_t n_changed
    cdef Slot* slots            # this search's solved arms by fingerprint; NULL for few arms
    cdef uint64_t slot_mask
    cdef ptrdiff_t search
    cdef ptrdiff_t leader
    # The number of the search since which the leader has been the same, and has only gained pending
    # pulls. No score that was worked out since then can have fallen, unless its own arm has
    # changed.
    cdef ptrdiff_t steady_since
    cdef double leader_count
    cdef double leader_planned
    cdef double ceiling         # the least score is at most this
    cdef ptrdiff_t ceiling_arm  # the arm whose score gives that ceiling
    cdef ptrdiff_t* cheapest    # what find_cheapest found, in order of index

    cdef void forget(self, ptrdiff_t arm) noexcept nogil
    # Does as `forget` for one more sample, but keeps the arm's tangent where it can.
    cdef void observe(self, ptrdiff_t arm, double reward) noexcept nogil
    # Calls `forget` for the arms that have left play since the last call.
    cdef void forget_removed(self) noexcept nogil
    # Puts the arms of least score in `cheapest`, and returns how many there are.
    cdef ptrdiff_t find_cheapest(self, ptrdiff_t leader) except -1 nogil
    cdef const Pair* solved_pair(self, ptrdiff_t leader, ptrdiff_t arm) except NULL nogil

    cdef int solve(self, ptrdiff_t arm, double tolerance) except -1 nogil
    cdef int visit(self, ptrdiff_t arm) except -1 nogil
    cdef int visit_changed(self) except -1 nogil
    cdef double bound_scores(self) except? -1 nogil
    cdef ptrdiff_t shortlist(self) except -1 nogil
    cdef ptrdiff_t keep_at_most(self, ptrdiff_t n_listed, double score) noexcept nogil
