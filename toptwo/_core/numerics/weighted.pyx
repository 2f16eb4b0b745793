"""The sums over weighted results. docs/metrics.rst has the mathematics."""

cimport cython
from libc.math cimport INFINITY, exp, fabs, log, log1p

import numpy as np

cdef enum:
    N_TERMS = 18

# For a stake up to this, what the series leaves out is under 1e-16 of its second term.
cdef double SERIES_LIMIT = 0.125

# A term that is this far below the largest, in nats, is left out. That only lowers a sum.
cdef double NEGLIGIBLE = 37


def log_wealths(
    const double[:] distances,
    const double[:] weights,
    const double[:] counts,
    double mean,
    const double[:] bets,
):
    """Return the sum of log(1 + bet w (d / mean - 1)) for each bet, and its slope in the mean."""
    found = np.zeros((2, bets.shape[0]))
    cdef double[:, ::1] sums = found
    cdef double powers[N_TERMS]  # the sums of gain^(k + 1),
    cdef double slopes[N_TERMS]  # and of gain^k times the gain's slope
    cdef double gain, slope, term, stake, largest = 0
    cdef ptrdiff_t row, m, k, n_rows = distances.shape[0]
    if weights.shape[0] != n_rows or counts.shape[0] != n_rows:
        raise ValueError("The lengths must be equal.")
    with nogil:
        for k in range(N_TERMS):
            powers[k] = slopes[k] = 0
        for row in range(n_rows):
            largest = max(largest, fabs(weights[row] * (distances[row] / mean - 1)))
        largest = largest if largest > 0 else 1
        for row in range(n_rows):  # with gains in units of the largest, so that none overflows
            gain = weights[row] * (distances[row] / mean - 1) / largest
            slope, term = -weights[row] * distances[row] / mean / mean / largest, counts[row]
            for k in range(N_TERMS):
                slopes[k] += term * slope
                term *= gain
                powers[k] += term
        for m in range(bets.shape[0]):
            stake = bets[m] * largest
            if stake <= SERIES_LIMIT:
                for k in range(N_TERMS - 1, -1, -1):
                    sums[0, m] = stake * (powers[k] / (k + 1) - sums[0, m])
                    sums[1, m] = stake * (slopes[k] - sums[1, m])
                continue
            for row in range(n_rows):
                stake = bets[m] * weights[row]
                gain = stake * (distances[row] / mean - 1)
                sums[0, m] += counts[row] * log1p(gain)
                sums[1, m] -= counts[row] * stake * distances[row] / mean / mean / (1 + gain)
    return found


cdef (double, double) mixed(
    const double[:, ::1] own,
    const double[:, ::1] other,
    const double[::1] log_weights,
    ptrdiff_t n_bets,
    ptrdiff_t offset,
    bint is_alone,
) noexcept nogil:
    # The logarithm of the mixture, and its slope: of one arm's bets, or of pairs this far apart.
    cdef double top = -INFINITY, total = 0, slope = 0, term
    cdef ptrdiff_t m, is_second_pass
    for is_second_pass in range(2):
        for m in range(max(0, -offset), min(n_bets, n_bets - offset)):
            term = own[0, m] + log_weights[min(m, m + offset)]
            term += 0 if is_alone else other[0, m + offset]
            if not is_second_pass:
                top = max(top, term)
            elif term > top - NEGLIGIBLE:
                term = exp(term - top)
                total += term
                slope += term * (own[1, m] if is_alone else other[1, m + offset] - own[1, m])
    if total == 0:
        return -INFINITY, 0.0
    return top + log(total), slope / total


def joint_wealth(
    const double[:, ::1] high,
    const double[:, ::1] low,
    const double[::1] log_weights,
    ptrdiff_t offset,
    double matched,
):
    """Mix two arms' `log_wealths`, whose last bet is 0. Slopes are in the low arm's mean.

    Return the log-wealth and its slope, and then those of the part that has no matched bets.
    """
    cdef ptrdiff_t n_bets = log_weights.shape[0], k
    cdef double values[3]
    cdef double slopes[3]
    cdef double value, slope, total = 0, weighted = 0
    if high.shape[1] != n_bets or low.shape[1] != n_bets:
        raise ValueError("The lengths must be equal.")
    value, slope = mixed(high, high, log_weights, n_bets, 0, True)
    values[0], slopes[0] = mixed(low, low, log_weights, n_bets, 0, True)
    values[0], slopes[0] = values[0] + value + log1p(-matched), slopes[0] - slope
    for k in range(2):
        value, slopes[k + 1] = mixed(high, low, log_weights, n_bets - 1, offset + k, False)
        values[k + 1] = value + log(matched / 2)
    value = max(values[0], values[1], values[2])
    for k in range(3):
        total += exp(values[k] - value)
        weighted += exp(values[k] - value) * slopes[k]
    return value + log(total), weighted / total, values[0], slopes[0]


cdef inline (ptrdiff_t, double) place_in(const double[::1] grid, double value) noexcept nogil:
    # The point below the value, and the share that goes to the next one.
    cdef ptrdiff_t below = 0, size = grid.shape[0] - 1, half
    if size == 0:
        return 0, 0.0
    while size > 1:
        half = size // 2
        below += half * (grid[below + half] <= value)
        size -= half
    return below, (value - grid[below]) / (grid[below + 1] - grid[below])


@cython.boundscheck(False)
def spread_over_grid(
    const double[:] first,
    const double[:] second,
    const double[:] counts,
    const double[::1] first_grid,
    const double[::1] second_grid,
):
    """Share each count among the corners of its cell. Each grid must span its column."""
    found = np.zeros((first_grid.shape[0] + 1, second_grid.shape[0] + 1))
    cdef double[:, ::1] totals = found
    cdef ptrdiff_t row, i, j
    cdef double across, up
    if first.shape[0] != counts.shape[0] or second.shape[0] != counts.shape[0]:
        raise ValueError("The lengths must be equal.")
    with nogil:
        for row in range(counts.shape[0]):
            i, across = place_in(first_grid, first[row])
            j, up = place_in(second_grid, second[row])
            totals[i, j] += counts[row] * (1 - across) * (1 - up)
            totals[i, j + 1] += counts[row] * (1 - across) * up
            totals[i + 1, j] += counts[row] * across * (1 - up)
            totals[i + 1, j + 1] += counts[row] * across * up
    return found
