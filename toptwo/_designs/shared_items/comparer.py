"""What a live race on shared items and a log of one have in common."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from toptwo._core.support.state import require
from toptwo._data.adjusting import adjusted_means, adjusted_medians
from toptwo._data.labels import Label
from toptwo._designs.doubts import circle, commonest_count, is_mostly_tied, ties
from toptwo._experiment.comparer import half_z_squared
from toptwo._experiment.experiment import Coverage
from toptwo._experiment.race import Race
from toptwo._model.doubt import Doubt
from toptwo._model.entries import Batch
from toptwo._model.errors import raise_over_budget
from toptwo._model.families.thresholds import union_level
from toptwo._model.goals.base import VALUE
from toptwo._model.goals.cheapest import Cheapest
from toptwo._utils.validation import Floats, rounded, show

from .scoring import NO_CHEAPEST_BY_WINS, Scoring

Place: TypeAlias = tuple[int, int]  # of one score: its item's turn in the race, and its arm


class SharedItems(Race):
    """All that follows from each pair's scores on the items that both have."""

    unit = "items"
    scoring: Scoring
    items: Sequence[Label]
    is_finite: bool
    asked: set[Place]
    n_known = 0  # scores that cost no call
    _scores: tuple[int, dict[tuple[Label, Label], float]] = (0, {})  # as of so many

    @abstractmethod
    def name(self, place: Place) -> tuple[Label, Label]:
        """Return the labels of the arm and the item."""

    @abstractmethod
    def place(self, arm: Label, item: Label) -> Place:
        """Return the place that has these labels."""

    @abstractmethod
    def has(self, place: Place) -> bool:
        """Tell whether the score has been told."""

    @abstractmethod
    def told(self) -> Iterator[tuple[Place, float]]:
        """Yield every score."""

    @abstractmethod
    def needed(self) -> Iterator[Place]:
        """Yield the places that are needed and are not pending. The caller makes each pending."""

    @abstractmethod
    def tell_all(self, places: list[Place], scores: list[float], costs: Floats | None) -> None:
        """Keep valid scores that are new, and make evidence of all that may be."""

    def ask(self, n: int, budget: float) -> list[Place]:
        """Return the next n places, or as many as the budget allows, and make them pending."""
        asked: list[Place] = []
        money = budget if budget == math.inf else self.money_left(budget, self.pending())
        prices = self.spending.expected() if budget == math.inf else self.next_prices(budget)
        for place in islice(self.needed(), n):
            if (money := money - prices[place[1]]) < 0:
                return asked or raise_over_budget(budget)
            self.asked.add(place)
            asked.append(place)
        return asked

    def release(self, place: Place) -> None:
        """Let a place be asked for again."""
        self.asked.discard(place)

    def describe(self, place: Place) -> str:
        """Name a place, for a message."""
        return "arm {} on item {}".format(*map(show, self.name(place)))

    def checked_place(self, turn: float, arm: float) -> Place:
        """Return a place that was read from a file."""
        require("items", 0 <= turn < len(self.items) and 0 <= arm < len(self.labels))
        return int(turn), int(arm)

    def pending(self) -> NDArray[np.int64]:
        """See `Experiment`."""
        counts = Counter(arm for _, arm in self.asked)
        return np.array([counts[arm] for arm in range(len(self.labels))], np.int64)

    def scores(self) -> dict[tuple[Label, Label], float]:
        """Return every score, by arm and item, in the order of the race."""
        if self._scores[0] != self.n_samples:
            self._scores = self.n_samples, {self.name(at): x for at, x in sorted(self.told())}
        return self._scores[1].copy()

    @abstractmethod
    def column(self, arm: int) -> Floats:
        """Return the arm's scores that are evidence."""

    @abstractmethod
    def shared(self, first: int, second: int) -> tuple[Floats, Floats]:
        """Return two arms' scores on the items that both have."""

    def differences_on_items(self, first: int, second: int, as_margins: bool = True) -> Floats:
        """Return the first arm's scores less the second's. Either may be the goal's value.

        Where margins are relative, so are these, unless told otherwise: they are logs of ratios.
        """
        own: Any
        other: Any
        value = self.settings.question._value
        if VALUE in (first, second):
            column = self.column(max(first, second))
            own, other = (value, column) if first == VALUE else (column, value)
        else:
            own, other = self.shared(first, second)
        return np.asarray(
            np.log(own / other) if as_margins and self.scoring.on_logs else own - other
        )

    @abstractmethod
    def rows(self) -> tuple[Batch, NDArray[np.intp]]:
        """Return the scores that are evidence, one for each arm and item, and their items."""

    def rows_to_estimate(self) -> tuple[Batch, NDArray[np.intp]]:
        """Do the same for all the scores that may inform a guess."""
        return self.rows()

    def estimates(self) -> Floats:
        """See `Experiment`."""
        adjusted = adjusted_medians if self.scoring.on_signs else adjusted_means
        rows, items = self.rows_to_estimate()
        if not self.scoring.on_logs:
            return adjusted(rows, items, len(self.labels))
        # Adjusted by a factor, since a difference could take a median to 0 or below.
        logs = adjusted(rows._replace(rewards=np.log(rows.rewards)), items, len(self.labels))
        return rounded(np.exp(logs), 14)

    @property
    def counts_wins(self) -> bool:
        """See `Experiment`."""
        return self.scoring.on_signs

    def wins(self, first: int, second: int) -> tuple[int, int, int]:
        """See `Experiment`."""
        leads = self.differences_on_items(first, second, False) * self.settings.sign
        return int(np.sum(leads > 0)), int(np.sum(leads < 0)), len(leads)

    def check_for_circle(self) -> None:
        """Withhold an answer by wins, if an arm outside it is certain to beat one inside."""
        if not self.scoring.on_signs or self.withheld:
            return
        if isinstance(self.settings.question, Cheapest):  # only a saved race can ask this
            self.note(Doubt("circle", NO_CHEAPEST_BY_WINS).withholding())
        if self.goal.winner < 0 or self.settings.question._has_mark:
            return
        answer, level = self.goal.answer(), self.goal.evidence.current_threshold()
        for inside, outside in product(answer, np.delete(range(len(self.labels)), answer)):
            leads = self.differences_on_items(outside, inside) * self.scoring.scale
            margin = -self.settings.epsilon
            if self.scoring.gains(leads, margin).sum() > 0 and (
                self.is_whole_population(leads) or self.scoring.evidence(leads)(margin) > level
            ):
                self.note(circle(self.labels[inside], self.labels[outside]))
                return

    def is_whole_population(self, values: Floats) -> bool:
        """Tell whether there is a value for every item that the claim is about."""
        return self.is_finite and 0 < len(values) == len(self.items)

    def tie_doubt(self) -> Doubt | None:
        """See `Experiment`."""
        tied, hub = [], self.reference(None)
        if self.settings.family._is_scale_free:
            hub = VALUE if self.settings.question._n_sides == 1 else hub
            for arm, label in enumerate(self.labels):
                differences = self.differences_on_items(arm, hub)
                if arm == hub or self.is_whole_population(differences):
                    continue
                if is_mostly_tied(commonest_count(differences), len(differences)):
                    tied.append(label)
        what = "scores of" if hub == VALUE else f"differences between {show(self.labels[hub])} and"
        return ties(what, tied)

    def bounds(self, values: Floats, low: float, high: float, level: float) -> tuple[float, float]:
        """Return bounds on the mean over the population."""
        if self.is_whole_population(values):
            middle = np.sort(values)[[(len(values) - 1) // 2, len(values) // 2]]
            mean = float(np.average(values, weights=self.scoring.weights))
            return tuple(middle) if self.scoring.on_signs else (mean, mean)
        return self.scoring.bounds(values, low, high, level)

    def _intervals(self) -> Floats:
        """See `Experiment`."""
        level = union_level(self.settings.delta, 2 * len(self.labels))
        return np.array([self._mean_bounds(arm, level) for arm in range(len(self.labels))])

    def _mean_bounds(self, arm: int, level: float) -> tuple[float, float]:
        return self.bounds(self.column(arm), self.scoring.low, self.scoring.high, level)

    def difference_bounds(self, reference: int, level: float) -> Floats:
        """See `Race`."""
        most, arms = self.scoring.high - self.scoring.low, range(len(self.labels))
        return np.array(
            [
                self.bounds(self.differences_on_items(arm, reference, False), -most, most, level)
                for arm in arms
            ]
        )

    def differences(self, reference: int, relative: bool) -> Floats:
        """See `Experiment`. By wins, a lift is one that half of the items reach."""
        if not (relative and self.scoring.on_signs):
            return super().differences(reference, relative)
        if not np.all(self.rows()[0].rewards > 0):
            raise ValueError("A lift on each item needs positive scores.")
        level = union_level(self.settings.delta, self.n_differences(reference))
        ratios = (np.divide(*self.shared(arm, reference)) for arm in range(len(self.labels)))
        return np.asarray(np.subtract([self.bounds(x, 0, math.inf, level) for x in ratios], 1))

    def reference_bounds(self, reference: int, level: float) -> Floats:
        """See `Race`."""
        return np.tile(self._mean_bounds(reference, level), (len(self.labels), 1))

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        return super().get_state() | {"rule": self.scoring.name}

    def coverage(self) -> Coverage:
        """See `Experiment`."""
        (arms, *_), items = self.rows()
        missing = len(self.items) - np.bincount(arms, minlength=len(self.labels))
        shared = int(np.sum(np.bincount(items) == len(self.labels)))
        return Coverage(len(self.items), shared, tuple(missing.tolist()), self.is_finite)

    def in_units(self, further: Floats) -> float | None:
        """See `Experiment`."""
        return float(np.ceil(further.max() * len(self.rows()[1]) / self.n_samples))

    def samples(self) -> list[tuple[Floats, Floats]]:
        """See `Experiment`."""
        return [(each, np.ones(len(each))) for each in map(self.column, range(len(self.labels)))]

    def best_evidence(self, first: int, second: int, shift: float) -> tuple[float, float]:
        """See `Experiment`."""
        gains = self.scoring.gains(
            self.differences_on_items(first, second) * self.scoring.scale,
            shift / self.scoring.width,
        )
        won = self.scoring.best_evidence(gains * self.scoring.first_weights(gains))
        return (0.0, won) if first == VALUE else (won, 0.0) if second == VALUE else (won / 2,) * 2

    def normal_cost(self, first: int, second: int) -> float:
        """See `Experiment`."""
        differences = self.differences_on_items(first, second)
        return (
            half_z_squared(differences.mean(), differences.var() / len(differences))
            if len(differences)
            else 0.0
        )
