"""Sharing results among the points of a grid. docs/metrics.rst has the reason."""

cimport cython

import numpy as np


cdef inline (ptrdiff_t, double) place_in(
    const double* grid, ptrdiff_t n_points, double value
) noexcept nogil:
    # The point below the value, and the share that goes to the next one.
    cdef ptrdiff_t below = 0, size = n_points - 1, half
    if size == 0:
        return 0, 0.0
    while size > 1:
        half = size // 2
        below += half & -<ptrdiff_t>(grid[below + half] <= value)  # with no branch to guess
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
            i, across = place_in(&first_grid[0], first_grid.shape[0], first[row])
            j, up = place_in(&second_grid[0], second_grid.shape[0], second[row])
            totals[i, j] += counts[row] * (1 - across) * (1 - up)
            totals[i, j + 1] += counts[row] * (1 - across) * up
            totals[i + 1, j] += counts[row] * across * (1 - up)
            totals[i + 1, j + 1] += counts[row] * across * up
    return found
