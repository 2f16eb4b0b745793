"""A live paired race. Results come in any order, and become evidence in the order of the items."""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from toptwo._core.races.best_arm import BestArmRace
from toptwo._core.support.state import finite_numbers, require, whole_numbers
from toptwo._engine.batch import unknown_arm
from toptwo._engine.design import Design
from toptwo._engine.labels import Label
from toptwo._engine.settings import Settings
from toptwo._utils.validation import Floats, show

from .findings import RaceFindings, findings
from .scoring import Scoring

Cell: TypeAlias = tuple[int, int]  # an item's turn in the race, and an arm

_CHASE_WEIGHT = 0.8  # w: one arm leads nearly all the time, so the chase earns most of delta


class PairedExperiment(Design):
    """The state behind a `PairedRace`."""

    unit = "items"

    def __init__(
        self,
        parameters: dict[str, Any],
        labels: list[Label],
        settings: Settings,
        items: Sequence[Label],
        order: NDArray[np.intp],
        chase_weight: float | None = None,
    ) -> None:
        super().__init__(parameters, labels, settings)
        self.items, self.order = items, order
        self.is_finite = parameters["population"] == "finite"
        n_arms, n_items = len(labels), len(items)
        scoring = self.scoring = Scoring(settings, n_items if self.is_finite else math.inf, True)
        if chase_weight is None:
            chase_weight = _CHASE_WEIGHT if scoring.is_bounded and n_arms > 2 else 0.0
        self.chase_weight = chase_weight
        self.field = BestArmRace(
            scoring.duel, n_arms, n_items, scoring.scale, scoring.epsilon,
            (n_arms - 1) / settings.delta, chase_weight, scoring.is_bounded, self.is_finite,
        )  # fmt: skip
        self.survivors = dict.fromkeys(range(n_arms))  # an ordered set
        self.early: dict[int, dict[int, float]] = {}  # by turn and arm: not yet evidence
        self.spare: dict[Cell, float] = {}  # of arms that are out, or after the stop
        self.n_aside = 0  # in those two
        self.asked: set[Cell] = set()
        self.n_known = 0  # scores that cost no call
        self._queue: list[Cell] = []  # a heap of cells that may have to be asked for
        self._next_turn = 0  # the first that has not been queued

    @property
    def stopped(self) -> bool:
        """See `Design`."""
        return self.field.stopped

    @property
    def exhausted(self) -> bool:
        """Whether every item is done."""
        return self.field.t == len(self.items)

    @property
    def n_samples(self) -> int:
        """See `Design`."""
        return int(self.field.n_scores) + self.n_aside

    def leader(self) -> int | None:
        """See `Design`."""
        return self.field.leader if self.field.t else None

    def _aside(self) -> Iterator[tuple[Cell, float]]:
        yield from self.spare.items()
        for turn, scores in self.early.items():
            yield from (((turn, arm), score) for arm, score in scores.items())

    def counts(self) -> NDArray[np.int64]:
        """See `Design`."""
        counts = np.array(self.field.get_counts(), np.int64)
        for (_, arm), _ in self._aside():
            counts[arm] += 1
        return counts

    def means(self) -> Floats:
        """See `Design`."""
        sums = np.array(self.field.get_sums())
        for (_, arm), score in self._aside():
            sums[arm] += score
        with np.errstate(invalid="ignore"):
            return np.asarray(sums / self.counts()).clip(self.scoring.low, self.scoring.high)

    def pending(self) -> NDArray[np.int64]:
        """See `Design`."""
        counts = Counter(arm for _, arm in self.asked)
        return np.array([counts[arm] for arm in range(len(self.labels))], np.int64)

    def evidence(self) -> RaceFindings:
        """See `Design`."""
        return findings(
            self.settings, len(self.labels), self.field.statistic(), list(self.survivors)
        )

    def columns(self) -> list[Floats]:
        """Return each arm's scores that are evidence, in the order of the race."""
        return [self.field.get_scores(arm) for arm in range(len(self.labels))]

    def samples(self) -> list[tuple[Floats, Floats]]:
        """See `Design`."""
        return [(each, np.ones(len(each))) for each in self.columns()]

    def intervals(self) -> Floats:
        """See `Design`."""
        found = self.scoring.intervals(columns := self.columns(), self.settings.delta)
        for arm, column in enumerate(columns):
            if self.is_finite and len(column) == len(self.items):
                found[arm] = column.mean()
        return found

    def scores(self) -> dict[tuple[Label, Label], float]:
        """Return every score, by arm and item, in the order of the race."""
        cells = dict(self._aside())
        for arm, column in enumerate(self.columns()):
            cells.update(((turn, arm), score) for turn, score in enumerate(column.tolist()))
        return {self.name(cell): cells[cell] for cell in sorted(cells)}

    def name(self, cell: Cell) -> tuple[Label, Label]:
        """Return the labels of the arm and the item."""
        return self.labels[cell[1]], self.items[self.order[cell[0]]]

    def describe(self, cell: Cell) -> str:
        """Name a cell, for a message."""
        return "arm {} on item {}".format(*map(show, self.name(cell)))

    @cached_property
    def _turns(self) -> Any:
        turns = np.empty_like(self.order)
        turns[self.order] = np.arange(len(turns))
        if isinstance(self.items, range):
            return turns
        return dict(zip(self.items, turns.tolist(), strict=True))

    def cell(self, arm: Label, item: Label) -> Cell:
        """Return the cell with these labels."""
        if arm not in self.index:
            raise unknown_arm(arm, self.index)
        is_counted = isinstance(self.items, range)
        if not ((type(item) is int and item in self.items) if is_counted else item in self._turns):
            raise ValueError(f"Unknown item {show(item)}. The items are {show(self.items)}.")
        return int(self._turns[item]), self.index[arm]

    def has(self, cell: Cell) -> bool:
        """Tell whether the score has been told."""
        turn, arm = cell
        return (
            turn < self.field.count_of(arm) or arm in self.early.get(turn, ()) or cell in self.spare
        )

    def next_cell(self, last_turn: float = math.inf) -> Cell | None:
        """Return the first cell that is needed and has not been asked for, which it now has."""
        while True:
            while self._queue:
                turn, arm = cell = self._queue[0]
                is_needed = arm in self.survivors and cell not in self.asked and not self.has(cell)
                if is_needed and turn > last_turn:
                    return None
                heapq.heappop(self._queue)
                if is_needed:
                    self.asked.add(cell)
                    return cell
            turn = max(self._next_turn, self.field.t)
            if turn == len(self.items):
                return None
            self._queue, self._next_turn = [(turn, arm) for arm in self.survivors], turn + 1

    def release(self, cell: Cell) -> None:
        """Let a cell be asked for again."""
        self.asked.discard(cell)
        if cell[0] < self._next_turn:
            heapq.heappush(self._queue, cell)

    def tell(self, cell: Cell, score: float) -> None:
        """Keep a valid score that is new. Call `catch_up` afterwards."""
        turn, arm = cell
        if arm in self.survivors:
            self.early.setdefault(turn, {})[arm] = score
        else:
            self.spare[cell] = score
        self.n_aside += 1
        self.asked.discard(cell)

    def catch_up(self) -> None:
        """Make evidence of each next item that all the arms in play have."""
        field = self.field
        while not self.stopped and len(scores := self.early.get(field.t, {})) >= field.n_in_play:
            turn = field.t
            for arm in scores.keys() - self.survivors.keys():
                self.spare[turn, arm] = scores.pop(arm)
            if len(scores) == field.n_in_play:
                try:
                    field.add_item(np.array([scores[arm] for arm in self.survivors]))
                finally:
                    if field.t > turn:  # Ctrl-C may come just after it
                        self.n_aside -= len(self.early.pop(turn))
                        self.after_items()

    def after_items(self) -> None:
        """Take note of the arms that have gone out."""
        if self.field.n_in_play < len(self.survivors):
            self.survivors = dict.fromkeys(self.field.get_survivors())

    def get_state(self) -> dict[str, Any]:
        """See `Design`."""
        aside = np.array([(*cell, score) for cell, score in self._aside()]).reshape(-1, 3)
        return {
            "arms": self.labels,
            "items": len(self.items) if isinstance(self.items, range) else self.items,
            "order": self.order.astype(float),
            "bets": self.settings.bets._asdict(),
            "chase_weight": self.chase_weight,
            "counts": self.field.get_counts(),
            "scores": np.concatenate(self.columns()),
            "survivors": list(self.survivors),
            "aside": aside.ravel(),
            "asked": sorted(self.asked),
            "n_known": self.n_known,
            **self.field.get_state(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Run a new race again on its scores. Arms go out when the record says that they did."""
        n_arms, accepts = len(self.labels), self.settings.family._accepts
        counts = whole_numbers(state, "counts", n_arms).astype(np.intp)
        scores = finite_numbers(state, "scores", int(counts.sum()))
        require("scores", counts.max() <= len(self.items) and accepts(scores).all())
        starts, arms = np.cumsum(counts) - counts, np.arange(n_arms)
        self.field.replaying = True
        for turn in range(counts.max()):
            if counts[arms].min() == turn:
                arms = arms[counts[arms] > turn]
                self.field.keep(arms.tolist())
            self.field.add_item(scores[starts[arms] + turn])
        survivors = sorted(set(state["survivors"]))
        require("survivors", survivors and set(survivors) <= set(arms.tolist()))
        require("survivors", len(survivors) > 1 or state["stopped"])
        self.field.keep(survivors)
        self.field.set_state(state)
        self.after_items()
        for turn, arm, score in np.reshape(state["aside"], (-1, 3)).tolist():
            cell = self._checked(turn, arm)
            require("aside", accepts(score) and not self.has(cell))
            self.tell(cell, score)
        self.asked = {self._checked(*cell) for cell in state["asked"]}
        self.n_known = int(state["n_known"])

    def _checked(self, turn: float, arm: float) -> Cell:
        require("aside", 0 <= turn < len(self.items) and 0 <= arm < len(self.labels))
        return int(turn), int(arm)
