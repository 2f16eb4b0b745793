"""What every test at one look supplies.

A test's evidence is -log p. Unlike the evidence of the other designs, it is not the logarithm of a
wealth, so it must never be pooled, averaged or multiplied. A level is the evidence that a claim
needs.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

from toptwo._model.margins import Margin
from toptwo._utils.bisection import first_above
from toptwo._utils.validation import Floats

MOST_EVIDENCE = 750.0  # a cap on evidence: exp(-750) is less than the smallest float
_LARGEST_LOG_RATIO = 14.0  # about the logarithm of the largest factor that `Margin` allows


class Gap(NamedTuple):
    """How far one arm seems to be above another, in the results' units."""

    size: float
    error: float  # roughly its standard error, which only tells a search where to begin


class Figures(NamedTuple):
    """What a report shows of each arm."""

    means: Floats
    estimates: Floats


class PairTest(ABC):
    """Tests the claim that the arm `high`, with a head start, is above the arm `low`.

    Either may be the goal's `VALUE`. Whether higher is better makes no difference here.
    """

    name: str  # completes the sentence "It was judged by ..."
    is_exact = True  # whether the error rate is proven, given the family
    has_ratios = False  # whether a margin may be a ratio
    is_smooth = True  # whether the evidence moves with the margin, and not in jumps
    largest_gap = math.inf
    figures: Figures | None = None  # set if they differ from those of the rule for any look
    remarks: list[str] | None = None  # set if they differ from those of the rule for any look

    @abstractmethod
    def gap(self, high: int, low: int, margin: Margin) -> Gap:
        """Return the lead of the first arm, with its head start."""

    @abstractmethod
    def strength(self, high: int, low: int, margin: Margin, level: float) -> float:
        """Return a number that is above the level if and only if the claim holds at that level.

        It may be quicker to find than the evidence. It is close to the evidence when that is close
        to the level.
        """

    @abstractmethod
    def arm_bounds(self, arm: int, level: float) -> tuple[float, float]:
        """Return bounds on an arm's own figure. Each fails with the chance exp(-level)."""

    def evidence(self, high: int, low: int, margin: Margin) -> float:
        """Return the highest level at which the claim holds."""
        return self.strength(high, low, margin, math.inf)

    def least_shift(self, high: int, low: int, level: float, is_ratio: bool) -> float:
        """Return the least head start with which the claim holds, which may be negative."""
        size, error = self.gap(high, low, Margin())
        start, most = -size, 0.999999 * self.largest_gap
        if is_ratio:
            # The gap is linear in the factor, so two gaps give both arms' means.
            own = self.gap(high, low, Margin(math.log(2), True)).size - size
            if not own > 0:
                return math.inf
            other = max(own - size, own * math.exp(-_LARGEST_LOG_RATIO))
            start, error, most = math.log(other / own), error / own, _LARGEST_LOG_RATIO
        if not 0 < error < math.inf:
            return math.inf
        return first_above(
            lambda shift: self.strength(high, low, Margin(shift, is_ratio), level),
            level,
            start,
            error,
            most,
        )

    def difference_bounds(self, arm: int, reference: int, level: float) -> tuple[float, float]:
        """Return confidence bounds on the difference, arm minus reference."""
        ends = (self.least_shift(*x, level, False) for x in ((arm, reference), (reference, arm)))
        below, above = (min(end, self.largest_gap) for end in ends)
        return -below, above

    def lift_bounds(self, arm: int, reference: int, level: float) -> tuple[float, float]:
        """Return confidence bounds on the lift, arm / reference - 1. It needs `has_ratios`."""
        below, above = (
            self.least_shift(*x, level, True) for x in ((arm, reference), (reference, arm))
        )
        return math.expm1(-below), math.expm1(above)
