cimport cython

from .arms cimport Arms
from .pairs cimport PairTable
from .questions.question cimport Question
from .support.rng cimport bitgen_t
from .sampling.rules cimport SamplingRule
from .sources cimport Source


@cython.final
cdef class Loop:
    # Joins the arms, a sampling rule and a question. Streams, live experiments and the
    # Cython interface all go through `choose`, `record` and `test`. Not thread-safe.
    cdef Arms arms
    cdef Arms mirror  # the stopping rule's arms if they are not the same, and otherwise None
    cdef PairTable table
    cdef SamplingRule sampling  # None for a test alone
    cdef Question question
    cdef object generator
    cdef bitgen_t* rng
    cdef public ptrdiff_t winner  # -1 until the rule stops, and then the leader at that time
    cdef readonly ptrdiff_t refused_arm  # what ended the last `run` early, or -1
    cdef readonly double refused_reward
    cdef ptrdiff_t* tallies  # zeros between calls

    cdef ptrdiff_t choose(self) except -1 nogil
    cdef int reserve(self, ptrdiff_t arm, double reward, ptrdiff_t n_entries) except -1 nogil
    cdef int record(self, ptrdiff_t arm, double reward, double count) except -1 nogil  # reserved
    cdef int test(self) except -1 nogil
    cdef void change_pending(self, ptrdiff_t arm, double change) noexcept nogil

    cdef ptrdiff_t ask(self) except -1 nogil
    cdef int tell(self, ptrdiff_t arm, double reward) except -1 nogil  # False if it is refused
    cdef int stream(self, Source source, bitgen_t* rng, double limit,
                    double duration) except -1 nogil
