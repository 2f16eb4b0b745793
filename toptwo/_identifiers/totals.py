"""Judging summary rows that may be running totals."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from toptwo._engine.assumptions.doubt import Doubt
from toptwo._engine.assumptions.running_totals import running_totals
from toptwo._engine.data.cumulative import increments, last_rows
from toptwo._engine.data.summaries import Summaries
from toptwo._engine.designs.experiment import Experiment
from toptwo._engine.families.base import _Family

_Experiment = TypeVar("_Experiment", bound=Experiment)


def read_totals(
    judge: Callable[[Summaries, Any], _Experiment],
    rows: Summaries,
    cumulative: bool | None,
    periods: NDArray[Any] | None,
    family: _Family,
    orders: Sequence[NDArray[Any]] = (),
) -> _Experiment:
    """Return the experiment that `judge` makes of exact rows and their periods.

    `orders` are other orders in which the rows may be seen to be running totals.
    """
    if cumulative and periods is None:
        return judge(last_rows(rows), None)
    if cumulative and periods is not None:
        least = np.nan_to_num(rows.variances, posinf=0) * (1 - 1e-12)
        return judge(increments(rows, least, periods, family, "Entry {}".format)[0], periods)
    experiment = judge(rows, periods)
    if cumulative is None and (doubt := running_totals(rows.arms, rows.counts, orders)):
        last = last_rows(rows)
        note_totals(experiment, doubt, lambda: judge(last, np.zeros(len(last.arms), np.intp)))
    return experiment


def note_totals(
    experiment: Experiment, doubt: Doubt, of_last_rows: Callable[[], Experiment]
) -> None:
    """Keep the doubt. It withholds only what the last rows alone would not have shown."""
    withholds = False
    if doubt.withholds:
        ours, theirs = experiment.findings(), (other := of_last_rows()).findings()
        withholds = (
            (experiment.stopped and not (other.stopped and ours.answer == theirs.answer))
            or not set(ours.accepted) <= set(theirs.accepted)
            or not set(ours.candidates) >= set(theirs.candidates)
        )
    experiment.note(doubt.withholding() if withholds else doubt._replace(withholds=False))
