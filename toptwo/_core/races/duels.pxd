cdef class Duel:
    # The evidence that differences, taken in a random order, have a mean above -shift. What is kept
    # of one pair is a tally of `size` doubles. `t` is the number of differences played before.
    cdef int size
    cdef double usual_variance  # a guess before any difference; 0 if they have no known scale

    cdef void start(self, double* tally) noexcept nogil
    cdef void play(self, double* tally, double difference, double shift, double t) noexcept nogil
    cdef double value(self, const double* tally, double shift, double t) noexcept nogil  # not a log
    # The mean and the variance of what is bet on, with the shift.
    cdef double lead(self, const double* tally, double shift, double t) noexcept nogil
    cdef double variance(self, const double* tally, double t) noexcept nogil
