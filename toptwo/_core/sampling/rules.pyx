"""The base of the sampling rules."""

from toptwo._core.support.common cimport not_implemented


cdef class SamplingRule:
    def __init__(self, Arms arms):
        self.arms = arms
        self.pool = Pool()

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        return not_implemented()

    def get_memory(self):
        """Return, as a list of floats, what the rule goes by that the samples do not tell."""
        return []

    def set_memory(self, memory):
        """Take back what `get_memory` returned."""
        if len(memory):
            raise ValueError("This sampling rule keeps no state.")
