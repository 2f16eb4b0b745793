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
    """Return each arm's number of next samples, or {} if the verdict is final or withheld."""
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
    # Raise the arms that are under the least share. The others give up samples in proportion to
    # what they have above it.
    if np.any(counts < floor):
        spare = (counts - floor).clip(0)
        counts = floor + _apportion(n_samples - floor.sum(), spare / spare.sum(), ranks)
    return dict(zip(labels, counts.tolist(), strict=True))


def _apportion(total: int, shares: Floats, ranks: NDArray[np.intp]) -> NDArray[np.int64]:
    """Divide a total into whole numbers with these shares.

    What is left after rounding down goes to the largest remainders, and in a tie to the better
    rank.
    """
    counts: NDArray[np.int64] = np.floor(exact := total * shares).astype(np.int64)
    counts[np.lexsort([ranks, counts - exact])[: total - counts.sum()]] += 1
    return counts
