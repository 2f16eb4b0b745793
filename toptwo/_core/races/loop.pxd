from toptwo._core.goals.goal cimport Goal
from .paired cimport PairedEvidence
from .scores cimport Scores


cdef class RaceLoop:
    # Takes a paired race forward in steps. In a step, each of some arms gets its next score, and
    # the goal is tested. Which arms depends only on the steps before, never on how soon scores
    # come.
    cdef Goal goal
    cdef PairedEvidence evidence
    cdef Scores scores
    cdef ptrdiff_t* wanted  # in order: the arms whose scores are needed now or soon
    cdef readonly ptrdiff_t n_wanted
    cdef ptrdiff_t* step    # those of them that the next step needs
    cdef readonly ptrdiff_t n_in_step
    cdef readonly ptrdiff_t turn       # the position of that step's item in the race's order
    cdef readonly ptrdiff_t n_changes  # rises whenever `wanted` changes
    cdef double* latest     # the step's scores, by arm
    cdef double* costs      # what those scores cost, or NaN to use the arm's price
    cdef public double money  # what `run` may still spend

    # Sets `wanted`. This class wants every open arm, and any hub.
    cdef int choose(self) except -1 nogil
    cdef int plan(self) except -1 nogil
    cdef int add_latest(self) except -1 nogil
    cdef int test(self) except -1 nogil
