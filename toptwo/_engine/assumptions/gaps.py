"""Signs that the gaps in a paired log have something to do with the scores."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._engine.data.batch import Batch
from toptwo._engine.labels import Label
from toptwo._utils.validation import Floats, show

from .doubt import Doubt

_CLEAR_Z, _CLEAR_CORRELATION = 3.5, 0.5
_MOST_CHECKED = 20  # arms with gaps, whose items are set against the fullest arm's scores


def _natural(label: Label) -> list[Any]:
    """Sort q2 before q10."""
    parts = re.split(r"([0-9]{1,18})", str(label))
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def gaps(
    rows: Batch, row_items: NDArray[np.intp], labels: Sequence[Label], items: Sequence[Label]
) -> Doubt | None:
    """Doubt any gaps, but for those of arms that were dropped part of the way through the items."""
    keys = np.unique(rows.arms.astype(np.int64) * len(items) + row_items)
    arms, turns = np.divmod(keys, max(len(items), 1))
    sizes = np.bincount(arms, minlength=len(labels))
    if not (is_short := (sizes > 0) & (sizes < len(items))).any():
        return None
    orders = [np.argsort(sorted(range(len(items)), key=lambda turn: _natural(items[turn])))]
    if np.all(np.diff(row_items) >= 0):  # written item by item, as a race writes
        orders.append(np.arange(len(items)))
    suspects = min((np.unique(arms[order[turns] >= sizes[arms]]) for order in orders), key=len)
    if not len(suspects):
        is_fullest = rows.arms == sizes.argmax()
        scores, scored = rows.rewards[is_fullest], row_items[is_fullest]
        suspects = np.array([
            arm for arm in np.flatnonzero(is_short)[:_MOST_CHECKED]
            if _goes_with(scores, np.isin(scored, turns[arms == arm]))
        ])  # fmt: skip
    if not len(suspects):
        return None
    return Doubt(
        "gaps",
        f"The arms {show([labels[arm] for arm in suspects])} have gaps. Each pair is judged on the "
        "items that both have, which is fair only if a gap has nothing to do with any score on its "
        "item. Count a failed call as a bad score, and do not skip easy or hard items.",
    )


def _goes_with(scores: Floats, is_shared: NDArray[np.bool_]) -> bool:
    if not (np.ptp(scores) > 0 and 0 < is_shared.sum() < len(scores)):
        return False
    correlation = abs(np.corrcoef(scores / np.ptp(scores), is_shared)[0, 1])
    return bool(correlation > max(_CLEAR_CORRELATION, _CLEAR_Z / math.sqrt(len(scores))))
