"""Single passes over a long table's rows, for which NumPy would need several and as many copies."""

cimport cython
from libc.stdint cimport int32_t

import numpy as np


@cython.boundscheck(True)
def count_by_arm(const int32_t[:] arms, ptrdiff_t n_arms):
    """Return each arm's number of rows."""
    counts = np.zeros(n_arms, np.intp)
    cdef ptrdiff_t[::1] tally = counts
    cdef ptrdiff_t row
    for row in range(arms.shape[0]):
        tally[arms[row]] += 1
    return counts


@cython.boundscheck(True)
def split_by_arm(const int32_t[:] arms, const double[:] values, ptrdiff_t n_arms):
    """Return a copy of each arm's values, in the order of the rows."""
    counts, grouped = count_by_arm(arms, n_arms), np.empty(arms.shape[0])
    ends = np.cumsum(counts)
    cdef ptrdiff_t[::1] free = ends - counts
    cdef double[::1] out = grouped
    cdef ptrdiff_t row
    for row in range(arms.shape[0]):
        out[free[arms[row]]] = values[row]
        free[arms[row]] += 1
    return np.split(grouped, ends)[:n_arms]


def tally_sorted(double[::1] values):
    """Return the distinct values, which overwrite the sorted ones given, and their counts."""
    counts = np.empty(values.shape[0])
    cdef double[::1] tally = counts
    cdef ptrdiff_t last = -1, start = 0, i
    for i in range(values.shape[0]):
        if last < 0 or values[i] != values[last]:
            last, start = last + 1, i
            values[last] = values[i]
        tally[last] = i - start + 1
    return np.asarray(values[:last + 1]), counts[:last + 1]
