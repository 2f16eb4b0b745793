"""What a live race on shared items and a log of one have in common."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import islice, product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from toptwo._core.support.state import State, require
from toptwo._data.adjusting import adjusted_means, adjusted_medians
from toptwo._data.labels import Label, check_arms
from toptwo._data.results import Results
from toptwo._designs.doubts import circle, commonest_count, is_mostly_tied, ties, wins_throughout
from toptwo._experiment.comparer import Comparer, Coverage, Vocabulary
from toptwo._experiment.forecasting import half_z_squared
from toptwo._model.doubt import Doubt
from toptwo._model.errors import raise_over_budget
from toptwo._model.families.base import _Family
from toptwo._model.families.bets import race_bets
from toptwo._model.goals.base import VALUE
from toptwo._model.margins import Margin
from toptwo._model.proofs import explain, limit_on
from toptwo._model.settings import Settings
from toptwo._utils.text import counted
from toptwo._utils.validation import MAX_ROWS, Floats, check_option, rounded, show

from .scoring import Scoring

# Identifies one score: its item's turn (its position in the race's order), and its arm.
Place: TypeAlias = tuple[int, int]


_WORDS = Vocabulary("shared items", group="item", groups="items", normal="differences")


def check_settings(
    given: Mapping[str, Any],
    labels: list[Label],
    family: _Family,
    traits: Set[str],
    n_items: int = MAX_ROWS,  # a log may grow and be judged again, so its bets ignore its length
    usual_prices: Any = None,
) -> Settings:
    """Return the settings of a race on so many items, with its own bets."""
    check_option("population", given.get("population", "auto"), ("auto", "finite", "infinite"))
    bets = race_bets(n_items)
    return Settings.check(given, labels, family, bets, {"items", *traits}, usual_prices)


def saved_settings(given: Mapping[str, Any], family: _Family, state: State) -> Settings:
    """Return the settings that a saved race began with."""
    labels, prices = check_arms(state["arms"]), state["spending"]["prices"]
    settings = check_settings(given, labels, family, {"estimator"}, usual_prices=prices)
    settings.set_state(state, has_bounded_bets=True)
    return settings


class SharedItems(Comparer):
    """Compares each pair of arms by their scores on the items that both have.

    The scores come from a live race, which takes the items in order, or from a log, which may have
    gaps.
    """

    no_more_items = "The items have run out, undecided."
    n_known = 0  # the number of scores that came from `known`, and so needed no call
    # A cache of `scores`, with the number of samples that it covers.
    _scores: tuple[int, dict[tuple[Label, Label], float]] = (0, {})

    def __init__(
        self, settings: Settings, items: Sequence[Label], is_finite: bool, scoring: Scoring
    ) -> None:
        super().__init__(settings)
        self.items, self.is_finite, self.scoring = items, is_finite, scoring
        self.counts_wins, self.has_ranks = scoring.on_signs, not scoring.on_signs
        self.words = _WORDS._replace(measure="typical result" if scoring.on_signs else "")
        self.asked: set[Place] = set()

    @abstractmethod
    def add_items(self, items: list[Label]) -> None:
        """Make room for the scores of more items."""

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
    def needed(self, in_play: Callable[[], list[int]]) -> Iterator[Place]:
        """Yield the places that are needed and are not pending. The caller makes each pending."""

    @abstractmethod
    def tell_all(self, places: list[Place], scores: list[float], costs: Floats | None) -> None:
        """Record scores that are valid and new, and judge all those that can be judged now."""

    def ask(self, n: int, budget: float, in_play: Callable[[], list[int]]) -> list[Place]:
        """Return the next n places, or as many as the budget allows, and make them pending."""
        asked: list[Place] = []
        money = budget if budget == math.inf else self.money_left(budget, self.pending())
        prices = self.spending.expected() if budget == math.inf else self.next_prices(budget)
        for place in islice(self.needed(in_play), n):
            if (money := money - prices[place[1]]) < 0:
                return asked or raise_over_budget(budget)
            self.asked.add(place)
            asked.append(place)
        return asked

    def waiting(self) -> str:
        """Return a message if many scores are held up by one that nobody has asked for, or ""."""
        return ""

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
        """See `Comparer`."""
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
        """Return the first arm's scores minus the second's. Either may be the goal's value.

        If the margins are relative and `as_margins` is true, it returns the logarithms of their
        ratios instead.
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
    def rows(self) -> Results:
        """Return the scores that are evidence, one for each arm and item."""

    @abstractmethod
    def rows_to_estimate(self) -> Results:
        """Return all the scores that may inform a guess, with their weights as their counts."""

    def estimates(self) -> Floats:
        """See `Comparer`."""
        adjusted = adjusted_medians if self.scoring.on_signs else adjusted_means
        rows = self.rows_to_estimate()
        if not self.scoring.on_logs:
            return adjusted(rows, len(self.labels))
        # Adjusted by a factor, since a difference could take a median to 0 or below.
        logs = adjusted(replace(rows, value=np.log(rows.value)), len(self.labels))
        return rounded(np.exp(logs), 14)

    def wins(self, first: int, second: int) -> tuple[int, int, int]:
        """See `Comparer`."""
        leads = self.differences_on_items(first, second, False) * self.settings.sign
        return int(np.sum(leads > 0)), int(np.sum(leads < 0)), len(leads)

    def check_for_circle(self) -> None:
        """Withhold an answer by wins, if an arm outside it is shown to beat one inside it."""
        if not self.scoring.on_signs or self.withheld:
            return
        # A race that an older release saved may ask a question that new races refuse.
        if limit := limit_on({"new", *self.settings.traits}):
            self.doubts.note(Doubt("circle", explain(limit)).withholding())
        if self.goal.winner < 0 or self.settings.question._has_mark:
            return
        answer, level = self.goal.answer(), self.goal.evidence.current_threshold()
        for inside, outside in product(answer, np.delete(range(len(self.labels)), answer)):
            leads = self.differences_on_items(outside, inside) * self.scoring.scale
            margin = -self.settings.epsilon
            if self.scoring.gains(leads, margin).sum() > 0 and (
                self.is_whole_population(leads) or self.scoring.evidence(leads)(margin) > level
            ):
                self.doubts.note(circle(self.labels[inside], self.labels[outside]))
                return

    def is_whole_population(self, values: Floats) -> bool:
        """Tell whether there is a value for every item that the claim is about."""
        return self.is_finite and 0 < len(values) == len(self.items)

    def tie_doubt(self, reference: int) -> Doubt | None:
        """See `Comparer`."""
        tied, hub = [], reference
        if self.settings.family._is_scale_free:
            hub = VALUE if self.settings.question._n_sides == 1 else hub
            for arm, label in enumerate(self.labels):
                differences = self.differences_on_items(arm, hub)
                if arm == hub or self.is_whole_population(differences):
                    continue
                n_alike = commonest_count(differences)
                if hub != VALUE and wins_throughout(differences, n_alike):
                    continue
                if is_mostly_tied(n_alike, len(differences)):
                    tied.append(label)
        what = "scores of" if hub == VALUE else f"differences between {show(self.labels[hub])} and"
        return ties(what, tied)

    def bounds(
        self, values: Floats, low: float, high: float, level: float, weights: Floats | None = None
    ) -> tuple[float, float]:
        """Return bounds on the mean over the population. Only a log passes `weights`."""
        if not self.is_whole_population(values):
            return self.scoring.bounds(values, low, high, level, weights)
        if self.scoring.on_signs:
            return tuple(np.sort(values)[[(len(values) - 1) // 2, len(values) // 2]])
        weights = self.scoring.weights if weights is None else weights
        if weights is not None and not weights.any():
            return low, high
        return (mean := float(np.average(values, weights=weights))), mean

    def _mean_bounds(self, arm: int, level: float) -> tuple[float, float]:
        return self.bounds(self.column(arm), self.scoring.low, self.scoring.high, level)

    def _difference_bounds(self, arm: int, reference: int, level: float) -> tuple[float, float]:
        differences, most = self.differences_on_items(arm, reference, False), self.largest_gap
        return self.bounds(differences, -most, most, level)

    def arm_bounds(self, level: float) -> Floats:
        """See `Comparer`."""
        return np.array([self._mean_bounds(arm, level) for arm in range(len(self.labels))])

    def difference_bounds(self, reference: int, n_claims: int) -> Floats:
        """See `Comparer`."""
        arms, level = range(len(self.labels)), self.level(n_claims)
        return np.array([self._difference_bounds(arm, reference, level) for arm in arms])

    def lift_bounds(self, reference: int, n_claims: int) -> Floats:
        """See `Comparer`. If arms are compared by wins, it is the median lift on single items."""
        if not self.scoring.on_signs:
            return super().lift_bounds(reference, n_claims)
        if not np.all(self.rows().value > 0):
            raise ValueError("A lift on each item needs positive scores.")
        level = self.level(n_claims)
        ratios = (np.divide(*self.shared(arm, reference)) for arm in range(len(self.labels)))
        return np.asarray(np.subtract([self.bounds(x, 0, math.inf, level) for x in ratios], 1))

    def reference_bounds(self, reference: int, level: float) -> Floats:
        """See `Comparer`."""
        return np.tile(self._mean_bounds(reference, level), (len(self.labels), 1))

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        return super().get_state() | {"rule": self.scoring.name}

    def coverage(self) -> Coverage:
        """See `Comparer`."""
        rows = self.rows()
        assert rows.item is not None
        missing = len(self.items) - np.bincount(rows.arm, minlength=len(self.labels))
        shared = int(np.sum(np.bincount(rows.item.codes) == len(self.labels)))
        return Coverage(len(self.items), shared, tuple(missing.tolist()), has_gaps=False)

    def _n_items_seen(self) -> int:
        return int(self.counts().max())

    def scope(self) -> Iterator[str]:
        """See `Comparer`."""
        coverage, item, question = self.coverage(), self.words.group, self.settings.question
        items, n_missing = counted(coverage.total, item), sum(coverage.missing)
        if self.is_finite:
            yield (
                f"The result is about these scores on these {items}. It says nothing of other "
                f"{item}s, or of another run on these."
            )
        else:
            n_seen = self._n_items_seen()
            yield f"The result applies to new {item}s like these, not only to the {n_seen:,} seen."
        if coverage.has_gaps:
            shared = f"{coverage.shared:,}" if coverage.shared else "none"
            how = "Each pair is compared on the items that both have."
            if self.is_finite:
                how = "A missing score could be anything, so a claim must hold whatever it is."
            yield (
                f"{counted(n_missing, 'score')} {'is' if n_missing == 1 else 'are'} missing, and "
                f"{shared} of the {items} {'has' if coverage.shared < 2 else 'have'} every arm. "
                f"{how}"
            )
        if not self.counts_wins:
            return
        yield f"The claim is about which arm wins more {item}s, and not about by how much."
        if question._within or self.settings.epsilon:
            yield (
                "A margin works as a head start: it improves each of an arm's results before they "
                "are compared."
            )
        if not question._has_mark and len(self.labels) > 2:
            yield "Wins could go round in a circle. The claim assumes that the arms have an order."

    def in_groups(self, further: Floats) -> float | None:
        """See `Comparer`."""
        return float(np.ceil(further.max() * len(self.rows()) / self.n_samples))

    def samples(self) -> list[tuple[Floats, Floats]]:
        """See `Comparer`."""
        return [(each, np.ones(len(each))) for each in map(self.column, range(len(self.labels)))]

    def gains(self, first: int, second: int, margin: Margin) -> Floats:
        """Return what is bet on for each item that both arms have, times the item's weight."""
        leads = self.differences_on_items(first, second) * self.scoring.scale
        gains = self.scoring.gains(leads, margin.shift / self.scoring.width)
        return gains * self.scoring.first_weights(gains)

    def best_evidence(self, first: int, second: int, shift: float) -> tuple[float, float]:
        """See `Comparer`."""
        won = self.scoring.best_evidence(self.gains(first, second, self.settings.margin(shift)))
        return (0.0, won) if first == VALUE else (won, 0.0) if second == VALUE else (won / 2,) * 2

    def normal_cost(self, first: int, second: int) -> float:
        """See `Comparer`."""
        differences = self.differences_on_items(first, second)
        return (
            half_z_squared(differences.mean(), differences.var() / len(differences))
            if len(differences)
            else 0.0
        )
