cdef class Threshold:
    # What a stopping statistic must exceed after n samples.
    cdef bint never_falls  # if true, an earlier value is a lower bound on the present one

    cdef double at(self, double n) except? -1 nogil
