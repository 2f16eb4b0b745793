"""Rewards of which nothing is known, compared by a quantile."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from toptwo._core.arms import Arms
from toptwo._core.thresholds import Threshold
from toptwo._data.labels import Label
from toptwo._model.families.bets import BOUNDED_BETS, Bets
from toptwo._utils.validation import MAX_MAGNITUDE, check_fraction, show

from .base import _Family


@dataclass(frozen=True)
class Quantile(_Family):
    """Compares the arms by a quantile, such as the median, and assumes no bounds or distribution.

    ``confidence_intervals()`` and ``estimates_`` then describe the quantiles, but ``means_`` are
    still means. If all results are positive, ``epsilon`` and ``within`` may be percentages, such as
    ``"3%"``. If arms have equal quantiles, as often happens with whole numbers, the experiment
    needs an ``epsilon`` to stop.

    A :class:`~toptwo.PairedRace` accepts only the median, and uses it differently: one arm is
    better than another if it wins on more items than it loses.

    Parameters
    ----------
    q : float, default=0.5
        Which quantile to compare, strictly between 0 and 1. For example, 0.9 is the 90th
        percentile. Precisely, it is the least x such that a result is at most x with a probability
        of at least q.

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

    _name = "quantile"
    _bets = BOUNDED_BETS

    def __post_init__(self) -> None:
        object.__setattr__(self, "q", check_fraction("q", self.q))

    @property
    def _traits(self) -> set[str]:
        return {"median" if self.q == 0.5 else "quantile"}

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
            f"{what} works with means, not quantiles. Quantile works only with the default "
            "stopping rule, in SequentialTest, PairedRace, UniformIdentifier, "
            "FixedAllocationIdentifier, CustomIdentifier, and TopTwoIdentifier with the EB leader "
            "and the TC or TCI challenger."
        )

    @property
    def _measure(self) -> str:
        return "median" if self.q == 0.5 else f"{self.q:g}-quantile"

    def _support(self) -> str:
        if self._ratios:
            return f"positive, since a margin is relative, and at most {MAX_MAGNITUDE:g}"
        return f"finite, and at most {MAX_MAGNITUDE:g} in size"

    def _accepts(self, rewards: Any) -> Any:
        return (abs(rewards) <= MAX_MAGNITUDE) & ((rewards > 0) | (not self._ratios))

    def _refusal(self, reward: float, whose: str, advice: str = "") -> ValueError:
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
