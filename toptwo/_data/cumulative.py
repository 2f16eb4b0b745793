"""Reading summary rows that are running totals."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from toptwo._utils.validation import Floats, first_failure

from .groups import Codes
from .results import Results


def last_rows(rows: Results, series: Codes | None = None) -> Results:
    """Return the row with the largest count in each series, which by default is each arm."""
    series = rows.arm if series is None else series
    order = np.lexsort([rows.count, series])
    return rows.take(np.extract(np.diff(series[order], append=-1), order))


def increments(
    rows: Results,
    least_variances: Floats,
    bounds: tuple[float, float],
    place: Callable[[int], str],
    series: Codes | None = None,
) -> tuple[Results, int]:
    """Return the new results in each row: its running total less the one before it in its series.

    The totals are rounded. So each new row records how far its mean may be off, and has the largest
    variance that the totals allow.

    If a series starts late, we do not know how many periods its first row covers. Such rows get a
    count of 0, and their number is returned too.
    """
    assert rows.period is not None
    totals, periods = rows, rows.period.codes
    rows = rows if series is None else replace(rows, arm=series)
    # Equal counts go in the order of the periods' totals, which grow with time.
    order = np.lexsort([np.bincount(periods, rows.count)[periods], rows.count, rows.arm])
    before = np.empty_like(order)
    before[order] = np.where(np.diff(rows.arm[order], prepend=-1) == 0, np.roll(order, 1), -1)
    _check_periods(rows, before, periods, place)
    n, earlier = rows.count, np.where(before < 0, 0, rows.count[before])
    means, low, high = np.nan_to_num(rows.value), *bounds
    counts, size = n - earlier, np.maximum(n - earlier, 1)
    sums = n * means - earlier * means[before]
    slack = n * rows.roundings + earlier * rows.roundings[before]
    margin = slack + 1e-13 * n * np.abs(means)
    with np.errstate(invalid="ignore"):
        scatter = n * rows.variances - earlier * least_variances[before]
        is_impossible = (sums + margin < counts * low) | (sums - margin > counts * high)
        is_impossible |= (scatter < 0) | ((counts == 0) & (np.abs(sums) > margin))
    if (bad := first_failure(~is_impossible)) is not None:
        raise ValueError(
            f"{place(bad)}: this cannot be a running total. Subtracting the row before it leaves "
            f"{counts[bad]:,.0f} results that add up to {sums[bad]:,.6g}. That is impossible, "
            "given the bounds and any spread that the rows state. Were earlier figures revised?"
        )
    # The total's spread includes the gap between the means of the earlier and the new results. Take
    # that out, to leave the spread of the new results alone.
    apart = np.abs(means - means[before]) - rows.roundings - rows.roundings[before]
    scatter = np.nan_to_num(scatter - n * earlier / size * apart.clip(0) ** 2, posinf=np.inf)
    is_late = (before < 0) & (counts > 0) & np.isin(periods, periods[earlier > 0])
    found = replace(
        totals,
        value=(sums / size).clip(low, high),
        count=counts * ~is_late,
        variance=scatter.clip(0) / size,
        rounding=slack / size,
    )
    return found, int(is_late.sum())


def _check_periods(
    rows: Results, before: NDArray[np.intp], periods: Codes, place: Callable[[int], str]
) -> None:
    """Refuse totals whose differences would not cover the same stretch of time for every arm."""
    starts: dict[int, int] = {}
    seen = set()
    for row in range(len(before)):
        key = rows.arm[row], periods[row]
        if key in seen:
            raise ValueError(f"{place(row)}: this arm has a second running total for this period.")
        seen.add(key)
        if before[row] < 0 or rows.count[row] == rows.count[before[row]]:
            continue
        # Days with no new results tie in their counts, so any of them may be the one before.
        earlier = before[row]
        is_clear = before[earlier] < 0 or rows.count[before[earlier]] < rows.count[earlier]
        if is_clear and starts.setdefault(periods[row], periods[earlier]) != periods[earlier]:
            raise ValueError(
                f"{place(row)}: when each arm's running totals are sorted by their counts, the "
                "arms do not go through the same periods. A row is missing, or a running total has "
                "fallen."
            )
