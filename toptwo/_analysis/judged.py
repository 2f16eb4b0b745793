"""One verdict with what the analysis knows besides, and its JSON."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from toptwo._envs.independent import EmpiricalArms
from toptwo._estimators.estimator import Estimator, verdict_of
from toptwo._experiment.verdict.verdict import Verdict
from toptwo._read.table import Table
from toptwo._report import votes
from toptwo._report.document import Origin
from toptwo._utils.validation import rounded


@dataclass
class Judged:
    """Of the estimator, only `verdict_of` and public methods are used."""

    estimator: Estimator[Any]
    origin: Origin
    table: Table = field(default_factory=Table)
    group: dict[str, str] = field(default_factory=dict)
    resampled: EmpiricalArms | None = None  # the arms that it drew from, if it ran on any
    is_synthetic: bool = False

    def __post_init__(self) -> None:
        self.verdict: Verdict = verdict_of(self.estimator)

    def as_json(self, values: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """Return one object, with labels as `values` has them. docs/reports.rst has its keys."""
        verdict, means, own = self.verdict, self.verdict.means, values.get("", {})
        labels = [own.get(str(label), label) for label in verdict.labels]

        def named(arms: tuple[int, ...]) -> list[Any]:
            return [labels[arm] for arm in arms]

        lifts = None
        if verdict.has_lifts and verdict.has_figures:
            lifts = self.estimator.difference_intervals(relative=True)
        goal = verdict.goal_argument if verdict.control is None else labels[verdict.control]
        plan = self.origin.plan
        ahead, units, coverage = verdict.forecast, verdict.forecast_units, verdict.coverage
        estimates = verdict.estimates
        if self.table.summaries is not None:  # as typed, without the last bit of our arithmetic
            means, estimates = rounded(means, 14), rounded(estimates, 14)
        tool = self.origin.preface[:1] if self.origin.how_to_get_more else []
        fields = {
            "best_arm": None if verdict.leader is None else labels[verdict.leader],
            "stopped": verdict.stopped,
            "n_samples": verdict.n_samples,
            "spent": verdict.spent,
            "arms": labels,
            "counts": verdict.counts.tolist(),
            "means": _finite(means),
            "estimates": _finite(estimates),
            "confidence_intervals": _finite(verdict.intervals),
            "statuses": list(verdict.statuses),
            "statistic": _finite(verdict.statistic),
            "threshold": verdict.threshold,
            "p_value": verdict.p_value,
            "candidates": named(verdict.candidates),
            "goal": None if verdict.goal == "best" else {verdict.goal: goal},
            "answer": named(verdict.answer),
            "accepted": named(verdict.accepted),
            "reference": labels[verdict.reference],
            "differences": _finite(
                self.estimator.difference_intervals() if verdict.has_figures else verdict.intervals
            ),
            "lifts": _finite(lifts),
            "ranks": None if verdict.ranks is None else verdict.ranks.tolist(),
            "behind": _finite(verdict.behind),
            "margins": _finite(verdict.margins),
            "relative_margins": _finite(verdict.lifts),
            "forecast": {
                **{name: _finite(value) for name, value in ahead._asdict().items()},
                **({} if units is None else {verdict.unit: _finite(units)}),
                **({} if verdict.prices is None else {"cost": _finite(ahead.cost)}),
                "epsilon": _finite(ahead.epsilon),
                "note": ahead.note,
            },
            **{name: verdict.parameters[name] for name in ("delta", "epsilon")},
            "direction": "maximize" if verdict.maximize else "minimize",
            "stopping": verdict.stopping,
            "guarantee": verdict.is_proven,
            "assumes_normality": verdict.assumes_normality,
            "synthetic": self.is_synthetic,
            "skipped_rows": self.table.n_skipped,
            "reading": " ".join([*tool, self.table.reading]),
            "withheld_by_rounding": self.origin.is_held_by_rounding,
        }
        if coverage is not None and verdict.unit == "items":
            counts = coverage.total, coverage.shared, list(coverage.missing)
            fields["items"] = dict(zip(("total", "shared", "missing"), counts, strict=True))
        if verdict.is_of_votes:
            records = (votes.record(verdict, arm) for arm in range(len(labels)))
            fields["records"] = [each and list(each) for each in records]
        if verdict.is_of_votes and plan is not None:
            fields["next_pairs"] = [
                {"first": labels[first], "second": labels[second], "votes": n_votes}
                for first, second, n_votes in (votes.planned_pairs(verdict, plan) if plan else ())
            ]
        extras = {
            "next": plan and dict(zip(labels, plan.values(), strict=True)),
            "group": {n: values.get(n, {}).get(x, x) for n, x in self.group.items()} or None,
            "prices": _finite(verdict.prices),
        }
        return fields | {name: value for name, value in extras.items() if value is not None}


def _finite(values: Any) -> Any:
    """Return numbers as JSON can hold them, with null for NaN and infinity."""
    return (
        None if values is None else np.where(np.isfinite(values), values, np.array(None)).tolist()
    )
