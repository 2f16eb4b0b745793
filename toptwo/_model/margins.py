"""Margins such as epsilon, which are in the rewards' units, or relative as in "3%"."""

from __future__ import annotations

import math
import re
from typing import NamedTuple, TypeAlias

from toptwo._model.errors import NoProof
from toptwo._model.families.base import _Family
from toptwo._utils.validation import MAX_MAGNITUDE, check_real, show

GivenMargin: TypeAlias = float | str

_PERCENT = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:e-?\d{1,2})?)\s*%\s*")
_LARGEST_FACTOR = 1e6  # a cap is safe, since a smaller factor can only lower the evidence


class Margin(NamedTuple):
    """An advantage, or head start, that is given to the first arm of a comparison.

    `shift` is a difference in the rewards' units or, if `is_ratio`, the logarithm of a ratio.
    """

    shift: float = 0.0
    is_ratio: bool = False

    def head_start(self, low: float, high: float) -> tuple[float, float]:
        """Return the margin as a factor that multiplies the HIGH arm's results, and a term to add.

        Both apply to results that have been scaled from these bounds to [0, 1].
        """
        if not self.is_ratio:
            return 1.0, self.shift / (high - low)
        factor = math.exp(min(self.shift, math.log(_LARGEST_FACTOR)))
        return factor, (factor - 1) * low / (high - low)


def as_shift(name: str, margin: object) -> float:
    """Return a user's margin as a shift: the number itself, or log(1 + x / 100) for "x%"."""
    allowed = 'a number, at least 0, or a percentage such as "3%"'
    if not isinstance(margin, str):
        return check_real(name, margin, allowed, lambda x: 0 <= x < math.inf)
    if not (match := _PERCENT.fullmatch(margin)):
        raise TypeError(f"{name} must be {allowed}, got {show(margin)}.")
    return math.log1p(float(match[1]) / 100)


def lag_as_shift(lag: float, sign: int) -> float:
    """Return the shift of an arm that is worse than a control by this share of the control."""
    if not sign * lag < 1:
        raise ValueError(
            "With a control, a relative margin is a share of the control's value, and a positive "
            f"result cannot be {abs(lag):.0%} below that. Give a smaller margin."
        )
    return -sign * math.log1p(-sign * lag)


def shift_as_lag(shift: float, sign: int) -> float:
    """Return the share of the control by which an arm is worse. It inverts `lag_as_shift`."""
    return -sign * math.expm1(-sign * max(min(shift, 700), -700))


def are_ratios(epsilon: object, within: object) -> bool:
    """Tell whether the margins are percentages. A margin of 0 has no unit, so it is ignored."""
    margins = {"epsilon": epsilon, "within": within}
    kinds = {isinstance(each, str) for name, each in margins.items() if as_shift(name, each)}
    if len(kinds) > 1:
        raise ValueError(
            "Give epsilon and within both as percentages, or both in the rewards' units."
        )
    return True in kinds


def check_margin(name: str, margin: object, family: _Family) -> float:
    """Return a margin as a shift. Refuse one that is as wide as the family's range of means."""
    if not (shift := as_shift(name, margin)):
        return shift
    low, high = family._mean_range()
    most = high - low if family._is_bounded and not isinstance(margin, str) else MAX_MAGNITUDE
    if not shift < most:
        raise NoProof(
            f"{name} must be at least 0 and less than the range of the means, {most:g}, got "
            f"{show(shift)}."
        )
    return shift
