from toptwo._core.arms cimport Arms
from toptwo._core.support.memory cimport Arena
from toptwo._core.support.rng cimport bitgen_t


cdef class SamplingRule:
    # Chooses the next arm to pull, among those in play. It is called only once each of them has a
    # sample. Every rule must define `get_memory`, so that no rule's state is left out of a saved
    # file by oversight.
    cdef Arms arms
    cdef Arena arena
    # Whether the rule must be asked for every pull. If not, a simulated batch may let one choice
    # stand for several pulls.
    cdef bint names_each_pull

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil
