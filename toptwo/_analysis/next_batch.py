"""How the next samples are split among the arms."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._data.labels import Label
from toptwo._estimators.base import BaseIdentifier
from toptwo._estimators.estimator import Estimator, experiment_of
from toptwo._utils.spelling import option, setting
from toptwo._utils.validation import Floats


def plan_next(estimator: Estimator[Any], n_samples: int, min_share: float) -> dict[Label, int]:
    """Return each arm's number of samples, or nothing once the rule has stopped."""
    if estimator.stopped_ or experiment_of(estimator).withheld:
        return {}
    labels, experiment = estimator.arms_, experiment_of(estimator)
    in_play, least = experiment.in_play(), math.ceil(round(min_share * n_samples, 9))
    if least * len(in_play) > n_samples:
        raise ValueError(
            f"{setting(min_share=min_share)} for each of the {len(in_play):,} arms in play is more "
            f"than the {n_samples:,} samples of {option('next')}."
        )
    ranks = np.argsort(experiment.ranking())
    if experiment.unit == "votes":  # the reference is in every one
        in_play.remove(experiment.reference(None))
    if isinstance(estimator, BaseIdentifier):
        pulls = Counter(estimator.ask(n_samples))
        counts = np.array([pulls[label] for label in labels])
    else:
        counts = _apportion(n_samples, experiment.allocation(), ranks)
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
