"""What the charts of a verdict show. The HTML report and `toptwo.plot` both draw these."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from toptwo._data.labels import Label
from toptwo._experiment.verdict.verdict import Verdict
from toptwo._utils.validation import Floats

from .numbers import confidence

ARMS_SHOWN = 30


class Mark(NamedTuple):
    """One arm's interval in a chart. An end may be infinite, and any figure may be NaN."""

    label: Label
    status: str
    low: float
    centre: float
    high: float
    price: float = math.nan


class Chart(NamedTuple):
    """An interval for each of some arms, best first."""

    title: str
    axis: str
    marks: Sequence[Mark]
    n_arms: int
    line: float = math.nan  # a value to draw across the chart
    is_relative: bool = False
    shows_prices: bool = False
    least_step: float = 0.0  # the least distance between two ticks of the axis

    def limits(self) -> tuple[float, float]:
        """Return the ends of an axis that holds every finite value, with room for infinite ends."""
        values = np.array([self.line, *(x for mark in self.marks for x in mark[2:5])])
        finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
        low, high = float(finite.min()), float(finite.max())
        room = high / 2 - low / 2
        if room <= max(1e-12 * abs(high), 1e-300):
            room = abs(high) if abs(high) > 1e-300 else 1
        room /= 2 if np.isinf(values).any() else 8
        return low - room, high + room


class Trend(NamedTuple):
    """A chart of some arms against the control over time.

    Each point uses all the results up to its time.
    """

    times: Sequence[str]
    bands: Mapping[Label, Floats]  # a row for each time: the low end, the best guess, the high end
    is_relative: bool
    axis: str


def marks_of(verdict: Verdict, centres: Floats, bounds: Floats, max_arms: int) -> list[Mark]:
    """Return the marks of the best arms."""
    prices = np.full(len(centres), math.nan) if verdict.prices is None else verdict.prices
    table = np.column_stack([bounds[:, 0], centres, bounds[:, 1], prices])
    table[verdict.counts == 0, :3] = math.nan
    return [
        Mark(verdict.labels[arm], verdict.statuses[arm], *table[arm].tolist())
        for arm in verdict.ranking[:max_arms]
    ]


def estimate_chart(verdict: Verdict, max_arms: int = ARMS_SHOWN) -> Chart:
    """Return each arm's own figure and interval."""
    own = verdict.measure + verdict.design.own_figure
    return Chart(
        "Each arm alone",
        f"{own}, with its {confidence(verdict.delta)} interval",
        marks_of(verdict, verdict.centres, verdict.intervals, max_arms),
        len(verdict.labels),
        verdict.mark if verdict.control is None else math.nan,
    )


def margin_chart(verdict: Verdict, max_arms: int = ARMS_SHOWN) -> Chart | None:
    """Return the chart of the comparisons that the verdict rests on, if the goal has any."""
    if verdict.margins is not None:
        title = "Against " + ("the value" if verdict.control is None else "the control")
        axis = f"{verdict.design.difference}, with its {confidence(verdict.delta)} interval"
        with np.errstate(divide="ignore", invalid="ignore"):
            guess = (
                verdict.estimates / verdict.mark - 1
                if verdict.is_relative
                else verdict.estimates - verdict.mark
            )
        bounds, line = verdict.margins, verdict.edge
        guess = np.where(verdict.has_order, guess, math.nan)
        centres = np.where((bounds[:, 0] <= guess) & (guess <= bounds[:, 1]), guess, math.nan)
    elif verdict.behind is not None and np.sum(~np.isnan(verdict.behind)) > 1:
        title, axis = "Behind the best", "how far behind the best each arm may be"
        bounds = np.column_stack([np.where(np.isnan(verdict.behind), math.nan, 0), verdict.behind])
        centres, line = np.full(len(bounds), math.nan), 0.0
    else:
        return None
    marks = [m for m in marks_of(verdict, centres, bounds, max_arms) if not math.isnan(m.low)]
    return (
        Chart(title, axis, marks, len(verdict.labels), line, verdict.is_relative) if marks else None
    )


def rank_chart(verdict: Verdict, max_arms: int = ARMS_SHOWN) -> Chart | None:
    """Return each arm's possible ranks, if there are more than two arms and they have ranks."""
    if verdict.ranks is None or len(verdict.labels) < 3:
        return None
    centres = np.where(np.ptp(verdict.ranks, axis=1), math.nan, verdict.ranks[:, 0])
    axis = f"rank, with {confidence(verdict.delta)} confidence for all the arms together"
    marks = marks_of(verdict, centres, verdict.ranks.astype(float), max_arms)
    return Chart("Possible ranks", axis, marks, len(verdict.labels), least_step=1)


def price_chart(verdict: Verdict, max_arms: int = ARMS_SHOWN) -> Chart | None:
    """Return the arms in order of price, if they have prices."""
    if verdict.prices is None:
        return None
    chart = estimate_chart(verdict, max_arms)
    marks = sorted(chart.marks, key=lambda mark: mark.price)
    return chart._replace(title="From cheapest to dearest", marks=marks, shows_prices=True)
