"""Margins such as epsilon, which are in the rewards' units, or relative as in "3%"."""

from __future__ import annotations

import math
import re
from typing import TypeAlias

from toptwo._model.families.base import _Family
from toptwo._utils.validation import MAX_MAGNITUDE, check_real, show

Margin: TypeAlias = float | str

_PERCENT = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:e-?\d{1,2})?)\s*%\s*")


def as_shift(name: str, margin: object) -> float:
    """Return a margin as a difference: in the rewards' units, or if relative, in logarithms."""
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
    """Undo `lag_as_shift`."""
    return -sign * math.expm1(-sign * max(min(shift, 700), -700))


def with_margins(family: _Family, epsilon: object, within: object) -> _Family:
    """Return the family that results must be checked against: ratios need positive ones."""
    margins = {"epsilon": epsilon, "within": within}
    kinds = {isinstance(each, str) for name, each in margins.items() if as_shift(name, each)}
    if len(kinds) > 1:
        raise ValueError(
            "Give epsilon and within both as percentages, or both in the rewards' units."
        )
    return family._with_margins(are_ratios=True in kinds)


def check_margin(name: str, margin: object, family: _Family) -> float:
    """Return the shift, if two means of the family could be so far apart."""
    if not (shift := as_shift(name, margin)):
        return shift
    low, high = family._mean_range()
    most = high - low if family._is_bounded else MAX_MAGNITUDE
    allowed = f"at least 0 and less than the range of the means, {most:g}"
    return check_real(name, shift, allowed, lambda x: x < most)
