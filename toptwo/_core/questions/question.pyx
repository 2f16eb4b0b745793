"""The base of the questions."""

from libc.math cimport INFINITY

from toptwo._core.support.common cimport not_implemented


cdef class Question:
    def __init__(self, PairTable table, StoppingRule rule):
        self.arms, self.table, self.rule = table.arms, table, rule

    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil:
        return self.rule.observe(arm, reward, count)

    cdef int review(self) except -1 nogil:
        return 0

    cdef int is_answered(self) except -1 nogil:
        return not_implemented()

    cdef void remove(self, ptrdiff_t arm) noexcept nogil:
        self.arms.remove(arm)
        self.table.forget(arm)

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        return not_implemented()

    def remove_arm(self, ptrdiff_t arm):
        """Take an arm out of play."""
        self.remove(arm)

    def threshold(self):
        """Return what the statistic must exceed now."""
        return self.rule.current_threshold()

    def statistic(self):
        """Return the least statistic of the comparisons. Every arm in play has a sample."""
        raise NotImplementedError

    def answer(self):
        """Return the arms in the present answer. There is at least one sample."""
        raise NotImplementedError

    def candidates(self):
        """Return the arms not ruled out of the answer."""
        raise NotImplementedError

    def accepted(self):
        """Return the arms that are in the answer for good."""
        return []

    def duel(self, ptrdiff_t first, ptrdiff_t second, double epsilon):
        """Return the statistic for the first arm, plus epsilon, against the second."""
        return self.rule.pair_statistic(first, second, epsilon / self.arms.width, INFINITY)

    def parts(self, ptrdiff_t first, ptrdiff_t second, double epsilon):
        """Return each arm's term of that comparison's cost."""
        return self.arms.cost_parts(
            first, second, self.arms.counts[first], self.arms.counts[second], epsilon
        )

    def get_state(self):
        raise NotImplementedError

    def set_state(self, state):
        raise NotImplementedError
