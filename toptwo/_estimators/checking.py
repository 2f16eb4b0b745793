"""What the checks need from the estimators: a way to ask the same question of other rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from toptwo._checks.family import means_as_results
from toptwo._checks.log import Log, Reread, Values
from toptwo._checks.loop import apply_checks, weigh
from toptwo._data.cumulative import increments, last_rows
from toptwo._data.moments import Weighted
from toptwo._data.votes import Votes
from toptwo._experiment.experiment import Experiment
from toptwo._model.entries import Batch
from toptwo._model.families.base import _Family
from toptwo._model.parameters import SharedParameters
from toptwo._model.summaries import Summaries

from .estimator import Estimator

Designs = Mapping[str, Callable[..., Estimator[Any]]]


def rereader(judged: Experiment, designs: Designs) -> Reread:
    """Return the function that judges other rows with this experiment's parameters."""

    def reread(
        rows: Batch | Summaries | Weighted | Votes,
        groups: Values | None = None,
        design: str = "draws",
        family: _Family | None = None,
    ) -> Experiment:
        if design not in designs:
            raise ValueError(f"An estimator cannot judge its rows as {design}.")
        names, own = [each.name for each in fields(SharedParameters)], judged.settings.family
        if family in (None, own):  # these suit that family alone
            names += {"draws": ["expect", "stopping"], "periods": ["expect"]}.get(design, [])
        names += ["population"] * (design == "log")
        parameters = {name: judged.parameters[name] for name in names if name in judged.parameters}
        if "family" in parameters:
            parameters["family"] = family or own
        estimator: Any = designs[design](**parameters | {"random_state": 0})
        rows = rows._replace(arms=rows.arms.astype(np.intp))
        if not isinstance(rows, Summaries):
            rows = rows._replace(counts=np.array(rows.counts))
        found: Experiment = estimator._judge_log(judged.labels, rows, groups)
        return found

    return reread


def check_log(
    judged: Experiment,
    rows: Any,
    designs: Designs,
    groups: Values | None = None,
    **known: Any,
) -> None:
    """Apply the checks to rows that an estimator was given, which have no other columns."""
    apply_checks(Log(judged, rows, rereader(judged, designs), groups, **known))


def doubt_later_repeats(judged: Experiment, rows: Batch) -> None:
    """Check a batch that follows others. Those are no longer at hand, so it has no safe reading."""
    signs = means_as_results(Log(judged, rows, rereader(judged, {}), has_repeats=True))
    weigh(judged, signs)


def as_new_results(rows: Summaries, periods: Any, family: _Family) -> Summaries:
    """Return exact running totals as each arm's last, or as what each period added."""
    if periods is None:
        return last_rows(rows)
    least = np.nan_to_num(rows.variances, posinf=0) * (1 - 1e-12)
    return increments(rows, least, periods, family, "Entry {}".format)[0]
