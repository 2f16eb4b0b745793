"""One verdict with what the command knows besides, and its JSON."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from toptwo._engine.verdict.verdict import Verdict
from toptwo._identifiers.estimator import Estimator, verdict_of
from toptwo._io.tables.validator import Table
from toptwo._report.document import Origin
from toptwo._utils.validation import Floats, rounded


@dataclass
class Outcome:
    """Of the estimator, only `verdict_of` and public methods are used."""

    estimator: Estimator[Any]
    origin: Origin
    table: Table = field(default_factory=Table)
    group: dict[str, str] = field(default_factory=dict)
    is_synthetic: bool = False

    def __post_init__(self) -> None:
        self.verdict: Verdict = verdict_of(self.estimator)

    @cached_property
    def lifts(self) -> Floats | None:
        """Bounds on each arm over the control, less 1, if there is one and all are positive."""
        control, centres = self.verdict.control, self.verdict.centres
        if (
            control is None
            or self.verdict.counts_wins
            or not centres[control] > 0
            or np.any(centres < 0)
        ):
            return None
        return self.estimator.difference_intervals(relative=True)

    @property
    def context(self) -> Origin:
        """All that the report needs besides the verdict."""
        return replace(self.origin, lifts=self.lifts if self.verdict.accepted else None)

    def as_json(self) -> dict[str, Any]:
        """Return one object. docs/cli.rst has its keys."""
        verdict, means = self.verdict, self.verdict.means
        ahead, units, coverage = verdict.forecast, verdict.forecast_units, verdict.coverage
        estimates = verdict.estimates
        if self.table.summaries is not None:  # as typed, without the last bit of our arithmetic
            means, estimates = rounded(means, 14), rounded(estimates, 14)
        reference = (verdict.leader or 0) if verdict.control is None else verdict.control
        tool = self.origin.preface[:1] if self.origin.how_to_get_more else []
        fields = {
            "best_arm": None if verdict.leader is None else verdict.labels[verdict.leader],
            "stopped": verdict.stopped,
            "warnings": [{"kind": each.kind, "message": each.message} for each in verdict.doubts],
            "n_samples": verdict.n_samples,
            "spent": verdict.spent,
            "arms": verdict.labels,
            "counts": verdict.counts.tolist(),
            "means": _finite(means),
            "estimates": _finite(estimates),
            "confidence_intervals": _finite(verdict.intervals),
            "statuses": verdict.statuses,
            "statistic": _finite(verdict.statistic),
            "threshold": verdict.threshold,
            "p_value": verdict.p_value,
            "candidates": verdict.named(verdict.candidates),
            "goal": None if verdict.goal == "best" else {verdict.goal: verdict.goal_argument},
            "answer": verdict.named(verdict.answer),
            "accepted": verdict.named(verdict.accepted),
            "reference": verdict.labels[reference],
            "differences": _finite(self.estimator.difference_intervals()),
            "lifts": _finite(self.lifts),
            "behind": _finite(verdict.behind),
            "margins": _finite(verdict.margins),
            "forecast": {
                **{name: _finite(value) for name, value in ahead._asdict().items()},
                **({} if units is None else {verdict.unit: _finite(units)}),
                **({} if verdict.prices is None else {"cost": _finite(ahead.cost)}),
                "epsilon": _finite(ahead.epsilon),
                "note": ahead.note,
            },
            **{name: verdict.parameters[name] for name in ("delta", "epsilon", "direction")},
            "stopping": verdict.stopping,
            "guarantee": verdict.is_proven,
            "assumes_normality": verdict.assumes_normality,
            "synthetic": self.is_synthetic,
            "skipped_rows": self.table.n_skipped,
            "reading": " ".join([*tool, self.table.reading]),
            "withheld_by_rounding": self.origin.is_held_by_rounding,
        }
        if coverage is not None and verdict.unit == "items":
            fields["items"] = {
                name: getattr(coverage, name) for name in ("total", "shared", "missing")
            }
        extras = {
            "next": self.origin.plan,
            "group": self.group or None,
            "prices": _finite(verdict.prices),
        }
        return fields | {name: value for name, value in extras.items() if value is not None}


def _finite(values: Any) -> Any:
    """Return numbers as JSON can hold them, with null for NaN and infinity."""
    return (
        None if values is None else np.where(np.isfinite(values), values, np.array(None)).tolist()
    )
