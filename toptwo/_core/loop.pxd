cimport cython

from .arms cimport Arms
from .evidence cimport Evidence
from .goals.goal cimport Goal
from .pairs cimport PairTable
from .support.common cimport Batch
from .support.rng cimport bitgen_t
from .sampling.rules cimport SamplingRule
from .sources cimport Source


@cython.final
cdef class Loop:
    # Joins the arms, a sampling rule and a goal, for independent draws. Streams, live experiments
    # and the Cython interface all go through `choose` and `record`. Not thread-safe.
    cdef Arms arms
    cdef Arms mirror  # the evidence's arms if they are not the same, and otherwise None
    cdef PairTable table
    cdef SamplingRule sampling  # None if the user chooses the arms
    cdef Evidence evidence
    cdef Goal goal
    cdef object generator
    cdef bitgen_t* rng
    cdef double least_reward      # a stream's rewards are clipped to these, if they are finite
    cdef double most_reward
    cdef public double n_clipped
    cdef public double money      # what a stream may still spend
    cdef readonly ptrdiff_t held  # the arm that a stream chose last and could not pay for, or -1
    cdef ptrdiff_t n_changes      # the goal's n_changes when the table was last updated
    cdef readonly ptrdiff_t refused_arm  # the arm whose refused reward ended the last run, or -1
    cdef readonly double refused_reward
    cdef ptrdiff_t* tallies  # scratch space for counts by arm, all zero between calls

    cdef ptrdiff_t choose(self) except -1 nogil
    # Clips a reward that came up `count` times, if the family clips. Returns False if the family
    # refuses it, and notes it in `refused_arm` and `refused_reward`.
    cdef bint admit(self, ptrdiff_t arm, double* reward, double count) noexcept nogil
    cdef int reserve(self, ptrdiff_t arm, double reward, ptrdiff_t n_entries) except -1 nogil
    # `reserve` must have been called for this reward.
    cdef int record(self, ptrdiff_t arm, double reward, double count) except -1 nogil
    # These do `reserve` and `record` for a batch.
    cdef int reserve_batch(self, ptrdiff_t arm, const Batch* batch) except -1 nogil
    cdef int record_batch(self, ptrdiff_t arm, const Batch* batch) except -1 nogil
    cdef void change_pending(self, ptrdiff_t arm, double change) noexcept nogil

    cdef ptrdiff_t ask(self) except -1 nogil
    cdef int tell(self, ptrdiff_t arm, double reward) except -1 nogil  # False if it is refused
    cdef int stream(self, Source source, bitgen_t* rng, double limit,
                    double duration) except -1 nogil
