from toptwo._core.arms cimport Arms
from toptwo._core.support.common cimport Pair
from toptwo._core.support.memory cimport Arena
from toptwo._core.support.rng cimport bitgen_t


cdef class Posterior:
    # Draws plausible means, theta. A subclass for each family supplies the last five methods.
    cdef Arms arms
    cdef Arena arena
    cdef double* floors    # each arm's latest theta is between its floor and its ceiling
    cdef double* ceilings
    cdef Pair* tilts       # each arm's tilt against the leader
    cdef double* chances   # running sums of the q_j
    cdef ptrdiff_t* tied
    cdef bint is_new_choice  # set at the start of each, for a subclass with a generator of its own
    cdef bint is_sparse    # plain_best draws few of the arms, and so is quicker than tilting

    cdef ptrdiff_t thompson(self, bitgen_t* rng) except -1 nogil
    cdef ptrdiff_t resample(self, ptrdiff_t leader, bitgen_t* rng) except -1 nogil

    cdef double tilt_all(self, ptrdiff_t leader) except -1 nogil
    cdef ptrdiff_t propose(self, ptrdiff_t leader, double chance, bitgen_t* rng) except -1 nogil
    cdef bint accept(self, ptrdiff_t high, ptrdiff_t low, const Pair* tilt,
                     bitgen_t* rng) noexcept nogil
    cdef ptrdiff_t plain_best(self, bitgen_t* rng) except -1 nogil
    cdef int draw_plainly(self, ptrdiff_t arm, bitgen_t* rng) except -1 nogil
    cdef ptrdiff_t best_drawn(self, bitgen_t* rng) noexcept nogil
    cdef ptrdiff_t best_among(self, ptrdiff_t n_open, bitgen_t* rng) noexcept nogil  # of `tied`

    # Sets the tilt's slope, point and cost, such that P(theta_low >= theta_high) <= exp(-cost).
    # The cost is not positive if there is no useful tilt.
    cdef int tilt(self, ptrdiff_t high, ptrdiff_t low, Pair* tilt) except -1 nogil

    # The same for one arm, whose theta would have to pass u, which is inside the range of means.
    # Gaussian arms have a quicker way to the same end, and lack it.
    cdef int tilt_to(self, ptrdiff_t arm, int role, double u, Pair* tilt) except -1 nogil

    # Starts a draw under the tilt, or a plain one if its slope is 0.
    cdef int draw(self, ptrdiff_t arm, int role, const Pair* tilt, bitgen_t* rng) except -1 nogil

    # Narrows the bracket of a draw. Called only while its floor is below its ceiling.
    cdef void refine(self, ptrdiff_t arm, bitgen_t* rng) noexcept nogil

    # The log-probability of accepting tilted draws with theta_low >= theta_high. It must not
    # fall as theta_high rises, nor rise with theta_low.
    cdef double log_acceptance(self, ptrdiff_t high, ptrdiff_t low, const Pair* tilt,
                               double theta_high, double theta_low) noexcept nogil
