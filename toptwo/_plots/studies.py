"""The chart of a simulation study."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from toptwo._study.results import Comparison, Simulation

from .labels import drawable
from .layout import (
    BEST,
    IN_PLAY,
    OUT,
    axes_for,
)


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
    ax.set_ylabel("samples a run")
    ax.set_ylim(bottom=0)
    ax.legend(fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5))
    return ax
