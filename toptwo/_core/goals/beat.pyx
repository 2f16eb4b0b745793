"""Which arms beat a control or a value, or trail it by less than a margin?"""

cimport cython
from libc.math cimport INFINITY

from toptwo._core.arms cimport VALUE
from .goal cimport IN, OUT, Claim, Goal


@cython.final
cdef class BeatGoal(Goal):
    """`mark` is the control, or -1 for the value."""

    cdef ptrdiff_t mark
    cdef double within

    def __init__(self, evidence, arms, ptrdiff_t mark, double within):
        Goal.__init__(self, evidence, arms)
        self.mark, self.within = mark, within / self.arms.width
        if mark != VALUE:
            self.hub, self.level = mark, INFINITY
            self.settle(mark, OUT, INFINITY)

    cdef int claims(self, ptrdiff_t arm, Claim* out) noexcept nogil:
        # Only one of the two can be false, so they need only one share of delta.
        if arm == self.mark:
            return 0
        out[0] = Claim(arm, self.mark, self.within, False, False, IN, False)
        out[1] = Claim(self.mark, arm, self.arms.epsilon - self.within, True, True, OUT, False)
        return 2
