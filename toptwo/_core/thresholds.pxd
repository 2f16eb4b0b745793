cdef class Threshold:
    # What a stopping statistic must exceed after n samples.
    cdef bint never_falls  # if so, its last value can stand in for it as a lower bound

    cdef double at(self, double n) except? -1 nogil
