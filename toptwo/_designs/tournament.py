"""The base of the races that are tested seldom, and whose evidence is worked out with arrays."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from toptwo._core.arms import Arms
from toptwo._core.evidence import CallableEvidence
from toptwo._core.support.state import State, require
from toptwo._data.labels import Label, label_ranks
from toptwo._experiment.race import Race
from toptwo._model.families.bets import NO_BETS
from toptwo._model.families.thresholds import union_level
from toptwo._model.settings import Settings
from toptwo._utils.validation import Floats

_N_LEADING = 8  # arms whose comparisons are pooled. Leaving the others out is always valid.


class Tournament(Race):
    """It is the source of its own `CallableEvidence`. Shifts are in the rewards' units."""

    adds = True  # whether an arm's losses to several others may be added up

    def __init__(self, parameters: dict[str, Any], labels: list[Label], settings: Settings) -> None:
        super().__init__(parameters, labels, settings)
        self.arms = Arms(len(labels), True, settings.epsilon, NO_BETS)
        self.arms.set_precedence(ranks := label_ranks(labels))  # so the rows' order cannot matter
        self._ranks = np.array(ranks)
        self.evidence = CallableEvidence(self.arms, self.threshold_at()(settings.delta), self)
        self.goal = settings.question._compile(self.evidence, self.arms)
        self._leading: list[int] = []
        self._known: dict[tuple[int, int, float], float] = {}

    @abstractmethod
    def duel(self, first: int, second: int, shift: float) -> float:
        """Return one pair's log-evidence."""

    @abstractmethod
    def lead(self, first: int, second: int, shift: float) -> float:
        """Return a number that is positive if the comparison seems to hold."""

    @abstractmethod
    def judged_counts(self) -> Floats:
        """Return each arm's results that are evidence."""

    def ranks_test(self, n_claims: int) -> Callable[[int, int], bool]:
        """See `Experiment`."""
        level = union_level(self.settings.delta, n_claims)
        return lambda first, second: self.duel(first, second, 0) > level

    def is_tied(self, first: int, second: int, shift: float) -> bool:
        """Tell whether the two are known to be exactly level."""
        return False

    def in_order(self, leading: list[int]) -> list[int]:
        """Return the few arms of the highest merits, best first."""
        return leading

    def statistic(self, first: int, second: int, shift: float) -> float:
        """Return a pair's log-evidence, with the second arm's losses to any leading arms."""
        terms = [(arm, second, 0.0) for arm in self._leading if arm not in (first, second)]
        for term in terms:
            if term not in self._known:
                self._known[term] = self.duel(*term)
        found = [self.duel(first, second, shift), *map(self._known.__getitem__, terms)]
        return float(np.logaddexp.reduce(found)) if self.adds and terms else max(found)

    def comparable(self, effects: Floats, origin: float) -> Floats:
        """Return estimates as merits, rounded so that the order of the rows cannot matter."""
        effects = (effects - origin) * self.settings.sign
        size = np.abs(np.nan_to_num(effects)).max() or 1
        return np.where(np.isnan(effects), -np.inf, np.round(effects / size, 10))

    def _rank(self) -> None:
        self._known.clear()
        self._leading = []
        merits = np.nan_to_num(self.merits(), nan=-1e300, neginf=-1e300)
        self.arms.set_centres(self.judged_counts().tolist(), merits.tolist())
        order = np.lexsort([self._ranks, -merits])
        leading = self.in_order(
            order[np.array(self.arms.get_in_play())[order]][:_N_LEADING].tolist()
        )
        self.evidence.named_leader = leading[0]
        if self.settings.question._is_best_arm:
            self._leading, level = leading, self.evidence.current_threshold()
            unbeaten = (
                arm
                for arm in leading
                if len(leading) < 2 or self.statistic(leading[arm == leading[0]], arm, 0) <= level
            )
            self.evidence.named_leader = next(unbeaten, leading[0])

    def judge(self) -> None:
        """Settle what can be settled, on results that have just become evidence."""
        self._rank()
        if not self.withheld:
            self.goal.test_now()

    def test_again(self) -> None:
        """See `Experiment`."""
        if self.judged_counts().any():
            self.judge()

    def become(self, other: Self) -> None:
        """See `Experiment`."""
        super().become(other)
        self.evidence.source = self

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        return super().get_state() | {"leading": [self.evidence.named_leader, *self._leading]}

    def set_state(self, state: State) -> None:
        """See `Saves`. The subclass has taken its data first."""
        if has_results := self.judged_counts().any():
            self._rank()
        super().set_state(state)
        if state["leading"]:
            require("leading", set(state["leading"]) <= set(range(len(self.labels))))
            self.evidence.named_leader, *self._leading = state["leading"]
        elif self.goal.winner >= 0:
            self.evidence.named_leader = self.goal.winner
        elif has_results:
            self.judge()  # the file has results that were never judged
