"""Compact forms of results that have a weight or a covariate: their moments, or a grid."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from toptwo._core.numerics.grouping import moments_by_cell
from toptwo._core.numerics.weighted import spread_over_grid
from toptwo._utils.validation import Floats

from .results import Results

_MOST_EXACT = 64  # distinct values, past which they are spread over a grid


class Moments(NamedTuple):
    """The moments of the results x and the covariates c, with an entry for each cell.

    A cell is a set of rows, such as one arm in one period. Both x and c are rescaled to run from 0
    to 1.
    """

    counts: Floats
    x: Floats
    c: Floats
    xx: Floats  # xx, cc and xc are the variances and the covariance, with the divisor n
    cc: Floats
    xc: Floats
    roundings: Floats  # how far the mean of x may be off

    @classmethod
    def of(
        cls,
        cells: NDArray[Any],
        n_cells: int,
        rows: Results,
        bounds: tuple[float, float],
    ) -> Moments:
        """Add up the rows of each cell."""
        low, width, zero = bounds[0], bounds[1] - bounds[0], np.zeros(1)
        if not rows.are_summaries:
            c = np.zeros(len(rows)) if rows.covariate is None else (rows.covariate - low) / width
            found = moments_by_cell(cells, n_cells, rows.count, (rows.value - low) / width, c)
            return cls(*found, np.zeros(n_cells))
        counts = np.bincount(cells, rows.count, n_cells).astype(float)

        def average(values: Floats) -> Floats:
            totals = np.bincount(cells, rows.count * values, n_cells)
            return np.asarray(totals / np.where(counts > 0, counts, 1))

        x, slack = np.nan_to_num(rows.value - low) / width, rows.roundings / width
        worst = np.clip(0.5, x - slack, x + slack)
        xx = np.minimum(rows.variances / width / width, worst * (1 - worst))
        c = zero + low if rows.covariate is None else rows.covariate
        cc, xc = (zero if x is None else x for x in (rows.covariate_variance, rows.covariance))
        c, cc, xc = (c - low) / width, cc / width / width, xc / width / width
        means = average(x), average(c)
        x, c = x - means[0][cells], c - means[1][cells]
        spreads = xx + (np.abs(x) + slack) ** 2, cc + c**2, xc + x * c
        return cls._make([counts, *means, *map(average, spreads), average(slack)])

    @classmethod
    def of_columns(cls, columns: Iterable[tuple[Floats, Floats, Floats]]) -> Moments:
        """Return the moments of cells that each come as arrays of x, c and counts."""
        found = []
        for x, c, counts in columns:
            shares = counts / ((total := counts.sum()) or 1)
            means = shares @ x, shares @ c
            x, c = x - means[0], c - means[1]
            found.append([total, *means, (own := shares * x) @ x, (shares * c) @ c, own @ c, 0])
        return cls._make(np.array(found).T)

    def variances(self, factor: float, slope: float) -> Floats:
        """Return each cell's variance of factor * x - slope * c, raised a little for rounding."""
        parts = factor**2 * self.xx + slope**2 * self.cc
        return np.asarray((parts * (1 + 1e-9) - 2 * factor * slope * self.xc).clip(0))

    def regression(self) -> tuple[float, float]:
        """Return the slope of x on c over all results, and the share of variance it explains."""
        shares = self.counts / max(self.counts.sum(), 1)
        x, c = (each - np.sum(shares * each) for each in (self.x, self.c))
        xx, cc, xc = (
            float(np.sum(shares * each))
            for each in (self.xx + x * x, self.cc + c * c, self.xc + x * c)
        )
        return (xc / cc, xc * xc / cc / xx) if min(xx, cc) > 1e-24 else (0.0, 0.0)

    def adjusted(self) -> Floats:
        """Return each cell's mean as it would be with the average covariate, as CUPED has it."""
        centre = np.sum(self.counts * self.c) / max(self.counts.sum(), 1)
        return self.x - self.regression()[0] * (self.c - centre)


def _grid(values: Floats, n_points: int) -> Floats:
    """Return the distinct values if they are few, or else a grid that is finest where most lie."""
    some = np.sort(values[:: 1 + len(values) // 20_000])
    ends = values.min(), values.max()
    if len(points := some[np.append(True, some[1:] > some[:-1])]) > max(n_points, _MOST_EXACT):
        even = np.linspace(0, 1, n_points // 2)
        points = np.append(
            some[(even * (len(some) - 1)).astype(int)], ends[0] + even * (ends[1] - ends[0])
        )
    return np.unique(np.append(points, ends))


def on_grid(first: Floats, second: Floats, counts: Floats, n_points: int) -> list[Floats]:
    """Share each row among the corners of its cell in a grid, keeping the mean of each column.

    Return the corners and their counts. Spreading the rows in this way can only lower a sum that is
    concave in each column, as the evidence is. So it may delay a stop, but it never causes an
    earlier one.
    """
    if len(counts) <= n_points:
        return [first, second, counts]
    grids = _grid(first, n_points), _grid(second, n_points)
    used = np.nonzero(totals := spread_over_grid(first, second, counts, *grids))
    return [grids[0][used[0]], grids[1][used[1]], totals[used]]
