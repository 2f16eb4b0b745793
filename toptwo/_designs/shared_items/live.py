"""A live paired race. Results come in any order, and become evidence in the order of the items."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from toptwo._core.races.loop import RaceLoop
from toptwo._core.races.pacing import PacedLoop
from toptwo._core.races.paired import PairedEvidence, PooledPairedEvidence
from toptwo._core.races.rivals import RivalLoop
from toptwo._core.races.scores import Scores
from toptwo._core.races.signs import SignEvidence
from toptwo._core.support.state import State, require
from toptwo._data.adjusting import weighted_means
from toptwo._data.groups import Groups
from toptwo._data.items import check_items
from toptwo._data.labels import Label
from toptwo._data.results import Results
from toptwo._data.spending import Result
from toptwo._designs.independent.weighting import share_for_leader
from toptwo._experiment.comparer import Saves
from toptwo._model import seeds
from toptwo._model.entries import unknown_arm
from toptwo._model.families.base import _Family
from toptwo._model.settings import Settings
from toptwo._utils.validation import Floats, is_number, show

from .comparer import Place, SharedItems, saved_settings
from .scoring import RULES, Scoring, rule_for

# The share of delta for the comparison with the leader (w in docs/races.rst).
_LEADER_WEIGHT, _HALFWAY_EPSILON = 0.8, 0.025
_MANY_WAITING = 100  # once this many scores are waiting to be judged, the user is told why


class RaceRule(NamedTuple):
    """All that a race keeps of the rule that it began with, besides its settings."""

    name: str  # the name of its entry in `RULES`
    leader_weight: float
    may_pace: bool  # whether a budget makes it set arms aside

    @classmethod
    def choose(cls, settings: Settings) -> Self:
        """Return the rule for a new race."""
        name = rule_for(settings)
        may_pace = bool(settings.question._n_places) and RULES[name].duel != "signs"
        return cls(name, share_for_leader(_LEADER_WEIGHT, _HALFWAY_EPSILON, settings), may_pace)


class LiveRace(SharedItems):
    """A race that takes the items in its own random order.

    An arm's evidence is always its scores on the first so many items of that order. A score that
    comes early waits in `aside` until its turn.
    """

    saved_as = "paired"
    arms: Scores

    def __init__(
        self,
        settings: Settings,
        items: Sequence[Label],
        order: NDArray[np.intp],
        rule: RaceRule,
        weights: Floats | None = None,
    ) -> None:
        is_finite, labels = settings.given.get("population") != "infinite", settings.labels
        by_turn = None if weights is None else weights[order]
        scoring = Scoring(settings, rule.name, len(items) if is_finite else math.inf, True, by_turn)
        super().__init__(settings, items, is_finite, scoring)
        # `order` gives the item at each turn. The weights are by item, and the largest is 1.
        self.order, self.weights = order, weights
        self.arms = Scores(
            len(labels),
            settings.maximize,
            settings.epsilon,
            scoring.width,
            len(items),
            scoring.on_logs,
        )
        if by_turn is not None:
            self.arms.set_weights(by_turn)
        if settings.price_list is not None:
            self.arms.set_prices(settings.price_list.tolist())
        shared = self.arms, self.threshold_at(settings.delta), scoring.duel, self.is_finite
        pools = scoring.rule.pools
        self.leader_weight = rule.leader_weight * (pools and scoring.is_bounded and len(labels) > 2)
        if pools:
            evidence: PairedEvidence = PooledPairedEvidence(
                *shared, self.leader_weight, scoring.is_bounded
            )
        else:
            evidence = (SignEvidence if scoring.on_signs else PairedEvidence)(*shared)
        self.goal = settings.question._compile(evidence, self.arms)
        self.loop: RaceLoop = (
            PacedLoop(self.goal, settings.question._n_places)
            if rule.may_pace
            else (RivalLoop if settings.question._takes_one_rival else RaceLoop)(self.goal)
        )
        self.loop.start()
        self.aside: dict[Place, float] = {}  # scores that are not evidence, or not yet
        self.costs_aside: dict[Place, float] = {}  # the costs of those scores, where known
        self.known: dict[Place, float] = {}  # scores given beforehand, which it may never reach
        self.notes: list[str] = []  # for the report, from whatever makes the calls
        self._queue: list[Place] = []  # a heap with the next place to consider for each wanted arm
        self._queued_for = -1  # the loop's `n_changes` when the queue was built
        self._missing: list[int] = []  # arms of the step that may have no score yet

    @classmethod
    def begin(
        cls, settings: Settings, items: Sequence[Label], weights: Floats | None, budget: float
    ) -> Self:
        """Return a new race, with the items in a random order."""
        rng = seeds.stream(seeds.seed_sequence(settings.random_state), seeds.ALGORITHM)
        order = rng.permutation(len(items)).astype(np.intp, copy=False)
        race = cls(settings, items, order, RaceRule.choose(settings), weights)
        race.pace(budget)
        return race

    @classmethod
    def restore(cls, given: Mapping[str, Any], family: _Family, state: State) -> Self:
        """See `Comparer`."""
        items = check_items(state["items"])
        order = state.counts("order", len(items)).astype(np.intp)
        require("order", np.array_equal(np.sort(order), np.arange(len(items))))
        require("leader_weight", 0 <= state["leader_weight"] < 1)
        weights = None if state["weights"] is None else state.numbers("weights", len(items))
        require("weights", weights is None or np.all((weights > 0) & (weights <= 1)))
        require("weights", weights is None or family._is_bounded)
        settings = saved_settings(given, family, state)
        rule = RaceRule(state["rule"], state["leader_weight"], bool(state["may_pace"]))
        require("may_pace", RaceRule.choose(settings).may_pace or not rule.may_pace)
        (race := cls(settings, items, order, rule, weights)).set_state(state)
        return race

    def replayed(self, changes: Mapping[Place, float]) -> Self:
        """Return a new race that has been told the same scores, but with these ones changed.

        The new race goes as far as those scores take it.
        """
        rule = RaceRule(self.scoring.name, self.leader_weight, isinstance(self.loop, PacedLoop))
        race = type(self)(self.settings, self.items, self.order, rule, self.weights)
        race.pace(self.budget)
        scores = dict(self.told()) | dict(changes)
        race.tell_all(list(scores), list(scores.values()), None)
        return race

    def add_items(self, items: list[Label]) -> None:
        """See `SharedItems`."""
        raise ValueError("A live race keeps the items that it began with.")

    @property
    def exhausted(self) -> bool:
        """Whether the items have run out, undecided."""
        return not self.loop.n_in_step and self.goal.winner < 0

    @property
    def budget(self) -> float:
        """The budget that it paces itself to."""
        return self.loop.budget if isinstance(self.loop, PacedLoop) else math.inf

    def pace(self, budget: float) -> bool:
        """See `Comparer`."""
        if budget == self.budget or not isinstance(self.loop, PacedLoop):
            return False
        self.catch_up()
        self._missing = []
        self.loop.set_budget(budget)
        self.catch_up()
        return True

    def is_out_of_money(self) -> bool:
        """See `Comparer`."""
        if self.budget == math.inf or not (places := self.awaited()):
            return False
        prices = self.next_prices(self.budget)[[arm for _, arm in places]]
        return bool(prices.sum() > self.money_left(self.budget))

    def awaited(self) -> list[Place]:
        """Return the places that the next step still lacks."""
        return [place for place in self.next_round() if place not in self.aside]

    def waiting(self) -> str:
        """See `SharedItems`."""
        if len(self.aside) < max(_MANY_WAITING, 5 * len(self.labels)):
            return ""
        places = [place for place in self.awaited() if place not in self.asked]
        if not places or self.is_out_of_money():
            return ""
        return (
            f"{len(self.aside):,} scores are not evidence yet, since the race takes the items in "
            f"its own random order. It waits for {self.describe(places[0])}. Score the pairs that "
            "ask() gives, or judge scores that you already have with fit."
        )

    @property
    def n_samples(self) -> int:
        """See `Comparer`."""
        return int(self.arms.n_samples) + len(self.aside)

    def counts(self) -> NDArray[np.int64]:
        """See `Comparer`."""
        counts = np.array(self.arms.get_counts(), np.int64)
        np.add.at(counts, [arm for _, arm in self.aside], 1)
        return counts

    def means(self) -> Floats:
        """See `Comparer`."""
        if self.weights is not None:
            means = weighted_means(self._with_others(self.aside), len(self.labels))
            return means.clip(self.scoring.low, self.scoring.high)
        sums = np.nan_to_num(self.arms.get_means()) * self.arms.get_counts()
        np.add.at(sums, [arm for _, arm in self.aside], list(self.aside.values()))
        with np.errstate(invalid="ignore"):
            return np.asarray(sums / self.counts()).clip(self.scoring.low, self.scoring.high)

    def column(self, arm: int) -> Floats:
        """See `SharedItems`."""
        return self.arms.column(arm)

    def shared(self, first: int, second: int) -> tuple[Floats, Floats]:
        """See `SharedItems`."""
        n_items = min(self.arms.count_of(first), self.arms.count_of(second))
        return self.column(first)[:n_items], self.column(second)[:n_items]

    def rows(self) -> Results:
        """See `SharedItems`."""
        counts = np.array(self.arms.get_counts(), np.intp)
        arms = np.repeat(np.arange(len(counts)), counts)
        scores = np.concatenate([*map(self.column, range(len(counts)))])
        turns = np.arange(len(arms)) - (np.cumsum(counts) - counts)[arms]
        return Results.of(arms, scores, item=Groups((), turns))

    def learn_of(self, known: Mapping[tuple[Label, Label], Any]) -> None:
        """Keep scores that the user already has. They inform estimates, and are not evidence."""
        family, items = self.settings.family, set(self.items if known else ())
        for (arm, item), score in known.items():
            score = score.score if isinstance(score, Result) else score
            if arm in self.index and item in items and is_number(score) and family._accepts(score):
                self.known[int(self._turns[item]), self.index[arm]] = family._as_counted(score)

    def rows_to_estimate(self) -> Results:
        """See `SharedItems`."""
        return self._with_others(self.known | self.aside)

    def _with_others(self, scores_by_place: Mapping[Place, float]) -> Results:
        """Return the evidence and these scores, with their items' weights as their counts."""
        others = [
            (turn, arm, score)
            for (turn, arm), score in scores_by_place.items()
            if turn >= self.arms.count_of(arm)
        ]
        turns, arms, scores = np.reshape(others, (-1, 3)).T
        more = Results.of(arms, scores, item=Groups((), turns.astype(np.intp)))
        rows, weights = self.rows().followed_by(more), self.scoring.weights
        assert rows.item is not None
        return rows if weights is None else replace(rows, count=weights[rows.item.codes])

    def remarks(self) -> list[str]:
        """See `Comparer`."""
        weighted = "" if self.weights is None else "The claim is about the weighted mean."
        return list(filter(None, [weighted, *self.notes, self.waiting()]))

    def test_again(self) -> None:
        """See `Comparer`."""
        if self.arms.n_samples:
            self.goal.test_now()
            self.loop.start()
            self.check_for_circle()
        self.catch_up()

    def ranks_test(self, n_claims: int) -> Callable[[int, int], bool]:
        """See `Comparer`."""
        level, scoring = self.level(n_claims), self.scoring
        columns = list(map(self.column, range(len(self.labels))))

        def beats(first: int, second: int) -> bool:
            n_items = min(len(columns[first]), len(columns[second]))
            leads = (columns[first][:n_items] - columns[second][:n_items]) * scoring.scale
            if self.is_whole_population(leads):
                return self.goal.evidence.lead_in(first, second, 0) > 0
            return scoring.duel.log_evidence(leads, 0) > level

        return beats

    def target(self, n_samples: float) -> float:
        """See `Comparer`."""
        saved = 0 if self.settings.epsilon else self.leader_weight * (len(self.labels) - 2)
        return super().target(n_samples) - math.log1p(saved)

    def without_replacement(self, counts: Floats, in_play: list[int]) -> Floats:
        """See `Comparer`."""
        if not self.is_finite:
            return counts
        if not self.scoring.is_bounded:
            return np.minimum(counts, len(self.items))
        done = self.counts()
        return np.asarray(
            done + 1 / (1 / (counts - done).clip(1e-9) + 1 / (len(self.items) - done).clip(1e-9))
        )

    def told(self) -> Iterator[tuple[Place, float]]:
        """See `SharedItems`."""
        yield from self.aside.items()
        for arm in range(len(self.labels)):
            yield from (((turn, arm), x) for turn, x in enumerate(self.column(arm).tolist()))

    def name(self, place: Place) -> tuple[Label, Label]:
        """See `SharedItems`."""
        return self.labels[place[1]], self.items[self.order[place[0]]]

    @cached_property
    def _turns(self) -> Any:
        turns = np.empty_like(self.order)
        turns[self.order] = np.arange(len(turns))
        if isinstance(self.items, range):
            return turns
        return dict(zip(self.items, turns.tolist(), strict=True))

    def place(self, arm: Label, item: Label) -> Place:
        """See `SharedItems`."""
        if arm not in self.index:
            raise unknown_arm(arm, self.index)
        is_counted = isinstance(self.items, range)
        if not ((type(item) is int and item in self.items) if is_counted else item in self._turns):
            raise ValueError(f"Unknown item {show(item)}. The items are {show(self.items)}.")
        return int(self._turns[item]), self.index[arm]

    def has(self, place: Place) -> bool:
        """See `SharedItems`."""
        return place[0] < self.arms.count_of(place[1]) or place in self.aside

    def next_place(self, last_turn: float = math.inf) -> Place | None:
        """Return the first place that is needed and is not pending."""
        if self._queued_for != self.loop.n_changes:
            self._queue = sorted((self.arms.count_of(arm), arm) for arm in self.loop.get_wanted())
            self._queued_for = self.loop.n_changes
        while self._queue and (place := self._queue[0])[0] <= min(last_turn, len(self.items) - 1):
            if not (place in self.asked or self.has(place)):
                return place
            heapq.heapreplace(self._queue, (place[0] + 1, place[1]))
        return None

    def next_round(self) -> list[Place]:
        """Return the places of the next item, or none once the race is over."""
        if not self.loop.n_in_step:
            return []
        return [(self.loop.turn, arm) for arm in self.loop.get_step()]

    def needed(self, in_play: Callable[[], list[int]]) -> Iterator[Place]:
        """See `SharedItems`."""
        return iter(self.next_place, None)

    def release(self, place: Place) -> None:
        """See `SharedItems`."""
        super().release(place)
        self._queued_for = -1

    def release_all(self) -> None:
        """Let every pending place be asked for again."""
        self.asked, self._queued_for = set(), -1

    def tell(self, place: Place, score: float, cost: float = math.nan) -> None:
        """Keep a valid score that is new. Call `catch_up` afterwards."""
        self.aside[place] = self._clipped_score(score)
        self.asked.discard(place)
        if not math.isnan(cost):
            self.costs_aside[place] = cost

    def _clipped_score(self, score: float) -> float:
        within = float(self.settings.family._as_counted(score))
        self.n_clipped += within != score
        return within

    def tell_all(self, places: list[Place], scores: list[float], costs: Floats | None) -> None:
        """See `SharedItems`."""
        for at, (place, score) in enumerate(zip(places, scores, strict=True)):
            self.tell(place, score, math.nan if costs is None else costs[at])
        self.catch_up()

    def catch_up(self) -> None:
        """Take each next step for which all the scores have come."""
        loop = self.loop
        while loop.n_in_step:
            turn, missing = loop.turn, self._missing or loop.get_step()
            while missing and (turn, missing[-1]) in self.aside:
                missing.pop()
            self._missing = missing
            if missing:
                return
            step = loop.get_step()
            costs = np.array([self.costs_aside.get((turn, arm), math.nan) for arm in step])
            try:
                loop.take_step(np.array([self.aside[turn, arm] for arm in step]), costs)
            finally:
                if self.arms.count_of(step[0]) > turn:  # Ctrl-C may come just after it
                    for arm in step:
                        del self.aside[turn, arm]
                        self.costs_aside.pop((turn, arm), None)
            if not loop.n_in_step:
                self.check_for_circle()

    def run(self, table: Floats, costs: Floats | None, limit: float, duration: float) -> bool:
        """Take steps with the scores in a table of shape (items, arms).

        Return False if it paused only because `duration` seconds have passed.
        """
        self._missing, before = [], self.arms.get_counts()
        try:
            return self.loop.run(table, costs, self.order, limit, duration)
        finally:
            self.check_for_circle()
            if costs is not None:
                for arm, start in enumerate(map(int, before)):
                    rows = self.order[start : self.arms.count_of(arm)]
                    self.spending.add(arm, costs[rows, arm].sum(), len(rows))

    def _parts(self) -> list[Saves]:
        return [*super()._parts(), self.loop]

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        return (
            super().get_state()
            | self.goal.evidence.get_state()
            | {
                "may_pace": isinstance(self.loop, PacedLoop),
                "costs_aside": np.array([(*at, x) for at, x in self.costs_aside.items()]).ravel(),
                "items": len(self.items) if isinstance(self.items, range) else self.items,
                "order": self.order.astype(float),
                "counts": self.arms.get_counts(),
                "scores": self.rows().value,
                "aside": np.array([(*place, x) for place, x in self.aside.items()]).ravel(),
                "known": np.array([(*place, x) for place, x in self.known.items()], float).ravel(),
                "asked": sorted(self.asked),
                "n_known": self.n_known,
                "notes": self.notes,
                "leader_weight": self.leader_weight,
                "weights": self.weights,
            }
        )

    def set_state(self, state: State) -> None:
        """See `Saves`. The scores are replayed, but each arm's status comes from the file."""
        accepts = self.settings.family._accepts
        counts = state.counts("counts", len(self.labels)).astype(np.intp)
        scores = state.numbers("scores", int(counts.sum()))
        require("scores", counts.max() <= len(self.items) and accepts(scores).all())
        self.goal.evidence.set_state(state)
        starts, arms = np.cumsum(counts) - counts, np.arange(len(counts))
        for turn in range(counts.max()):
            arms = arms[counts[arms] > turn]
            self.loop.replay(arms, scores[starts[arms] + turn])
        super().set_state(state)
        self.loop.start()
        if self.settings.question._is_best_arm and not isinstance(self.loop, PacedLoop):
            require("status", counts[self.goal.candidates()].min() == counts.max())
        for turn, arm, score in np.reshape(state["aside"], (-1, 3)).tolist():
            place = self.checked_place(turn, arm)
            require("aside", accepts(score) and not self.has(place))
            self.aside[place] = self._clipped_score(score)
        for turn, arm, cost in np.reshape(state["costs_aside"], (-1, 3)).tolist():
            require("costs_aside", 0 <= cost < math.inf)
            self.costs_aside[self.checked_place(turn, arm)] = cost
        self.asked = {self.checked_place(*place) for place in state["asked"]}
        self.n_known = int(state["n_known"])
        self.notes = list(map(str, state.get("notes", ())))
        for turn, arm, score in np.reshape(state["known"], (-1, 3)).tolist():
            require("known", accepts(score))
            self.known[self.checked_place(turn, arm)] = score
        self.test_again()  # the file may have scores that were never tested
