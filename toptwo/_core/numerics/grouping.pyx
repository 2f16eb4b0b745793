"""Single passes over a long table's rows, for which NumPy would need several and as many copies."""

cimport cython
from libc.math cimport fabs, pow
from libc.stdint cimport int32_t, int64_t

import numpy as np

ctypedef fused code:
    int32_t
    int64_t


@cython.boundscheck(True)
def count_by_arm(const code[:] arms, ptrdiff_t n_arms):
    """Return each arm's number of rows."""
    counts = np.zeros(n_arms, np.intp)
    cdef ptrdiff_t[::1] tally = counts
    cdef ptrdiff_t row
    for row in range(arms.shape[0]):
        tally[arms[row]] += 1
    return counts


@cython.boundscheck(True)
def renumbered(const int32_t[:] codes, const int32_t[::1] table):
    """Return `table[codes]`, without the wider copy of the codes that NumPy would make."""
    found = np.empty(codes.shape[0], np.int32)
    cdef int32_t[::1] out = found
    cdef ptrdiff_t row
    for row in range(codes.shape[0]):
        out[row] = table[codes[row]]
    return found


@cython.boundscheck(True)
def total_by_arm(const code[:] arms, const double[:] values, ptrdiff_t n_arms):
    """Return the sum of each arm's values."""
    totals = np.zeros(n_arms)
    cdef double[::1] tally = totals
    cdef ptrdiff_t row
    for row in range(arms.shape[0]):
        tally[arms[row]] += values[row]
    return totals


@cython.boundscheck(True)
def moments_by_cell(
    const code[:] cells, ptrdiff_t n_cells, const double[:] counts, const double[:] first,
    const double[:] second,
):
    """Return each cell's count, two means, two variances and covariance, with the divisor n."""
    sums, about_means = np.zeros((n_cells, 3)), np.zeros((n_cells, 5))
    cdef double[:, ::1] centres = sums, powers = about_means
    cdef double count, x, y
    cdef double* own
    cdef ptrdiff_t row
    for row in range(cells.shape[0]):
        own, count = &centres[cells[row], 0], counts[row]
        own[0] += count
        own[1] += count * first[row]
        own[2] += count * second[row]
    sizes = np.where(sums[:, :1] > 0, sums[:, :1], 1)
    sums[:, 1:] /= sizes
    for row in range(cells.shape[0]):
        own, count = &centres[cells[row], 0], counts[row]
        x, y = first[row] - own[1], second[row] - own[2]
        own = &powers[cells[row], 0]
        own[0] += count * x
        own[1] += count * y
        own[2] += count * x * x
        own[3] += count * y * y
        own[4] += count * x * y
    # The mean deviations are what rounding took from the first pass.
    dx, dy, xx, yy, xy = (about_means / sizes).T
    spreads = (xx - dx * dx).clip(0), (yy - dy * dy).clip(0), xy - dx * dy
    return sums[:, 0], sums[:, 1] + dx, sums[:, 2] + dy, *spreads


def moments_of_stretches(const double[::1] values, ptrdiff_t n_stretches):
    """Return the count, mean and variance of equal stretches of the values, and the skew of all.

    The values are centred, and scaled so that their cubes cannot overflow.
    """
    found = np.zeros((4, n_stretches))
    cdef double[:, ::1] out = found
    cdef ptrdiff_t n = values.shape[0], start, end, stretch, i
    cdef double centre = np.mean(values), scale = 0, squares = 0, cubes = 0, x, first, second
    i = 0
    while i < n:
        scale = max(scale, fabs(values[i] - centre))
        i += 1 + n // 1000
    for i in range(0 if scale else n):
        scale = max(scale, fabs(values[i] - centre))
    scale = scale or 1
    for stretch in range(n_stretches):
        start, end = stretch * n // n_stretches, (stretch + 1) * n // n_stretches
        first = second = 0
        for i in range(start, end):
            x = (values[i] - centre) / scale
            first += x
            second += x * x
            cubes += x * x * x
        squares += second
        first, second = first / max(end - start, 1), second / max(end - start, 1)
        out[0, stretch], out[1, stretch] = end - start, first
        out[2, stretch] = max(second - first * first, 0)
    x = fabs(cubes) / n / pow(squares / n, 1.5)
    found[3] = x if x == x else 0
    return found


@cython.boundscheck(True)
def split_by_arm(const code[:] arms, const double[:] values, ptrdiff_t n_arms):
    """Return a copy of each arm's values, in the order of the rows."""
    counts, grouped = count_by_arm(arms, n_arms), np.empty(arms.shape[0])
    ends = np.cumsum(counts)
    cdef ptrdiff_t[::1] free = ends - counts
    cdef double[::1] out = grouped
    cdef ptrdiff_t* place
    cdef ptrdiff_t row
    for row in range(arms.shape[0]):
        place = &free[arms[row]]
        out[place[0]] = values[row]
        place[0] += 1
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
