cdef class Duel:
    # The evidence that differences, taken in a random order, have a mean above -shift. What is kept
    # of one pair is a cell of `size` doubles. `t` is the number of differences played before.
    cdef int size

    cdef void start(self, double* cell) noexcept nogil
    cdef void play(self, double* cell, double difference, double shift, double t) noexcept nogil
    cdef double value(self, const double* cell, double shift, double t) noexcept nogil  # not a log
