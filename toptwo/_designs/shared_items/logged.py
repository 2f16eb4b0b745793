"""A log of scores on shared items, with gaps and in no order."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._core.support.state import State, require
from toptwo._data.adjusting import adjusted_means
from toptwo._data.labels import Label, check_distinct
from toptwo._designs.tournament import Tournament
from toptwo._experiment.experiment import Coverage
from toptwo._model.doubt import Doubt
from toptwo._model.entries import Batch, unknown_arm
from toptwo._model.goals.base import VALUE
from toptwo._model.settings import Settings
from toptwo._utils.spelling import setting
from toptwo._utils.validation import Floats, show

from .comparer import Place, SharedItems
from .scoring import Scoring


class LoggedRace(SharedItems, Tournament):
    """The state behind `PairedRace.fit`. An item's turn is its place in `items`.

    The arrays named `row_*` have an entry for each arm and item with a score, in that order.
    """

    design = "log"
    items: list[Label]

    def __init__(
        self,
        parameters: dict[str, Any],
        labels: list[Label],
        settings: Settings,
        items: list[Label],
        is_finite: bool,
        rule: str,
    ) -> None:
        super().__init__(parameters, labels, settings)
        self.items, self.is_finite, self.asked = items, is_finite, set()
        self.scoring = Scoring(settings, rule, math.inf, in_order=False)
        self.adds = self.scoring.is_bounded or self.scoring.on_signs
        self.late: dict[Place, float] = {}
        self.keep(Batch(np.empty(0, np.intp), np.empty(0), np.empty(0)), np.empty(0, np.intp))

    def keep(self, rows: Batch, row_items: NDArray[np.intp]) -> None:
        """Make these all the scores. The rows of one arm and item are averaged."""
        n_items = max(len(self.items), 1)
        keys, places = np.unique(
            rows.arms.astype(np.int64) * n_items + row_items, return_inverse=True
        )
        self.row_arms, self.row_items = np.divmod(keys, n_items)
        self.row_counts = np.bincount(places, rows.counts).astype(float)
        means = np.bincount(places, rows.rewards * (rows.counts / self.row_counts[places]))
        self.row_scores = means.astype(float).clip(self.scoring.low, self.scoring.high)
        ends = np.searchsorted(self.row_arms, np.arange(1, len(self.labels)))
        self.items_of = np.split(self.row_items, ends)
        self.scores_of = np.split(self.row_scores, ends)
        for name in "_effects", "_estimates":
            vars(self).pop(name, None)

    def shared(self, first: int, second: int) -> tuple[Floats, Floats]:
        """See `SharedItems`."""
        if len(self.items_of[first]) == len(self.items_of[second]) == len(self.items):
            return self.scores_of[first], self.scores_of[second]
        _, own, other = np.intersect1d(
            self.items_of[first], self.items_of[second], assume_unique=True, return_indices=True
        )
        return self.scores_of[first][own], self.scores_of[second][other]

    def _least_mean(self, arm: int, side: int) -> float:
        """Return the least that an arm's mean can be, where the better side counts as `side`."""
        sign = side * self.settings.sign
        if arm == VALUE:
            return sign * self.settings.question._value
        return min(sign * end for end in self._mean_bounds(arm, math.inf))

    def bounds(self, values: Floats, low: float, high: float, level: float) -> tuple[float, float]:
        """See `SharedItems`. In a finite population, a missing score could be anything."""
        if not self.is_finite or "gaps" in self.trusted:
            return super().bounds(values, low, high, level)
        n_missing = len(self.items) - len(values)
        least, most = (np.append(values, np.full(n_missing, end)) for end in (low, high))
        return super().bounds(least, low, high, level)[0], super().bounds(most, low, high, level)[1]

    def without_replacement(self, counts: Floats) -> Floats:
        """See `Experiment`. A finite population needs the rest of its scores, and no more."""
        if not self.is_finite:
            return counts
        n_missing = np.array([len(self.items) - len(each) for each in self.items_of])
        return np.asarray(self.counts() + n_missing * np.isin(range(len(counts)), self.in_play()))

    def _exact_lead(self, first: int, second: int, shift: float) -> float | None:
        """Return the least possible lead over a finite population: 0 if it is only rounding."""
        if not self.is_finite:
            return None
        differences, n_items = self.differences_on_items(first, second), len(self.items)
        if len(differences) < n_items and "gaps" in self.trusted:  # then they are a random sample
            return None
        gains = self.scoring.gains(differences * self.settings.sign, shift)
        if self.scoring.on_signs:
            return float(gains.sum() - (n_items - len(differences)))
        if len(differences) < n_items:  # the scores at hand are no random sample of the rest
            lead = self._least_mean(first, 1) + self._least_mean(second, -1) + shift
        else:
            lead = float(gains.mean())
        return lead if abs(lead) > 4e-16 * np.abs(self.row_scores).max() else 0.0

    def duel(self, first: int, second: int, shift: float) -> float:
        """See `Tournament`."""
        if (lead := self._exact_lead(first, second, shift)) is not None:
            return math.inf if lead > 0 else -math.inf
        differences, scoring = self.differences_on_items(first, second), self.scoring
        return scoring.evidence(differences * scoring.scale)(shift / scoring.width)

    def doubts(self) -> list[Doubt]:
        """See `Experiment`. The evidence already allows for a finite population's gaps."""
        n_gaps = len(self.labels) * len(self.items) - len(self.row_arms)
        if not (self.is_finite and n_gaps and len(self.row_arms)):
            return super().doubts()
        doubt = Doubt(
            "gaps",
            f"The claim is about these items, and {n_gaps:,} of their scores are missing.",
        )
        if "gaps" in self.trusted:
            return [*super().doubts(), doubt.overruled()]
        message = f"{doubt.message} Each is taken to be the worst for the claim."
        if self.stopped:
            return [*super().doubts(), doubt._replace(message=message)]
        remedy = f"Score them, or if the rest were drawn at random, give {setting(trust='gaps')}."
        doubt = doubt._replace(message=f"{message} {remedy}")
        return [*super().doubts(), doubt.withholding() if self._would_stop_on_trust() else doubt]

    def _would_stop_on_trust(self) -> bool:
        parameters, rule = self.parameters | {"trust": ["gaps"]}, self.scoring.name
        other = type(self)(parameters, self.labels, self.settings, self.items, True, rule)
        other.keep(*self.rows())
        other.judge()
        return other.stopped

    def is_tied(self, first: int, second: int, shift: float) -> bool:
        """See `Tournament`."""
        return self.is_finite and (
            self.is_whole_population(self.differences_on_items(first, second))
            and self._exact_lead(first, second, shift) == 0
        )

    def lead(self, first: int, second: int, shift: float) -> float:
        """See `Tournament`."""
        differences, scoring = self.differences_on_items(first, second), self.scoring
        return float(scoring.gains(differences * scoring.scale, shift / scoring.width).sum())

    def merits(self) -> Floats:
        """See `Experiment`."""
        return self._effects

    def estimates(self) -> Floats:
        """See `Experiment`."""
        return self._estimates.copy()

    @cached_property
    def _estimates(self) -> Floats:
        return super().estimates()

    @cached_property
    def _effects(self) -> Floats:
        """Each arm's part in the scores, or by wins, in the scores' ranks on their items."""
        rows, items = self.rows()
        if not self.scoring.on_signs:
            return self.comparable(self._estimates, rows.rewards[:1].sum())
        levels = np.unique(rows.rewards, return_inverse=True)[1] + items * len(items)
        ordered = np.sort(levels)
        below = np.searchsorted(ordered, levels) - np.searchsorted(ordered, items * len(items))
        above = np.searchsorted(ordered, (items + 1) * len(items))
        above -= np.searchsorted(ordered, levels, "right")
        # A share of the arms met, or a win at a crowded site would count for more.
        shares = (below - above) / (np.bincount(items)[items] - 1).clip(1)
        ranks = Batch(rows.arms, shares, np.ones(len(items)))
        return self.comparable(adjusted_means(ranks, items, len(self.labels)), 0)

    def rows_to_estimate(self) -> tuple[Batch, NDArray[np.intp]]:
        """See `SharedItems`. Each item counts once, as it does in the claim."""
        rows, items = self.rows()
        return rows._replace(counts=np.ones(len(items))), items

    def judge(self) -> None:
        """See `Tournament`."""
        super().judge()
        self.check_for_circle()

    def in_order(self, leading: list[int]) -> list[int]:
        """See `Tournament`. On signs, an arm that beats each of the others goes first."""
        if not self.scoring.on_signs:
            return leading
        return sorted(
            leading, key=lambda arm: sum(self.lead(arm, other, 0) < 0 for other in leading)
        )

    def judged_counts(self) -> Floats:
        """See `Tournament`."""
        return np.bincount(self.row_arms, self.row_counts, len(self.labels)).astype(float)

    def counts(self) -> NDArray[np.int64]:
        """See `Experiment`."""
        late = np.bincount([arm for _, arm in self.late], minlength=len(self.labels))
        return np.asarray(self.judged_counts() + late, np.int64)

    def means(self) -> Floats:
        """See `Experiment`."""
        columns = list(self.scores_of)
        for (_, arm), score in self.late.items():
            columns[arm] = np.append(columns[arm], score)
        return np.array([each.mean() if len(each) else np.nan for each in columns])

    def rows(self) -> tuple[Batch, NDArray[np.intp]]:
        """See `SharedItems`."""
        return Batch(self.row_arms, self.row_scores, self.row_counts), self.row_items

    def column(self, arm: int) -> Floats:
        """See `SharedItems`."""
        return self.scores_of[arm]

    def told(self) -> Iterator[tuple[Place, float]]:
        """See `SharedItems`."""
        places = zip(self.row_items.tolist(), self.row_arms.tolist(), strict=True)
        return chain(zip(places, self.row_scores.tolist(), strict=True), self.late.items())

    def name(self, place: Place) -> tuple[Label, Label]:
        """See `SharedItems`."""
        return self.labels[place[1]], self.items[place[0]]

    @cached_property
    def _turns(self) -> dict[Label, int]:
        return {item: turn for turn, item in enumerate(self.items)}

    def place(self, arm: Label, item: Label) -> Place:
        """See `SharedItems`."""
        if arm not in self.index:
            raise unknown_arm(arm, self.index)
        if item not in self._turns:
            raise ValueError(
                f"The log has no item {show(item)}. Name new items first, with add_items."
            )
        return self._turns[item], self.index[arm]

    def add_items(self, items: list[Label]) -> None:
        """Make room for the scores of more items."""
        if self.is_finite:
            raise ValueError("A finite population has only its own items. Call fit again with all.")
        check_distinct("items, with those of the log,", [*self.items, *items])
        self.items = [*self.items, *items]
        vars(self).pop("_turns", None)

    def coverage(self) -> Coverage:
        """See `Experiment`. An item that is only planned does not count."""
        found = super().coverage()
        n_planned = 0 if self.is_finite else found.total - len(np.unique(self.row_items))
        missing = tuple(each - n_planned for each in found.missing)
        return found._replace(total=found.total - n_planned, missing=missing)

    def has(self, place: Place) -> bool:
        """See `SharedItems`."""
        return place[0] in self.items_of[place[1]] or place in self.late

    def needed(self) -> Iterator[Place]:
        """See `SharedItems`. They are the gaps of the arms in play."""
        turns = np.arange(len(self.items))
        gaps = (
            zip(np.delete(turns, self.items_of[arm]).tolist(), repeat(arm))
            for arm in self.in_play()
        )
        return (place for place in heapq.merge(*gaps) if place not in self.asked)

    def tell_all(self, places: list[Place], scores: list[float], costs: Floats | None) -> None:
        """See `SharedItems`."""
        self.asked.difference_update(places)
        scores = np.asarray(self.clipped(scores)).tolist()
        if self.goal.winner >= 0:
            self.late.update(zip(places, scores, strict=True))
        elif places:
            items, arms = np.transpose(places)
            old = self.row_arms, self.row_scores, self.row_counts
            rows = Batch._make(map(np.append, old, (arms, scores, np.ones(len(arms)))))
            self.keep(rows, np.append(self.row_items, items))
            self.judge()

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        columns = self.row_arms, self.row_items, self.row_scores, self.row_counts
        return super().get_state() | {
            "items": self.items,
            "is_finite": self.is_finite,
            "log": np.column_stack(columns).ravel(),
            "late": np.array([(arm, turn, x, 1) for (turn, arm), x in self.late.items()]).ravel(),
            "asked": sorted(self.asked),
        }

    def set_state(self, state: State) -> None:
        """See `Saves`."""
        self.keep(*self._saved_rows(state["log"]))
        (arms, scores, _), turns = self._saved_rows(state["late"])
        self.late = dict(zip(zip(turns.tolist(), arms.tolist(), strict=True), scores, strict=True))
        self.asked = {self.checked_place(*place) for place in state["asked"]}
        super().set_state(state)

    def _saved_rows(self, saved: Floats) -> tuple[Batch, NDArray[np.intp]]:
        arms, items, scores, counts = np.reshape(saved, (-1, 4)).T
        for places, names in (arms, self.labels), (items, self.items):
            require("log", np.all((places >= 0) & (places < len(names))))
        require("log", np.all(self.settings.family._accepts_mean(scores) & (counts >= 1)))
        return Batch(arms.astype(np.intp), scores, counts), items.astype(np.intp)
