"""Rows of means and counts, and the least favourable samples that fit them.

docs/stopping.rst proves that a stop on those samples is a stop on the real ones.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from toptwo._data.labels import Label
from toptwo._model.entries import Batch, check_counts, to_indices
from toptwo._model.families.base import _Family
from toptwo._model.families.bounded import Bounded
from toptwo._model.families.parametric import Exponential
from toptwo._utils.validation import (
    MAX_SAMPLES,
    MIN_MAGNITUDE,
    Floats,
    as_floats,
    first_failure,
    show,
)

_SD_TOLERANCE = 0.02  # an excess over the largest possible, which is used in its place


class Summaries(NamedTuple):
    """Aligned arrays, with an entry for each row or each arm."""

    arms: NDArray[np.intp]
    counts: Floats
    means: Floats
    roundings: Floats  # how far the true mean may be from the one given
    variances: Floats  # at most this, with divisor n; infinite if unknown

    def take(self, rows: NDArray[Any]) -> Summaries:
        """Return those rows alone."""
        return Summaries._make(column[rows] for column in self)

    def exact(self) -> Summaries:
        """Return the same, as if the means had not been rounded."""
        return self._replace(roundings=np.zeros_like(self.means))


def variance_of(sds: Floats, counts: Floats) -> Floats:
    """Turn standard deviations with divisor n - 1, or NaN, into variances with divisor n."""
    with np.errstate(over="ignore", invalid="ignore"):
        variances = sds**2 * ((counts - 1) / np.maximum(counts, 1))
    return np.where(counts <= 1, 0, np.where(np.isnan(sds), math.inf, variances))


def check_summaries(
    labels: Sequence[Label],
    means: Any,
    counts: Any,
    sds: Any,
    index: Mapping[Label, int],
    family: _Family,
) -> Summaries:
    """Return the rows given from Python, or raise an error that names the first bad one."""
    means, counts = as_floats("means", means), as_floats("counts", counts)
    sds = np.full(len(labels), math.nan) if sds is None else as_floats("sds", sds)
    for name, column in ("means", means), ("counts", counts), ("sds", sds):
        if len(column) != len(labels):
            raise ValueError(
                f"The lengths must be equal, got {len(labels)} arms and {len(column)} {name}."
            )
    check_counts("counts", counts, labels)
    if (bad := first_failure(~(sds < 0))) is not None:
        raise ValueError(f"sds must be at least 0, but entry {bad} is {show(sds[bad])}.")
    variances = variance_of(sds, counts)
    rows = Summaries(to_indices(labels, index), counts, means, np.zeros(len(means)), variances)
    least = np.where(np.isnan(sds), 0, variances)
    check_possible(rows, least, family, lambda row: f"Entry {row}, of arm {show(labels[row])}")
    return rows


def check_possible(
    rows: Summaries, least_variances: Floats, family: _Family, place: Callable[[int], str]
) -> None:
    """Refuse a row that the family's rewards cannot have given."""
    family._need_means()
    low, high = family._mean_range()
    empty = rows.counts == 0
    if (bad := first_failure(family._accepts_mean(rows.means) | empty)) is not None:
        raise ValueError(
            f"{place(bad)}: {family!r} cannot have the mean {show(rows.means[bad])}. Bounds are "
            "those of a single result, in the same units as the mean."
        )
    if family._is_scale_free and (bad := first_failure(np.isfinite(rows.variances))) is not None:
        raise ValueError(
            f"{place(bad)}: with no sigma, Gaussian rewards need each row's spread. Give their "
            "standard deviations, or give sigma."
        )
    if family._is_bounded:
        most = _largest_variance(rows, low, high)
        excess = least_variances / (high - low) / (high - low) > most * (1 + _SD_TOLERANCE) ** 2
        if (bad := first_failure(~excess | empty)) is not None:
            raise ValueError(
                f"{place(bad)}: results from {low:g} to {high:g} with the mean "
                f"{rows.means[bad]:g} cannot have a standard deviation of "
                f"{math.sqrt(least_variances[bad]):g}. The bounds or a column must be wrong."
            )
    if rows.counts.sum() > MAX_SAMPLES:
        raise ValueError(f"The counts add up to more than the limit of {MAX_SAMPLES:,}.")


def _largest_variance(rows: Summaries, low: float, high: float) -> Floats:
    """Return m (1 - m) on the scale of [0, 1], at the worst mean that rounding allows."""
    means, roundings = (rows.means - low) / (high - low), rows.roundings / (high - low)
    worst = np.clip(0.5, means - roundings, means + roundings)
    return np.asarray(worst * (1 - worst))


def add_up(rows: Summaries, family: _Family) -> Summaries:
    """Return one row for each arm that has results. Bounded ones are scaled to [0, 1]."""
    rows = rows.take(rows.counts > 0)
    low, high = family._mean_range()
    if isinstance(family, Bounded):
        width = high - low
        variances = np.minimum(rows.variances / width / width, _largest_variance(rows, low, high))
        rows = Summaries(*rows[:2], (rows.means - low) / width, rows.roundings / width, variances)
    arms, places = np.unique(rows.arms, return_inverse=True)
    counts = np.bincount(places, rows.counts).astype(float)

    def average(values: Floats) -> Floats:
        return np.bincount(places, values * (rows.counts / counts[places])).astype(float)

    means = average(rows.means)
    # The second moment about any point is at least the variance.
    between = (np.abs(rows.means - means[places]) + rows.roundings) ** 2
    between[np.bincount(places)[places] == 1] = 0
    return Summaries(
        arms, counts, means, average(rows.roundings), average(rows.variances + between)
    )


def stand_ins(totals: Summaries, family: _Family) -> Batch:
    """Return whole samples with each arm's mean and about its spread, to guide the sampling."""
    arms, counts, means, _, variances = totals
    if not isinstance(family, Bounded):
        return Batch(arms, means, counts)
    means = means.clip(0, 1)
    n_lower = np.clip(np.round(counts * (1 - means)), 1, np.maximum(counts - 1, 1))
    lower = n_lower / counts
    with np.errstate(divide="ignore", invalid="ignore"):
        widest = np.fmin(means / (1 - lower), (1 - means) / lower)
        gap = np.where(counts > 1, np.fmin(np.sqrt(variances / (lower * (1 - lower))), widest), 0)
    values = np.append(means - gap * (1 - lower), means + gap * lower)
    return Batch(np.tile(arms, 2), _in_units(values, family), np.append(n_lower, counts - n_lower))


def least_favourable(totals: Summaries, family: _Family, n_arms: int) -> Batch:
    """Return samples for 2K arms: each arm as it is hardest to show high, and then low."""
    arms, counts = np.append(totals.arms, totals.arms + n_arms), np.tile(totals.counts, 2)
    lowest, highest = totals.means - totals.roundings, totals.means + totals.roundings
    if not isinstance(family, Bounded):
        low, high = family._mean_range()
        floor = MIN_MAGNITUDE if isinstance(family, Exponential) else low
        return Batch(arms, np.append(lowest, highest).clip(floor, high), counts)
    # Distances from the bound that each role's bets lose at.
    means = np.append(lowest, 1 - highest).clip(0, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        far = np.fmin(means + np.tile(totals.variances, 2) / means, 1)
    n_at_bound = counts - counts * (means / far)
    is_low = arms >= n_arms
    values = np.append(is_low, np.where(is_low, 1 - far, far))
    weights = np.append(n_at_bound, counts - n_at_bound)
    return Batch(np.tile(arms, 2), _in_units(values, family), weights)


def normal_moments(totals: Summaries, n_arms: int) -> tuple[Floats, dict[str, Floats]]:
    """Return the counts, and the state of normal arms whose variances are not known."""
    counts, means, roundings, variances = columns = np.zeros((4, n_arms))
    columns[:, totals.arms] = totals[1:]
    moments = {"anchors": means, "scatters": counts * variances, "slacks": counts * roundings}
    return counts, moments | {"sums": counts * means, "sum_errors": 0 * means, "offsets": 0 * means}


def _in_units(scaled: Floats, family: Bounded) -> Floats:
    return (family.low + scaled * (family.high - family.low)).clip(family.low, family.high)
