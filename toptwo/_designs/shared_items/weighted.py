"""A log on shared items, with weights or with margins in percent."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._data.labels import Label
from toptwo._data.moments import WeightedItems, on_grid
from toptwo._designs.covariates import head_start
from toptwo._designs.distances import Distances
from toptwo._designs.shared_items.logged import LoggedRace
from toptwo._model.entries import Batch
from toptwo._model.goals.base import VALUE
from toptwo._model.settings import Settings
from toptwo._utils.validation import Floats

_GRID = 128  # points
_ROUNDING = 1e-13  # of a scaled mean


class WeightedLog(LoggedRace):
    """Scores are scaled to [0, 1] to be compared."""

    items: WeightedItems

    def __init__(
        self,
        parameters: dict[str, Any],
        labels: list[Label],
        settings: Settings,
        items: list[Label],
        is_finite: bool,
        rule: str,
    ) -> None:
        items = items if isinstance(items, WeightedItems) else WeightedItems(items, None)
        super().__init__(parameters, labels, settings, items, is_finite, rule)
        self.scoring.on_logs = False  # the margins are, but the scores are not

    def _scores_of(self, arm: int) -> Floats:
        """Return the arm's scaled score on every item, or NaN."""
        scores = np.full(
            len(self.items), self.settings.question._value if arm == VALUE else math.nan
        )
        if arm != VALUE:
            scores[self.items_of[arm]] = self.scores_of[arm]
        return np.asarray((scores - self.scoring.low) / self.scoring.width)

    def _distances(self, above_least: Floats) -> tuple[Distances, bool]:
        """Take a distance for each item, or NaN. Also say if they are the whole population's."""
        is_exact = self.is_finite and (
            "gaps" not in self.trusted or not np.isnan(above_least).any()
        )
        items = np.flatnonzero(is_exact | ~np.isnan(above_least))
        columns = (
            np.nan_to_num(above_least[items]),
            self.items.weights_of(items),
            np.ones(len(items)),
        )
        return Distances._make(columns if is_exact else on_grid(*columns, _GRID)), is_exact

    def _apart(self, high: int, low: int, factor: float = 1) -> tuple[Distances, bool]:
        own, other = factor * self._scores_of(high), 1 - self._scores_of(low)
        if self.is_finite and "gaps" not in self.trusted:  # a missing score is the worst possible
            own, other = np.nan_to_num(own), np.nan_to_num(other)
        return self._distances(own + other)

    def _compared(self, first: int, second: int, shift: float) -> tuple[Distances, bool, float]:
        """Also return the mean that the distances must pass."""
        high, low = (first, second) if self.settings.maximize else (second, first)
        factor, extra = head_start(self.settings.family, shift)
        return *self._apart(high, low, factor), 1 - extra

    def _exact_lead(self, first: int, second: int, shift: float) -> float | None:
        distances, is_exact, mark = self._compared(first, second, shift)
        lead = distances.mean() - mark
        return (lead if abs(lead) > _ROUNDING else 0.0) if is_exact else None

    def duel(self, first: int, second: int, shift: float) -> float:
        """See `Tournament`."""
        distances, is_exact, mark = self._compared(first, second, shift)
        if is_exact:
            return math.inf if distances.mean() - mark > _ROUNDING else -math.inf
        return distances.evidence(mark, self.settings.bets)

    def _gains(self, first: int, second: int, shift: float) -> Floats:
        high, low = (first, second) if self.settings.maximize else (second, first)
        factor, extra = head_start(self.settings.family, shift)
        leads = factor * self._scores_of(high) + extra - self._scores_of(low)
        items = np.flatnonzero(~np.isnan(leads))
        return leads[items] * self.items.weights_of(items)

    def lead(self, first: int, second: int, shift: float) -> float:
        """See `Tournament`."""
        return float(self._gains(first, second, shift).sum())

    def best_evidence(self, first: int, second: int, shift: float) -> tuple[float, float]:
        """See `Experiment`."""
        won = self.scoring.best_evidence(self._gains(first, second, shift))
        return (0.0, won) if first == VALUE else (won, 0.0) if second == VALUE else (won / 2,) * 2

    def normal_cost(self, first: int, second: int) -> float:
        """See `Experiment`. Weights have no proof under another family, so none is suggested."""
        return 0.0

    def _least(self, found: tuple[Distances, bool], level: float) -> float:
        distances, is_exact = found
        return distances.mean() if is_exact else distances.least_mean(level, self.settings.bets)

    def _mean_bounds(self, arm: int, level: float) -> tuple[float, float]:
        scores, low, width = self._scores_of(arm), self.scoring.low, self.scoring.width
        above, below = (self._least(self._distances(each), level) for each in (scores, 1 - scores))
        return low + width * above, low + width * (1 - below)

    def difference_bounds(self, reference: int, level: float) -> Floats:
        """See `Race`."""
        ends = [
            [
                self._least(self._apart(*pair), level) - 1
                for pair in ((arm, reference), (reference, arm))
            ]
            for arm in range(len(self.labels))
        ]
        return np.asarray(np.multiply(ends, [self.scoring.width, -self.scoring.width]))

    def _row_weights(self) -> Floats:
        if self.items.strata is None:
            return self.items.weights_of(self.row_items)
        cells = self.row_arms * (self.items.strata.max() + 1) + self.items.strata[self.row_items]
        return np.asarray(1 / np.bincount(cells)[cells])

    def rows_to_estimate(self) -> tuple[Batch, NDArray[np.intp]]:
        """See `SharedItems`."""
        weights = self.items.weights_of(np.arange(len(self.items)))[self.row_items]
        kept = weights > 0
        return Batch(self.row_arms[kept], self.row_scores[kept], weights[kept]), self.row_items[
            kept
        ]

    def means(self) -> Floats:
        """See `Experiment`."""
        weights, n_arms = self._row_weights(), len(self.labels)
        totals = (
            np.bincount(self.row_arms, x, n_arms) for x in (weights * self.row_scores, weights)
        )
        with np.errstate(invalid="ignore"):
            return np.asarray(np.divide(*totals))

    def remarks(self) -> list[str]:
        """See `Experiment`."""
        if self.is_finite or (self.items.weights is None and self.items.strata is None):
            return []
        return [
            "The claim is about items of these weights, and covers later looks only while the "
            "weights stay the same."
        ]
