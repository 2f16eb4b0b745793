"""One verdict together with the data that it came from, and its JSON."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from toptwo._envs.independent import EmpiricalArms
from toptwo._experiment.experiment import AnyExperiment
from toptwo._experiment.verdict.bounds import difference_intervals
from toptwo._experiment.verdict.verdict import Verdict, verdict_on
from toptwo._read.table import Table
from toptwo._report.document import Origin
from toptwo._report.layouts import layout_of
from toptwo._utils.validation import Floats, rounded


@dataclass
class Judged:
    """An experiment that will get no more results, with its verdict and its data's origin."""

    experiment: AnyExperiment
    origin: Origin
    table: Table = field(default_factory=Table)
    group: dict[str, str] = field(default_factory=dict)
    resampled: EmpiricalArms | None = None  # the environment, if `toptwo run` drew the results
    is_synthetic: bool = False
    has_a_say: bool = True  # False for a metric with `show_only`

    def __post_init__(self) -> None:
        self.verdict: Verdict = verdict_on(self.experiment)

    @cached_property
    def _against_reference(self) -> tuple[Floats, Floats | None]:
        """Bounds on each arm's difference from the reference arm, and on its lift if it has one.

        Only the JSON shows these.
        """
        verdict = self.verdict
        if not verdict.has_figures:
            return verdict.intervals, None
        find = partial(difference_intervals, self.experiment, verdict.reference)
        return find(False), find(True) if verdict.has_lifts else None

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the figures and not the experiment, which has locks and compiled parts."""
        return {**vars(self), "_against_reference": self._against_reference, "experiment": None}

    def as_json(self, values: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """Return the verdict as one JSON object, whose keys docs/reports.rst explains.

        `values` turns the labels back into the values that the user's frame had.
        """
        verdict, means, own = self.verdict, self.verdict.means, values.get("", {})
        labels = [own.get(str(label), label) for label in verdict.labels]

        def named(arms: tuple[int, ...]) -> list[Any]:
            return [labels[arm] for arm in arms]

        differences, lifts = self._against_reference
        goal = verdict.goal_argument if verdict.control is None else labels[verdict.control]
        plan = self.origin.plan
        ahead, units, coverage = verdict.forecast, verdict.forecast_groups, verdict.coverage
        estimates = verdict.estimates
        if self.table.has_means:  # show the means as they were typed, without rounding noise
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
            "differences": _finite(differences),
            "lifts": _finite(lifts),
            "ranks": None if verdict.ranks is None else verdict.ranks.tolist(),
            "behind": _finite(verdict.behind),
            "verdicts": None if verdict.verdicts is None else list(verdict.verdicts),
            "margins": _finite(verdict.differences),
            "relative_margins": _finite(verdict.lifts),
            "forecast": {
                **{name: _finite(value) for name, value in ahead._asdict().items()},
                **({} if units is None else {verdict.design.groups: _finite(units)}),
                **({} if verdict.prices is None else {"cost": _finite(ahead.cost)}),
                "epsilon": _finite(ahead.epsilon),
                "note": ahead.note,
            },
            **{name: verdict.parameters[name] for name in ("delta", "epsilon")},
            "direction": "maximize" if verdict.maximize else "minimize",
            "stopping": verdict.stopping,
            "look": verdict.look.name,
            "guarantee": verdict.is_proven and not verdict.is_approximate,
            "assumes_normality": verdict.assumes_normality,
            "synthetic": self.is_synthetic,
            "skipped_rows": self.table.n_skipped,
            "reading": " ".join([*tool, self.table.reading]),
            "withheld_by_rounding": self.origin.is_held_by_rounding,
        }
        if verdict.look.is_final:
            fields["forecast"] = None
        if coverage is not None:
            counts = coverage.total, coverage.shared, list(coverage.missing)
            fields["items"] = dict(zip(("total", "shared", "missing"), counts, strict=True))
        fields |= layout_of(verdict).json(labels, plan)
        extras = {
            "next": plan and dict(zip(labels, plan.values(), strict=True)),
            "group": {n: values.get(n, {}).get(x, x) for n, x in self.group.items()} or None,
            "show_only": None if self.has_a_say else True,
            "prices": _finite(verdict.prices),
        }
        return fields | {name: value for name, value in extras.items() if value is not None}


def _finite(values: Any) -> Any:
    """Return numbers as JSON can hold them, with null for NaN and infinity."""
    return (
        None if values is None else np.where(np.isfinite(values), values, np.array(None)).tolist()
    )
