"""The verdict, as text or JSON."""

from __future__ import annotations

import json
import math
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from toptwo._engine.families import Gaussian
from toptwo._engine.labels import Label
from toptwo._engine.races.logged import LoggedRace
from toptwo._engine.races.periods import PeriodExperiment
from toptwo._identifiers.estimator import Estimator, experiment_of
from toptwo._io.tables.validator import Table
from toptwo._utils.text import format_table, printable, shorten

_MOST_ROWS = 60
_MOST_NAMES = 10


def note(message: str) -> None:
    """Say something on standard error."""
    print(f"toptwo: {printable(message)}", file=sys.stderr)


@dataclass
class Report:
    """What both commands print."""

    identifier: Estimator[Any]
    source: str
    table: Table
    synthetic: bool = False
    plan: dict[Label, int] | None = None
    withheld_by_rounding: bool = False

    def print(self, as_json: bool) -> None:
        """Write the report to standard output."""
        print(json.dumps(self._fields(), allow_nan=False) if as_json else self._text())

    @property
    def _proven(self) -> bool:
        return bool(experiment_of(self.identifier).settings.rule.proven)

    @property
    def _stopping(self) -> object:
        return experiment_of(self.identifier).settings.stopping

    @property
    def _items(self) -> dict[str, Any] | None:
        race = experiment_of(self.identifier)
        if not isinstance(race, LoggedRace):
            return None
        return {
            "total": len(race.items),
            "shared": int(np.sum(np.bincount(race.cell_items) == len(race.labels))),
            "missing": [len(race.items) - len(each) for each in race.items_of],
        }

    def _fields(self) -> dict[str, Any]:
        found = self.identifier
        intervals = found.confidence_intervals()
        intervals[found.counts_ == 0] = np.nan
        means = found.means_
        if self.table.summaries is not None:  # as typed, without the last bit of our arithmetic
            means = np.array([float(f"{mean:.14g}") for mean in means])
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
            "delta": found.delta,
            "epsilon": found.epsilon,
            "direction": found.direction,
            "stopping": self._stopping,
            "guarantee": self._proven,
            "assumes_normality": isinstance(found.family, Gaussian),
            "synthetic": self.synthetic,
            "skipped_rows": self.table.n_skipped,
            "reading": self.table.reading,
            "withheld_by_rounding": self.withheld_by_rounding,
        }
        if items := self._items:
            fields["items"] = items
        return fields if self.plan is None else fields | {"next": self.plan}

    def _text(self) -> str:
        heading = f"{printable(self.source)}\n{printable(self.table.reading)}".strip()
        if items := self._items:
            heading += (
                f"\nOf {items['total']:,} items, every arm has {items['shared']:,}; "
                f"{sum(items['missing']):,} scores are missing. The claim is about more items "
                "like these."
            )
        if isinstance(race := experiment_of(self.identifier), PeriodExperiment):
            heading += (
                f"\nThe arms are compared within each of {len(race.names):,} periods, so their "
                "pooled means may mislead. The claim needs the same arm to be best in all."
            )
        paragraphs = [heading, "\n".join(self._verdict()), self._table()]
        if self.plan is not None:
            paragraphs.append(
                "No more samples are needed."
                if self.identifier.stopped_
                else f'Spend the next {sum(self.plan.values()):,} samples as under "next".'
            )
        return "\n\n".join(paragraphs)

    def _verdict(self) -> list[str]:
        found = self.identifier
        if not found.n_samples_:
            return ["Undecided."]
        best, samples = printable(found.best_arm_), f"{found.n_samples_:,} samples"
        mean = f"the {'highest' if found.direction == 'maximize' else 'lowest'} mean"
        claim = f"is within {found.epsilon:g} of {mean}" if found.epsilon else f"has {mean}"
        if not found.stopped_:
            lines = [
                f"Undecided after {samples}. Leading so far: {best}, which may not be the best."
            ]
        elif self._proven:
            lines = [
                f"Certified after {samples}: {best} {claim}.",
                f"This rule stops on a wrong arm with probability at most {found.delta:g}.",
            ]
        else:
            lines = [f"Stopped after {samples}: {best} probably {claim}."]
        if isinstance(found.family, Gaussian):
            what = "differences between arms" if self._items else "rewards"
            lines.append(f"This assumes normality of the {what}.")
        if not self._proven:
            lines.append(
                f"The {self._stopping} threshold is a heuristic: there is no guarantee on the "
                "verdict, the p-value or the arms in play."
            )
        p_value = f"{found.p_value_:.2g}" if found.p_value_ > 1e-300 else "under 1e-300"
        lines.append(
            f"Evidence {found.statistic_:.2f} against a threshold of {found.threshold_:.2f}; "
            f"p-value {p_value}."
        )
        candidates = found.candidates_
        if len(candidates) > 1:
            names = ", ".join(shorten(candidates[:_MOST_NAMES], 60))
            more = ", ..." if len(candidates) > _MOST_NAMES else "."
            worth = " and worth scoring further" * bool(self._items and not found.stopped_)
            lines.append(
                f"Still in play{worth}, {len(candidates):,} of {len(found.arms_):,}: {names}{more}"
            )
        if self.withheld_by_rounding:
            lines.append(
                "Rounding alone withholds a verdict: each mean may be off by half its last digit. "
                "Give more digits, or counts of successes."
            )
        elif not found.stopped_ and not found.epsilon:
            lines.append("If a small difference does not matter, --epsilon ends a near tie.")
        return lines

    def _table(self) -> str:
        found, plan = self.identifier, self.plan or {}
        labels, counts, means = found.arms_, found.counts_, found.means_
        intervals, candidates = found.confidence_intervals(), set(found.candidates_)
        number = _number_format(intervals[counts > 0])
        order = experiment_of(found).ranking()
        confidence = f"{100 * (1 - found.delta):.10g}% interval"
        missing = self._items["missing"] if self._items else []
        header = ["arm", "samples", *["missing"] * any(missing), "mean", confidence, "in play"]
        header += ["next"] * bool(plan)
        has_gaps = any(missing)
        rows = []
        for rank, arm in enumerate(order):
            label, (low, high) = labels[arm], intervals[arm]
            if rank < _MOST_ROWS or plan.get(label):
                estimates = [f"{means[arm]:{number}}", f"{low:{number}} to {high:{number}}"]
                rows.append([
                    label,
                    f"{counts[arm]:,}",
                    *([f"{missing[arm]:,}"] if has_gaps else []),
                    *(estimates if counts[arm] else ["-", "-"]),
                    "yes" if label in candidates else "no",
                    *([f"{plan[label]:,}"] if plan else []),
                ])  # fmt: skip
        n_hidden = len(labels) - len(rows)
        rest = f"\n... and {n_hidden:,} more arms, which --json lists." if n_hidden else ""
        return format_table(header, rows) + rest


def _finite(values: Any) -> Any:
    """Return numbers as JSON can hold them, with null for NaN and infinity."""
    return np.where(np.isfinite(values), values, np.array(None)).tolist()


def _number_format(intervals: Any) -> str:
    """Return a format that gives the narrowest interval's width three digits."""
    narrowest = np.min(intervals[:, 1] - intervals[:, 0], initial=math.inf)
    if not 1e-8 < narrowest < 1e12:
        return ".6g"
    return f",.{max(0, 2 - math.floor(math.log10(narrowest)))}f"
