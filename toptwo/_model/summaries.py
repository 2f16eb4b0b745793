"""Rows of means and counts, and the least favourable samples that fit them.

docs/stopping.rst proves that if the rule stops on those samples, it would stop on the real ones.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from toptwo._data.labels import Label
from toptwo._data.results import Results
from toptwo._model.entries import check_counts, check_lengths, to_indices
from toptwo._model.families.base import _Family
from toptwo._model.families.bounded import Bounded
from toptwo._model.families.parametric import Exponential
from toptwo._model.proofs import require_proof
from toptwo._utils.validation import (
    MAX_SAMPLES,
    MIN_MAGNITUDE,
    Floats,
    as_floats,
    first_failure,
    show,
)

# A standard deviation may be this share above the largest that the bounds allow, as after rounding.
# The largest is then used in its place.
_SD_TOLERANCE = 0.02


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
) -> Results:
    """Return the arguments of `fit_summary` as rows, or raise an error that names a bad one."""
    means, counts = as_floats("means", means), as_floats("counts", counts)
    sds = np.full(len(labels), math.nan) if sds is None else as_floats("sds", sds)
    check_lengths(labels, means=means, counts=counts, sds=sds)
    check_counts("counts", counts, labels)
    if (bad := first_failure(~(sds < 0))) is not None:
        raise ValueError(f"sds must be at least 0, but entry {bad} is {show(sds[bad])}.")
    variances = variance_of(sds, counts)
    rows = Results(to_indices(labels, index), means, counts, variance=variances)
    least = np.where(np.isnan(sds), 0, variances)
    check_possible(rows, least, family, lambda row: f"Entry {row}, of arm {show(labels[row])}")
    return rows


def check_possible(
    rows: Results, least_variances: Floats, family: _Family, place: Callable[[int], str]
) -> None:
    """Refuse a row that the family's rewards cannot have given."""
    require_proof({"summaries", "written", *family._traits})
    low, high = family._mean_range()
    empty = rows.count == 0
    if (bad := first_failure(family._accepts_mean(rows.value) | empty)) is not None:
        raise ValueError(
            f"{place(bad)}: {family!r} cannot have the mean {show(rows.value[bad])}. Bounds are "
            "the least and the greatest value of a single result, in the same units as the mean."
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
                f"{rows.value[bad]:g} cannot have a standard deviation of "
                f"{math.sqrt(least_variances[bad]):g}. The bounds or a column must be wrong."
            )
    if rows.count.sum() > MAX_SAMPLES:
        raise ValueError(f"The counts add up to more than the limit of {MAX_SAMPLES:,}.")


def _largest_variance(rows: Results, low: float, high: float) -> Floats:
    """Return the largest possible variance m (1 - m) of results scaled to [0, 1].

    Of the means m that could have been rounded to the row's mean, it takes the nearest to 1/2.
    """
    means, roundings = (rows.value - low) / (high - low), rows.roundings / (high - low)
    worst = np.clip(0.5, means - roundings, means + roundings)
    return np.asarray(worst * (1 - worst))


def add_up(rows: Results, family: _Family) -> Results:
    """Return one row for each arm that has results. Bounded ones are scaled to [0, 1]."""
    rows = rows.take(np.flatnonzero(rows.count))
    low, high = family._mean_range()
    if isinstance(family, Bounded):
        width = high - low
        variances = np.minimum(rows.variances / width / width, _largest_variance(rows, low, high))
        rows = replace(
            rows,
            value=(rows.value - low) / width,
            variance=variances,
            rounding=rows.roundings / width,
        )
    arms, places = np.unique(rows.arm, return_inverse=True)
    counts = np.bincount(places, rows.count).astype(float)

    def average(values: Floats) -> Floats:
        return np.bincount(places, values * (rows.count / counts[places])).astype(float)

    means = average(rows.value)
    # The second moment about any point is at least the variance.
    between = (np.abs(rows.value - means[places]) + rows.roundings) ** 2
    between[np.bincount(places)[places] == 1] = 0
    variances, roundings = average(rows.variances + between), average(rows.roundings)
    return Results(arms, means, counts, variance=variances, rounding=roundings)


def stand_ins(totals: Results, family: _Family) -> Results:
    """Return made-up samples with each arm's count and mean, and roughly its spread.

    They only guide the sampling rule. The stopping rule uses `least_favourable` instead.
    """
    arms, counts, means, variances = totals.arm, totals.count, totals.value, totals.variances
    if not isinstance(family, Bounded):
        return Results(arms, means, counts)
    means = means.clip(0, 1)
    n_lower = np.clip(np.round(counts * (1 - means)), 1, np.maximum(counts - 1, 1))
    lower = n_lower / counts
    with np.errstate(divide="ignore", invalid="ignore"):
        widest = np.fmin(means / (1 - lower), (1 - means) / lower)
        gap = np.where(counts > 1, np.fmin(np.sqrt(variances / (lower * (1 - lower))), widest), 0)
    values = np.append(means - gap * (1 - lower), means + gap * lower)
    return Results(
        np.tile(arms, 2), _in_units(values, family), np.append(n_lower, counts - n_lower)
    )


def least_favourable(totals: Results, family: _Family, n_arms: int) -> Results:
    """Return the samples that fit the summaries and give the least evidence, for each role.

    With K arms, indices 0 to K - 1 have the samples that make it hardest to show an arm to be high.
    Indices K to 2K - 1 have those that make it hardest to show it to be low.
    """
    arms, counts = np.append(totals.arm, totals.arm + n_arms), np.tile(totals.count, 2)
    lowest, highest = totals.value - totals.roundings, totals.value + totals.roundings
    if not isinstance(family, Bounded):
        low, high = family._mean_range()
        floor = MIN_MAGNITUDE if isinstance(family, Exponential) else low
        return Results(arms, np.append(lowest, highest).clip(floor, high), counts)
    # Each role's means are measured from the bound at which its bets lose: 0 for HIGH, 1 for LOW.
    means = np.append(lowest, 1 - highest).clip(0, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        far = np.fmin(means + np.tile(totals.variances, 2) / means, 1)
    n_at_bound = counts - counts * (means / far)
    is_low = arms >= n_arms
    values = np.append(is_low, np.where(is_low, 1 - far, far))
    weights = np.append(n_at_bound, counts - n_at_bound)
    return Results(np.tile(arms, 2), _in_units(values, family), weights)


def normal_moments(totals: Results, n_arms: int) -> tuple[Floats, dict[str, Floats]]:
    """Return the counts, and the state of normal arms whose variances are not known."""
    counts, means, roundings, variances = columns = np.zeros((4, n_arms))
    columns[:, totals.arm] = totals.count, totals.value, totals.roundings, totals.variances
    moments = {"anchors": means, "scatters": counts * variances, "slacks": counts * roundings}
    return counts, moments | {"sums": counts * means, "sum_errors": 0 * means, "offsets": 0 * means}


def _in_units(scaled: Floats, family: Bounded) -> Floats:
    return (family.low + scaled * (family.high - family.low)).clip(family.low, family.high)
