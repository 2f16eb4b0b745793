"""The leaders of the Top Two rule."""

cimport cython

from toptwo._core.arms cimport Arms
from toptwo._core.support.common cimport not_implemented
from toptwo._core.families.posterior cimport Posterior
from toptwo._core.support.rng cimport pick


cdef class Leader:
    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        return not_implemented()

    def get_state(self):
        """Return, by name, what it needs to go on as before. Most leaders need nothing."""
        return {}

    def set_state(self, state):
        pass


@cython.final
cdef class EmpiricalBest(Leader):
    """EB: the arm with the best mean so far."""

    cdef Arms arms

    def __init__(self, Arms arms):
        self.arms = arms

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        return pick(rng, self.arms.top, self.arms.find_top())


@cython.final
cdef class Thompson(Leader):
    """TS: the best arm in one draw from the posterior."""

    cdef Posterior posterior

    def __init__(self, Posterior posterior):
        self.posterior = posterior

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        return self.posterior.thompson(rng)


@cython.final
cdef class CallableLeader(Leader):
    """A Python function of no arguments, which must return a valid index."""

    cdef object function

    def __init__(self, function):
        self.function = function

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        with gil:
            return self.function()
