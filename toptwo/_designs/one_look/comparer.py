"""A finished experiment, as the goals and the reports see it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from toptwo._designs.doubts import circle
from toptwo._designs.tournament import Tournament, as_merits
from toptwo._experiment.comparer import Comparer, Coverage, MarginTest, Method
from toptwo._model.doubt import Doubt
from toptwo._model.margins import Margin
from toptwo._utils.validation import Floats

from .base import PairTest


class _Unpooled(Tournament):
    """A tournament that pools no evidence, and works out a p-value only when it is needed."""

    pairs: OneLook

    def statistic(self, first: int, second: int, shift: float, enough: float) -> float:
        margin = self.settings.margin(shift)
        if enough < math.inf and self.pairs.holds(first, second, margin, enough):
            return math.nextafter(enough, math.inf)
        return self.pairs.log_evidence(first, second, margin)

    def rough_statistic(self, first: int, second: int, shift: float, level: float) -> float:
        holds = self.pairs.holds(first, second, self.settings.margin(shift), level)
        return math.nextafter(level, math.inf) if holds else 0.0


class OneLook(Comparer):
    """A comparer that takes all its evidence from a test at one look.

    `usual` is the comparer that would judge the same results at any look. This class asks it to
    describe the results, so that each design's counts, estimates and words are written only once.
    """

    cost = 0.0  # what is subtracted from the evidence, if the test has only a share of delta

    def __init__(self, usual: Comparer, test: PairTest) -> None:
        super().__init__(replace(usual.settings, delta=usual.settings.whole_delta))
        self.usual, self.test, self.words = usual, test, usual.words
        self.counts_wins, self.has_ranks = usual.counts_wins, usual.has_ranks
        self.most_arms_ranked_in_pairs = usual.most_arms_ranked_in_pairs
        self.method, self.n_clipped = Method(test.name, test.is_exact), usual.n_clipped
        self.doubts.note(usual.doubts.by_kind.get("split"))
        self.tournament = _Unpooled(self, self.settings, in_order=usual.in_order)
        self.arms, self.goal = self.tournament.arms, self.tournament.goal
        self.test_again()

    def _high_and_low(self, first: int, second: int) -> tuple[int, int]:
        return (first, second) if self.settings.maximize else (second, first)

    # The evidence

    def holds(self, first: int, second: int, margin: Margin, level: float) -> bool:
        """Tell whether the evidence that the first arm is the better is above this level."""
        level = max(level, 0) + self.cost
        return self.test.strength(*self._high_and_low(first, second), margin, level) > level

    def log_evidence(self, first: int, second: int, margin: Margin) -> float:
        """See `Pairwise`."""
        found = self.test.evidence(*self._high_and_low(first, second), margin)
        return max(found - self.cost, 0.0)

    def lead(self, first: int, second: int, margin: Margin) -> float:
        """See `Pairwise`."""
        return self.test.gap(*self._high_and_low(first, second), margin).size

    def margin_test(self, is_ratio: bool) -> MarginTest | None:
        """See `Comparer`."""
        level = self.goal.evidence.current_threshold()

        def excess(first: int, second: int, shift: float) -> float:
            holds = OneLook.holds(self, first, second, Margin(shift, is_ratio), level)
            return math.inf if holds else -math.inf

        return excess

    def least_shift(self, first: int, second: int, is_ratio: bool) -> float | None:
        """See `Comparer`."""
        if not self.test.is_smooth:
            return None
        level = self.goal.evidence.current_threshold() + self.cost
        arms = self._high_and_low(first, second)
        return self.test.least_shift(*arms, level, is_ratio)

    def test_again(self) -> None:
        """See `Comparer`."""
        self.tournament.test()
        if self.counts_wins and self.goal.winner >= 0 and not self.settings.question._has_mark:
            self.doubts.note(self._circle())

    def _circle(self) -> Doubt | None:
        """Return a doubt if an arm outside the answer is shown to beat one inside it."""
        answer = self.goal.answer()
        for inside, outside in product(answer, set(range(len(self.labels))).difference(answer)):
            if self.goal.evidence.certifies(outside, inside, -self.settings.epsilon):
                return circle(self.labels[inside], self.labels[outside])
        return None

    def ranks_test(self, n_claims: int) -> Callable[[int, int], bool]:
        """See `Comparer`."""
        level = self.level(n_claims)
        return lambda first, second: OneLook.holds(self, first, second, Margin(), level)

    def arm_bounds(self, level: float) -> Floats:
        """See `Comparer`."""
        arms = range(len(self.labels))
        return np.array([self.test.arm_bounds(arm, level + self.cost) for arm in arms])

    def reference_bounds(self, reference: int, level: float) -> Floats:
        """See `Comparer`."""
        return np.tile(self.test.arm_bounds(reference, level + self.cost), (len(self.labels), 1))

    def difference_bounds(self, reference: int, n_claims: int) -> Floats:
        """See `Comparer`."""
        return self._against(reference, n_claims, self.test.difference_bounds)

    def lift_bounds(self, reference: int, n_claims: int) -> Floats:
        """See `Comparer`."""
        if not self.test.has_ratios:
            return super().lift_bounds(reference, n_claims)
        return self._against(reference, n_claims, self.test.lift_bounds)

    def _against(
        self, reference: int, n_claims: int, find: Callable[[int, int, float], tuple[float, float]]
    ) -> Floats:
        level, found = self.level(n_claims) + self.cost, np.zeros((len(self.labels), 2))
        for arm in range(len(self.labels)):
            if arm != reference:
                found[arm] = find(arm, reference, level)
        return found

    def best_evidence(self, first: int, second: int, shift: float) -> tuple[float, float]:
        """See `Forecasting`."""
        raise ValueError("A finished experiment has no forecast.")

    # The results

    def means(self) -> Floats:
        """See `Comparer`."""
        return self.usual.means() if self.test.figures is None else self.test.figures.means.copy()

    def estimates(self) -> Floats:
        """See `Comparer`."""
        own = self.test.figures
        return self.usual.estimates() if own is None else own.estimates.copy()

    def merits(self) -> Floats:
        """See `Comparer`."""
        if self.test.figures is None:
            return self.usual.merits()
        return as_merits(self.estimates(), 0, self.settings.sign)

    def remarks(self) -> list[str]:
        """See `Comparer`."""
        return self.usual.remarks() if self.test.remarks is None else self.test.remarks

    def judged_counts(self) -> Floats:
        """See `Pairwise`."""
        return self.counts().astype(float)

    def counts(self) -> NDArray[np.int64]:
        """See `Comparer`."""
        return self.usual.counts()

    @property
    def n_samples(self) -> int:
        """See `Comparer`."""
        return self.usual.n_samples

    @property
    def largest_gap(self) -> float:
        """See `Comparer`."""
        return self.usual.largest_gap

    def paid_counts(self) -> NDArray[np.int64]:
        """See `Comparer`."""
        return self.usual.paid_counts()

    def tie_doubt(self, reference: int) -> Doubt | None:
        """See `Comparer`."""
        return self.usual.tie_doubt(reference)

    def scope(self) -> Iterable[str]:
        """See `Comparer`."""
        return self.usual.scope()

    def wins(self, first: int, second: int) -> tuple[int, int, int]:
        """See `Comparer`."""
        return self.usual.wins(first, second)

    def rating_bounds(self, delta: float) -> Floats:
        """See `Comparer`."""
        return self.usual.rating_bounds(delta)

    def coverage(self) -> Coverage | None:
        """See `Comparer`."""
        return self.usual.coverage()
