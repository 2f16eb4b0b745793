"""Signs that a table's rows are not the independent draws that it was read as."""

from __future__ import annotations

import math
import shlex
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from toptwo._utils.validation import Floats, show

from .groups import Groups, looks_like_dates

_LEAST_ITEMS = 5
_MOST_ROWS_A_CELL = 10  # of one arm and item, on average
_CLEAR_MOVE = 0.05  # of the results, which would have to change arms to even out the periods
_CLEAR_SIGMAS = 5


def advise(
    suspects: Mapping[str, Groups], arms: NDArray[np.int32], counts: Floats | None
) -> str | None:
    """Return a line that suggests another design. `counts` is None for one result a row."""
    for name, (labels, codes) in suspects.items():
        if looks_like_dates(name, labels) and _shares_move(arms, codes, counts):
            return (
                f"The arms' shares move along the column {show(name)}. If results drift "
                f"too, this verdict has no guarantee: add --period {shlex.quote(name)}."
            )
    for name, (labels, codes) in suspects.items():
        if counts is None and len(labels) >= _LEAST_ITEMS and _are_shared(arms, codes):
            return (
                f"The arms seem to share the items in the column {show(name)}. If so, the rows "
                f"are not independent draws: add --paired-by {shlex.quote(name)}."
            )
    return None


def _cells(
    arms: NDArray[np.int32], codes: NDArray[np.int32], counts: Floats | None
) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats]:
    """Return the group, the arm and the size of each pair of them that has results."""
    n_arms = int(arms.max(initial=0)) + 1
    cells = codes.astype(np.int64) * n_arms + arms
    if cells.max(initial=0) < 4 * len(cells):
        cells = np.flatnonzero(sizes := np.bincount(cells, counts))
        return cells // n_arms, cells % n_arms, sizes[cells].astype(float)
    cells, places = np.unique(cells, return_inverse=True)
    return cells // n_arms, cells % n_arms, np.bincount(places, counts).astype(float)


def _shares_move(arms: NDArray[np.int32], codes: NDArray[np.int32], counts: Floats | None) -> bool:
    groups, cell_arms, sizes = _cells(arms, codes, counts)
    if not (total := sizes.sum()):
        return False
    by_group, by_arm = np.bincount(groups, sizes), np.bincount(cell_arms, sizes)
    expected = (by_group[groups] * by_arm[cell_arms] / total).clip(1e-300)
    freedom = (np.count_nonzero(by_group) - 1) * (np.count_nonzero(by_arm) - 1)
    chi_square = (sizes**2 / expected).sum() - total
    is_real = chi_square > freedom + _CLEAR_SIGMAS * math.sqrt(2 * freedom)
    return bool(is_real and (sizes - expected).clip(0).sum() > _CLEAR_MOVE * total)


def _are_shared(arms: NDArray[np.int32], codes: NDArray[np.int32]) -> bool:
    groups, _, sizes = _cells(arms, codes, None)
    shared = np.bincount(groups)[groups] > 1
    return bool(shared.mean() > 0.8 and sizes.mean() <= _MOST_ROWS_A_CELL)
