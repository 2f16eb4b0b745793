"""Charts with a row for each arm."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from toptwo._engine.evidence.families import Gaussian
from toptwo._engine.labels import Label
from toptwo._envs.independent import EmpiricalArms
from toptwo._identifiers.estimator import Estimator, experiment_of
from toptwo._identifiers.periods import PeriodRace
from toptwo._utils.validation import Floats, show

from .labels import drawable
from .layout import (
    ARMS_SHOWN,
    BEST,
    IN_PLAY,
    OUT,
    axes_for,
    best_first,
    height_of,
    label_rows,
    leading,
    legend_below,
)

_ROLES = {"recommended": BEST, "in play": IN_PLAY, "ruled out": OUT, "control": "black"}
_MOST_NAMES = 3


def intervals(
    identifier: Estimator[Any], ax: Axes | None = None, *, max_arms: int = ARMS_SHOWN
) -> Axes:
    """Draw each arm's mean and confidence interval, best first.

    Parameters
    ----------
    identifier : identifier, test or race
        One that has started.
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
    settings = experiment_of(identifier).settings
    ax = _draw_intervals(
        identifier, ax, max_arms, identifier.means_, identifier.confidence_intervals()
    )
    mean = "mean over all periods" if isinstance(identifier, PeriodRace) else "mean"
    ax.set_xlabel(f"{mean}, with its {_confidence(identifier)} interval")
    labels = identifier.arms_
    answer, shown = identifier.answer_, [labels[arm] for arm in leading(identifier, max_arms)]
    names, plain = drawable(dict.fromkeys([*answer[:_MOST_NAMES], *shown]))
    listed = ", ".join(names[: len(answer[:_MOST_NAMES])]) or "none"
    listed += f" and {len(answer) - _MOST_NAMES:,} more" * (len(answer) > _MOST_NAMES)
    if not identifier.stopped_:
        verdict = "Leading so far"
    else:
        verdict = "Certified" if settings.rule.proven else "Stopped, with no guarantee"
        verdict += f" to within {settings.epsilon:g}" if settings.epsilon else ""
        verdict += ", assuming normality" * isinstance(settings.family, Gaussian)
    ax.set_title(f"{verdict}: {listed}" if identifier.n_samples_ else "No results yet", **plain)
    return ax


def differences(
    identifier: Estimator[Any],
    ax: Axes | None = None,
    *,
    reference: Label | None = None,
    relative: bool = False,
    max_arms: int = ARMS_SHOWN,
) -> Axes:
    """Draw the interval on each arm's mean less a reference's, best first.

    Parameters
    ----------
    identifier : identifier, test or race
        One that has results.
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
    bounds = identifier.difference_intervals(reference, relative=relative)
    experiment = experiment_of(identifier)
    base = experiment.labels[experiment.reference(reference)]
    ax = _draw_intervals(identifier, ax, max_arms, np.full(len(bounds), np.nan), bounds)
    ax.axvline(0, color="black", linewidth=0.8)
    if relative:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    (name,), plain = drawable([base])
    ax.set_xlabel(
        f"{_confidence(identifier)} interval on the {'lift' if relative else 'difference'}"
    )
    ax.set_title(f"Against {name}", **plain)
    return ax


def _confidence(identifier: Estimator[Any]) -> str:
    return f"{100 * (1 - experiment_of(identifier).settings.delta):.10g}%"


def _draw_intervals(
    identifier: Estimator[Any], ax: Axes | None, max_arms: int, marks: Floats, bounds: Floats
) -> Axes:
    labels, shown = identifier.arms_, leading(identifier, max_arms)
    ax, marks, bounds = axes_for(ax, height_of(len(shown))), marks[shown], bounds[shown]
    seen = identifier.counts_[shown] > 0
    finite = np.append(bounds[seen], marks[seen])
    finite = finite[np.isfinite(finite)]
    if len(finite):
        bounds = bounds.clip(finite.min() - np.ptp(finite), finite.max() + np.ptp(finite))
    answer, candidates = set(identifier.answer_), set(identifier.candidates_)
    roles = np.array([2 - (labels[arm] in candidates) - (labels[arm] in answer) for arm in shown])
    roles[shown == experiment_of(identifier).settings.question._control] = 3
    for role, (name, colour) in enumerate(_ROLES.items()):
        rows = np.flatnonzero(seen & (roles == role))
        if len(rows):
            ax.hlines(rows, *bounds[rows].T, color=colour, linewidth=2, label=name)
            ax.plot(marks[rows], rows, "o", color=colour)
    if seen.any():
        legend_below(ax)
    label_rows(ax, [labels[arm] for arm in shown], len(labels))
    return ax


def distributions(
    source: Estimator[Any] | EmpiricalArms, ax: Axes | None = None, *, max_arms: int = ARMS_SHOWN
) -> Axes:
    """Draw a histogram of each arm's rewards with its mean, best first.

    Parameters
    ----------
    source : identifier, test, PairedRace or EmpiricalArms
        An identifier needs the ``Bounded`` family, since the others keep only counts and sums.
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
    if isinstance(source, EmpiricalArms):
        shown = best_first(source.means, True, max_arms)
        return draw_distributions(ax, source.arms, source._distributions(), shown)
    if not isinstance(source, Estimator):
        raise TypeError(f"source must be an identifier or EmpiricalArms, got {show(source)}.")
    experiment = experiment_of(source)
    with experiment.lock:
        tables = experiment.samples()
    return draw_distributions(ax, experiment.labels, tables, leading(source, max_arms))


def draw_distributions(
    ax: Axes | None,
    labels: Sequence[Label],
    tables: Sequence[tuple[Floats, Floats]],
    shown: NDArray[np.intp],
) -> Axes:
    """Draw these arms' values and counts."""
    means = np.array([values @ (n / n.sum()) if len(n) else np.nan for values, n in tables])
    ax = axes_for(ax, height_of(len(shown)))
    rewards = np.concatenate([[], *(tables[arm][0] for arm in shown)])
    edges = _bin_edges(rewards)
    for row, arm in enumerate(shown):
        values, counts = tables[arm]
        if len(values):
            heights = np.histogram(values, edges, weights=counts)[0]
            floor = row + 0.4
            tops = floor - 0.8 * heights / heights.max()
            ax.stairs(tops, edges, baseline=floor, fill=True, color=IN_PLAY, alpha=0.6)
            ax.vlines(means[arm], floor, floor - 0.8, color="black")
    label_rows(ax, [labels[arm] for arm in shown], len(labels))
    ax.set(xlabel="reward (the mark is the mean)", title="Distributions")
    return ax


def _bin_edges(rewards: Floats) -> Floats:
    low, high = (rewards.min(), rewards.max()) if len(rewards) else (0, 1)
    size = max(abs(low), abs(high))
    if high - low <= 1e-12 * size:  # too close for floats to hold the edges apart
        low, high = low - (size or 1) / 2, high + (size or 1) / 2
    return np.linspace(low, high, 51)
