"""How the next samples are split among the arms."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from toptwo._data.labels import Label
from toptwo._experiment.experiment import AnyExperiment
from toptwo._utils.spelling import option, setting
from toptwo._utils.validation import Floats


def plan_next(experiment: AnyExperiment, n_samples: int, min_share: float) -> dict[Label, int]:
    """Return each arm's number of samples, or nothing once the rule has stopped."""
    if experiment.stopped or experiment.withheld:
        return {}
    labels, shares = experiment.labels, experiment.allocation()
    in_play, least = np.flatnonzero(shares), math.ceil(round(min_share * n_samples, 9))
    if least * len(in_play) > n_samples:
        raise ValueError(
            f"{setting(min_share=min_share)} for each of the {len(in_play):,} arms in play is more "
            f"than the {n_samples:,} samples of {option('next')}."
        )
    ranks = np.argsort(experiment.ranking())
    if (chosen := experiment.comparer.choose_next(n_samples)) is not None:
        counts = np.bincount(chosen, minlength=len(labels))
    else:
        counts = _apportion(n_samples, shares, ranks)
    floor = least * np.isin(np.arange(len(labels)), in_play)
    if np.any(counts < floor):  # the others give way, in proportion to what they have to spare
        spare = (counts - floor).clip(0)
        counts = floor + _apportion(n_samples - floor.sum(), spare / spare.sum(), ranks)
    return dict(zip(labels, counts.tolist(), strict=True))


def _apportion(total: int, shares: Floats, ranks: NDArray[np.intp]) -> NDArray[np.int64]:
    """Return whole numbers in these proportions: by the largest remainders, and then by rank."""
    counts: NDArray[np.int64] = np.floor(exact := total * shares).astype(np.int64)
    counts[np.lexsort([ranks, counts - exact])[: total - counts.sum()]] += 1
    return counts
