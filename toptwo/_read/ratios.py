"""Ratios: the sum of one column over the sum of another."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._data.groups import Groups, of_cells
from toptwo._data.results import Results
from toptwo._model.families.base import _Family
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
) -> None:
    """Turn the table's results into ratios.

    If `cells` is given, the rows of each cell, such as a unit, are added up into one ratio.
    """
    rows = table.results
    arms, numerators, counts = rows.arm, rows.value, rows.count
    if (bad := first_failure((denominators >= 0) & np.isfinite(denominators))) is not None:
        found = "is missing" if np.isnan(denominators[bad]) else f"is {denominators[bad]:g}"
        raise ValueError(f"{place(bad)}: {show(request.per)} {found}, but must be at least 0.")
    firsts = np.arange(len(arms))
    if cells is not None:
        _, firsts, cells = np.unique(cells, return_index=True, return_inverse=True)
        numerators, denominators = (
            np.bincount(cells, counts * x).astype(float) for x in (numerators, denominators)
        )
        rows, arms, counts = rows.take(firsts), arms[firsts], np.ones(len(firsts))
    low, high = family._mean_range()
    # A result whose denominator is 0 has no weight, so any ratio within the bounds will do for it.
    weightless = np.full(len(arms), low if np.isfinite(low) else 0.0)
    ratios = np.divide(numerators, denominators, weightless, where=denominators > 0)
    outside = ratios[rows_outside := np.flatnonzero((ratios < low) | (ratios > high))]
    is_rounding = np.abs(outside.clip(low, high) - outside) <= 1e-12 * np.abs(outside)
    ratios[rows_outside[is_rounding]] = outside[is_rounding].clip(low, high)
    if (bad := first_failure(family._accepts(ratios))) is not None:
        raise ValueError(
            f"{place(firsts[bad])}: the ratio is {ratios[bad]:g}, outside the bounds {low:g} to "
            f"{high:g}. The bounds apply to each single ratio, such as one user's, and not only to "
            "the overall ratio. Give bounds that hold for every single ratio, or add "
            f"{option('clip')}."
        )
    most = request.max_per or float(denominators.max(initial=0)) or 1.0
    if n_heavy := counts[denominators > most].sum():
        table.remarks.append(
            f"{counted(n_heavy, 'result')} had more than {most:g} in {show(request.per)}, and "
            f"weigh as if they had {most:g}. Their own ratios are not changed."
        )
    if n_lost := counts[(denominators == 0) & (numerators != 0)].sum():
        table.remarks.append(
            f"{counted(n_lost, 'result')} had a reward but 0 in {show(request.per)}. Such a result "
            "has no weight, so it does not count towards the ratio."
        )
    if rows.item is not None and not request.may_weigh_by_arm:
        names, items = rows.item
        sizes = of_cells(items, denominators)[items]
        if (bad := first_failure(np.isclose(sizes, denominators, rtol=1e-9, atol=0))) is not None:
            raise ValueError(
                f"{place(firsts[bad])}: the arms differ in {show(request.per)} on the item "
                f"{show(names[items[bad]])}. When the arms share items, the denominator of an item "
                "must be the same for every arm."
            )
    weights = np.minimum(denominators / most, 1)
    table.results = replace(rows, value=ratios, count=counts, weight=weights)


def balanced(rows: Results, strata: Groups) -> Results:
    """Return the rows with the stratum of each.

    A stratum is a value of the column `balance`. If two strata use the same name for an item, those
    are two different items.
    """
    items = rows.item
    assert items is not None
    keys = items.codes.astype(np.int64) * len(strata.labels) + strata.codes
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    names = [items.labels[code] for code in items.codes[firsts].tolist()]
    if len(names) > len(items.labels):
        names = [
            f"{strata.labels[at]} / {x}" for at, x in zip(strata.codes[firsts], names, strict=True)
        ]
    return replace(rows, item=Groups(names, codes), stratum=strata.codes)
