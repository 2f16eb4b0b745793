"""Independent units, with weights or with a covariate."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np

from toptwo._core.families.weighted import WeightedArms
from toptwo._core.numerics.grouping import split_by_arm
from toptwo._data.labels import Label
from toptwo._data.moments import Covaried, Moments, Weighted, on_grid
from toptwo._designs.covariates import SLOPES, average_evidence, head_start, on_covariate
from toptwo._designs.distances import Distances
from toptwo._designs.independent.weighting import FOR_COVARIATES, FOR_WEIGHTS
from toptwo._designs.split import SplitCheck
from toptwo._designs.tournament import Tournament
from toptwo._experiment.comparer import MIXING_LOSS, half_z_squared
from toptwo._model.families.bets import BOUNDED_BETS, RATIO_BETS
from toptwo._model.families.thresholds import union_level
from toptwo._model.goals.base import VALUE
from toptwo._model.settings import Settings
from toptwo._model.summaries import Summaries
from toptwo._utils.bisection import last_rejected
from toptwo._utils.validation import Floats

_GRID, _FINE_GRID = 48, 96  # points, for each of two columns or for one alone
_MANY = 10_000  # results of an arm, from which a normal guess at a slope's evidence is good
_FAR_BEHIND = 3  # nats
_LEAST_NOISE = 100  # no bet is over 1, so even results that never vary take some to show a lead


class Units(Tournament):
    """Results and covariates are scaled to [0, 1]."""

    design, unit = "draws", "samples"
    comparisons_a_report = 30
    most_arms_ranked_in_pairs = 12

    def __init__(
        self,
        parameters: dict[str, Any],
        labels: list[Label],
        settings: Settings,
        given: Weighted | Covaried,
    ) -> None:
        super().__init__(parameters, labels, settings)
        self.low, high = bounds = settings.family._mean_range()
        self.width, n_arms = high - self.low, len(labels)
        rows, covariates = given if isinstance(given, Covaried) else (given, None)
        self.is_weighted, self.slopes = isinstance(rows, Weighted), SLOPES if covariates else (0.0,)
        self._counts = np.bincount(rows.arms, rows.counts, n_arms).astype(float)
        self._cells: list[list[Floats]] = []  # each arm's x, its weight or covariate, and counts
        self._distances = lru_cache(2 * len(self.slopes) * n_arms)(self._find_distances)
        self._bets = RATIO_BETS if self.is_weighted else BOUNDED_BETS
        self._weighting = FOR_WEIGHTS if self.is_weighted else FOR_COVARIATES
        self._threshold = self.threshold_at()(settings.delta)
        if isinstance(rows, Summaries):
            self.moments = Moments.of(rows.arms, n_arms, rows, covariates, bounds)
        else:
            scaled = (self.clipped(rows.rewards, rows.counts) - self.low) / self.width
            other = rows.weights if isinstance(rows, Weighted) else np.zeros(len(scaled))
            other = (covariates.means - self.low) / self.width if covariates else other
            arms = rows.arms.astype(np.int32)
            by_arm = (split_by_arm(arms, each, n_arms) for each in (scaled, other, rows.counts))
            columns = list(zip(*by_arm, strict=True))
            self._cells = [on_grid(x, other, counts, _GRID) for x, other, counts in columns]
            self.moments = Moments.of_columns(
                (x, 0 * x, counts * other) if self.is_weighted else (x, other, counts)
                for x, other, counts in columns
            )
        self.adjusted = self.moments.adjusted()
        if settings.split_shares is not None:
            self.note_split(SplitCheck(settings.split_shares, labels).doubt(self._counts))
        if self._counts.any():
            self.judge()

    def _find_distances(self, arm: int, is_high: bool, share: float = 0) -> Distances:
        """Return how far (1 - share) x + share (1 - c) is above 0, or below 1."""

        def distance(x: Any, c: Any) -> Any:
            return (
                (1 - share) * x + share * (1 - c) if is_high else (1 - share) * (1 - x) + share * c
            )

        if not self._cells:
            own = Moments._make(each[arm : arm + 1] for each in self.moments)
            mean = distance(own.x, own.c)[0] - (1 - share) * own.roundings[0]
            variance = own.variances(1 - share, share)[0]
            return Distances.least_favourable(own.counts[0], mean, variance)
        x, other, counts = self._cells[arm]
        if self.is_weighted:
            return Distances(distance(x, 0), other, counts)
        return Distances._make(on_grid(distance(x, other), np.ones(len(x)), counts, _FINE_GRID))

    def _is_above(self, high: int, low: int, factor: float, extra: float) -> float:
        """Return the log-evidence that factor times a scaled mean, plus extra, is above another."""
        if VALUE in (high, low):
            value = (self.settings.question._value - self.low) / self.width
            own = self._distances(max(high, low), low == VALUE)
            return own.evidence((value if low == VALUE else 1 - value) - extra)
        found = [-math.inf] * len(self.slopes)
        for place in self._promising_slopes(high, low, factor, extra):
            found[place] = self._at_slope(high, low, factor, extra, self.slopes[place])
        return average_evidence(found)

    def _at_slope(self, high: int, low: int, factor: float, extra: float, slope: float) -> float:
        """Do the same for factor x - slope c and x - slope c, each scaled to [0, 1] in its turn."""
        above = self._distances(high, True, slope / (factor + slope))
        below = self._distances(low, False, slope / (1 + slope))
        ratio, shift = (factor + slope) / (1 + slope), extra / (1 + slope)
        if ratio * above.mean() + shift <= 1 - below.mean():
            return -math.inf  # the search would take time, and find no evidence
        pair = WeightedArms([above, (1 - below.distances, below.weights, below.counts)], self._bets)
        split = self.settings.split_shares
        shares = None if split is None else split[[high, low]]
        labels, threshold = [self.labels[high], self.labels[low]], self._threshold
        rule = self._weighting.mixture_rule(self.settings, labels, pair, threshold, shares)
        return rule.log_evidence(0, 1, shift, ratio)

    def _promising_slopes(self, high: int, low: int, factor: float, extra: float) -> list[int]:
        """Leave out those that would add next to nothing, which only lowers the evidence."""
        own, slopes = self.moments, np.array(self.slopes)
        if len(slopes) == 1 or own.counts[[high, low]].min() < _MANY:
            return list(range(len(slopes)))
        leads = factor * own.x[high] + extra - own.x[low] - slopes * (own.c[high] - own.c[low])
        noises = [
            own.variances(factor, slope)[high] / own.counts[high]
            + own.variances(1, slope)[low] / own.counts[low]
            + (1 + slope) ** 2 / own.counts[[high, low]].min() ** 2 * _LEAST_NOISE
            for slope in self.slopes
        ]
        guesses = leads.clip(0) ** 2 / 2 / noises
        return list(
            np.flatnonzero(guesses >= guesses.max() - _FAR_BEHIND - guesses.max() / 10).tolist()
        )

    def duel(self, first: int, second: int, shift: float) -> float:
        """See `Tournament`."""
        high, low = (first, second) if self.settings.maximize else (second, first)
        return self._is_above(high, low, *head_start(self.settings.family, shift))

    def lead(self, first: int, second: int, shift: float) -> float:
        """See `Tournament`."""
        high, low = (first, second) if self.settings.maximize else (second, first)
        factor, extra = head_start(self.settings.family, shift)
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
        """See `Experiment`."""
        noises, lead = (
            np.array([self._noise(first), self._noise(second)]),
            self.lead(first, second, shift),
        )
        most = max(self.duel(first, second, shift), 0) + 2 * MIXING_LOSS
        won = min(half_z_squared(max(lead, 0), noises.sum()), most)
        shares = (noises + 1e-300 * (np.array([first, second]) != VALUE)).clip(0)
        return won * shares[0] / shares.sum(), won * shares[1] / shares.sum()

    def judged_counts(self) -> Floats:
        """See `Tournament`."""
        return self._counts

    def counts(self) -> Any:
        """See `Experiment`."""
        return self._counts.astype(np.int64)

    def _in_units(self, scaled: Floats) -> Floats:
        return np.where(self.moments.counts > 0, self.low + self.width * scaled, math.nan)

    def means(self) -> Floats:
        """See `Experiment`."""
        return self._in_units(self.moments.x)

    def estimates(self) -> Floats:
        """See `Experiment`."""
        return self._in_units(self.adjusted)

    def merits(self) -> Floats:
        """See `Experiment`."""
        return self.comparable(self.estimates(), self.low)

    def remarks(self) -> list[str]:
        """See `Experiment`."""
        return [on_covariate(self.moments)] * (len(self.slopes) > 1)

    def _bounds(self, arm: int, level: float) -> Floats:
        above, below = (self._distances(arm, side).least_mean(level) for side in (True, False))
        return np.array([self.low + self.width * end for end in (above, 1 - below)])

    def _intervals(self) -> Floats:
        level = union_level(self.settings.delta, 2 * len(self.labels))
        return np.array([self._bounds(arm, level) for arm in range(len(self.labels))])

    def reference_bounds(self, reference: int, level: float) -> Floats:
        """See `Race`."""
        return np.tile(self._bounds(reference, level), (len(self.labels), 1))

    def difference_bounds(self, reference: int, level: float) -> Floats:
        """See `Race`."""
        means = self.adjusted

        def least_lead(high: int, low: int) -> float:
            def rejects(lead: float) -> bool:
                return self._is_above(high, low, 1, -lead) > level

            step = math.sqrt(2 * level * (self._noise(high) + self._noise(low))) + 1e-9
            return max(last_rejected(rejects, -math.inf, means[high] - means[low], step, 14), -1)

        bounds = np.zeros((len(self.labels), 2))
        for arm in np.delete(range(len(self.labels)), reference).tolist():
            bounds[arm] = least_lead(arm, reference), -least_lead(reference, arm)
        return self.width * bounds
