"""The base of the sampling rules."""

from toptwo._core.support.common cimport not_implemented

from toptwo._core.support.state import finite_numbers


cdef class SamplingRule:
    def __init__(self, Arms arms):
        self.arms = arms
        self.pool = Pool()

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        return not_implemented()

    def get_memory(self):
        """Return, as a list of floats, what the rule goes by that the samples do not tell."""
        raise NotImplementedError

    def set_memory(self, memory):
        """Take back what `get_memory` returned."""
        if len(memory):
            raise NotImplementedError

    def get_state(self):
        return {"rule_memory": self.get_memory()}

    def set_state(self, state):
        self.set_memory(finite_numbers(state, "rule_memory", len(self.get_memory())))
