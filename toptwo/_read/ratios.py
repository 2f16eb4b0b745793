"""Ratios: the sum of one column over the sum of another."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._data.moments import WeightedItems
from toptwo._model.entries import Batch
from toptwo._model.families.base import _Family
from toptwo._read.tables.groups import Groups
from toptwo._read.tables.request import Request
from toptwo._utils.spelling import option
from toptwo._utils.text import counted
from toptwo._utils.validation import Floats, first_failure, show

from .table import Table


def take_ratios(
    table: Table,
    denominators: Floats,
    cells: NDArray[Any] | None,
    request: Request,
    family: _Family,
    place: Callable[[int], str],
) -> NDArray[np.intp]:
    """Turn the table's results into ratios, one for each cell. Return each one's first row."""
    arms, numerators, counts = table.results
    if (bad := first_failure((denominators >= 0) & np.isfinite(denominators))) is not None:
        found = "is missing" if np.isnan(denominators[bad]) else f"is {denominators[bad]:g}"
        raise ValueError(f"{place(bad)}: {show(request.per)} {found}, but must be at least 0.")
    firsts = np.arange(len(arms))
    if cells is not None:
        _, firsts, cells = np.unique(cells, return_index=True, return_inverse=True)
        numerators, denominators = (
            np.bincount(cells, counts * x).astype(float) for x in (numerators, denominators)
        )
        arms, counts = arms[firsts], np.ones(len(firsts))
    low, high = family._mean_range()
    ratios = np.divide(numerators, denominators, np.full(len(arms), low), where=denominators > 0)
    is_rounding = np.abs(ratios.clip(low, high) - ratios) <= 1e-12 * np.abs(ratios)
    ratios = np.where(is_rounding, ratios.clip(low, high), ratios)
    if (bad := first_failure(family._accepts(ratios))) is not None:
        raise ValueError(
            f"{place(firsts[bad])}: the ratio is {ratios[bad]:g}, outside the bounds {low:g} to "
            f"{high:g}. They are those of one result's ratio. Give bounds that hold for every "
            f"one, or add {option('clip')}."
        )
    most = request.max_per or float(denominators.max(initial=0)) or 1.0
    table.results, weights = Batch(arms, ratios, counts), np.minimum(denominators / most, 1)
    if n_heavy := counts[denominators > most].sum():
        table.left_out.append(
            f"{counted(n_heavy, 'result')} had more than {most:g} in {show(request.per)}, and "
            f"weigh as if they had {most:g}."
        )
    if n_lost := counts[(denominators == 0) & (numerators != 0)].sum():
        table.left_out.append(
            f"{counted(n_lost, 'result')} had a reward but 0 in {show(request.per)}, and so no "
            "weight."
        )
    if not request.paired_by:
        table.weights = weights
        return firsts
    assert table.groups is not None
    names, items = table.groups.of_rows(firsts)
    (sizes := np.zeros(len(names)))[items] = denominators
    if (
        bad := first_failure(np.isclose(sizes[items], denominators, rtol=1e-9, atol=0))
    ) is not None:
        raise ValueError(
            f"{place(firsts[bad])}: the arms differ in {show(request.per)} on the item "
            f"{show(names[items[bad]])}. On shared items, the denominator must be the item's own."
        )
    table.groups = Groups(WeightedItems(names, np.minimum(sizes / most, 1)), items)
    return firsts


def balanced(items: Groups, strata: Groups) -> Groups:
    """Return the items with their strata. One name in two strata is two items."""
    keys = items.codes.astype(np.int64) * len(strata.labels) + strata.codes
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    names = [items.labels[code] for code in items.codes[firsts].tolist()]
    if len(names) > len(items.labels):
        names = [
            f"{strata.labels[at]} / {x}" for at, x in zip(strata.codes[firsts], names, strict=True)
        ]
    return Groups(WeightedItems(names, None, strata.codes[firsts]), codes.astype(np.int32))
