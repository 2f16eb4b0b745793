"""Averaging the rows of each unit that was randomised, so that it counts as one result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._data.labels import Label
from toptwo._model.entries import Batch
from toptwo._read.tables.groups import Groups
from toptwo._utils.spelling import option
from toptwo._utils.validation import first_failure, show


def check_units(
    rows: Batch,
    units: Groups,
    periods: Groups | None,
    labels: list[Label],
    place: Callable[[int], str],
) -> NDArray[np.intp]:
    """Return each unit's first row, if it is in one arm and one period."""
    codes, firsts = units.codes, np.unique(units.codes, return_index=True)[1]

    def stray(values: NDArray[Any]) -> int | None:
        return first_failure(values == values[firsts][codes])

    if (row := stray(rows.arms)) is not None:
        raise ValueError(
            f"{place(row)}: the unit {show(units.labels[codes[row]])} is in the arms "
            f"{show(labels[rows.arms[firsts[codes[row]]]])} and {show(labels[rows.arms[row]])}. "
            f"If units meet several arms on purpose, name their column with {option('paired_by')} "
            "instead."
        )
    if periods is not None and (row := stray(periods.codes)) is not None:
        raise ValueError(
            f"{place(row)}: the unit {show(units.labels[codes[row]])} is in two periods. Give "
            f"{option('period')} a column with the day on which each unit was assigned."
        )
    return firsts


def average_units(
    rows: Batch, codes: NDArray[Any], firsts: NDArray[np.intp]
) -> tuple[Batch, NDArray[np.intp]]:
    """Return one result for each unit that has any, and its first row."""
    counts = np.bincount(codes, rows.counts, len(firsts))
    means = (
        np.bincount(codes, rows.rewards * rows.counts, len(firsts))[counts > 0] / counts[counts > 0]
    )
    means = means.clip(rows.rewards.min(initial=np.inf), rows.rewards.max(initial=-np.inf))
    kept = firsts[counts > 0]
    return Batch(rows.arms[kept], means, np.ones(len(means))), kept
