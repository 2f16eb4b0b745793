"""What the designs for metrics have in common."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from toptwo._data.moments import Moments
from toptwo._model.families.base import _Family
from toptwo._model.families.bounded import Bernoulli, Bounded

SLOPES = 0.0, 0.25, 0.5, 0.75, 1.0  # of the covariate, each with an equal share of the weight
_LARGEST_FACTOR = 1e6  # a smaller one than was asked for only lowers the evidence


class _OfControl:
    """Marks a family whose margins are shares of the control's mean."""

    _on_logs = True

    def _with_margins(self, are_ratios: bool) -> Any:
        return self


@dataclass(frozen=True, repr=False)
class _BoundedOfControl(_OfControl, Bounded):
    pass


class _BernoulliOfControl(_OfControl, Bernoulli):
    def __repr__(self) -> str:
        return repr(Bernoulli())


def with_shares_of_control(family: _Family) -> _Family:
    """Return the family for margins in percent, if its results are bounded and never negative."""
    if isinstance(family, Bounded) and family.low >= 0:
        return _BoundedOfControl(family.low, family.high, family.clip)
    return _BernoulliOfControl() if isinstance(family, Bernoulli) else family


def head_start(family: _Family, shift: float) -> tuple[float, float]:
    """Return a shift as a factor on the higher arm's scaled results, and a sum to add to them."""
    low, high = family._mean_range()
    if not family._on_logs:
        return 1.0, shift / (high - low)
    factor = math.exp(min(shift, math.log(_LARGEST_FACTOR)))
    return factor, (factor - 1) * low / (high - low)


def average_evidence(found: Sequence[float]) -> float:
    """Return the logarithm of the average wealth."""
    return float(np.logaddexp.reduce(found)) - math.log(len(found))


def on_covariate(moments: Moments) -> str:
    """Say how much the covariate has helped."""
    return (
        f"The covariate removes {moments.regression()[1]:.0%} of the variance of a result. The "
        "intervals on single arms do not use it."
    )
