"""Compares the arms with the control over time, for a chart in the HTML report."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from toptwo._checks.source import Column
from toptwo._data.groups import Groups
from toptwo._data.labels import Label
from toptwo._data.results import Results
from toptwo._designs.judge import judge
from toptwo._experiment.verdict.verdict import verdict_on
from toptwo._report.charts import Trend
from toptwo._report.layouts import layout_of
from toptwo._utils.validation import Floats

_MOST_TIMES, _MOST_ARMS = 14, 4


class OverTime:
    """A chart over time, which is worked out when it is first called.

    It picks some times, and judges the results that had come in by each.
    """

    def __init__(
        self,
        results: Results,
        times: Column | None,
        labels: list[Label],
        parameters: Mapping[str, Any],
    ) -> None:
        """Keep the inputs. If `times` is None, the results' own periods serve as the times."""
        # The band must hold at every time at once, so it always comes from the rule for any look.
        given = {
            name: x for name, x in parameters.items() if name not in ("look", "prices", "split")
        }
        self._is_final = "look" in parameters
        self._find: Callable[[], Trend | None] | None = lambda: self._trend(
            results, times, labels, given
        )
        self._found: Trend | None = None

    def __call__(self) -> Trend | None:
        """Return the chart, if there are enough times for one."""
        if self._find is not None:
            self._found, self._find = self._find(), None
        return self._found

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the finished chart, and not the column of the user's table."""
        return {"_found": self(), "_find": None}

    def _trend(
        self, results: Results, column: Column | None, labels: list[Label], given: Mapping[str, Any]
    ) -> Trend | None:
        times = results.period if column is None else _spans(column)
        if times is None or len(times.labels) < 3:
            return None
        ends = np.unique(np.linspace(0, len(times.labels) - 1, _MOST_TIMES).round().astype(int))
        verdicts = []
        for end in ends:
            part = results.take(rows := np.flatnonzero(times.codes <= end))
            part = replace(part, period=results.period and results.period.of_rows(rows))
            verdicts.append(verdict_on(judge(part, labels, given)))
        last = verdicts[-1]
        is_lift = layout_of(last).change().is_lift
        arms = [arm for arm in last.ranking if arm != last.control][:_MOST_ARMS]
        bands: Floats = np.full((len(ends), len(labels), 3), np.nan)
        for band, each in zip(bands, verdicts, strict=True):
            if (bounds := each.lifts if is_lift else each.differences) is not None:
                band[:, ::2], band[:, 1] = (
                    bounds,
                    each.best_lifts if is_lift else each.best_differences,
                )
        axis = (
            f"The line is the {'lift' if is_lift else 'difference'} on all the results up to each "
            "time. Its band holds at every time at once"
        )
        axis += ", so it differs from the interval above." if self._is_final else "."
        names = [times.labels[end] for end in ends.tolist()]
        return Trend(names, {labels[arm]: bands[:, arm] for arm in arms}, is_lift, axis)


def _spans(column: Column) -> Groups | None:
    """Return each row's day, or if the times give no days, its stretch of the whole time."""
    if (found := column.spans()) is None:
        return None
    spans, are_named = found
    return (
        spans
        if are_named
        else Groups(["the start", *[""] * (len(spans.labels) - 2), "the end"], spans.codes)
    )
