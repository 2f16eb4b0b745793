"""Connects a compiled goal to a design whose evidence is computed in Python, with arrays.

That is slow, so it suits only designs that are tested seldom, such as a log or periods.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from toptwo._core.arms import Arms
from toptwo._core.evidence import CallableEvidence
from toptwo._core.support.state import State, require
from toptwo._data.labels import label_ranks
from toptwo._experiment.comparer import MarginTest
from toptwo._model.families import thresholds
from toptwo._model.families.bets import NO_BETS
from toptwo._model.margins import Margin
from toptwo._model.settings import Settings
from toptwo._utils.validation import Floats

# The evidence against an arm includes its losses to this many leading arms. Leaving out the others
# is always valid.
_N_LEADING = 8


class Pairwise(Protocol):
    """What a design must compute for two arms. Either may be the goal's `VALUE`."""

    def log_evidence(self, first: int, second: int, margin: Margin) -> float:
        """Return the evidence that the first arm, with this head start, is the better."""

    def lead(self, first: int, second: int, margin: Margin) -> float:
        """Return a number that is positive if the first arm, with this head start, seems better."""

    def merits(self) -> Floats:
        """See `Comparer`."""

    def judged_counts(self) -> Floats:
        """Return each arm's number of results that count as evidence."""

    @property
    def withheld(self) -> bool:
        """See `Comparer`."""


class Tournament:
    """Supplies a `CallableEvidence` with the evidence and the leader, from a `Pairwise` design.

    `adds` says whether the wealth from an arm's losses to several others may be added up. If not,
    only the largest counts. `is_tied` tells whether two arms are known to be exactly level.
    `in_order` may reorder the few arms of highest merit.
    """

    def __init__(
        self,
        pairs: Pairwise,
        settings: Settings,
        adds: bool = True,
        is_tied: Callable[[int, int, Margin], bool] = lambda *_: False,
        in_order: Callable[[list[int]], list[int]] = list,
    ) -> None:
        self.pairs, self.settings = pairs, settings
        self._adds, self._is_tied, self._in_order = adds, is_tied, in_order
        self.arms = Arms(len(settings.labels), True, settings.epsilon, NO_BETS)
        self._ranks = label_ranks(settings.labels)
        self.arms.set_precedence(self._ranks)  # so that the order of the rows cannot matter
        threshold = thresholds.mixture(settings.delta, settings.n_claims)
        self.evidence = CallableEvidence(self.arms, threshold, self)
        self.goal = settings.question._compile(self.evidence, self.arms)
        self._leading: list[int] = []
        self._known: dict[tuple[int, int], float] = {}  # the evidence with no head start

    def statistic(self, first: int, second: int, shift: float, enough: float) -> float:
        """Return a pair's evidence, combined with the second arm's losses to the leading arms."""
        found = [self.pairs.log_evidence(first, second, self.settings.margin(shift))]
        for arm in self._leading:
            if arm not in (first, second):
                if (arm, second) not in self._known:
                    self._known[arm, second] = self.pairs.log_evidence(arm, second, Margin())
                found.append(self._known[arm, second])
        return float(np.logaddexp.reduce(found)) if self._adds else max(found)

    def rough_statistic(self, first: int, second: int, shift: float, level: float) -> float:
        """Return a number that is above the level if and only if the statistic is."""
        return self.statistic(first, second, shift, level)

    def lead(self, first: int, second: int, shift: float) -> float:
        """See `Pairwise`."""
        return self.pairs.lead(first, second, self.settings.margin(shift))

    def is_tied(self, first: int, second: int, shift: float) -> bool:
        """Tell whether the two are known to be exactly level."""
        return self._is_tied(first, second, self.settings.margin(shift))

    def ranks_test(self, n_claims: int) -> Callable[[int, int], bool]:
        """See `Comparer`."""
        level = thresholds.union_level(self.settings.delta, n_claims)
        return lambda first, second: self.pairs.log_evidence(first, second, Margin()) > level

    def margin_test(self, is_ratio: bool) -> MarginTest:
        """See `Comparer`."""
        level, evidence = self.evidence.current_threshold(), self.pairs.log_evidence
        return lambda first, second, shift: evidence(first, second, Margin(shift, is_ratio)) - level

    def rank(self) -> bool:
        """Find the leader afresh, and say whether there are any results."""
        if not (counts := self.pairs.judged_counts()).any():
            return False
        self._known.clear()
        self._leading = []
        merits = np.nan_to_num(self.pairs.merits(), nan=-1e300, neginf=-1e300)
        self.arms.set_centres(counts.tolist(), merits.tolist())
        order = np.lexsort([np.array(self._ranks), -merits])
        in_play = order[np.array(self.arms.get_in_play())[order]]
        leading = self._in_order(in_play[:_N_LEADING].tolist())
        self.evidence.named_leader = leading[0]
        if self.settings.question._is_best_arm:
            self._leading, level = leading, self.evidence.current_threshold()
            unbeaten = (
                arm
                for arm in leading
                if len(leading) < 2
                or self.rough_statistic(leading[arm == leading[0]], arm, 0, level) <= level
            )
            self.evidence.named_leader = next(unbeaten, leading[0])
        return True

    def test(self) -> None:
        """Find the leader, and let the goal accept or rule out the arms that it can."""
        if self.rank() and not self.pairs.withheld:
            self.goal.test_now()

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        return {"leading": [self.evidence.named_leader, *self._leading]}

    def restore(self, state: State) -> bool:
        """Restore the saved leaders, and return whether the results had already been judged.

        Call it after the goal has been restored.
        """
        if state["leading"]:
            require("leading", set(state["leading"]) <= set(range(self.arms.n_arms)))
            self.evidence.named_leader, *self._leading = state["leading"]
        elif self.goal.winner >= 0:
            self.evidence.named_leader = self.goal.winner
        return bool(state["leading"]) or self.goal.winner >= 0


def as_merits(estimates: Floats, origin: float, sign: int) -> Floats:
    """Turn estimates into merits, by which the arms are ranked: higher is better.

    They are rounded, so that floating-point error from the order of the rows cannot break a tie.
    """
    effects = (estimates - origin) * sign
    size = np.abs(np.nan_to_num(effects)).max() or 1
    return np.where(np.isnan(effects), -np.inf, np.round(effects / size, 10))
