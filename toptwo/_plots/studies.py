"""The charts of a simulation study."""

from __future__ import annotations

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from toptwo._study.results import Comparison, Simulation, exact_interval

from .labels import drawable
from .layout import BEST, IN_PLAY, OUT, PALETTE, axes_for, name_arms


def sample_sizes(results: Comparison | Simulation, ax: Axes | None = None) -> Axes:
    """Draw a box plot of the number of samples that each identifier needed in each run.

    A star marks the mean. If the theoretical lower bound on the mean number of samples is known, a
    dashed line marks it.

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
    'samples per run'
    """
    studies = {"": results} if isinstance(results, Simulation) else results
    ax, places = axes_for(ax), np.arange(1, len(studies) + 1)
    ax.boxplot(
        [study.n_samples for study in studies.values()],
        flierprops={"marker": ".", "markersize": 3, "markeredgecolor": OUT},
        medianprops={"color": "black"},
    )
    means = [study.n_samples.mean() for study in studies.values()]
    ax.plot(places, means, "*", color=IN_PLAY, markersize=9, label="mean", zorder=3)
    bounds = np.array([study.lower_bound for study in studies.values()])
    if not np.isnan(bounds).all():
        ax.hlines(bounds, places - 0.5, places + 0.5, BEST, "dashed", label="lower bound")
    names, plain = drawable(studies)
    ax.set_xticks(places, names, rotation=35, ha="right", **plain)
    ax.set_ylabel("samples per run")
    ax.set_ylim(bottom=0)
    ax.legend(fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def errors(results: Comparison | Simulation, ax: Axes | None = None) -> Axes:
    """Draw the share of runs whose answer was wrong, against the number of samples.

    The band around each line shows exact 95% confidence intervals for that share.

    Parameters
    ----------
    results : Comparison or Simulation
        From :func:`toptwo.compare` or :func:`toptwo.simulate`. The study must have been run with
        ``at``, which lists the numbers of samples at which to record the answers.
    ax : Axes, default=None
        Where to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier, plot, simulate
    >>> from toptwo.envs import BernoulliArms
    >>> env = BernoulliArms([0.6, 0.5])
    >>> runs = simulate(TopTwoIdentifier(stopping=None), env, 50, at=[30, 300], random_state=0)
    >>> plot.errors(runs).get_ylabel()
    'wrong recommendations'
    """
    studies = {"": results} if isinstance(results, Simulation) else results
    if not all(len(study.at) for study in studies.values()):
        raise ValueError("The study has no error rates. Run it with at=, such as at=[100, 300].")
    ax, lines = axes_for(ax), []
    for study, color, marker in zip(studies.values(), cycle(PALETTE), cycle("osD^v")):
        n_runs = len(study.n_samples)
        ends = [exact_interval(round(rate * n_runs), n_runs) for rate in study.error_rates]
        ax.fill_between(study.at, *np.transpose(ends), color=color, alpha=0.15, linewidth=0)
        lines += ax.plot(study.at, study.error_rates, color=color, marker=marker, markersize=4)
    # The scale is linear below one run's share, so that a rate of 0 can be drawn.
    ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(1 / n_runs)), linscale=0.3)
    ax.yaxis.set_major_formatter(lambda rate, _: f"{100 * rate:g}%")
    ax.set(xlabel="samples", ylabel="wrong recommendations", ylim=(0, 1))
    if not isinstance(results, Simulation):
        name_arms(ax, lines, list(studies))
    return ax
