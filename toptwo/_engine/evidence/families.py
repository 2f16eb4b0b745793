"""The families of rewards: each one's support, threshold, bets and compiled class."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from toptwo._core.arms import Arms
from toptwo._core.families import bernoulli, bounded, dirichlet, exponential, gaussian, poisson
from toptwo._core.families.posterior import Posterior
from toptwo._core.families.student import StudentStore
from toptwo._core.thresholds import Threshold
from toptwo._engine.evidence import thresholds
from toptwo._engine.evidence.bets import BOUNDED_BETS, GAUSSIAN_BETS, RATE_BETS, Bets
from toptwo._engine.labels import Label, align, only, split_labelled
from toptwo._utils.spelling import BOUNDS, current_spelling, setting
from toptwo._utils.validation import (
    MAX_MAGNITUDE,
    MAX_SAMPLES,
    MIN_MAGNITUDE,
    Floats,
    check_fraction,
    check_real,
    is_mapping,
    is_number,
    show,
)


class _Family(ABC):
    """Joins a family's compiled mathematics to its support, threshold and bets."""

    _bets: ClassVar[Bets]
    _posterior: ClassVar[type[Posterior]]

    @property
    def _is_scale_free(self) -> bool:
        """Whether it assumes normal rewards of unknown variance."""
        return False

    @property
    def _is_bounded(self) -> bool:
        """Whether rewards lie between two known bounds."""
        return math.isfinite(self._mean_range()[1])

    @property
    def _clips(self) -> bool:
        """Whether a reward past a bound counts as that bound."""
        return False

    def _unclipped(self) -> _Family:
        """Return the family of the results as they count."""
        return self

    def _as_counted(self, rewards: Any) -> Any:
        """Return valid rewards as the core must be given them: within the bounds, if it clips."""
        return np.clip(rewards, *self._mean_range()) if self._clips else rewards

    def _need_means(self) -> None:
        """Refuse summaries, if the family cannot be judged from means."""
        if self._clips:
            raise ValueError(
                "Summaries cannot be clipped, since a mean does not tell how far its results were "
                "past the bounds. Clip the results before you summarise them, and leave out clip."
            )

    @property
    def _on_logs(self) -> bool:
        """Whether margins are ratios, so that the core compares logarithms."""
        return False

    def _with_margins(self, are_ratios: bool) -> _Family:
        """Return the family to use with margins of that kind."""
        if are_ratios:
            raise ValueError(
                f'A margin such as "3%" needs the Quantile family (--quantile). With {self!r}, '
                "give it in the rewards' units."
            )
        return self

    @property
    def _is_parametric(self) -> bool:
        """Whether it has the posterior and the divergence that most sampling rules need."""
        return not self._is_scale_free

    @property
    def _measure(self) -> str:
        """What the arms are compared by, in words."""
        return "clipped mean" if self._clips else "mean"

    def _need_parametric(self, what: str) -> None:
        """Refuse something that has no meaning, or no proof, unless the family is parametric."""
        if self._is_scale_free:
            raise ValueError(
                f"{what} needs a known sigma. Gaussian() with none serves SequentialTest, the EB "
                "leader with TC or TCI, uniform and fixed allocations and PairedRace, all with "
                "the default stopping rule."
            )

    @abstractmethod
    def _support(self) -> str:
        """Complete the sentence "Rewards must be ..."."""

    @abstractmethod
    def _accepts(self, rewards: Any) -> Any:
        """Tell whether a float is in the support, or each one of an array."""

    @abstractmethod
    def _glr_threshold(self, delta: float, n_claims: int) -> Threshold: ...

    @abstractmethod
    def _make_arms(
        self, labels: Sequence[Label], maximize: bool, epsilon: float, bets: Bets, brent: bool
    ) -> Arms: ...

    def _mean_range(self) -> tuple[float, float]:
        return 0.0, math.inf

    def _accepts_mean(self, means: Any) -> Any:
        """Tell which of an array's numbers could be means of rewards."""
        return self._accepts(means)

    def _variances(self, means: Floats, labels: Sequence[Label]) -> Floats | None:
        """Return the variances that go with these arms' means, if the family assumes any."""
        return None

    def _by_label(self, labels: Sequence[Label]) -> _Family:
        """Return the same assumption in a form that does not depend on the arms' order."""
        return self

    def _only(self, labels: Sequence[Label]) -> _Family:
        """Return the assumption about these arms alone."""
        return self

    def _for_pool(self, labels: Sequence[Label]) -> tuple[_Family, list[float]]:
        """Return the family of a pool of these arms, and what a result of each is worth in it."""
        return self, [1.0] * len(labels)

    def _agrees_with(self, other: _Family, labels: Sequence[Label]) -> bool:
        """Tell whether both assume the same of these arms."""
        return self == other

    def _refusal(self, reward: float, whose: str) -> ValueError:
        """Return the error for a reward outside the support. `whose` says where it was."""
        problem = f"{whose} is {show(reward)}, but rewards of {self!r} must be {self._support()}."
        if not math.isfinite(reward):
            return ValueError(problem)
        # One reward cannot show that another family fits, so none is suggested.
        return ValueError(
            f"{problem} If it is a rate, mean or total of several results, give it as a summary, "
            f"with {current_spelling().for_summaries()}. "
            "If it is one result, give bounds that hold for every possible one. Or, with "
            f"{setting(bounds=BOUNDS, clip=True)}, a result past a bound counts as that bound."
        )


@dataclass(frozen=True)
class Bounded(_Family):
    """Rewards of any distribution between two known bounds.

    Parameters
    ----------
    low, high : float, default=0.0, 1.0
        Bounds that no reward can cross, known before the experiment. Bounds read off the data
        void the guarantee. Loose ones cost some samples.
    clip : bool, default=False
        Whether a result past a bound counts as that bound, as suits revenue with a long tail. The
        claim is then about the mean of the clipped results.

    Examples
    --------
    >>> from toptwo.families import Bounded
    >>> Bounded(0, 10_000)
    Bounded(low=0.0, high=10000.0)
    """

    low: float = 0.0
    high: float = 1.0
    clip: bool = False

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
    """Rewards of 0 or 1. The same results as ``Bounded(0, 1)``, in closed form.

    Examples
    --------
    >>> from toptwo import kinf
    >>> from toptwo.families import Bernoulli
    >>> round(kinf([0, 0, 0, 1], 0.5, family=Bernoulli()), 4)
    0.1308
    """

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


def _check_sigma(name: str, value: object) -> float:
    allowed = f"a positive number, from {MIN_MAGNITUDE:g} to {MAX_MAGNITUDE:g}"
    return check_real(name, value, allowed, lambda x: MIN_MAGNITUDE <= x <= MAX_MAGNITUDE)


@dataclass(frozen=True)
class Gaussian(_Family):
    """Normal rewards, with standard deviations that are known or not.

    Parameters
    ----------
    sigma : float, sequence of float, or mapping from label to float, default=None
        One for all arms or one for each, known before the experiment. Too large a value costs
        samples, and too small a value voids the guarantee. With None, each arm has a variance of
        its own that is :ref:`not known <unknown-variance>`. In a ``PairedRace``, that means that
        the differences between arms are normal.

    Examples
    --------
    >>> from toptwo.families import Gaussian
    >>> Gaussian({"old": 1, "new": 2.5})
    Gaussian(sigma={'old': 1.0, 'new': 2.5})
    """

    sigma: float | Sequence[float] | Mapping[Label, float] | None = None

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


@dataclass(frozen=True)
class Poisson(_Family):
    """Counts of independent events. Counts that vary more than their mean void the guarantee.

    Examples
    --------
    >>> from toptwo import transportation_cost
    >>> from toptwo.families import Poisson
    >>> round(transportation_cost([5, 7, 6], [2, 3, 1], family=Poisson()), 4)
    3.1395
    """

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

    def _glr_threshold(self, delta: float, n_claims: int) -> Threshold:
        return thresholds.exponential_family_glr(delta, n_claims)

    def _make_arms(
        self, labels: Sequence[Label], maximize: bool, epsilon: float, bets: Bets, brent: bool
    ) -> Arms:
        return poisson.PoissonStore(len(labels), maximize, epsilon, bets, MAX_SAMPLES)


@dataclass(frozen=True)
class Exponential(_Family):
    """Waiting times with no memory. A reward of exactly 0 is refused.

    Examples
    --------
    >>> from toptwo import kinf
    >>> from toptwo.families import Exponential
    >>> round(kinf([0.5, 1.5], 2.0, family=Exponential()), 4)
    0.1931
    """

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


@dataclass(frozen=True)
class Quantile(_Family):
    """Compares the arms by a quantile, such as the median. It needs no bounds and no distribution.

    ``confidence_intervals()`` and ``estimates_`` are then of the quantiles, and ``means_`` stay
    means. With positive results, ``epsilon`` and ``within`` may be relative, as in ``"3%"``. Arms
    whose quantiles are equal, as whole numbers often are, need an ``epsilon``.

    A :class:`~toptwo.PairedRace` takes only the median. There, one arm is better than another if it
    wins on more items than it loses.

    Parameters
    ----------
    q : float, default=0.5
        In (0, 1). The q-quantile is the least x that a result is at or under with a probability of
        at least q.

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier
    >>> from toptwo.envs import EmpiricalArms
    >>> from toptwo.families import Quantile
    >>> env = EmpiricalArms({"risky": [0, 0.8, 1], "steady": [0.4, 0.5, 0.6]})
    >>> TopTwoIdentifier(family=Quantile(0.2), random_state=0).fit_stream(env).best_arm_
    'steady'
    """

    q: float = 0.5
    _ratios: bool = field(default=False, init=False, repr=False, compare=False)

    _bets = BOUNDED_BETS

    def __post_init__(self) -> None:
        object.__setattr__(self, "q", check_fraction("q", self.q))

    @property
    def _on_logs(self) -> bool:
        return self._ratios

    def _with_margins(self, are_ratios: bool) -> Quantile:
        object.__setattr__(family := Quantile(self.q), "_ratios", are_ratios)
        return family

    @property
    def _is_parametric(self) -> bool:
        return False

    def _need_parametric(self, what: str) -> None:
        raise ValueError(
            f"{what} works with means, not quantiles. Quantile serves SequentialTest, the EB "
            "leader with TC or TCI, uniform and fixed allocations and PairedRace, all with the "
            "default stopping rule."
        )

    @property
    def _measure(self) -> str:
        return "median" if self.q == 0.5 else f"{self.q:g}-quantile"

    def _need_means(self) -> None:
        raise ValueError(
            "Summaries have no quantile: a mean and a count do not tell where the results lay. "
            "Give one row for each result, or compare means."
        )

    def _support(self) -> str:
        if self._ratios:
            return f"positive, since a margin is relative, and at most {MAX_MAGNITUDE:g}"
        return f"finite, and at most {MAX_MAGNITUDE:g} in size"

    def _accepts(self, rewards: Any) -> Any:
        return (abs(rewards) <= MAX_MAGNITUDE) & ((rewards > 0) | (not self._ratios))

    def _refusal(self, reward: float, whose: str) -> ValueError:
        return ValueError(f"{whose} is {show(reward)}, but must be {self._support()}.")

    def _mean_range(self) -> tuple[float, float]:
        return 0.0 if self._ratios else -math.inf, math.inf

    def _glr_threshold(self, delta: float, n_claims: int) -> Threshold:
        raise ValueError("The GLR threshold has no proof for quantiles. Use the default rule.")

    def _make_arms(
        self, labels: Sequence[Label], maximize: bool, epsilon: float, bets: Bets, brent: bool
    ) -> Arms:
        from toptwo._core.families.quantile import QuantileStore

        return QuantileStore(
            len(labels), maximize, epsilon, bets, self.q, self._ratios, MAX_MAGNITUDE
        )


_FAMILIES: dict[str, type[_Family]] = {
    "bounded": Bounded,
    "bernoulli": Bernoulli,
    "gaussian": Gaussian,
    "poisson": Poisson,
    "exponential": Exponential,
    "quantile": Quantile,
}


def _check_family(family: object, env: object = None) -> _Family:
    """Return the family given, else the environment's, else Bounded(0, 1)."""
    if family is None:
        family = getattr(env, "family", None)
    if family is None:
        return Bounded()
    if not isinstance(family, _Family):
        raise TypeError(
            "family must be None or an instance from toptwo.families, such as Bounded(0, 1) or "
            f"Bernoulli(), got {show(family)}."
        )
    return family
