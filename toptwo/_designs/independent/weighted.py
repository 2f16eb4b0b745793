"""Independent units, with weights or with a covariate."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from toptwo._core.families.weighted import WeightedArms
from toptwo._core.numerics.grouping import split_by_arm
from toptwo._core.thresholds import LogThreshold
from toptwo._data.moments import Moments, on_grid
from toptwo._data.results import Results
from toptwo._designs.covariates import SLOPES, average_evidence
from toptwo._designs.distances import Distances
from toptwo._designs.independent.weighting import FOR_COVARIATES, FOR_WEIGHTS
from toptwo._designs.split import SplitCheck
from toptwo._designs.tournament import Tournament, as_merits
from toptwo._experiment.comparer import Comparer, MarginTest
from toptwo._experiment.forecasting import MIXING_LOSS, half_z_squared
from toptwo._model.families.bets import BOUNDED_BETS, RATIO_BETS
from toptwo._model.goals.base import VALUE
from toptwo._model.margins import Margin
from toptwo._model.settings import Settings
from toptwo._utils.bisection import last_rejected
from toptwo._utils.validation import Floats

from .draws import WORDS

# Results are spread over a grid to save time. It has this many points along each of two columns, or
# along one column alone.
_GRID, _FINE_GRID = 48, 96
_REMEMBERED = 512


class WeightedDraws(Comparer):
    """Compares independent units that have weights (for a ratio) or a covariate.

    Results, x, and covariates, c, are scaled to [0, 1]. Only `analyze` makes this comparer, so it
    is never saved.
    """

    words = WORDS
    comparisons_a_report = 30
    most_arms_ranked_in_pairs = 12

    def __init__(self, results: Results, settings: Settings) -> None:
        super().__init__(settings)
        self.tournament = Tournament(self, settings)
        self.arms, self.goal = self.tournament.arms, self.tournament.goal
        self.low, high = self._range = settings.family._mean_range()
        self.width, n_arms = high - self.low, len(self.labels)
        self.is_weighted = results.weight is not None
        self.slopes = (0.0,) if self.is_weighted else SLOPES
        self._counts = results.counts_by_arm(n_arms)
        self._cells: list[list[Floats]] = []  # each arm's x, its weight or covariate, and counts
        self._distances = lru_cache(2 * len(self.slopes) * n_arms)(self._find_distances)
        # The searches of one report, for its bounds and its forecast, try many of the same margins.
        self._is_above = lru_cache(_REMEMBERED)(self._find_evidence)
        self._bets = RATIO_BETS if self.is_weighted else BOUNDED_BETS
        self._weighting = FOR_WEIGHTS if self.is_weighted else FOR_COVARIATES
        if results.are_summaries:
            self.moments = Moments.of(results.arm, n_arms, results, self._range)
        else:
            self._take_single_results(self.clipped(results))
        self.adjusted = self.moments.adjusted()
        if settings.split_shares is not None:
            self.doubts.note(SplitCheck(settings.split_shares, self.labels).doubt(self._counts))
        self.test_again()

    def _take_single_results(self, results: Results) -> None:
        scaled, other = (results.value - self.low) / self.width, results.weight
        if other is None:
            assert results.covariate is not None
            other = (results.covariate - self.low) / self.width
        arms, n_arms = results.arm, len(self.labels)
        by_arm = (split_by_arm(arms, each, n_arms) for each in (scaled, other, results.count))
        columns = list(zip(*by_arm, strict=True))
        self._cells = [on_grid(x, other, counts, _GRID) for x, other, counts in columns]
        self.moments = Moments.of_columns(
            (x, 0 * x, counts * other) if self.is_weighted else (x, other, counts)
            for x, other, counts in columns
        )

    def test_again(self) -> None:
        """See `Comparer`."""
        self.tournament.test()

    def ranks_test(self, n_claims: int) -> Callable[[int, int], bool]:
        """See `Comparer`."""
        return self.tournament.ranks_test(n_claims)

    def margin_test(self, is_ratio: bool) -> MarginTest:
        """See `Comparer`."""
        return self.tournament.margin_test(is_ratio)

    def _find_distances(self, arm: int, is_high: bool, share: float = 0) -> Distances:
        """Return how far (1 - share) x + share (1 - c) is above 0, or below 1."""

        def distance(x: Any, c: Any) -> Any:
            blend = (1 - share) * x + share * (1 - c)
            return blend if is_high else 1 - blend

        if not self._cells:
            own = Moments._make(each[arm : arm + 1] for each in self.moments)
            mean = distance(own.x, own.c)[0] - (1 - share) * own.roundings[0]
            variance = own.variances(1 - share, share)[0]
            return Distances.least_favourable(own.counts[0], mean, variance)
        x, other, counts = self._cells[arm]
        if self.is_weighted:
            return Distances(distance(x, 0), other, counts)
        return Distances._make(on_grid(distance(x, other), np.ones(len(x)), counts, _FINE_GRID))

    def _find_evidence(self, high: int, low: int, factor: float, extra: float) -> float:
        """Return the evidence that factor * high's scaled mean + extra is above low's."""
        if VALUE in (high, low):
            value = (self.settings.question._value - self.low) / self.width
            own = self._distances(max(high, low), low == VALUE)
            return own.evidence((value if low == VALUE else 1 - value) - extra)
        return average_evidence([self._at_slope(high, low, factor, extra, s) for s in self.slopes])

    def _at_slope(self, high: int, low: int, factor: float, extra: float, slope: float) -> float:
        """Return the evidence of `_find_evidence` for one slope of the covariate.

        It compares factor x - slope c of the high arm with x - slope c of the low arm, after
        scaling each of them to [0, 1].
        """
        above = self._distances(high, True, slope / (factor + slope))
        below = self._distances(low, False, slope / (1 + slope))
        ratio, shift = (factor + slope) / (1 + slope), extra / (1 + slope)
        if ratio * above.mean() + shift <= 1 - below.mean():
            return -math.inf  # a search would take time, and find no evidence
        pair = WeightedArms([above, (1 - below.distances, below.weights, below.counts)], self._bets)
        split = self.settings.split_shares
        shares = None if split is None else split[[high, low]]
        rule = self._weighting.mixture_rule(self.settings, pair, LogThreshold(math.inf), shares)
        return rule.log_evidence(0, 1, shift, ratio)

    def log_evidence(self, first: int, second: int, margin: Margin) -> float:
        """See `Pairwise`."""
        high, low = (first, second) if self.settings.maximize else (second, first)
        return self._is_above(high, low, *margin.head_start(*self._range))

    def lead(self, first: int, second: int, margin: Margin) -> float:
        """See `Pairwise`."""
        high, low = (first, second) if self.settings.maximize else (second, first)
        factor, extra = margin.head_start(*self._range)
        value = (self.settings.question._value - self.low) / self.width
        means = np.append(self.adjusted, value)
        return float(factor * means[high] + extra - means[low])

    def _noise(self, arm: int) -> float:
        """Return the variance of an arm's scaled estimate."""
        if arm == VALUE or not (total := self.moments.counts[arm]):
            return 0.0
        if self.is_weighted:
            x, weights, counts = self._cells[arm]
            return float(counts @ (weights * (x - self.moments.x[arm])) ** 2 / total**2)
        slope = min(max(self.moments.regression()[0], 0), self.slopes[-1])
        return float(self.moments.variances(1, slope)[arm] / total)

    def best_evidence(self, first: int, second: int, shift: float) -> tuple[float, float]:
        """See `Comparer`."""
        margin = self.settings.margin(shift)
        noises = np.array([self._noise(first), self._noise(second)])
        lead = self.lead(first, second, margin)
        most = max(self.log_evidence(first, second, margin), 0) + 2 * MIXING_LOSS
        won = min(half_z_squared(max(lead, 0), noises.sum()), most)
        shares = (noises + 1e-300 * (np.array([first, second]) != VALUE)).clip(0)
        return won * shares[0] / shares.sum(), won * shares[1] / shares.sum()

    def judged_counts(self) -> Floats:
        """See `Pairwise`."""
        return self._counts

    def counts(self) -> Any:
        """See `Comparer`."""
        return self._counts.astype(np.int64)

    def _in_units(self, scaled: Floats) -> Floats:
        return np.where(self.moments.counts > 0, self.low + self.width * scaled, math.nan)

    def means(self) -> Floats:
        """See `Comparer`."""
        return self._in_units(self.moments.x)

    def estimates(self) -> Floats:
        """See `Comparer`."""
        return self._in_units(self.adjusted)

    def merits(self) -> Floats:
        """See `Comparer`."""
        return as_merits(self.estimates(), self.low, self.settings.sign)

    def _bounds(self, arm: int, level: float) -> Floats:
        above, below = (self._distances(arm, side).least_mean(level) for side in (True, False))
        return np.array([self.low + self.width * end for end in (above, 1 - below)])

    def arm_bounds(self, level: float) -> Floats:
        """See `Comparer`."""
        return np.array([self._bounds(arm, level) for arm in range(len(self.labels))])

    def reference_bounds(self, reference: int, level: float) -> Floats:
        """See `Comparer`."""
        return np.tile(self._bounds(reference, level), (len(self.labels), 1))

    def difference_bounds(self, reference: int, n_claims: int) -> Floats:
        """See `Comparer`."""
        means, level = self.adjusted, self.level(n_claims)

        def least_lead(high: int, low: int) -> float:
            def rejects(lead: float) -> bool:
                return self._is_above(high, low, 1, -lead) > level

            step = math.sqrt(2 * level * (self._noise(high) + self._noise(low))) + 1e-9
            return max(last_rejected(rejects, -math.inf, means[high] - means[low], step, 14), -1)

        bounds = np.zeros((len(self.labels), 2))
        for arm in np.delete(range(len(self.labels)), reference).tolist():
            bounds[arm] = least_lead(arm, reference), -least_lead(reference, arm)
        return self.width * bounds
