"""Signs, in a table's other columns, that its rows are not independent draws."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toptwo._utils.spelling import setting
from toptwo._utils.validation import Floats, show

from .doubt import Doubt

_LEAST_ITEMS = 5
_MOST_ROWS_AN_ITEM = 10  # of one arm, on average
_CLEAR_MOVE = 0.05  # of the results, which would have to change arms to even out the periods
_CLEAR_SIGMAS = 5
_LEAST_UNITS, _LEAST_NAMELESS_UNITS = 4, 12  # with several rows each
_MANY_ROWS = 0.1  # of all, which belong to those
_NEARLY_ALL = 0.9  # of those, which are in one arm only
_LOG_CHANCE = math.log(1e-4)


class Column(NamedTuple):
    """A column that no flag names. `codes` number its values, in the first so many rows."""

    name: str
    codes: NDArray[np.int32]
    has_dates: bool
    is_named_as_id: bool


def period(
    columns: Sequence[Column], arms: NDArray[np.int32], counts: Floats | None
) -> Doubt | None:
    """Doubt pooled results, if the arms' shares move along a column of dates."""
    for name, codes, has_dates, _ in columns:
        if has_dates and len(codes) == len(arms) and _shares_move(arms, codes, counts):
            return Doubt(
                "period",
                f"The arms' shares move along the column {show(name)}. If results drift too, "
                f"this verdict has no guarantee: add {setting(period=name)}.",
            )
    return None


def paired(columns: Sequence[Column], arms: NDArray[np.int32]) -> Doubt | None:
    """Doubt single results, if the arms have the same items."""
    for name, codes, has_dates, is_named_as_id in columns:
        is_likely = (has_dates or is_named_as_id) and codes.max(initial=0) + 1 >= _LEAST_ITEMS
        if is_likely and _are_shared(arms[: len(codes)], codes):
            return Doubt(
                "paired",
                f"The arms seem to share the items in the column {show(name)}. If so, the rows "
                f"are not independent draws: add {setting(paired_by=name)}.",
            )
    return None


def repeated_units(columns: Sequence[Column], arms: NDArray[np.int32]) -> Doubt | None:
    """Doubt the rows, if many share a value that is like an identifier and is in one arm only."""
    for name, codes, has_dates, is_named_as_id in columns:
        groups, _, sizes = _overlaps(own_arms := arms[: len(codes)], codes, None)
        n_rows, n_arms = np.bincount(groups, sizes), np.bincount(groups)
        is_unit = (n_rows > 1) & (n_arms == 1)
        n_units, n_unit_rows = int(is_unit.sum()), int(n_rows[is_unit].sum())
        # How often so many rows would fall in one arm by chance, at the most.
        log_chance = (n_unit_rows - n_units) * math.log(np.bincount(own_arms).max() / len(codes))
        is_id = is_named_as_id or (n_units >= _LEAST_NAMELESS_UNITS and log_chance < _LOG_CHANCE)
        is_many = n_units >= _LEAST_UNITS and n_unit_rows >= _MANY_ROWS * len(codes)
        if is_id and is_many and not has_dates and n_units >= _NEARLY_ALL * np.sum(n_rows > 1):
            return Doubt(
                "repeated_units",
                f"Many rows have the same value in the column {show(name)}, and each value is in "
                "one arm only. If that is what was randomised, its rows are not independent, and "
                f"this verdict has no guarantee: add {setting(unit=name)}.",
            )
    return None


def _overlaps(
    arms: NDArray[np.int32], codes: NDArray[np.int32], counts: Floats | None
) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats]:
    """Return the group, the arm and the size of each pair of them that has results."""
    n_arms = int(arms.max(initial=0)) + 1
    keys = codes.astype(np.int64) * n_arms + arms
    if keys.max(initial=0) < 4 * len(keys):
        keys = np.flatnonzero(sizes := np.bincount(keys, counts))
        return keys // n_arms, keys % n_arms, sizes[keys].astype(float)
    keys, places = np.unique(keys, return_inverse=True)
    return keys // n_arms, keys % n_arms, np.bincount(places, counts).astype(float)


def _shares_move(arms: NDArray[np.int32], codes: NDArray[np.int32], counts: Floats | None) -> bool:
    groups, their_arms, sizes = _overlaps(arms, codes, counts)
    if not (total := sizes.sum()):
        return False
    by_group, by_arm = np.bincount(groups, sizes), np.bincount(their_arms, sizes)
    expected = (by_group[groups] * by_arm[their_arms] / total).clip(1e-300)
    freedom = (np.count_nonzero(by_group) - 1) * (np.count_nonzero(by_arm) - 1)
    chi_square = (sizes**2 / expected).sum() - total
    is_real = chi_square > freedom + _CLEAR_SIGMAS * math.sqrt(2 * freedom)
    return bool(is_real and (sizes - expected).clip(0).sum() > _CLEAR_MOVE * total)


def _are_shared(arms: NDArray[np.int32], codes: NDArray[np.int32]) -> bool:
    groups, _, sizes = _overlaps(arms, codes, None)
    shared = np.bincount(groups)[groups] > 1
    return bool(shared.mean() > 0.8 and sizes.mean() <= _MOST_ROWS_AN_ITEM)
