from toptwo._core.arms cimport Arms
from toptwo._core.support.common cimport Pair
from toptwo._core.support.memory cimport Arena
from toptwo._core.support.rng cimport bitgen_t


cdef class Posterior:
    # Draws a plausible mean, theta, for each arm. A subclass for each family supplies the last five
    # methods.
    #
    # A *tilt* shifts two arms' distributions towards each other, so that a rare overtaking is drawn
    # often. An acceptance step then restores the exact probabilities. q_j = exp(-cost of arm j's
    # tilt) bounds the chance that j overtakes the leader.
    cdef Arms arms
    cdef Arena arena
    cdef double* floors    # each arm's latest theta is between its floor and its ceiling
    cdef double* ceilings
    cdef Pair* tilts       # each arm's tilt against the leader
    cdef double* chances   # running sums of the q_j
    cdef ptrdiff_t* tied
    # Set at the start of each choice of an arm, so that a subclass with a generator of its own can
    # seed it again.
    cdef bint is_new_choice
    cdef bint is_sparse    # whether plain_best draws few arms, and so is quicker than tilting

    cdef ptrdiff_t thompson(self, bitgen_t* rng) except -1 nogil
    cdef ptrdiff_t resample(self, ptrdiff_t leader, bitgen_t* rng) except -1 nogil

    cdef double tilt_all(self, ptrdiff_t leader) except -1 nogil
    cdef ptrdiff_t propose(self, ptrdiff_t leader, double chance, bitgen_t* rng) except -1 nogil
    cdef bint accept(self, ptrdiff_t high, ptrdiff_t low, const Pair* tilt,
                     bitgen_t* rng) noexcept nogil
    cdef ptrdiff_t plain_best(self, bitgen_t* rng) except -1 nogil
    cdef int draw_plainly(self, ptrdiff_t arm, bitgen_t* rng) except -1 nogil
    cdef ptrdiff_t best_drawn(self, bitgen_t* rng) noexcept nogil
    # Returns the arm with the best draw among the first n_open entries of `tied`.
    cdef ptrdiff_t best_among(self, ptrdiff_t n_open, bitgen_t* rng) noexcept nogil

    # Sets the tilt's slope, point and cost, such that P(theta_low >= theta_high) <= exp(-cost).
    # The cost is not positive if there is no useful tilt.
    cdef int tilt(self, ptrdiff_t high, ptrdiff_t low, Pair* tilt) except -1 nogil

    # Does as `tilt` for one arm, whose theta would have to pass u. That u is inside the range of
    # means. Gaussian arms do not supply it, since their `plain_best` skips arms more quickly.
    cdef int tilt_to(self, ptrdiff_t arm, int role, double u, Pair* tilt) except -1 nogil

    # Starts a draw under the tilt, or a plain one if its slope is 0.
    cdef int draw(self, ptrdiff_t arm, int role, const Pair* tilt, bitgen_t* rng) except -1 nogil

    # Narrows the bracket of a draw. Called only while its floor is below its ceiling.
    cdef void refine(self, ptrdiff_t arm, bitgen_t* rng) noexcept nogil

    # The log-probability of accepting tilted draws with theta_low >= theta_high. It must not
    # fall as theta_high rises, nor rise with theta_low.
    cdef double log_acceptance(self, ptrdiff_t high, ptrdiff_t low, const Pair* tilt,
                               double theta_high, double theta_low) noexcept nogil
