"""Rewards whose distribution has a known shape."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from toptwo._core.arms import Arms
from toptwo._core.families import exponential, gaussian, poisson
from toptwo._core.families.student import StudentStore
from toptwo._core.thresholds import Threshold
from toptwo._data.labels import Label, align, only, split_labelled
from toptwo._model.families import thresholds
from toptwo._model.families.bets import GAUSSIAN_BETS, RATE_BETS, Bets
from toptwo._utils.validation import (
    MAX_MAGNITUDE,
    MAX_SAMPLES,
    MIN_MAGNITUDE,
    Floats,
    check_real,
    is_mapping,
    is_number,
    show,
)

from .base import _Family


def _check_sigma(name: str, value: object) -> float:
    allowed = f"a positive number, from {MIN_MAGNITUDE:g} to {MAX_MAGNITUDE:g}"
    return check_real(name, value, allowed, lambda x: MIN_MAGNITUDE <= x <= MAX_MAGNITUDE)


@dataclass(frozen=True)
class Gaussian(_Family):
    """Normal rewards, whose standard deviations may be known or unknown.

    Parameters
    ----------
    sigma : float, sequence of float, or mapping from label to float, default=None
        The standard deviation of one reward, either for all the arms or for each. You must know it
        before the experiment. Too large a value costs samples, and with too small a value the
        guarantee does not hold.

        None means that each arm has its own :ref:`unknown variance <unknown-variance>`. A
        ``PairedRace`` takes only None, and then assumes that the differences between two arms'
        scores on an item are normal.

    Examples
    --------
    >>> from toptwo.families import Gaussian
    >>> Gaussian({"old": 1, "new": 2.5})
    Gaussian(sigma={'old': 1.0, 'new': 2.5})
    """

    sigma: float | Sequence[float] | Mapping[Label, float] | None = None

    _name = "gaussian"
    _bets = GAUSSIAN_BETS
    _posterior = gaussian.GaussianPosterior

    def __post_init__(self) -> None:
        sigma: object
        if self.sigma is None:
            return
        if is_number(self.sigma) or isinstance(self.sigma, str):
            sigma = _check_sigma("sigma", self.sigma)
        else:
            by_label = {
                label: _check_sigma(f"sigma of arm {show(label)}", value)
                for label, value in zip(*split_labelled("sigma", self.sigma), strict=True)
            }
            sigma = by_label if is_mapping(self.sigma) else tuple(by_label.values())
        object.__setattr__(self, "sigma", sigma)

    def __hash__(self) -> int:
        sigma = self.sigma
        return hash(frozenset(sigma.items()) if isinstance(sigma, Mapping) else sigma)

    def __repr__(self) -> str:
        return "Gaussian()" if self.sigma is None else f"Gaussian(sigma={self.sigma!r})"

    @property
    def _traits(self) -> set[str]:
        return {"gaussian" if self.sigma is None else "sigma"}

    @property
    def _is_scale_free(self) -> bool:
        return self.sigma is None

    def _agrees_with(self, other: _Family, labels: Sequence[Label]) -> bool:
        if self._is_scale_free or other._is_scale_free:
            return self == other
        return isinstance(other, Gaussian) and self._sigmas(labels) == other._sigmas(labels)

    def _only(self, labels: Sequence[Label]) -> Gaussian:
        return Gaussian(only(self.sigma, labels))

    def _by_label(self, labels: Sequence[Label]) -> Gaussian:
        if not isinstance(self.sigma, tuple):
            return self
        return Gaussian(dict(zip(labels, self._sigmas(labels), strict=True)))

    def _variances(self, means: Floats, labels: Sequence[Label]) -> Floats | None:
        return None if self._is_scale_free else np.square(self._sigmas(labels))

    def _scale_of_margins(self) -> float:
        if self.sigma is None:
            return super()._scale_of_margins()
        sigmas = self.sigma.values() if isinstance(self.sigma, Mapping) else np.ravel(self.sigma)
        return 2 * float(min(sigmas))  # the width of the narrowest bounds that allow this sigma

    def _for_pool(self, labels: Sequence[Label]) -> tuple[_Family, list[float]]:
        least = min(sigmas := self._sigmas(labels))
        return Gaussian(least), [(least / sigma) ** 2 for sigma in sigmas]

    def _sigmas(self, labels: Sequence[Label]) -> list[float]:
        if isinstance(self.sigma, float):
            return [self.sigma] * len(labels)
        return align("sigma", self.sigma, labels)

    def _support(self) -> str:
        return f"finite, and at most {MAX_MAGNITUDE:g} in size"

    def _accepts(self, rewards: Any) -> Any:
        return abs(rewards) <= MAX_MAGNITUDE

    def _mean_range(self) -> tuple[float, float]:
        return -math.inf, math.inf

    def _glr_threshold(self, delta: float, n_claims: int) -> Threshold:
        self._need_parametric("The GLR threshold")
        return thresholds.gaussian_glr(delta, n_claims)

    def _make_arms(
        self, labels: Sequence[Label], maximize: bool, epsilon: float, bets: Bets, brent: bool
    ) -> Arms:
        if self._is_scale_free:
            return StudentStore(len(labels), maximize, epsilon, MAX_MAGNITUDE)
        return gaussian.GaussianStore(
            len(labels), maximize, epsilon, bets, self._sigmas(labels), MAX_MAGNITUDE
        )


class CommonVariance(Gaussian):
    """Normal results that share one unknown variance. Only the tests at one look can use this."""

    def __repr__(self) -> str:
        return "Gaussian(sigma='common')"


@dataclass(frozen=True)
class Poisson(_Family):
    """Counts of independent events, such as faults in a day.

    A Poisson count's variance equals its mean. If your counts vary more than that (overdispersion),
    the guarantee does not hold.

    Examples
    --------
    >>> from toptwo import transportation_cost
    >>> from toptwo.families import Poisson
    >>> round(transportation_cost([5, 7, 6], [2, 3, 1], family=Poisson()), 4)
    3.1395
    """

    _name = "poisson"
    _bets = RATE_BETS
    _posterior = poisson.PoissonPosterior

    def _support(self) -> str:
        return f"whole numbers from 0 to {MAX_SAMPLES:g}"

    def _accepts(self, rewards: Any) -> Any:
        return (rewards >= 0) & (rewards <= MAX_SAMPLES) & (rewards == np.floor(rewards))

    def _accepts_mean(self, means: Any) -> Any:
        return (means >= 0) & (means <= MAX_SAMPLES)

    def _variances(self, means: Floats, labels: Sequence[Label]) -> Floats:
        return means

    def _scale_of_margins(self) -> float:
        return 1.0  # one event

    def _glr_threshold(self, delta: float, n_claims: int) -> Threshold:
        return thresholds.exponential_family_glr(delta, n_claims)

    def _make_arms(
        self, labels: Sequence[Label], maximize: bool, epsilon: float, bets: Bets, brent: bool
    ) -> Arms:
        return poisson.PoissonStore(len(labels), maximize, epsilon, bets, MAX_SAMPLES)


@dataclass(frozen=True)
class Exponential(_Family):
    """Exponentially distributed rewards, such as the waiting times between random events.

    The rewards must be positive, so a reward of exactly 0 is refused.

    Examples
    --------
    >>> from toptwo import kinf
    >>> from toptwo.families import Exponential
    >>> round(kinf([0.5, 1.5], 2.0, family=Exponential()), 4)
    0.1931
    """

    _name = "exponential"
    _bets = RATE_BETS
    _posterior = exponential.ExponentialPosterior

    def _support(self) -> str:
        return f"positive, from {MIN_MAGNITUDE:g} to {MAX_MAGNITUDE:g}"

    def _accepts(self, rewards: Any) -> Any:
        return (rewards >= MIN_MAGNITUDE) & (rewards <= MAX_MAGNITUDE)

    def _variances(self, means: Floats, labels: Sequence[Label]) -> Floats:
        return means**2

    def _glr_threshold(self, delta: float, n_claims: int) -> Threshold:
        return thresholds.exponential_family_glr(delta, n_claims)

    def _make_arms(
        self, labels: Sequence[Label], maximize: bool, epsilon: float, bets: Bets, brent: bool
    ) -> Arms:
        return exponential.ExponentialStore(
            len(labels), maximize, epsilon, bets, MIN_MAGNITUDE, MAX_MAGNITUDE
        )
