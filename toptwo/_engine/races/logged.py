"""A log of scores on shared items, with gaps and in no order, which is tested once."""

from __future__ import annotations

import math
import warnings
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._core.support.state import require
from toptwo._engine.batch import Batch
from toptwo._engine.goals.standing import Indices
from toptwo._engine.labels import Label, label_ranks
from toptwo._engine.settings import Settings
from toptwo._utils.validation import Floats, show

from .scoring import Scoring
from .shared_items import SharedItems


class LoggedRace(SharedItems):
    """The state behind `PairedRace.fit`. Items go by their place in `items`."""

    def __init__(
        self,
        parameters: dict[str, Any],
        labels: list[Label],
        settings: Settings,
        items: list[Label],
        rows: Batch,
        row_items: NDArray[np.intp],
    ) -> None:
        super().__init__(parameters, labels, settings)
        self.items, self.scoring = items, Scoring(settings, math.inf, in_order=False)
        cells, places = np.unique(
            rows.arms.astype(np.int64) * len(items) + row_items, return_inverse=True
        )
        self.cell_arms, self.cell_items = np.divmod(cells, max(len(items), 1))
        self.cell_counts = np.bincount(places, rows.counts).astype(float)
        means = np.bincount(places, rows.rewards * (rows.counts / self.cell_counts[places]))
        self.cell_scores = means.astype(float).clip(self.scoring.low, self.scoring.high)
        ends = np.searchsorted(self.cell_arms, np.arange(1, len(labels)))
        self.items_of = np.split(self.cell_items, ends)
        self.scores_of = np.split(self.cell_scores, ends)
        self.adds = self.scoring.is_bounded
        if len(cells):
            self.judge()

    def shared(self, first: int, second: int) -> tuple[Floats, Floats]:
        """See `SharedItems`."""
        _, own, other = np.intersect1d(
            self.items_of[first], self.items_of[second], assume_unique=True, return_indices=True
        )
        return self.scores_of[first][own], self.scores_of[second][other]

    def duels(self, arm: int, others: Indices, lenient: bool, direction: int) -> Floats:
        """See `Tournament`."""
        epsilon = lenient * self.settings.epsilon
        pairs = ((arm, other) if direction > 0 else (other, arm) for other in others)
        return np.array([self.duel(first, second, epsilon) for first, second in pairs])

    def leads(self, arm: int, others: Indices) -> Floats:
        """See `Duels`."""
        return np.array([self.gaps(arm, other).sum() * self.scoring.scale for other in others])

    def merits(self, arms: Indices) -> Floats:
        """See `Tournament`."""
        return self._effects[arms]

    @cached_property
    def _effects(self) -> Floats:
        """Each arm's part in the scores, with each item's difficulty taken out."""
        arms, items, n_arms = self.cell_arms, self.cell_items, len(self.labels)
        scores = (self.cell_scores - self.cell_scores[:1].sum()) * self.scoring.scale
        n_of_arm, n_of_item = np.bincount(arms, minlength=n_arms), np.bincount(items).clip(1)
        effects = np.zeros(n_arms)
        for _ in range(1 if len(arms) == n_arms * len(self.items) else 30):
            difficulty = np.bincount(items, scores - effects[arms]) / n_of_item
            effects = np.bincount(arms, scores - difficulty[items], n_arms) / n_of_arm.clip(1)
        return np.where(n_of_arm, np.round(effects / (np.abs(effects).max() or 1), 12), -np.inf)

    def counts(self) -> NDArray[np.int64]:
        """See `Design`."""
        return np.bincount(self.cell_arms, self.cell_counts, len(self.labels)).astype(np.int64)

    def means(self) -> Floats:
        """See `Design`."""
        return np.array([each.mean() if len(each) else np.nan for each in self.scores_of])

    def column(self, arm: int) -> Floats:
        """See `SharedItems`."""
        return self.scores_of[arm]

    def scores(self) -> dict[tuple[Label, Label], float]:
        """Return every score, by arm and item."""
        cells = zip(self.cell_arms.tolist(), self.cell_items.tolist(), strict=True)
        names = ((self.labels[arm], self.items[item]) for arm, item in cells)
        return dict(zip(names, self.cell_scores.tolist(), strict=True))

    def warn_of_gaps(self) -> None:
        """Warn unless each arm has the first so many items, as one that was dropped would."""
        for ranks in np.arange(len(self.items)), np.array(label_ranks(self.items), np.intp):
            gappy = [
                label
                for label, items in zip(self.labels, self.items_of, strict=True)
                if len(items) and ranks[items].max() >= len(items)
            ]
            if not gappy:
                return
        warnings.warn(
            f"The arms {show(gappy)} have gaps. Each pair is judged on the items that it shares, "
            "and the guarantee needs a gap to have nothing to do with any score on its item: "
            "count a failed call as a bad score, and do not skip the items that are easy or hard.",
            stacklevel=3,
        )

    def get_state(self) -> dict[str, Any]:
        """See `Design`."""
        columns = self.cell_arms, self.cell_items, self.cell_scores, self.cell_counts
        return {
            "arms": self.labels,
            "items": self.items,
            "bets": self.settings.bets._asdict(),
            "log": np.column_stack(columns).ravel(),
        }


def saved_rows(state: dict[str, Any], settings: Settings) -> tuple[Batch, NDArray[np.intp]]:
    """Return the rows that `get_state` wrote, and their items."""
    arms, items, scores, counts = np.reshape(state["log"], (-1, 4)).T
    for places, name in (arms, "arms"), (items, "items"):
        require("log", np.all((places >= 0) & (places < len(state[name]))))
    require("log", np.all(settings.family._accepts_mean(scores) & (counts >= 1)))
    return Batch(arms.astype(np.intp), scores, counts), items.astype(np.intp)
