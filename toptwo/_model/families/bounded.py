"""Rewards between two known bounds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from toptwo._core.arms import Arms
from toptwo._core.families import bernoulli, bounded, dirichlet
from toptwo._core.thresholds import Threshold
from toptwo._data.labels import Label
from toptwo._model.families import thresholds
from toptwo._model.families.bets import BOUNDED_BETS, Bets
from toptwo._utils.validation import check_real, show

from .base import _Family


@dataclass(frozen=True)
class Bounded(_Family):
    """Rewards of any distribution between two known bounds.

    Parameters
    ----------
    low, high : float, default=0.0, 1.0
        The least and the greatest value that one reward can have. You must know them before the
        experiment: if you take them from the data, the guarantee does not hold. Bounds that are
        wider than necessary are safe, but need somewhat more samples.
    clip : bool, default=False
        Whether to count a result that lies outside the bounds as the nearest bound. This suits
        results with a long tail, such as revenue. The conclusion is then about the mean of the
        clipped results.

    Examples
    --------
    >>> from toptwo.families import Bounded
    >>> Bounded(0, 10_000)
    Bounded(low=0.0, high=10000.0)
    """

    low: float = 0.0
    high: float = 1.0
    clip: bool = False

    _name = "bounded"
    _bets = BOUNDED_BETS
    _posterior = dirichlet.DirichletPosterior

    def __post_init__(self) -> None:
        low, high = check_real("The bound low", self.low), check_real("The bound high", self.high)
        if not low < high:
            raise ValueError(f"The bounds must have low < high, got low={low} and high={high}.")
        if not 1e-305 <= high - low <= 1e305:
            raise ValueError(
                f"The bounds must be from 1e-305 to 1e305 apart, got low={low} and high={high}. "
                "Change the rewards' units."
            )
        object.__setattr__(self, "low", low)
        object.__setattr__(self, "high", high)
        if not isinstance(self.clip, bool | np.bool_):
            raise TypeError(f"clip must be True or False, got {show(self.clip)}.")
        object.__setattr__(self, "clip", bool(self.clip))

    def __repr__(self) -> str:
        clip = ", clip=True" if self.clip else ""
        return f"Bounded(low={self.low!r}, high={self.high!r}{clip})"

    @property
    def _traits(self) -> set[str]:
        holds = {"bounded": True, "clip": self.clip, "negative": self.low < 0}
        return {trait for trait in holds if holds[trait]}

    @property
    def _clips(self) -> bool:
        return self.clip

    def _unclipped(self) -> Bounded:
        return Bounded(self.low, self.high)

    def _support(self) -> str:
        if self.clip:
            return "finite"
        return f"within the bounds [{self.low:.15g}, {self.high:.15g}]"

    def _accepts(self, rewards: Any) -> Any:
        return np.isfinite(rewards) if self.clip else (self.low <= rewards) & (rewards <= self.high)

    def _mean_range(self) -> tuple[float, float]:
        return self.low, self.high

    def _glr_threshold(self, delta: float, n_claims: int) -> Threshold:
        return thresholds.bounded_glr(delta, n_claims)

    def _make_arms(
        self, labels: Sequence[Label], maximize: bool, epsilon: float, bets: Bets, brent: bool
    ) -> Arms:
        return bounded.BoundedStore(
            len(labels), maximize, epsilon, bets, self.low, self.high, brent
        )


@dataclass(frozen=True)
class Bernoulli(_Family):
    """Rewards of 0 or 1, such as conversions.

    On such rewards it finds the same evidence as ``Bounded(0, 1)``, but by direct formulas.

    Examples
    --------
    >>> from toptwo import kinf
    >>> from toptwo.families import Bernoulli
    >>> round(kinf([0, 0, 0, 1], 0.5, family=Bernoulli()), 4)
    0.1308
    """

    _name = "bernoulli"
    _bets = BOUNDED_BETS
    _posterior = bernoulli.BetaPosterior

    def _support(self) -> str:
        return "0 or 1"

    def _accepts(self, rewards: Any) -> Any:
        return (rewards == 0) | (rewards == 1)

    def _accepts_mean(self, means: Any) -> Any:
        return (means >= 0) & (means <= 1)

    def _mean_range(self) -> tuple[float, float]:
        return 0.0, 1.0

    def _glr_threshold(self, delta: float, n_claims: int) -> Threshold:
        return thresholds.bounded_glr(delta, n_claims)

    def _make_arms(
        self, labels: Sequence[Label], maximize: bool, epsilon: float, bets: Bets, brent: bool
    ) -> Arms:
        return bernoulli.BernoulliStore(len(labels), maximize, epsilon, bets)
