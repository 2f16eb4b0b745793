"""Charts of an experiment over time."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from toptwo._estimators.estimator import Estimator, verdict_of
from toptwo._estimators.periods import PeriodRace
from toptwo._estimators.streaming import Streaming
from toptwo._experiment.trace import Trace
from toptwo._experiment.verdict.verdict import Verdict
from toptwo._utils.validation import show

from .labels import drawable
from .layout import IN_PLAY, OUT, PALETTE, axes_for, legend_below, name_arms


def evidence(identifier: Streaming[Any], ax: Axes | None = None) -> Axes:
    """Draw how the evidence for the answer grew as the samples came in.

    The solid line is the evidence in the closest of the comparisons that the answer needs. The
    dashed line is the threshold. The experiment stops when the evidence passes the threshold.

    Parameters
    ----------
    identifier : BaseIdentifier or PairedRace
        An estimator that was run by ``fit_stream(env, trace=True)``.
    ax : Axes, default=None
        Where to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier, plot
    >>> from toptwo.envs import BernoulliArms
    >>> found = TopTwoIdentifier(random_state=0).fit_stream(BernoulliArms([0.7, 0.5]), trace=True)
    >>> plot.evidence(found).get_xlabel()
    'samples'
    """
    return draw_evidence(verdict_of(identifier), identifier.trace_, ax)


def draw_evidence(verdict: Verdict, trace: Trace, ax: Axes | None) -> Axes:
    """Draw the evidence of a run that has kept its trace."""
    ax = axes_for(ax)
    name = "threshold" if verdict.is_proven else "threshold (no guarantee)"
    top = 2 * trace.threshold.max()  # a race's evidence is infinite once it is certain
    statistic = np.nan_to_num(trace.statistic, posinf=top, neginf=-top)
    ax.plot(trace.n_samples, statistic, color=IN_PLAY, label="evidence in the closest comparison")
    ax.plot(trace.n_samples, trace.threshold, "--", color="black", label=name)
    ax.set(xlabel="samples", ylabel="evidence", title="Evidence for the answer")
    legend_below(ax)
    return ax


def allocation(identifier: Streaming[Any], ax: Axes | None = None) -> Axes:
    """Draw each arm's share of the samples over time.

    The best seven arms each have a band of their own. Any other arms share one grey band.

    Parameters
    ----------
    identifier : BaseIdentifier or PairedRace
        An estimator that was run by ``fit_stream(env, trace=True)``.
    ax : Axes, default=None
        Where to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier, plot
    >>> from toptwo.envs import BernoulliArms
    >>> found = TopTwoIdentifier(random_state=0).fit_stream(BernoulliArms([0.7, 0.5]), trace=True)
    >>> plot.allocation(found).get_ylabel()
    'share of the samples so far'
    """
    return draw_allocation(verdict_of(identifier), identifier.trace_, ax)


def draw_allocation(verdict: Verdict, trace: Trace, ax: Axes | None) -> Axes:
    """Draw the shares of a run that has kept its trace."""
    ax, labels, shown = axes_for(ax), verdict.labels, verdict.ranking[: len(PALETTE)]
    layers = [trace.counts[:, arm] / trace.n_samples.clip(1) for arm in shown]
    names = [labels[arm] for arm in shown]
    if len(labels) > len(shown):
        layers.append(1 - np.sum(layers, axis=0))
        names.append(f"{len(labels) - len(shown):,} more")
    areas = ax.stackplot(trace.n_samples, layers[::-1], colors=[*PALETTE, OUT][: len(layers)][::-1])
    name_arms(ax, areas[::-1], names)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.margins(0)
    ax.set(xlabel="samples", ylabel="share of the samples so far", title="Allocation")
    return ax


def periods(race: PeriodRace, ax: Axes | None = None) -> Axes:
    """Draw each arm's mean in each period, for the best seven arms.

    Parameters
    ----------
    race : PeriodRace
        A race that has results. Its periods are sorted if they are all whole numbers or ISO dates,
        such as 2024-03-05. Otherwise they are drawn in the order first seen.
    ax : Axes, default=None
        Where to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from toptwo import PeriodRace, plot
    >>> race = PeriodRace().fit(["a", "b", "a", "b"], [0.1, 0.2, 0.5, 0.7], periods=[1, 1, 2, 2])
    >>> plot.periods(race).get_xlabel()
    'period'
    """
    if not isinstance(race, Estimator) or (verdict := verdict_of(race)).periods is None:
        raise TypeError(f"race must be a PeriodRace, got {show(race)}.")
    return draw_periods(verdict, ax)


def draw_periods(verdict: Verdict, ax: Axes | None) -> Axes:
    """Draw the means of a verdict by periods."""
    shown, ax = list(verdict.ranking[: len(PALETTE)]), axes_for(ax)
    assert verdict.periods is not None
    names, means = verdict.periods
    order = list(range(len(names)))
    if all(re.match(r"\d{1,18}$|\d{4}-\d\d", name) for name in names):
        order.sort(key=lambda period: names[period].zfill(18 * names[period].isdigit()))
    means = means[order][:, shown]
    lines = [ax.plot(each, ".-", color=PALETTE[rank])[0] for rank, each in enumerate(means.T)]
    name_arms(ax, lines, verdict.named(shown))
    ticks = range(0, len(order), 1 + len(order) // 8)
    texts, plain = drawable(names[order[tick]] for tick in ticks)
    ax.set_xticks(ticks, texts, rotation=35, ha="right", **plain)
    ax.set(xlabel="period", ylabel="mean", title="Means by period")
    return ax
