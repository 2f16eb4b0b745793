"""A live paired race. Results come in any order, and become evidence in the order of the items."""

from __future__ import annotations

import heapq
import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from toptwo._core.races.field import Field
from toptwo._core.support.state import finite_numbers, require, whole_numbers
from toptwo._engine.batch import unknown_arm
from toptwo._engine.goals.standing import Indices
from toptwo._engine.labels import Label
from toptwo._engine.settings import Settings
from toptwo._utils.validation import Floats, show

from .scoring import Scoring
from .shared_items import SharedItems

Cell: TypeAlias = tuple[int, int]  # an item's turn in the race, and an arm


class PairedExperiment(SharedItems):
    """The state behind a `PairedRace`. A subclass says how its arms are judged."""

    field: Field

    def __init__(
        self,
        parameters: dict[str, Any],
        labels: list[Label],
        settings: Settings,
        items: Sequence[Label],
        order: NDArray[np.intp],
    ) -> None:
        super().__init__(parameters, labels, settings)
        self.items, self.order = items, order
        self.is_finite = parameters["population"] == "finite"
        n_arms, n_items = len(labels), len(items)
        self.scoring = Scoring(settings, n_items if self.is_finite else math.inf, True)
        self.survivors = dict.fromkeys(range(n_arms))  # an ordered set
        self.early: dict[int, dict[int, float]] = {}  # by turn and arm: not yet evidence
        self.spare: dict[Cell, float] = {}  # of arms that are out, or after the stop
        self.n_aside = 0  # in those two
        self.asked: set[Cell] = set()
        self.n_known = 0  # scores that cost no call
        self._queue: list[Cell] = []  # a heap of cells that may have to be asked for
        self._next_turn = 0  # the first that has not been queued

    @property
    def exhausted(self) -> bool:
        """Whether every item is done."""
        return self.field.t == len(self.items)

    @property
    def n_samples(self) -> int:
        """See `Design`."""
        return int(self.field.n_scores) + self.n_aside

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

    def column(self, arm: int) -> Floats:
        """See `SharedItems`."""
        return self.field.get_scores(arm)

    def shared(self, first: int, second: int) -> tuple[Floats, Floats]:
        """See `SharedItems`."""
        n_items = min(self.field.count_of(first), self.field.count_of(second))
        return self.column(first)[:n_items], self.column(second)[:n_items]

    def bounds(self, values: Floats, low: float, high: float, level: float) -> tuple[float, float]:
        """See `SharedItems`."""
        if self.is_finite and len(values) == len(self.items):
            return (float(values.mean()),) * 2
        return super().bounds(values, low, high, level)

    def merits(self, arms: Indices) -> Floats:
        """See `Tournament`."""
        sums, counts = np.array(self.field.get_sums()), np.array(self.field.get_counts())
        return np.asarray(sums * self.scoring.scale / counts.clip(1))[arms]

    def _among_survivors(self, values: Floats, arms: Indices) -> Floats:
        return values[np.searchsorted(list(self.survivors), arms)]

    def duels(self, arm: int, others: Indices, lenient: bool, direction: int) -> Floats:
        """See `Tournament`. All the arms are in play."""
        found = self.field.log_evidence(arm, lenient * self.scoring.epsilon, direction)
        return self._among_survivors(found, others)

    def leads(self, arm: int, others: Indices) -> Floats:
        """See `Duels`. They are scaled means, and 0 for a tie."""
        leads, rounding = self.field.get_leads(arm)
        return self._among_survivors(np.where(np.abs(leads) > rounding, leads, 0), others)

    def fewer_if_finite(self, counts: Floats) -> Floats:
        """See `Design`."""
        if not self.is_finite:
            return counts
        if not self.scoring.is_bounded:
            return np.minimum(counts, len(self.items))
        done = self.counts()
        return np.asarray(
            done + 1 / (1 / (counts - done).clip(1e-9) + 1 / (len(self.items) - done).clip(1e-9))
        )

    def scores(self) -> dict[tuple[Label, Label], float]:
        """Return every score, by arm and item, in the order of the race."""
        cells = dict(self._aside())
        for arm, column in enumerate(map(self.column, range(len(self.labels)))):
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

    def release_all(self) -> None:
        """Let every pending cell be asked for again."""
        for cell in list(self.asked):
            self.release(cell)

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

    @abstractmethod
    def items_until_judged(self) -> float:
        """Return how many items the core may take before `after_items` is due."""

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
            "counts": self.field.get_counts(),
            "scores": np.concatenate([*map(self.column, range(len(self.labels)))]),
            "survivors": list(self.survivors),
            "aside": aside.ravel(),
            "asked": sorted(self.asked),
            "n_known": self.n_known,
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Run a new race again on its scores. Arms go out when the record says that they did."""
        n_arms, accepts = len(self.labels), self.settings.family._accepts
        counts = whole_numbers(state, "counts", n_arms).astype(np.intp)
        scores = finite_numbers(state, "scores", int(counts.sum()))
        require("scores", counts.max() <= len(self.items) and accepts(scores).all())
        starts, arms = np.cumsum(counts) - counts, np.arange(n_arms)
        for turn in range(counts.max()):
            if counts[arms].min() == turn:
                arms = arms[counts[arms] > turn]
                self.field.keep(arms.tolist())
            self.field.add_item(scores[starts[arms] + turn])
        survivors = sorted(set(state["survivors"]))
        require("survivors", survivors and set(survivors) <= set(arms.tolist()))
        self.field.keep(survivors)
        self.survivors = dict.fromkeys(survivors)
        for turn, arm, score in np.reshape(state["aside"], (-1, 3)).tolist():
            cell = self._checked(turn, arm)
            require("aside", accepts(score) and not self.has(cell))
            self.tell(cell, score)
        self.asked = {self._checked(*cell) for cell in state["asked"]}
        self.n_known = int(state["n_known"])

    def _checked(self, turn: float, arm: float) -> Cell:
        require("aside", 0 <= turn < len(self.items) and 0 <= arm < len(self.labels))
        return int(turn), int(arm)
