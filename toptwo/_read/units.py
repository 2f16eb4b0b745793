"""The units that were randomised. Each must be in one arm."""

from __future__ import annotations

from collections.abc import Callable

from toptwo._data.groups import Groups, first_rows
from toptwo._data.labels import Label
from toptwo._data.results import Results
from toptwo._utils.spelling import option
from toptwo._utils.validation import first_failure, show


def check_units(
    rows: Results, units: Groups, labels: list[Label], place: Callable[[int], str]
) -> None:
    """Refuse a unit that is in two arms."""
    codes, firsts = units.codes, first_rows(units.codes)

    if (row := first_failure(rows.arm == rows.arm[firsts][codes])) is not None:
        raise ValueError(
            f"{place(row)}: the unit {show(units.labels[codes[row]])} is in the arms "
            f"{show(labels[rows.arm[firsts[codes[row]]]])} and {show(labels[rows.arm[row]])}. If "
            "each unit was meant to try several arms, name their column with "
            f"{option('paired_by')} instead."
        )
