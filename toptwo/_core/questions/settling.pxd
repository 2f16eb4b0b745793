from toptwo._core.support.common cimport Pair
from toptwo._core.support.rng cimport bitgen_t

from .agenda cimport Agenda
from .question cimport Question

cdef enum:
    OUT = -1  # of the answer
    OPEN = 0
    IN = 1


cdef class SettlingQuestion(Question):
    # A question whose arms go into the answer or out of it one by one, for good. A settled arm
    # stays in play, so an allocation that is imposed still samples it.
    cdef Agenda agenda
    cdef signed char* status
    cdef ptrdiff_t n_open
    cdef double level        # just over the threshold, as of the last look
    # How far each arm was from being settled when last chosen: infinite if it is not to be chosen.
    # Solving one pair a round keeps the rounds quick, and only the sampling depends on it.
    cdef double* scores
    cdef bint scores_are_stale
    cdef ptrdiff_t* tied

    cdef void settle(self, ptrdiff_t arm, int status) noexcept nogil
    cdef int update_level(self) except -1 nogil
    cdef ptrdiff_t one_of(self, ptrdiff_t first, ptrdiff_t second, const Pair* pair,
                          bitgen_t* rng) noexcept nogil

    # The rest is the goal's. Each is asked only about an open arm that has samples.
    cdef int look_at(self, ptrdiff_t arm) except -1 nogil

    # Brings the arm's score up to date, and returns the arm to pull for its sake.
    cdef ptrdiff_t aim_at(self, ptrdiff_t arm, bitgen_t* rng) except -1 nogil
