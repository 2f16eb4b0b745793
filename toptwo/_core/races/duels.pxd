cdef class Duel:
    # Gathers the evidence that two arms' differences, taken in a random order, have a mean above
    # -shift. A Duel keeps no results itself: the caller keeps a tally of `size` doubles for each
    # pair. `t` is the number of differences that the tally has had so far.
    cdef int size
    # A guess at the differences' variance before any is seen, or 0 if they have no known scale.
    cdef double usual_variance

    cdef void start(self, double* tally) noexcept nogil
    cdef void play(self, double* tally, double difference, double shift, double t) noexcept nogil
    # Returns the wealth itself, and not its logarithm.
    cdef double value(self, const double* tally, double shift, double t) noexcept nogil
    # The mean and the variance of what is bet on, with the shift.
    cdef double lead(self, const double* tally, double shift, double t) noexcept nogil
    cdef double variance(self, const double* tally, double t) noexcept nogil
