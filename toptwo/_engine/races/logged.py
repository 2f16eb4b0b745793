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
from toptwo._engine.design import Design
from toptwo._engine.labels import Label, sort_key
from toptwo._engine.settings import Settings
from toptwo._utils.validation import Floats, show

from .findings import RaceFindings, findings, level_of
from .scoring import Scoring

_N_LEADING = 8  # arms whose duels count. Leaving the others out is always valid.


class LoggedRace(Design):
    """The state behind `PairedRace.fit`. Items go by their place in `items`."""

    unit = "items"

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

    def shared(self, first: int, second: int) -> tuple[Floats, Floats]:
        """Return two arms' scores on the items that both have."""
        _, own, other = np.intersect1d(
            self.items_of[first], self.items_of[second], assume_unique=True, return_indices=True
        )
        return self.scores_of[first][own], self.scores_of[second][other]

    def duel(self, first: int, second: int, shift: float) -> float:
        """Return the log-evidence that the first arm, plus a scaled shift, beats the second."""
        own, other = self.shared(first, second)
        return self.scoring.evidence((own - other) * self.scoring.scale)(shift)

    @cached_property
    def ranking(self) -> list[int]:
        """The arms, best first, with each item's difficulty taken out. Ties go by label."""
        arms, items, n_arms = self.cell_arms, self.cell_items, len(self.labels)
        scores = (self.cell_scores - self.cell_scores[:1].sum()) * self.scoring.scale
        n_of_arm, n_of_item = np.bincount(arms, minlength=n_arms), np.bincount(items).clip(1)
        effects = np.zeros(n_arms)
        for _ in range(1 if len(arms) == n_arms * len(self.items) else 30):
            difficulty = np.bincount(items, scores - effects[arms]) / n_of_item
            effects = np.bincount(arms, scores - difficulty[items], n_arms) / n_of_arm.clip(1)
        effects = np.where(n_of_arm, np.round(effects / (np.abs(effects).max() or 1), 12), -np.inf)
        return sorted(range(n_arms), key=lambda arm: (-effects[arm], sort_key(self.labels[arm])))

    @cached_property
    def _verdict(self) -> tuple[int, RaceFindings]:
        n_arms, leading = len(self.labels), self.ranking[:_N_LEADING]
        join = np.logaddexp.reduce if self.scoring.is_bounded else np.max
        duels = np.array([
            [self.duel(first, arm, 0) if first != arm else -np.inf for arm in range(n_arms)]
            for first in leading
        ])  # fmt: skip
        is_out = join(duels, axis=0) > level_of(self.settings, n_arms)
        place = int(is_out[leading].argmin())
        leader, is_out[leading[place]] = leading[place], False
        if self.scoring.epsilon:
            duels[place] = [self.duel(leader, arm, self.scoring.epsilon) for arm in range(n_arms)]
        statistic = float(np.delete(join(duels, axis=0), leader).min())
        return leader, findings(self.settings, n_arms, statistic, np.flatnonzero(~is_out).tolist())

    @property
    def stopped(self) -> bool:
        """See `Design`."""
        return self.evidence().statistic > self.evidence().threshold

    def leader(self) -> int | None:
        """See `Design`."""
        return self._verdict[0] if len(self.cell_arms) else None

    def evidence(self) -> RaceFindings:
        """See `Design`."""
        return self._verdict[1]

    def counts(self) -> NDArray[np.int64]:
        """See `Design`."""
        return np.bincount(self.cell_arms, self.cell_counts, len(self.labels)).astype(np.int64)

    def means(self) -> Floats:
        """See `Design`."""
        return np.array([each.mean() if len(each) else np.nan for each in self.scores_of])

    def columns(self) -> list[Floats]:
        """Return each arm's scores."""
        return self.scores_of

    def samples(self) -> list[tuple[Floats, Floats]]:
        """See `Design`."""
        return [(each, np.ones(len(each))) for each in self.columns()]

    def intervals(self) -> Floats:
        """See `Design`."""
        return self.scoring.intervals(self.scores_of, self.settings.delta)

    def scores(self) -> dict[tuple[Label, Label], float]:
        """Return every score, by arm and item."""
        cells = zip(self.cell_arms.tolist(), self.cell_items.tolist(), strict=True)
        names = ((self.labels[arm], self.items[item]) for arm, item in cells)
        return dict(zip(names, self.cell_scores.tolist(), strict=True))

    def warn_of_gaps(self) -> None:
        """Warn unless each arm has the first so many items, as one that was dropped would."""
        in_order = sorted(range(len(self.items)), key=lambda item: sort_key(self.items[item]))
        for ranks in np.arange(len(self.items)), np.argsort(in_order):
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
