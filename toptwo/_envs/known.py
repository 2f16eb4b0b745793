"""Reads the argument `known` of a `ScoreFunction`: scores that the user already has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from toptwo._data.labels import Label, as_labels, check_distinct
from toptwo._utils.validation import is_mapping, show


def known_scores(
    known: Any, arms: Sequence[Label], items: Sequence[Label]
) -> dict[tuple[Label, Label], Any]:
    """Return the known scores as a mapping from (arm, item), given a mapping or a frame."""
    if hasattr(known, "columns"):
        return _of_frame(known, arms, items)
    if not (is_mapping(known) and all(type(k) is tuple and len(k) == 2 for k, _ in known.items())):
        raise TypeError(
            "known must map (arm, item) to a score, or be a frame with a column for each arm, got "
            f"{show(known)}."
        )
    return dict(known.items())


def _of_frame(
    frame: Any, arms: Sequence[Label], items: Sequence[Label]
) -> dict[tuple[Label, Label], Any]:
    names, wanted = list(getattr(frame, "column_names", frame.columns)), set(items)
    check_distinct("known", names)
    if not (scored := [name for name in names if name in arms]):
        raise ValueError(f"known needs a column for some arm, but its columns are {show(names)}.")
    # If the index only numbers the rows, look for the items in a column instead.
    index, others = getattr(frame, "index", None), [x for x in names if x not in scored]
    is_numbering = index is None or (type(index).__name__ == "RangeIndex" and index.name is None)
    columns = (np.asarray(frame[name]) for name in others if is_numbering)
    labelled = [each for each in columns if each.dtype.kind in "iuOU" and _are_items(each, wanted)]
    if len(labelled) > 1:
        raise ValueError(
            f"Several of the columns {show(others)} of known could name its items. Keep only one "
            "of them."
        )
    if not labelled and index is None and len(frame) != len(items):
        raise ValueError(
            f"known needs a column of items, or a row for each of the {len(items):,} items, in "
            "order."
        )
    rows = as_labels(
        "The items of known", labelled[0] if labelled else items if index is None else index
    )
    check_distinct("known", rows)
    if rows and wanted.isdisjoint(rows):
        raise ValueError(f"The rows of known are {show(rows)}, but the items are {show(items)}.")
    found: dict[tuple[Label, Label], Any] = {}
    for arm in scored:
        column = frame[arm]
        scores = np.asarray(column.astype(float) if index is not None else column, float)
        found |= {(arm, rows[at]): scores[at] for at in np.flatnonzero(~np.isnan(scores)).tolist()}
    return found


def _are_items(column: Any, items: set[Label]) -> bool:
    values = set(column.tolist())
    return len(values) == len(column) and not items.isdisjoint(values)
