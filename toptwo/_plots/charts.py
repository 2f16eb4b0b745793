"""The charts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

try:
    from matplotlib.axes import Axes
    from matplotlib.ticker import PercentFormatter
except ImportError as error:
    raise ImportError(
        "Plots need matplotlib: install it, or toptwo with its extra 'plot'."
    ) from error

from toptwo._engine.families import Gaussian
from toptwo._engine.labels import Label
from toptwo._envs.independent import EmpiricalArms
from toptwo._identifiers.estimator import Estimator, experiment_of
from toptwo._identifiers.streaming import Streaming
from toptwo._study.results import Comparison, Simulation
from toptwo._utils.validation import MAX_ARMS, Floats, check_integer, show

from .labels import drawable

_ARMS_SHOWN = 30
_BEST, _IN_PLAY, _OUT = "#D55E00", "#0072B2", "#999999"
_PALETTE = [_BEST, _IN_PLAY, "#009E73", "#E69F00", "#56B4E9", "#CC79A7", "#F0E442"]  # Okabe-Ito


def intervals(
    identifier: Estimator[Any], ax: Axes | None = None, *, max_arms: int = _ARMS_SHOWN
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
    labels, means = identifier.arms_, identifier.means_
    shown = _leading(identifier, max_arms)
    ax = _axes(ax, _height(len(shown)))
    bounds = identifier.confidence_intervals()[shown]
    seen = identifier.counts_[shown] > 0
    finite = np.append(bounds[seen], means[shown][seen])
    finite = finite[np.isfinite(finite)]
    if len(finite):
        bounds = bounds.clip(finite.min() - np.ptp(finite), finite.max() + np.ptp(finite))

    best, candidates = identifier.best_arm_, set(identifier.candidates_)
    roles = np.array([2 - (labels[arm] in candidates) - (labels[arm] == best) for arm in shown])
    for role, (name, colour) in enumerate(
        [("recommended", _BEST), ("in play", _IN_PLAY), ("ruled out", _OUT)]
    ):
        rows = np.flatnonzero(seen & (roles == role))
        if len(rows):
            ax.hlines(rows, bounds[rows, 0], bounds[rows, 1], color=colour, linewidth=2)
            ax.plot(means[shown][rows], rows, "o", color=colour, label=name)
    if seen.any():
        ax.legend(fontsize="small", loc="best")
    _label_rows(ax, [labels[arm] for arm in shown], len(labels))
    (name, *_), plain = drawable(dict.fromkeys([best, *(labels[arm] for arm in shown)]))
    ax.set_xlabel(f"mean, with its {100 * (1 - settings.delta):.10g}% interval")
    if not identifier.stopped_:
        verdict = "Leading so far"
    else:
        verdict = "Certified" if settings.rule.proven else "Stopped, with no guarantee"
        verdict += f" to within {settings.epsilon:g}" if settings.epsilon else ""
        verdict += ", assuming normality" * isinstance(settings.family, Gaussian)
    ax.set_title("No results yet" if best is None else f"{verdict}: {name}", **plain)
    return ax


def evidence(identifier: Streaming[Any], ax: Axes | None = None) -> Axes:
    """Draw the stopping statistic and its threshold against the number of samples.

    Parameters
    ----------
    identifier : BaseIdentifier or PairedRace
        One that was run by ``fit_stream(env, trace=True)``.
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
    trace, ax = identifier.trace_, _axes(ax)
    proven = experiment_of(identifier).settings.rule.proven
    name = "threshold" if proven else "threshold (no guarantee)"
    top = 2 * trace.threshold.max()  # a race's evidence is infinite once it is certain
    statistic = np.nan_to_num(trace.statistic, posinf=top, neginf=-top)
    ax.plot(trace.n_samples, statistic, color=_IN_PLAY, label="against the closest rival")
    ax.plot(trace.n_samples, trace.threshold, "--", color="black", label=name)
    ax.set(xlabel="samples", ylabel="evidence (nats)", title="Evidence for the leader")
    ax.legend(fontsize="small")
    return ax


def allocation(identifier: Streaming[Any], ax: Axes | None = None) -> Axes:
    """Draw each arm's share of the samples over time. Past seven arms, the rest are pooled.

    Parameters
    ----------
    identifier : BaseIdentifier or PairedRace
        One that was run by ``fit_stream(env, trace=True)``.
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
    trace, ax, labels = identifier.trace_, _axes(ax), identifier.arms_
    shown = _best_first(trace.counts[-1].astype(float), True, len(_PALETTE))
    layers = [trace.counts[:, arm] / trace.n_samples for arm in shown]
    names, plain = drawable(labels[arm] for arm in shown)
    if len(labels) > len(shown):
        layers.append(1 - np.sum(layers, axis=0))
        names.append(f"{len(labels) - len(shown):,} more")
    areas = ax.stackplot(trace.n_samples, layers, colors=[*_PALETTE, _OUT])
    # Named afterwards, since matplotlib hides a label that starts with an underscore.
    legend = ax.legend(
        areas[::-1],
        ["arm"] * len(areas),
        fontsize="small",
        loc="center left",
        bbox_to_anchor=(1, 0.5),
    )
    for text, name in zip(legend.get_texts(), names[::-1], strict=True):
        text.set(text=name, **plain)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.margins(0)
    ax.set(xlabel="samples", ylabel="share of the samples so far", title="Allocation")
    return ax


def distributions(
    source: Estimator[Any] | EmpiricalArms, ax: Axes | None = None, *, max_arms: int = _ARMS_SHOWN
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
        return _draw_distributions(ax, source.arms, source._distributions(), True, max_arms)
    if not isinstance(source, Estimator):
        raise TypeError(f"source must be an identifier or EmpiricalArms, got {show(source)}.")
    experiment = experiment_of(source)
    with experiment.lock:
        tables = experiment.samples()
    return _draw_distributions(
        ax, experiment.labels, tables, experiment.settings.maximize, max_arms
    )


def _draw_distributions(
    ax: Axes | None,
    labels: Sequence[Label],
    tables: Sequence[tuple[Floats, Floats]],
    maximize: bool,
    max_arms: int,
) -> Axes:
    means = np.array([values @ (n / n.sum()) if len(n) else np.nan for values, n in tables])
    shown = _best_first(means, maximize, max_arms)
    ax = _axes(ax, _height(len(shown)))
    rewards = np.concatenate([[], *(tables[arm][0] for arm in shown)])
    edges = _bin_edges(rewards)
    for row, arm in enumerate(shown):
        values, counts = tables[arm]
        if len(values):
            heights = np.histogram(values, edges, weights=counts)[0]
            floor = row + 0.4
            tops = floor - 0.8 * heights / heights.max()
            ax.stairs(tops, edges, baseline=floor, fill=True, color=_IN_PLAY, alpha=0.6)
            ax.vlines(means[arm], floor, floor - 0.8, color="black")
    _label_rows(ax, [labels[arm] for arm in shown], len(labels))
    ax.set(xlabel="reward (the mark is the mean)", title="Distributions")
    return ax


def _bin_edges(rewards: Floats) -> Floats:
    low, high = (rewards.min(), rewards.max()) if len(rewards) else (0, 1)
    size = max(abs(low), abs(high))
    if high - low <= 1e-12 * size:  # too close for floats to hold the edges apart
        low, high = low - (size or 1) / 2, high + (size or 1) / 2
    return np.linspace(low, high, 51)


def sample_sizes(results: Comparison | Simulation, ax: Axes | None = None) -> Axes:
    """Draw a box plot of each identifier's samples a run, with its mean and the lower bound.

    Parameters
    ----------
    results : Comparison or Simulation
        From :func:`toptwo.compare` or :func:`toptwo.simulate`.
    ax : Axes, default=None
        Where to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier, plot, simulate
    >>> from toptwo.envs import BernoulliArms
    >>> runs = simulate(TopTwoIdentifier(), BernoulliArms([0.7, 0.4]), 50, random_state=0)
    >>> plot.sample_sizes(runs).get_ylabel()
    'samples a run'
    """
    studies = {"": results} if isinstance(results, Simulation) else results
    ax, places = _axes(ax), np.arange(1, len(studies) + 1)
    ax.boxplot(
        [study.n_samples for study in studies.values()],
        flierprops={"marker": ".", "markersize": 3, "markeredgecolor": _OUT},
        medianprops={"color": "black"},
    )
    means = [study.n_samples.mean() for study in studies.values()]
    ax.plot(places, means, "*", color=_IN_PLAY, markersize=9, label="mean", zorder=3)
    bounds = np.array([study.lower_bound for study in studies.values()])
    if not np.isnan(bounds).all():
        ax.hlines(bounds, places - 0.5, places + 0.5, _BEST, "dashed", label="lower bound")
    names, plain = drawable(studies)
    ax.set_xticks(places, names, rotation=35, ha="right", **plain)
    ax.set_ylabel("samples a run")
    ax.set_ylim(bottom=0)
    ax.legend(fontsize="small")
    return ax


def _axes(ax: Axes | None, height: float = 4) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=(7, height), layout="constrained").add_subplot()


def _height(n_rows: int) -> float:
    """Return the inches that a row for each arm takes."""
    return min(max(3.2, 1.2 + 0.2 * n_rows), 200)


def _leading(estimator: Estimator[Any], max_arms: int) -> NDArray[np.intp]:
    with estimator._locked() as experiment:
        return np.array(experiment.ranking()[: check_integer("max_arms", max_arms, 1, MAX_ARMS)])


def _best_first(means: Floats, maximize: bool, max_arms: int) -> NDArray[np.intp]:
    max_arms = check_integer("max_arms", max_arms, 1, MAX_ARMS)
    return np.argsort(-means if maximize else means, kind="stable")[:max_arms]


def _label_rows(ax: Axes, labels: Sequence[Label], n_arms: int) -> None:
    names, plain = drawable(labels)
    ax.set_yticks(range(len(labels)), names, **plain)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    if len(labels) < n_arms:
        ax.set_ylabel(f"the best {len(labels)} of {n_arms:,} arms")
