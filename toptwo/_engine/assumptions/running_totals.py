"""Are summary rows already running totals? Adding those up counts the first day many times."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._utils.spelling import setting
from toptwo._utils.validation import Floats

from .doubt import Doubt

_ROWS_TO_WARN, _ROWS_TO_WITHHOLD = 3, 5  # of each arm


def in_order_of_names(names: Sequence[str], codes: NDArray[Any]) -> NDArray[np.intp]:
    """Return each row's place in time, if its period's name sorts as a date does."""
    return np.argsort(np.argsort(names)).take(codes)


def running_totals(
    arms: NDArray[Any], counts: Floats, orders: Sequence[NDArray[Any]] = ()
) -> Doubt | None:
    """Doubt rows whose counts only rise, or only fall, as they come or in one of these orders.

    A doubt that withholds is meant only for a verdict that the last rows alone would not give.
    """
    sizes = np.bincount(arms)
    least = min(sizes[sizes > 0].tolist(), default=0)
    if least < _ROWS_TO_WARN:
        return None
    for order in np.arange(len(arms)), *orders:
        rows = np.lexsort([order, arms])
        is_step = np.diff(arms[rows]) == 0
        steps, owners = np.sign(np.diff(counts[rows]))[is_step], arms[rows][1:][is_step]
        moves = np.bincount(owners, np.abs(steps), len(sizes))
        if steps.min() * steps.max() >= 0 and np.all((2 * moves >= sizes) | (sizes == 0)):
            return Doubt(
                "cumulative",
                "Each arm's count only grows from one row to the next, so the rows look like "
                "running totals, which must not be added up. If they are, give "
                f"{setting(cumulative=True)}. If each row has only new results, give "
                f"{setting(cumulative=False)}.",
                least >= _ROWS_TO_WITHHOLD,
            )
    return None
