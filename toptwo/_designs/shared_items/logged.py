"""A log of scores on shared items, with gaps and in no order."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from toptwo._core.support.state import State, require
from toptwo._data.adjusting import adjusted_means, weighted_means
from toptwo._data.groups import Codes, Groups, numbered, of_cells
from toptwo._data.labels import Label, as_labels, check_distinct
from toptwo._data.late import LateResults
from toptwo._data.results import Results, balancing_weights
from toptwo._designs.tournament import Tournament, as_merits
from toptwo._experiment.comparer import Coverage, MarginTest
from toptwo._model.doubt import Doubt
from toptwo._model.entries import unknown_arm
from toptwo._model.families.base import _Family
from toptwo._model.goals.base import VALUE
from toptwo._model.margins import Margin
from toptwo._model.settings import Settings
from toptwo._utils.spelling import setting
from toptwo._utils.validation import Floats, show

from .comparer import Place, SharedItems, saved_settings
from .scoring import Scoring, rule_for

_ROUNDING = 1e-13  # the most floating-point error in a scaled mean that has weights or a factor


class LoggedRace(SharedItems):
    """Compares arms on a log of scores. An item's turn is its position in `items`.

    The arrays named `row_*` have an entry for each arm and item that has a score, sorted by arm and
    then by item. Only `analyze` gives the items weights or strata, so those are never saved.
    """

    saved_as = "log"
    no_more_items = "The items have run out, undecided. Name more with add_items."

    def __init__(
        self, settings: Settings, items: Sequence[Label], is_finite: bool, rule: str
    ) -> None:
        super().__init__(settings, items, is_finite, Scoring(settings, rule, math.inf, False))
        adds = self.scoring.is_bounded or self.scoring.on_signs
        self.tournament = Tournament(self, settings, adds, self._is_tied, self.in_order)
        self.arms, self.goal = self.tournament.arms, self.tournament.goal
        self.late = LateResults(len(self.labels), "arm", "item", "value", "count")
        self._late_places: set[Place] = set()
        self.weights: Floats | None = None  # by item
        self.strata: Codes | None = None
        self.keep(_at_places([], []))

    @classmethod
    def of(cls, scores: Results, settings: Settings) -> Self:
        """Return a race that has tested the stopping rule once on a log."""
        assert scores.item is not None
        items, turns = scores.item
        log = cls(settings, items, settings.given.get("population") == "finite", rule_for(settings))
        if scores.weight is not None:
            log.weights = of_cells(turns, scores.weight, len(items))
        if scores.stratum is not None:
            log.strata = of_cells(turns, scores.stratum, len(items))
        is_whole = scores.count.all()
        log.keep(log.clipped(scores if is_whole else scores.take(np.flatnonzero(scores.count))))
        log.test_again()
        return log

    @classmethod
    def restore(cls, given: Mapping[str, Any], family: _Family, state: State) -> Self:
        """See `Comparer`."""
        settings, items = saved_settings(given, family, state), as_labels("items", state["items"])
        (log := cls(settings, items, bool(state["is_finite"]), state["rule"])).set_state(state)
        return log

    def keep(self, rows: Results) -> None:
        """Replace all the scores with these. Several rows for one arm and item are averaged."""
        assert rows.item is not None
        places = numbered(rows.arm, rows.item.codes)
        self.row_arms, self.row_items = (
            of_cells(places, codes).astype(np.int64) for codes in (rows.arm, rows.item.codes)
        )
        self.row_counts = np.bincount(places, rows.count).astype(float)
        means = np.bincount(places, rows.value * (rows.count / self.row_counts[places]))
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

    def _weights_of(self, items: Codes) -> Floats | None:
        """Return these items' weights, if there are any. All are 0 if a stratum has no item."""
        if self.strata is not None:
            return balancing_weights(self.strata[items], self.strata.max(initial=0) + 1)
        return None if self.weights is None else self.weights[items]

    def _shared_weights(self, first: int, second: int) -> Floats | None:
        if self.weights is None and self.strata is None:
            return None
        if VALUE in (first, second):
            return self._weights_of(self.items_of[max(first, second)])
        own, other = self.items_of[first], self.items_of[second]
        return self._weights_of(np.intersect1d(own, other, assume_unique=True))

    def _leads(self, first: int, second: int, margin: Margin) -> tuple[Floats, float]:
        """Return the first arm's scaled leads on the shared items, and the head start to add."""
        scoring = self.scoring
        if not (margin.is_ratio and scoring.is_bounded):
            leads = self.differences_on_items(first, second) * scoring.scale
            return leads, margin.shift / scoring.width
        factor, extra = margin.head_start(scoring.low, scoring.high)
        high, low = (x - scoring.low for x in self.shared(*(first, second)[:: self.settings.sign]))
        return (factor * high - low) / scoring.width, extra

    def gains(self, first: int, second: int, margin: Margin) -> Floats:
        """See `SharedItems`."""
        gains = self.scoring.gains(*self._leads(first, second, margin))
        return (
            gains if (weights := self._shared_weights(first, second)) is None else gains * weights
        )

    @property
    def _fills_gaps(self) -> bool:
        """Whether each missing score is taken to be the worst possible for the claim.

        That is so for a finite population, unless the user trusts "gaps". That trust says that the
        scores at hand are a random sample of all of them.
        """
        return self.is_finite and "gaps" not in self.doubts.trusted

    def bounds(
        self, values: Floats, low: float, high: float, level: float, weights: Floats | None = None
    ) -> tuple[float, float]:
        """See `SharedItems`."""
        if not self._fills_gaps:
            return super().bounds(values, low, high, level, weights)
        n_missing = len(self.items) - len(values)
        least, most = (np.append(values, np.full(n_missing, end)) for end in (low, high))
        return (
            super().bounds(least, low, high, level, weights)[0],
            super().bounds(most, low, high, level, weights)[1],
        )

    def _mean_bounds(self, arm: int, level: float) -> tuple[float, float]:
        if arm == VALUE:
            return self.settings.question._value, self.settings.question._value
        items = self.items_of[arm]
        if self._fills_gaps:  # in the order that `bounds` gives them
            items = np.append(items, np.delete(np.arange(len(self.items)), items))
        low, high = self.scoring.low, self.scoring.high
        return self.bounds(self.column(arm), low, high, level, self._weights_of(items))

    def _difference_bounds(self, arm: int, reference: int, level: float) -> tuple[float, float]:
        differences, most = self.differences_on_items(arm, reference, False), self.largest_gap
        if self._fills_gaps and self.scoring.is_bounded and len(differences) < len(self.items):
            own, other = self._mean_bounds(arm, level), self._mean_bounds(reference, level)
            return own[0] - other[1], own[1] - other[0]
        return self.bounds(differences, -most, most, level, self._shared_weights(arm, reference))

    def without_replacement(self, counts: Floats, in_play: list[int]) -> Floats:
        """See `Comparer`. A finite population needs the rest of its scores, and no more."""
        if not self.is_finite:
            return counts
        n_missing = np.array([len(self.items) - len(each) for each in self.items_of])
        return np.asarray(self.counts() + n_missing * np.isin(range(len(counts)), in_play))

    def _exact_lead(self, first: int, second: int, margin: Margin) -> float | None:
        """Return the first arm's least possible lead over a finite population.

        A lead that could be only floating-point error is returned as 0. It returns None if the
        scores are a sample, so that the lead must be tested.
        """
        if not self.is_finite:
            return None
        scoring, gains = self.scoring, self.scoring.gains(*self._leads(first, second, margin))
        n_missing = len(self.items) - len(gains)
        if n_missing and not self._fills_gaps:
            return None
        if scoring.on_signs:
            return float(gains.sum() - n_missing)
        weights = self._shared_weights(first, second)
        if n_missing or (weights is not None and not weights.any()):
            # The scores at hand are no random sample of the rest.
            high, low = (
                self._mean_bounds(x, math.inf) for x in (first, second)[:: self.settings.sign]
            )
            lead = (high[0] - low[1] + margin.shift) / scoring.width
            if margin.is_ratio:
                lead = (margin.head_start(0, 1)[0] * high[0] - low[1]) / scoring.width
        else:
            lead = float(np.average(gains, weights=weights))
        rounding = 4e-16 * np.abs(self.row_scores).max() / scoring.width
        if weights is not None or margin.is_ratio:
            rounding = max(rounding, _ROUNDING)
        return lead if abs(lead) > rounding else 0.0

    def log_evidence(self, first: int, second: int, margin: Margin) -> float:
        """See `Pairwise`."""
        if (lead := self._exact_lead(first, second, margin)) is not None:
            return math.inf if lead > 0 else -math.inf
        leads, head_start = self._leads(first, second, margin)
        return self.scoring.evidence(leads, self._shared_weights(first, second))(head_start)

    def other_doubts(self) -> list[Doubt]:
        """See `Comparer`."""
        n_gaps = len(self.labels) * len(self.items) - len(self.row_arms)
        if not (self.is_finite and n_gaps and len(self.row_arms)):
            return []
        gaps = f"The claim is about these items, and {n_gaps:,} of their scores are missing."
        if not self._fills_gaps:
            return [Doubt("gaps", gaps).overruled()]
        doubt = Doubt("gaps", f"{gaps} Each is taken to be the worst possible score for the claim.")
        if self.goal.winner >= 0 and not self.withheld:
            return [doubt]
        remedy = (
            "Score them, or if the scores that you have were chosen at random, give "
            f"{setting(trust='gaps')}."
        )
        doubt = doubt._replace(remedy=remedy)
        return [doubt.withholding() if self._would_stop_on_trust() else doubt]

    def _would_stop_on_trust(self) -> bool:
        trusting = replace(self.settings, trust=["gaps"])
        other = LoggedRace(trusting, self.items, True, self.scoring.name)
        other.weights, other.strata = self.weights, self.strata
        other.keep(self.rows())
        other.test_again()
        return other.goal.winner >= 0 and not other.withheld

    def _is_tied(self, first: int, second: int, margin: Margin) -> bool:
        return self.is_finite and (
            self.is_whole_population(self.differences_on_items(first, second))
            and self._exact_lead(first, second, margin) == 0
        )

    def lead(self, first: int, second: int, margin: Margin) -> float:
        """See `Pairwise`."""
        return float(self.gains(first, second, margin).sum())

    def ranks_test(self, n_claims: int) -> Callable[[int, int], bool]:
        """See `Comparer`."""
        return self.tournament.ranks_test(n_claims)

    def margin_test(self, is_ratio: bool) -> MarginTest:
        """See `Comparer`."""
        return self.tournament.margin_test(is_ratio)

    def normal_cost(self, first: int, second: int) -> float:
        """See `Comparer`. It is 0 with weights or ratios, which have no proof for normal results.

        The report then does not suggest that family.
        """
        is_plain = self.weights is None and self.strata is None and not self.settings.is_relative
        return super().normal_cost(first, second) if is_plain else 0.0

    def merits(self) -> Floats:
        """See `Comparer`."""
        return self._effects

    def estimates(self) -> Floats:
        """See `Comparer`."""
        return self._estimates.copy()

    @cached_property
    def _estimates(self) -> Floats:
        return super().estimates()

    @cached_property
    def _effects(self) -> Floats:
        """Each arm's merit: its effect in a fit of arms and items to the scores.

        If arms are compared by wins, the fit is to each score's rank on its item.
        """
        rows, items, sign = self.rows(), self.row_items, self.settings.sign
        if not self.scoring.on_signs:
            return as_merits(self._estimates, rows.value[:1].sum(), sign)
        levels = np.unique(rows.value, return_inverse=True)[1] + items * len(items)
        ordered = np.sort(levels)
        below = np.searchsorted(ordered, levels) - np.searchsorted(ordered, items * len(items))
        above = np.searchsorted(ordered, (items + 1) * len(items))
        above -= np.searchsorted(ordered, levels, "right")
        # Divide by the number of rivals on the item, or an item with many arms would count for
        # more.
        shares = (below - above) / (np.bincount(items)[items] - 1).clip(1)
        ranks = Results.of(rows.arm, shares, item=rows.item)
        return as_merits(adjusted_means(ranks, len(self.labels)), 0, sign)

    def rows_to_estimate(self) -> Results:
        """See `SharedItems`. Each item counts as it does in the claim, however many rows it had."""
        if (weights := self._weights_of(np.arange(len(self.items)))) is None:
            return replace(self.rows(), count=np.ones(len(self.row_items)))
        rows = replace(self.rows(), count=weights[self.row_items])
        return rows.take(np.flatnonzero(rows.count))

    def test_again(self) -> None:
        """See `Comparer`."""
        self.tournament.test()
        if len(self.row_arms):
            self.check_for_circle()

    def in_order(self, leading: list[int]) -> list[int]:
        """See `Comparer`. If arms are compared by wins, those that lose to the fewest go first."""
        if not self.scoring.on_signs:
            return leading
        return sorted(
            leading, key=lambda arm: sum(self.lead(arm, other, Margin()) < 0 for other in leading)
        )

    def judged_counts(self) -> Floats:
        """See `Pairwise`."""
        return np.bincount(self.row_arms, self.row_counts, len(self.labels)).astype(float)

    @property
    def n_late(self) -> int:
        """See `Comparer`."""
        return int(self.late.n_results)

    def counts(self) -> NDArray[np.int64]:
        """See `Comparer`."""
        return self.late.added_to_counts(self.judged_counts())

    def means(self) -> Floats:
        """See `Comparer`."""
        if self.strata is not None:
            cells = numbered(self.row_arms, self.strata[self.row_items])
            rows = replace(self.rows(), count=1 / np.bincount(cells)[cells])
            return weighted_means(rows, len(self.labels))
        if self.weights is not None:
            return weighted_means(self.rows_to_estimate(), len(self.labels))
        means = [each.mean() if len(each) else np.nan for each in self.scores_of]
        return self.late.added_to_means(means, list(map(len, self.scores_of)))

    def remarks(self) -> list[str]:
        """See `Comparer`."""
        if self.is_finite or (self.weights is None and self.strata is None):
            return []
        return [
            "The claim is about items with these weights. It holds at later looks only if the "
            "weights stay the same."
        ]

    def rows(self) -> Results:
        """See `SharedItems`."""
        items = Groups(self.items, self.row_items)
        return Results(self.row_arms, self.row_scores, self.row_counts, item=items)

    def column(self, arm: int) -> Floats:
        """See `SharedItems`."""
        return self.scores_of[arm]

    def told(self) -> Iterator[tuple[Place, float]]:
        """See `SharedItems`."""
        rows = self.rows().followed_by(self.late.results())
        assert rows.item is not None
        places = zip(rows.item.codes.tolist(), rows.arm.tolist(), strict=True)
        return zip(places, rows.value.tolist(), strict=True)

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
        """See `SharedItems`."""
        if self.is_finite:
            raise ValueError(
                "A finite population has only its own items. To add some, call fit again with all "
                "the rows."
            )
        check_distinct("items, with those of the log,", [*self.items, *items])
        self.items = [*self.items, *items]
        vars(self).pop("_turns", None)

    def coverage(self) -> Coverage:
        """See `Comparer`. An item that is only planned does not count."""
        found = super().coverage()
        n_seen = int(np.count_nonzero(np.bincount(self.row_items)))
        n_planned = 0 if self.is_finite else found.total - n_seen
        missing = tuple(each - n_planned for each in found.missing)
        return Coverage(found.total - n_planned, found.shared, missing, has_gaps=any(missing))

    def _n_items_seen(self) -> int:
        return self.coverage().total

    def has(self, place: Place) -> bool:
        """See `SharedItems`."""
        return place[0] in self.items_of[place[1]] or place in self._late_places

    def needed(self, in_play: Callable[[], list[int]]) -> Iterator[Place]:
        """See `SharedItems`. They are the gaps of the arms in play."""
        turns = np.arange(len(self.items))
        gaps = (
            zip(np.delete(turns, self.items_of[arm]).tolist(), repeat(arm)) for arm in in_play()
        )
        return (place for place in heapq.merge(*gaps) if place not in self.asked)

    def tell_all(self, places: list[Place], scores: list[float], costs: Floats | None) -> None:
        """See `SharedItems`."""
        self.asked.difference_update(places)
        rows = self.clipped(_at_places(places, scores))
        if self.goal.winner >= 0:
            self.late.add(rows)
            self._late_places.update(places)
        elif places:
            self.keep(self.rows().followed_by(rows))
            self.test_again()

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        columns = self.row_arms, self.row_items, self.row_scores, self.row_counts
        return super().get_state() | {
            "items": list(self.items),
            "is_finite": self.is_finite,
            "log": np.column_stack(columns).ravel(),
            **self.late.get_state(),
            **self.tournament.get_state(),
            "asked": sorted(self.asked),
        }

    def set_state(self, state: State) -> None:
        """See `Saves`."""
        accepts = self.settings.family._accepts_mean
        arms, turns, scores, counts = np.reshape(state["log"], (-1, 4)).T
        for places, names in (arms, self.labels), (turns, self.items):
            require("log", np.all((places >= 0) & (places < len(names))))
        require("log", np.all(accepts(scores) & (counts >= 1)))
        items = Groups(self.items, turns.astype(np.intp))
        self.keep(Results(arms.astype(np.intp), scores, counts, item=items))
        self.late.restore(state["late"], accepts)
        late = np.reshape(state["late"], (-1, 4)).tolist()
        self._late_places = {self.checked_place(turn, arm) for arm, turn, *_ in late}
        self.asked = {self.checked_place(*place) for place in state["asked"]}
        self.tournament.rank()
        super().set_state(state)
        if not self.tournament.restore(state):
            self.test_again()


def _at_places(places: list[Place], scores: list[float]) -> Results:
    turns, arms = np.array(places, np.intp).reshape(-1, 2).T
    return Results.of(arms, scores, item=Groups((), turns))
