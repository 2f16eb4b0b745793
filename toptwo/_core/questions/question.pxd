from toptwo._core.arms cimport Arms
from toptwo._core.pairs cimport PairTable
from toptwo._core.stopping.rules cimport StoppingRule
from toptwo._core.support.rng cimport bitgen_t


cdef class Question:
    # Owns the answer, and puts the comparisons that it rests on to the stopping rule. A subclass
    # also supplies the Python methods, which `Evidence` and saved files call.
    cdef Arms arms
    cdef PairTable table
    cdef StoppingRule rule

    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil

    # Settles for good what can be settled. It is called after each call that tells results.
    cdef int review(self) except -1 nogil

    # Whether every comparison is certified. Every arm in play has a sample.
    cdef int is_answered(self) except -1 nogil

    cdef void remove(self, ptrdiff_t arm) noexcept nogil  # from play

    # For the goals that aim the sampling themselves. Every arm in play has a sample.
    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil
