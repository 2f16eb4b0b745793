"""Thresholds as functions of the number of samples."""

cimport cython
from libc.math cimport log

from toptwo._core.support.common cimport not_implemented


cdef class Threshold:
    cdef double at(self, double n) except? -1 nogil:
        return not_implemented()

    def __call__(self, double n):
        return self.at(n)


@cython.final
cdef class LogThreshold(Threshold):
    """constant + factor log(shift + g(n / divisor)), where g is log if `iterated`."""

    cdef double constant, factor, shift, divisor
    cdef bint iterated

    def __init__(self, constant, factor=0, shift=1, divisor=1, iterated=False):
        self.constant, self.factor, self.shift, self.divisor = constant, factor, shift, divisor
        self.iterated, self.never_falls = iterated, True

    cdef double at(self, double n) except? -1 nogil:
        cdef double growth = n / self.divisor
        if self.factor == 0:
            return self.constant
        if self.iterated:
            growth = log(max(growth, 1))
        return self.constant + self.factor * log(self.shift + growth)


@cython.final
cdef class CallableThreshold(Threshold):
    """A Python function of n."""

    cdef object function

    def __init__(self, function):
        self.function = function

    cdef double at(self, double n) except? -1 nogil:
        with gil:
            return self.function(int(n))
