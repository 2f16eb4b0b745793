"""How a family's scores are bet on, in a paired race."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from toptwo._core.races.duels import BettingDuel, Duel, SignDuel, StudentDuel, WeightedDuel
from toptwo._core.support.state import require
from toptwo._data.moments import on_grid
from toptwo._designs.distances import Distances
from toptwo._model.families.base import _Family
from toptwo._model.families.quantile import Quantile
from toptwo._model.settings import Settings
from toptwo._utils.bisection import last_rejected
from toptwo._utils.validation import Floats

_BLOCK = 4096  # the number of values taken at a time, so that they stay in the cache
_GRID = 128  # the number of grid points over which weighted scores are spread, to save time
_ROUNDING = 4e-16  # the floating-point error of a score, as a share of the largest


class Rule(NamedTuple):
    """A way in which scores become evidence.

    A saved race stores the rule's name, and loading replays its scores through that rule. So a rule
    must never change. A better one gets a new name, and the old one stays.
    """

    duel: str  # what a pair's evidence is made of
    pools: bool  # whether an arm's losses to several leading arms count together


RULES = {
    "bets": Rule("bets", False),
    "pooled bets": Rule("bets", True),
    "student": Rule("student", False),
    "pooled student": Rule("student", True),
    "signs": Rule("signs", False),
}


def _duel_for(family: _Family) -> str:
    return "signs" if isinstance(family, Quantile) else "bets" if family._is_bounded else "student"


def rule_for(settings: Settings) -> str:
    """Return the name of the rule for a new race."""
    duel = _duel_for(settings.family)
    return f"pooled {duel}" if settings.question._is_best_arm and duel != "signs" else duel


class Scoring:
    """Turns the scores on shared items into evidence and bounds, by one of the `RULES`.

    After scores are multiplied by `scale`, higher is better. If they are bounded, their differences
    are then at least -1.
    """

    def __init__(
        self,
        settings: Settings,
        rule: str,
        population: float,
        in_order: bool,
        weights: Floats | None = None,
    ) -> None:
        self.weights = weights  # by turn, in a live race
        self.name, self.rule = rule, RULES[rule]
        require("rule", self.rule.duel == _duel_for(settings.family))
        require("rule", settings.question._is_best_arm or not self.rule.pools)
        self.low, self.high = settings.family._mean_range()
        self.is_bounded = settings.family._is_bounded
        self.width = self.high - self.low if self.is_bounded else 1.0
        self.scale = settings.sign / self.width
        self.bets, self.in_order = settings.bets, in_order
        self.duel: Duel = StudentDuel()
        self.on_signs = self.rule.duel == "signs"
        self.on_logs = settings.family._on_logs
        if self.on_signs:
            self.duel = SignDuel(settings.bets, population, 0)
        if self.is_bounded:
            rounding = _ROUNDING * max(-self.low, self.high) / self.width
            self.duel = BettingDuel(settings.bets, population, rounding)
            if weights is not None:
                self.duel = WeightedDuel(settings.bets, population, 2 * rounding, weights)

    def first_weights(self, values: Floats) -> Floats:
        """Return the weights of the race's first items, one for each of these values."""
        return np.ones(len(values)) if self.weights is None else self.weights[: len(values)]

    def evidence(
        self, differences: Floats, weights: Floats | None = None
    ) -> Callable[[float], float]:
        """Return a function from a shift to the evidence that the mean difference is above -shift.

        The differences are scaled. Only a log passes `weights`, since a live race's duel has its
        own.
        """
        if weights is not None:
            rows = np.maximum(1 + differences, 0), weights, np.ones(len(weights))
            distances = Distances._make(on_grid(*rows, _GRID))
            return lambda shift: distances.evidence(1 - shift, self.bets)
        if self.in_order or not (self.is_bounded or self.on_signs):
            return lambda shift: self.duel.log_evidence(differences, shift)
        if self.on_signs:
            return lambda shift: self._order_free(self.gains(differences, shift))(0)
        return self._order_free(differences)

    def gains(self, differences: Floats, shift: float) -> Floats:
        """Return what is bet on: scaled differences with a head start, or their signs."""
        gains = differences + shift
        return np.sign(gains) * (np.abs(gains) > 1e-12 * abs(shift)) if self.on_signs else gains

    def _order_free(self, differences: Floats) -> Callable[[float], float]:
        # The core caps its running products, so they depend on the order of the items. These sums
        # of logarithms do not.
        values, counts = np.unique(np.maximum(1 + differences, 0), return_counts=True)

        def at(shift: float) -> float:
            gains = values / max(1 - shift, 1e-9) - 1
            logs = sum(
                np.log1p(np.outer(self.bets.sizes, gains[start:][:_BLOCK]))
                @ counts[start:][:_BLOCK]
                for start in range(0, len(gains), _BLOCK)
            )
            return float(np.logaddexp.reduce(logs + np.log(self.bets.weights)))

        return at

    def bounds(
        self, values: Floats, low: float, high: float, level: float, weights: Floats | None = None
    ) -> tuple[float, float]:
        """Return bounds on the mean of values that are between two limits."""
        least = self._lower(values, low, high, level, weights)
        return least, -self._lower(-values, -high, -low, level, weights)

    def _lower(
        self, values: Floats, low: float, high: float, level: float, weights: Floats | None
    ) -> float:
        if not len(values):
            return low
        if self.on_signs:
            return self._least_median(np.ascontiguousarray(values), low, level)
        if not self.is_bounded:
            centre = float(values.mean())
            test, step = self.evidence(values - centre), float(values.std()) or 1e-15 * abs(centre)
            return centre + last_rejected(lambda u: test(-u) > level, -math.inf, 0, step or 1e-300)
        test = self.evidence((values - low) / (high - low) - 1, weights)
        # Without replacement, the mean of the items so far may itself be rejected.
        return low + (high - low) * last_rejected(lambda u: test(1 - u) > level, 0, 1)

    def _least_median(self, values: Floats, low: float, level: float) -> float:
        """Return the least of the values for which every point below it is rejected."""
        points = np.unique(values)
        # Point i stands for those between it and the one before, so that no value is tied with it.
        n_rejected = bisect_left(
            points,
            True,
            key=lambda point: self.evidence(np.where(values >= point, 1.0, -1.0))(0) <= level,
        )
        return float(points[n_rejected - 1]) if n_rejected else low

    def best_evidence(self, gains: Floats) -> float:
        """Estimate the evidence that the best bet, chosen in hindsight, would have won."""
        total, squares = float(gains.sum()), float(gains @ gains)
        if not total > 1e-12 * math.sqrt(squares):
            return 0.0
        if not (self.is_bounded or self.on_signs):
            return (len(gains) - 0.9) / 2 * -math.log1p(-(total**2) / (len(gains) + 0.25) / squares)
        largest = self.bets.sizes[0] / max(1, -gains.min())  # a handicap makes losses larger
        bets = np.minimum(total / squares * np.array([0.5, 0.7, 1, 1.4, 2]), largest)
        return float(np.log1p(np.outer(bets, gains)).sum(axis=1).max())
