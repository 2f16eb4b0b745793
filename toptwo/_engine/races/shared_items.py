"""What a live race on shared items and a log of one have in common."""

from __future__ import annotations

from abc import abstractmethod

import numpy as np

from toptwo._engine.design import half_z_squared
from toptwo._engine.goals.base import VALUE
from toptwo._engine.thresholds import union_level
from toptwo._utils.validation import Floats

from .scoring import Scoring
from .tournament import Tournament


class SharedItems(Tournament):
    """All that follows from each pair's scores on the items that both have."""

    unit = "items"
    scoring: Scoring

    @abstractmethod
    def column(self, arm: int) -> Floats:
        """Return the arm's scores that are evidence."""

    @abstractmethod
    def shared(self, first: int, second: int) -> tuple[Floats, Floats]:
        """Return two arms' scores on the items that both have."""

    def gaps(self, first: int, second: int) -> Floats:
        """Return the first arm's scores less the second's. Either may be the goal's value."""
        if first == VALUE:
            return self.settings.aim._value - self.column(second)
        if second == VALUE:
            return self.column(first) - self.settings.aim._value
        return np.asarray(np.subtract(*self.shared(first, second)))

    def duel(self, first: int, second: int, epsilon: float) -> float:
        """See `Design`."""
        scoring = self.scoring
        return scoring.evidence(self.gaps(first, second) * scoring.scale)(epsilon / scoring.width)

    def bounds(self, values: Floats, low: float, high: float, level: float) -> tuple[float, float]:
        """Return bounds on the mean over the population."""
        return self.scoring.bounds(values, low, high, level)

    def intervals(self) -> Floats:
        """See `Design`."""
        level = union_level(self.settings.delta, 2 * len(self.labels))
        return np.array([self._mean_bounds(arm, level) for arm in range(len(self.labels))])

    def _mean_bounds(self, arm: int, level: float) -> tuple[float, float]:
        return self.bounds(self.column(arm), self.scoring.low, self.scoring.high, level)

    def difference_bounds(self, reference: int, level: float) -> Floats:
        """See `Tournament`."""
        most, arms = self.scoring.high - self.scoring.low, range(len(self.labels))
        return np.array(
            [self.bounds(self.gaps(arm, reference), -most, most, level) for arm in arms]
        )

    def reference_bounds(self, reference: int, level: float) -> Floats:
        """See `Tournament`."""
        return np.tile(self._mean_bounds(reference, level), (len(self.labels), 1))

    def samples(self) -> list[tuple[Floats, Floats]]:
        """See `Design`."""
        return [(each, np.ones(len(each))) for each in map(self.column, range(len(self.labels)))]

    def parts(self, first: int, second: int, epsilon: float) -> tuple[float, float]:
        """See `Design`."""
        gains = self.gaps(first, second) * self.scoring.scale + epsilon / self.scoring.width
        won = self.scoring.best_winnings(gains)
        return (0.0, won) if first == VALUE else (won, 0.0) if second == VALUE else (won / 2,) * 2

    def normal_cost(self, first: int, second: int) -> float:
        """See `Design`."""
        gaps = self.gaps(first, second)
        return half_z_squared(gaps.mean(), gaps.var() / len(gaps)) if len(gaps) else 0.0
