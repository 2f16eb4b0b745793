"""The items of a paired race."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from toptwo._data.labels import Label, as_labels, check_distinct, is_label
from toptwo._utils.validation import check_integer

MAX_ITEMS = 10_000_000


def check_items(items: Any) -> Sequence[Label]:
    """Return the labels. An integer n stands for 0 to n - 1."""
    if is_label(items) and not isinstance(items, str):
        return range(check_integer("items, as a number of items,", items, 1, MAX_ITEMS))
    if isinstance(items, range) and items == range(len(items)):
        return check_items(len(items))
    labels = as_labels("items", items, MAX_ITEMS)
    check_distinct("items", labels)
    if not labels:
        raise ValueError("items is empty: at least one is needed.")
    return range(len(labels)) if labels == list(range(len(labels))) else labels
