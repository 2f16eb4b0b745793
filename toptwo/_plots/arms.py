"""Charts with a row for each arm."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from toptwo._data.labels import Label
from toptwo._envs.independent import EmpiricalArms, tallies_of
from toptwo._estimators.estimator import Estimator, samples_of, verdict_of
from toptwo._experiment.verdict import verdict as statuses
from toptwo._experiment.verdict.verdict import Verdict
from toptwo._report.charts import Chart, estimate_chart, margin_chart, marks_of
from toptwo._report.numbers import level
from toptwo._report.votes import rating_chart
from toptwo._utils.validation import Floats, show

from .labels import drawable
from .layout import (
    ARMS_SHOWN,
    BEST,
    IN_PLAY,
    OUT,
    axes_for,
    check_max_arms,
    height_of,
    label_rows,
    legend_below,
)

# Each status has a marker of its own too, for print without colour.
_STYLES = {
    statuses.CERTIFIED: (BEST, "D"),
    statuses.CHOSEN: (BEST, "D"),
    statuses.LEADING: (IN_PLAY, "s"),
    statuses.IN_PLAY: (IN_PLAY, "o"),
    statuses.NOT_RULED_OUT: (IN_PLAY, "o"),
    statuses.RULED_OUT: (OUT, "x"),
    statuses.RETIRED: (OUT, "."),
    statuses.CONTROL: ("black", "P"),
}
_MOST_NAMES = 3
_TALLEST_BAR = 3  # times the next tallest


def intervals(
    identifier: Estimator[Any], ax: Axes | None = None, *, max_arms: int = ARMS_SHOWN
) -> Axes:
    """Draw each arm's mean or quantile with its confidence interval, best first.

    For votes, it draws each arm's rating with an approximate interval, which has no guarantee.

    Parameters
    ----------
    identifier : identifier, test or race
        An estimator that has been started or fitted.
    ax : Axes, default=None
        Where to draw.
    max_arms : int, default=30
        The most arms to show. The plot says so if there are more.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier, plot
    >>> from toptwo.envs import BernoulliArms
    >>> found = TopTwoIdentifier(random_state=0).fit_stream(BernoulliArms([0.7, 0.5, 0.3]))
    >>> plot.intervals(found).get_title()
    'Certified: 0'
    """
    return draw_estimates(verdict_of(identifier), ax, check_max_arms(max_arms))


def draw_estimates(verdict: Verdict, ax: Axes | None, max_arms: int = ARMS_SHOWN) -> Axes:
    """Draw the intervals, under a title that gives the decision."""
    chart_of = estimate_chart if verdict.rating_intervals is None else rating_chart
    chart, answer = chart_of(verdict, max_arms), verdict.named(verdict.answer)
    ax = draw_chart(chart, ax)
    names, plain = drawable(
        dict.fromkeys([*answer[:_MOST_NAMES], *(mark.label for mark in chart.marks)])
    )
    listed = ", ".join(names[: len(answer[:_MOST_NAMES])]) or "none"
    if len(answer) > _MOST_NAMES:
        listed += f" and {len(answer) - _MOST_NAMES:,} more"
    if not verdict.stopped:
        decision = "Certificate withheld. Leading" if verdict.withheld else "Leading so far"
    else:
        decision = "Certified" if verdict.is_proven else "Stopped, with no guarantee"
        if epsilon := verdict.parameters["epsilon"]:
            decision += (
                f" to within {epsilon if isinstance(epsilon, str) else format(epsilon, 'g')}"
            )
        if verdict.assumes_normality:
            decision += ", assuming normality"
    ax.set_title(f"{decision}: {listed}" if verdict.n_samples else "No results yet", **plain)
    return ax


def differences(
    identifier: Estimator[Any],
    ax: Axes | None = None,
    *,
    reference: Label | None = None,
    relative: bool = False,
    max_arms: int = ARMS_SHOWN,
) -> Axes:
    """Draw a confidence interval for each arm's difference from a reference, best first.

    If the goal compares the arms with a control or a fixed value, the plot shows the report's
    intervals by default, and those agree with the verdict.

    It shows the intervals of ``difference_intervals`` for any other goal, if you give
    ``reference``, or if you ask for lifts where the report has differences. Those can be wider than
    the verdict needs, so one may include 0 even though the answer is certified.

    Parameters
    ----------
    identifier : identifier, test or race
        An estimator that has results.
    ax : Axes, default=None
        Where to draw.
    reference, relative
        As for :meth:`~toptwo.BaseIdentifier.difference_intervals`.
    max_arms : int, default=30
        The most arms to show. The plot says so if there are more.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier, plot
    >>> from toptwo.envs import BernoulliArms
    >>> found = TopTwoIdentifier(random_state=0).fit_stream(BernoulliArms({"a": 0.7, "b": 0.5}))
    >>> plot.differences(found).get_title()
    'Against a'
    """
    verdict, max_arms = verdict_of(identifier), check_max_arms(max_arms)
    base = (verdict.leader or 0) if verdict.control is None else verdict.control
    (name,), plain = drawable([verdict.labels[base] if reference is None else reference])
    is_usual = reference is None and verdict.margins is not None and relative <= verdict.is_relative
    if not is_usual or (chart := margin_chart(verdict, max_arms)) is None:
        bounds = identifier.difference_intervals(reference, relative=relative)
        marks = marks_of(verdict, np.full(len(bounds), np.nan), bounds, max_arms)
        axis = f"{level(1 - verdict.delta)} interval on the {'lift' if relative else 'difference'}"
        chart = Chart("", axis, marks, len(bounds), 0, bool(relative))
    elif verdict.control is None:
        name = f"{verdict.mark:g}"
    ax = draw_chart(chart, ax)
    ax.set_title(f"Against {name}", **plain)
    return ax


def draw_chart(chart: Chart, ax: Axes | None) -> Axes:
    """Draw a row for each arm. An interval with no end runs off the axis, as an arrow."""
    ax, limits = axes_for(ax, height_of(len(chart.marks))), chart.limits()
    figures = np.array([mark[2:5] for mark in chart.marks]).reshape(-1, 3)
    for status, (colour, marker) in _STYLES.items():
        rows = np.flatnonzero(
            [mark.status == status and not np.isnan(mark.low) for mark in chart.marks]
        )
        if not len(rows):
            continue
        lows, centres, highs = figures[rows].T
        ax.hlines(rows, lows.clip(*limits), highs.clip(*limits), color=colour, linewidth=2)
        ax.plot(centres, rows, marker, color=colour, label=status)
        for ends, arrow in (lows, "<"), (highs, ">"):
            for kept, shape in (np.isinf(ends), arrow), (np.isfinite(ends), "|"):
                if kept.any():
                    ax.plot(
                        ends[kept].clip(*limits), rows[kept], shape, color=colour, clip_on=False
                    )
    if not np.isnan(chart.line):
        ax.axvline(chart.line, color="black", linewidth=0.8)
    if chart.is_relative:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    if ax.collections:
        legend_below(ax)
    label_rows(ax, [mark.label for mark in chart.marks], chart.n_arms)
    ax.set(xlim=limits, xlabel=chart.axis, title=chart.title)
    return ax


def prices(
    identifier: Estimator[Any], ax: Axes | None = None, *, max_arms: int = ARMS_SHOWN
) -> Axes:
    """Draw each arm's mean or quantile, with its confidence interval, against its price.

    Parameters
    ----------
    identifier : identifier, test or race
        An estimator that has ``prices``, or that was given the costs of its results.
    ax : Axes, default=None
        Where to draw.
    max_arms : int, default=30
        The most arms to show.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier, plot
    >>> from toptwo.envs import BernoulliArms
    >>> found = TopTwoIdentifier(prices={0: 1, 1: 20}, random_state=0)
    >>> plot.prices(found.fit_stream(BernoulliArms([0.5, 0.7]))).get_xlabel()
    'price of one result'
    """
    return draw_prices(verdict_of(identifier), ax, check_max_arms(max_arms))


def draw_prices(verdict: Verdict, ax: Axes | None, max_arms: int = ARMS_SHOWN) -> Axes:
    """Draw the score against the price."""
    if verdict.prices is None:
        raise ValueError(
            "This experiment has no prices, and no costs were reported with its results. Give the "
            "estimator `prices` to draw this plot."
        )
    ax, chart = axes_for(ax), estimate_chart(verdict, max_arms)
    (names, plain), limits = drawable(mark.label for mark in chart.marks), chart.limits()
    for status, (colour, marker) in _STYLES.items():
        if own := [mark[2:] for mark in chart.marks if mark.status == status]:
            lows, centres, highs, costs = np.transpose(own)
            ax.vlines(costs, lows.clip(*limits), highs.clip(*limits), color=colour, alpha=0.5)
            ax.plot(costs, centres, marker, color=colour, label=status)
    for rank, (name, mark) in enumerate(zip(names, chart.marks, strict=True)):
        if (rank < 8 or mark.status != statuses.RULED_OUT) and not np.isnan(mark.centre):
            ax.annotate(
                name,
                (mark.price, mark.centre),
                (5, 3),
                textcoords="offset points",
                fontsize="x-small",
                **plain,
            )
    is_wide = verdict.prices.max() > 20 * verdict.prices.min()
    ax.set(
        xscale="log" if is_wide else "linear",
        ylim=limits,
        xlabel="price of one result",
        ylabel=verdict.measure,
    )
    ax.set_title("Score against price")
    legend_below(ax)
    return ax


def distributions(
    source: Estimator[Any] | EmpiricalArms, ax: Axes | None = None, *, max_arms: int = ARMS_SHOWN
) -> Axes:
    """Draw a histogram of each arm's results, best first, with a mark at its mean or quantile.

    Parameters
    ----------
    source : identifier, test, PairedRace or EmpiricalArms
        An identifier or a test needs the family ``Bounded`` or ``Quantile``, since the other
        families keep only counts and sums. It must not have been started from summaries.
    ax : Axes, default=None
        Where to draw.
    max_arms : int, default=30
        The most arms to show. The plot says so if there are more.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from toptwo import plot
    >>> from toptwo.envs import EmpiricalArms
    >>> plot.distributions(EmpiricalArms({"a": [0, 0.4, 0.5], "b": [0.5, 0.7]})).get_xlabel()
    'reward (the mark is the mean)'
    """
    max_arms = check_max_arms(max_arms)
    if isinstance(source, EmpiricalArms):
        shown = np.argsort(-source.means, kind="stable")[:max_arms].tolist()
        return draw_distributions(source.arms, tallies_of(source), shown, source.means, "mean", ax)
    if not isinstance(source, Estimator):
        raise TypeError(f"source must be an identifier or EmpiricalArms, got {show(source)}.")
    tables, verdict = samples_of(source), verdict_of(source)
    return draw_distributions(
        verdict.labels, tables, verdict.ranking[:max_arms], verdict.centres, verdict.measure, ax
    )


def draw_distributions(
    labels: Sequence[Label],
    tables: Sequence[tuple[Floats, Floats]],
    shown: Sequence[int],
    centres: Floats,
    measure: str,
    ax: Axes | None,
) -> Axes:
    """Draw these arms' values and counts. A bar that would flatten the others is cut short."""
    ax = axes_for(ax, height_of(len(shown)))
    edges = _bin_edges(np.concatenate([[], *(tables[arm][0] for arm in shown)]))
    for row, arm in enumerate(shown):
        values, counts = tables[arm]
        if not len(values):
            continue
        heights, floor = np.histogram(values, edges, weights=counts)[0], row + 0.4
        second, tallest = np.sort(heights)[-2:]
        if np.count_nonzero(heights) > 2 and tallest > _TALLEST_BAR * second:
            share, place = tallest / heights.sum(), edges[heights.argmax() + 1]
            ax.text(
                place, floor - 0.8, f" {share:.1%} (bar cut short)", va="top", fontsize="x-small"
            )
            tallest = 1.5 * second
        tops = floor - 0.8 * heights.clip(0, tallest) / tallest
        ax.stairs(tops, edges, baseline=floor, fill=True, color=IN_PLAY, alpha=0.6)
        ax.vlines(centres[arm], floor, floor - 0.8, color="black")
    label_rows(ax, [labels[arm] for arm in shown], len(labels))
    ax.set(xlabel=f"reward (the mark is the {measure})", title="Distributions")
    return ax


def _bin_edges(rewards: Floats) -> Floats:
    low, high = (rewards.min(), rewards.max()) if len(rewards) else (0, 1)
    size = max(abs(low), abs(high))
    if high - low <= 1e-12 * size:  # too close for floats to hold the edges apart
        low, high = low - (size or 1) / 2, high + (size or 1) / 2
    return np.linspace(low, high, 51)
