from .question cimport Question


cdef class BestArmQuestion(Question):
    cdef ptrdiff_t leader  # at the last test
    cdef ptrdiff_t blocker

    cdef int blocks(self, ptrdiff_t arm) except -1 nogil
    cdef double least_statistic(self, bint exhaustive) except? -1 nogil
