"""How --next is split among the arms."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from toptwo._engine.labels import Label
from toptwo._identifiers.base import BaseIdentifier
from toptwo._identifiers.estimator import Estimator, experiment_of
from toptwo._utils.validation import Floats


def plan_next(estimator: Estimator[Any], n_samples: int) -> dict[Label, int]:
    """Return each arm's number of samples, or nothing once the rule has stopped."""
    if estimator.stopped_:
        return {}
    labels, experiment = estimator.arms_, experiment_of(estimator)
    if isinstance(estimator, BaseIdentifier):
        pulls = Counter(estimator.ask(n_samples))
        return {label: pulls[label] for label in labels}
    return dict(zip(labels, _apportion(n_samples, experiment.allocation()), strict=True))


def _apportion(total: int, shares: Floats) -> list[int]:
    """Return whole numbers in these proportions, by the largest remainders."""
    counts = np.floor(exact := total * shares).astype(int)
    counts[np.argsort(counts - exact, kind="stable")[: total - counts.sum()]] += 1
    return list(counts.tolist())
