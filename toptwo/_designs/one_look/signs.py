"""The sign test, for arms that are compared by their wins on shared items."""

from __future__ import annotations

import math
from bisect import bisect_left

import numpy as np

from toptwo._designs.shared_items.logged import LoggedRace
from toptwo._model.margins import Margin
from toptwo._utils.validation import Floats

from .base import Gap, PairTest
from .samples import ABOVE, Sample


def _strength(n_won: float, n_lost: float, level: float) -> float:
    return Sample(np.array([1.0, 0.0]), np.array([n_won, n_lost], float)).strength(
        ABOVE, 0.5, level
    )


def _median_bounds(values: Floats, least: float, most: float, level: float) -> tuple[float, float]:
    """Return the two order statistics that bound the median, or else the limits."""
    size = len(values)
    n_outside = bisect_left(
        range(size), True, key=lambda n_lost: _strength(size - n_lost, n_lost, level) <= level
    )
    if not n_outside:
        return least, most
    ordered = np.sort(values)
    return float(ordered[n_outside - 1]), float(ordered[-n_outside])


class Signs(PairTest):
    """Each item is a win, a loss or a tie. This is the bounded test on those three values."""

    name, has_ratios, is_smooth = "the exact sign test", True, False

    def __init__(self, log: LoggedRace) -> None:
        self._log = log

    def _signs(self, high: int, low: int, margin: Margin) -> Floats:
        return self._log.scoring.gains(self._log.differences_on_items(high, low), margin.shift)

    def gap(self, high: int, low: int, margin: Margin) -> Gap:
        """See `PairTest`. The gap is the number of wins minus the number of losses."""
        signs = self._signs(high, low, margin)
        return Gap(float(signs.sum()), math.sqrt(len(signs)))

    def strength(self, high: int, low: int, margin: Margin, level: float) -> float:
        """See `PairTest`."""
        signs = self._signs(high, low, margin)
        return _strength(float(np.sum(signs > 0)), float(np.sum(signs < 0)), level)

    def arm_bounds(self, arm: int, level: float) -> tuple[float, float]:
        """See `PairTest`."""
        scoring = self._log.scoring
        return _median_bounds(self._log.column(arm), scoring.low, scoring.high, level)

    def difference_bounds(self, arm: int, reference: int, level: float) -> tuple[float, float]:
        """See `PairTest`."""
        differences = self._log.differences_on_items(arm, reference, as_margins=False)
        return _median_bounds(differences, -math.inf, math.inf, level)

    def lift_bounds(self, arm: int, reference: int, level: float) -> tuple[float, float]:
        """See `PairTest`. The bounds are on the median of the lifts on single items."""
        own, other = self._log.shared(arm, reference)
        if not (np.all(own > 0) and np.all(other > 0)):
            raise ValueError("A lift on each item needs positive scores.")
        return _median_bounds(own / other - 1, -1, math.inf, level)
