"""All that a report tells, and its JSON."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from toptwo._engine.designs.experiment import Experiment
from toptwo._engine.designs.logged import LoggedRace
from toptwo._engine.designs.periods import Periods
from toptwo._engine.evidence.families import Gaussian
from toptwo._engine.goals.registry import GOALS
from toptwo._engine.labels import Label
from toptwo._engine.verdict.forecast import Forecast, forecast
from toptwo._identifiers.estimator import Estimator, experiment_of
from toptwo._io.tables.validator import Table
from toptwo._utils.validation import Floats


@dataclass
class Outcome:
    """An estimator, with what the command knows besides."""

    found: Estimator[Any]
    source: str
    table: Table
    synthetic: bool = False
    plan: dict[Label, int] | None = None
    withheld_by_rounding: bool = False

    @property
    def design(self) -> Experiment:
        """The estimator's state."""
        design: Experiment = experiment_of(self.found)
        return design

    @cached_property
    def items(self) -> dict[str, Any] | None:
        """How many items there are, how many all arms have, and how many each lacks."""
        race = self.design
        if not isinstance(race, LoggedRace):
            return None
        return {
            "total": len(race.items),
            "shared": int(np.sum(np.bincount(race.row_items) == len(race.labels))),
            "missing": [len(race.items) - len(each) for each in race.items_of],
        }

    @cached_property
    def reference(self) -> Label:
        """The arm that differences are from."""
        return self.design.labels[self.design.reference(None)]

    @cached_property
    def differences(self) -> Floats:
        """The intervals on each mean less the reference's."""
        return self.found.difference_intervals()

    @cached_property
    def lifts(self) -> Floats | None:
        """The same in proportion, if there is a control and the means are positive."""
        control, means = self.design.settings.question._control, self.found.means_
        if control is None or not means[control] > 0 or np.any(means < 0):
            return None
        return self.found.difference_intervals(relative=True)

    @cached_property
    def ahead(self) -> tuple[Forecast, float | None]:
        """The forecast, and its median in items or periods."""
        design, (found, by_arm) = self.design, forecast(self.design)
        if isinstance(design, Periods) and design.n_samples:
            return found, np.ceil(found.median * len(design.names) / design.n_samples)
        if isinstance(design, LoggedRace) and design.n_samples:
            return found, np.ceil(by_arm.max() * len(design.row_arms) / design.n_samples)
        return found, None

    def as_json(self) -> str:
        """Return one object. docs/cli.rst has its keys."""
        found, settings, (ahead, rounds) = self.found, self.design.settings, self.ahead
        intervals, means = found.confidence_intervals(), found.means_
        intervals[found.counts_ == 0] = np.nan
        if self.table.summaries is not None:  # as typed, without the last bit of our arithmetic
            means = np.array([float(f"{mean:.14g}") for mean in means])
        goals = [flag for flag, cls in GOALS.items() if type(found.goal) is cls]
        fields = {
            "best_arm": found.best_arm_,
            "stopped": found.stopped_,
            "n_samples": found.n_samples_,
            "arms": found.arms_,
            "counts": found.counts_.tolist(),
            "means": _finite(means),
            "confidence_intervals": _finite(intervals),
            "statistic": _finite(found.statistic_),
            "threshold": found.threshold_,
            "p_value": found.p_value_,
            "candidates": found.candidates_,
            "goal": {goals[0]: next(iter(vars(found.goal).values()))} if goals else None,
            "answer": found.answer_,
            "accepted": found.accepted_,
            "reference": self.reference,
            "differences": _finite(self.differences),
            "lifts": None if self.lifts is None else _finite(self.lifts),
            "forecast": {
                **{name: _finite(value) for name, value in ahead._asdict().items()},
                **({} if rounds is None else {self.design.unit: _finite(rounds)}),
                "epsilon": _finite(ahead.epsilon),
                "note": ahead.note,
            },
            "delta": found.delta,
            "epsilon": found.epsilon,
            "direction": found.direction,
            "stopping": settings.stopping,
            "guarantee": settings.rule.proven,
            "assumes_normality": isinstance(settings.family, Gaussian),
            "synthetic": self.synthetic,
            "skipped_rows": self.table.n_skipped,
            "reading": self.table.reading,
            "withheld_by_rounding": self.withheld_by_rounding,
        }
        extras = {"items": self.items, "next": self.plan}
        fields |= {name: value for name, value in extras.items() if value is not None}
        return json.dumps(fields, allow_nan=False)


def _finite(values: Any) -> Any:
    """Return numbers as JSON can hold them, with null for NaN and infinity."""
    return np.where(np.isfinite(values), values, np.array(None)).tolist()
