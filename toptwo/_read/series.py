"""Finding which rows of running totals belong to one series, such as one arm on one device."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._checks.source import Role
from toptwo._data.groups import Groups
from toptwo._utils.spelling import option
from toptwo._utils.validation import show


def _refined(series: NDArray[Any], codes: NDArray[Any]) -> NDArray[np.intp]:
    keys = series.astype(np.int64) * (int(codes.max(initial=0)) + 1) + codes
    return np.unique(keys, return_inverse=True)[1]


def _n_distinct(series: NDArray[Any], codes: NDArray[Any]) -> int:
    return int(_refined(series, codes).max(initial=-1)) + 1


def find_series(
    arms: NDArray[Any],
    periods: Groups | None,
    others: Mapping[str, Groups],
    roles: Mapping[str, Role],
) -> tuple[NDArray[np.intp], list[str]]:
    """Return each row's series, and the columns that divide an arm's rows into several series."""
    dates = [name for name in others if roles[name] is Role.TIME]
    series, segments = _refined(arms, 0 * arms), list[str]()
    # A segment is a value, such as a device, that has running totals of its own. It has several
    # rows in an arm, so a column with a new value on each row does not name segments.
    candidates = sorted(
        (name for name in others if roles[name] not in (Role.TIME, Role.MEASURE)),
        key=lambda name: len(others[name].labels),
    )
    if periods is None and not dates:
        for name in candidates:
            if series.max(initial=0) + 1 < _n_distinct(series, others[name].codes) < len(arms):
                raise ValueError(
                    f"Does each value of the column {show(name)} have running totals of its own? "
                    "toptwo cannot tell, because the table has no column of dates. Add the dates, "
                    f"or ask for a verdict for each value with {option('by')}, or remove the "
                    "column."
                )
        return series, segments
    times = periods.codes if periods else 0 * arms
    for name in dates if periods is None else ():
        times = _refined(times, others[name].codes)
    for name in candidates:
        finer = _refined(series, others[name].codes)
        if _n_distinct(finer, times) > _n_distinct(series, times) and (
            finer.max() + 1 < len(arms) or not times.any()
        ):
            series, segments = finer, [*segments, name]
    if 3 * _n_distinct(series, times) <= 2 * len(arms):  # too many repeats to be only revisions
        raise ValueError(
            "An arm has several running totals for one date, and no column tells them apart. Add a "
            "column that says what each total is for, such as a device or a country, or keep one "
            "row for each arm and date."
        )
    return series, segments
