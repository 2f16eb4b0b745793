"""The exact tests of bounded means, for independent results, shared items and votes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from toptwo._core.numerics.grouping import split_by_arm
from toptwo._core.numerics.tail import Block
from toptwo._data.groups import of_cells
from toptwo._data.moments import Moments
from toptwo._data.results import Bins, Results
from toptwo._data.votes import opponents_of, pairs_of, tallied
from toptwo._designs.shared_items.logged import LoggedRace
from toptwo._model.goals.base import VALUE
from toptwo._model.margins import Margin
from toptwo._model.settings import Settings
from toptwo._utils.validation import Floats

from .base import Figures, Gap, PairTest
from .samples import ABOVE, BELOW, Sample, UnknownMean, highest_level, strength_of, strength_of_two

# The multiple of a covariate that is subtracted from the results. There is only one, since p-values
# cannot be averaged over several slopes as wealth can.
_SLOPE = 0.5
_NAME = "an exact test for bounded results"


class BoundedMeans(PairTest):
    """Tests the bounded means of independent arms. `samples` are their results, from 0 to 1."""

    name = _NAME

    def __init__(self, settings: Settings, samples: Sequence[Sample] = ()) -> None:
        self.limits = self.low, high = settings.family._mean_range()
        self.width = self.largest_gap = high - self.low
        self.has_ratios, self.samples = self.low >= 0, samples
        self.family, self.n_arms = settings.family, len(settings.labels)
        self.value = (settings.question._value - self.low) / self.width

    @classmethod
    def of(cls, results: Results, settings: Settings) -> BoundedMeans:
        """Return the test of single results, which may have weights."""
        test = cls(settings)
        if results.weight is None:
            tallies = results.distributions(test.n_arms)
            test.samples = [Sample(test.scaled(values), counts) for values, counts in tallies]
        else:
            columns = test.by_arm(results, test.scaled(results.value), results.weight)
            test.samples = [Sample(x, counts, weights=weights) for counts, x, weights in columns]
        return test

    @classmethod
    def of_bins(cls, bins: Bins, settings: Settings) -> BoundedMeans:
        """Return the test of binned results. Each counts as its bin's worse end for the claim."""
        test = cls(settings)
        rows = Results(bins.arm, bins.least, bins.counts)
        columns = test.by_arm(rows, test.scaled(bins.least), test.scaled(bins.most))
        test.samples = [Sample(least, counts, ceilings=most) for counts, least, most in columns]
        return test

    def scaled(self, values: Floats) -> Floats:
        """Return the results scaled to [0, 1], after any clipping."""
        return np.asarray((self.family._as_counted(values) - self.low) / self.width)

    def by_arm(self, results: Results, *columns: Floats) -> list[tuple[Floats, ...]]:
        """Split the counts and these columns by arm, leaving out the rows whose count is 0."""
        kept = slice(None) if results.count.all() else results.count > 0
        arms = results.arm[kept].astype(np.int32)
        parts = (split_by_arm(arms, x[kept], self.n_arms) for x in (results.count, *columns))
        return list(zip(*parts, strict=True))

    def gap(self, high: int, low: int, margin: Margin) -> Gap:
        """See `PairTest`."""
        factor, extra = margin.head_start(*self.limits)
        if high == VALUE:
            size, error = self.value + extra - self.samples[low].mean, self.samples[low].error
        elif low == VALUE:
            size, error = self.samples[high].mean + extra - self.value, self.samples[high].error
        else:
            size, error = self._gap_of_arms(high, low, factor, extra)
        return Gap(self.width * size, self.width * error)

    def strength(self, high: int, low: int, margin: Margin, level: float) -> float:
        """See `PairTest`."""
        factor, extra = margin.head_start(*self.limits)
        if high == VALUE:
            return self.samples[low].strength(BELOW, self.value + extra, level)
        if low == VALUE:
            return self.samples[high].strength(ABOVE, self.value - extra, level)
        return self._strength_of_arms(high, low, factor, extra, level)

    def evidence(self, high: int, low: int, margin: Margin) -> float:
        """See `PairTest`."""
        if VALUE in (high, low) or not self._needs_range:
            return super().evidence(high, low, margin)
        size, error = self.gap(high, low, margin)
        if not size > 0:
            return 0.0
        return highest_level(lambda level: self.strength(high, low, margin, level), size / error)

    def arm_bounds(self, arm: int, level: float) -> tuple[float, float]:
        """See `PairTest`."""
        least, most = (self.samples[arm].bound(side, level) for side in (ABOVE, BELOW))
        return self.low + self.width * least, self.low + self.width * most

    _needs_range = True  # whether comparing two arms takes a search over an `UnknownMean`

    def _gap_of_arms(self, high: int, low: int, factor: float, extra: float) -> Gap:
        return _gap_of_two(self.samples[high], self.samples[low], factor, extra)

    def _strength_of_arms(
        self, high: int, low: int, factor: float, extra: float, level: float
    ) -> float:
        return strength_of_two(self.samples[high], self.samples[low], factor, extra, level)


def _gap_of_two(high: Sample, low: Sample, factor: float, extra: float) -> Gap:
    return Gap(factor * high.mean + extra - low.mean, math.hypot(factor * high.error, low.error))


class AdjustedMeans(BoundedMeans):
    """Independent arms, which are compared after half of the covariate has been subtracted."""

    def __init__(self, results: Results, settings: Settings) -> None:
        super().__init__(settings)
        assert results.covariate is not None
        covariates = (results.covariate - self.low) / self.width
        self._columns = self.by_arm(results, self.scaled(results.value), covariates)
        self.samples = [Sample(x, counts) for counts, x, _ in self._columns]
        self._adjusted = lru_cache(self.n_arms + 2)(self._find_adjusted)
        moments = Moments.of_columns((x, c, counts) for counts, x, c in self._columns)
        usual = moments.counts @ moments.c / max(moments.counts.sum(), 1)
        means = np.where(moments.counts > 0, self.low + self.width * moments.x, math.nan)
        self.figures = Figures(means, means - self.width * _SLOPE * (moments.c - usual))

    def _find_adjusted(self, arm: int, factor: float) -> Sample:
        counts, x, c = self._columns[arm]
        return Sample(factor * x - _SLOPE * c, counts, (-_SLOPE, factor))

    def _gap_of_arms(self, high: int, low: int, factor: float, extra: float) -> Gap:
        return _gap_of_two(self._adjusted(high, factor), self._adjusted(low, 1.0), 1, extra)

    def _strength_of_arms(
        self, high: int, low: int, factor: float, extra: float, level: float
    ) -> float:
        samples = self._adjusted(high, factor), self._adjusted(low, 1.0)
        return strength_of_two(*samples, 1, extra, level)


class PairedMeans(BoundedMeans):
    """Shared items, where each pair of arms gives one sample of differences."""

    _needs_range = False

    def __init__(self, log: LoggedRace) -> None:
        super().__init__(log.settings)
        self._log = log
        self.samples = [Sample(self.scaled(x), np.ones(len(x))) for x in log.scores_of]
        self._differences = lru_cache(4)(self._find_differences)

    def _find_differences(self, high: int, low: int, factor: float) -> Sample:
        own, other = map(self.scaled, self._log.shared(high, low))
        return Sample(factor * own - other, np.ones(len(own)), (-1, factor))

    def _gap_of_arms(self, high: int, low: int, factor: float, extra: float) -> Gap:
        differences = self._differences(high, low, factor)
        return Gap(differences.mean + extra, differences.error)

    def _strength_of_arms(
        self, high: int, low: int, factor: float, extra: float, level: float
    ) -> float:
        return self._differences(high, low, factor).strength(ABOVE, -extra, level)


class PairedRatios(BoundedMeans):
    """Ratios on shared items. An item's weight may differ between the arms, as it does in F1."""

    def __init__(self, log: LoggedRace, results: Results) -> None:
        super().__init__(log.settings)
        assert results.item is not None
        assert results.weight is not None
        columns = self.by_arm(results, results.item.codes.astype(float), results.weight)
        self._items, self.samples = log.items_of, []
        for (_, items, weights), own, x in zip(columns, log.items_of, log.scores_of, strict=True):
            by_item = of_cells(items.astype(np.intp), weights, len(log.items))
            self.samples.append(Sample(self.scaled(x), np.ones(len(x)), weights=by_item[own]))
        self._pair = lru_cache(4)(self._find_pair)
        if results.has_weights_by_arm:
            means = np.array([each.mean if each.total else math.nan for each in self.samples])
            self.figures = Figures(*[self.low + self.width * means] * 2)
        self.remarks = []  # the usual remark is about later looks, and there are none

    def _find_pair(self, high: int, low: int) -> list[Sample]:
        """Return the two arms' samples on the items that both have."""
        if np.array_equal(self._items[high], self._items[low]):
            return [self.samples[high], self.samples[low]]
        _, *places = np.intersect1d(self._items[high], self._items[low], True, True)
        return [
            Sample(own.values[at], own.counts[at], weights=_weights(own)[at])
            for own, at in zip((self.samples[high], self.samples[low]), places, strict=True)
        ]

    def _gap_of_arms(self, high: int, low: int, factor: float, extra: float) -> Gap:
        own, other = self._pair(high, low)
        return _gap_of_two(own, other, factor, extra)

    def _strength_of_arms(
        self, high: int, low: int, factor: float, extra: float, level: float
    ) -> float:
        own, other = self._pair(high, low)
        if not (own.total and other.total and factor * own.mean + extra > other.mean):
            return 0.0
        # With v = factor * u + extra, an item's term is linear in u, and the floor is constant.
        base = factor * _weights(own) * own.values + _weights(other) * (extra - other.values)
        slopes = factor * (_weights(other) - _weights(own))

        def strength_at(u: float) -> float:
            block = Block(base + u * slopes, own.counts)
            return strength_of([(block, 1, 0)], max(1 - extra, 0), level)

        unknown = UnknownMean(own, other, factor, extra)
        # The terms do not depend on u. The cost of its range is still paid, because the two arms'
        # weights may differ on items that were not seen.
        if not slopes.any():
            return max(strength_at(0) - unknown.cost, 0)
        return unknown.weakest(strength_at, level)


def _weights(sample: Sample) -> Floats:
    assert sample.weights is not None
    return sample.weights


class Votes(PairTest):
    """Tests whether an arm's mean score in its votes against another, from 0 to 1, is over 1/2."""

    name, largest_gap = _NAME, 0.5

    def __init__(self, votes: Results, n_arms: int) -> None:
        votes = tallied(votes.take(np.flatnonzero(votes.count)), n_arms)
        order = np.argsort(pairs := pairs_of(votes, n_arms), kind="stable")
        self._votes, self._pairs, self._n_arms = votes.take(order), pairs[order], n_arms
        self._sample = lru_cache(4)(self._find_sample)

    def _find_sample(self, high: int, low: int) -> Sample:
        pair = min(high, low) * self._n_arms + max(high, low)
        own = self._votes.take(np.arange(*np.searchsorted(self._pairs, [pair, pair + 1])))
        shares = np.where(opponents_of(own) == low, own.value, 1 - own.value)
        return Sample(shares, own.count.astype(float))

    def gap(self, high: int, low: int, margin: Margin) -> Gap:
        """See `PairTest`."""
        shares = self._sample(high, low)
        return Gap(shares.mean + margin.shift - 0.5, shares.error)

    def strength(self, high: int, low: int, margin: Margin, level: float) -> float:
        """See `PairTest`."""
        return self._sample(high, low).strength(ABOVE, 0.5 - margin.shift, level)

    def arm_bounds(self, arm: int, level: float) -> tuple[float, float]:
        """See `PairTest`. An arm has no figure of its own."""
        return math.nan, math.nan
