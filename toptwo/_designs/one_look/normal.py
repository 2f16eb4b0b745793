"""The t tests and the z test, for results that are taken to be normal."""

from __future__ import annotations

import math
from abc import abstractmethod
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from toptwo._data.results import Results
from toptwo._designs.shared_items.logged import LoggedRace
from toptwo._model.families.parametric import CommonVariance
from toptwo._model.goals.base import VALUE
from toptwo._model.margins import Margin
from toptwo._model.settings import Settings
from toptwo._model.summaries import add_up, normal_moments
from toptwo._utils.validation import Floats

from .base import MOST_EVIDENCE, Gap, PairTest

# A spread under this share of the results' size is only floating-point error, and counts as none.
_ROUNDING = 1e-14


class Estimate(NamedTuple):
    """An estimated mean or difference, with its standard error and degrees of freedom.

    (size - truth) / error has Student's t distribution.
    """

    size: float
    error: float = math.inf  # infinite if the results show no spread
    freedom: float = math.inf
    slack: float = 0.0  # the most by which rounding may have moved the size

    @classmethod
    def of_mean(cls, values: Floats, magnitude: float) -> Estimate:
        """Return the estimate of one sample's mean."""
        if len(values) < 2:
            return cls(float(values.sum()))
        sd = _unless_rounding(float(values.std(ddof=1)), magnitude)
        return cls(float(values.mean()), sd / math.sqrt(len(values)), len(values) - 1)

    def reach(self, level: float) -> float:
        """Return the distance from `size` to a bound that fails with the chance exp(-level)."""
        if self.error == math.inf:
            return math.inf
        return self.slack - self.error * float(special.stdtrit(self.freedom, math.exp(-level)))


def _unless_rounding(sd: float, magnitude: float) -> float:
    return sd if sd > _ROUNDING * magnitude else math.inf


class _NormalTest(PairTest):
    def __init__(self, settings: Settings) -> None:
        self._value = settings.question._value
        self._between = lru_cache(4 * len(settings.labels))(self._difference)

    @abstractmethod
    def _own(self, arm: int) -> Estimate:
        """Return the estimate of an arm's mean."""

    @abstractmethod
    def _difference(self, high: int, low: int) -> Estimate:
        """Return the estimate of the high arm's mean minus the low arm's."""

    def _estimate(self, high: int, low: int) -> Estimate:
        if VALUE not in (high, low):
            return self._between(high, low)
        own = self._own(max(high, low))
        return own._replace(size=own.size - self._value if low == VALUE else self._value - own.size)

    def gap(self, high: int, low: int, margin: Margin) -> Gap:
        found = self._estimate(high, low)
        return Gap(found.size + margin.shift, found.error)

    def strength(self, high: int, low: int, margin: Margin, level: float) -> float:
        found = self._estimate(high, low)
        if found.error == math.inf:
            return 0.0
        t = (found.size + margin.shift - found.slack) / found.error
        chance = float(special.stdtr(found.freedom, -t))
        return -math.log(chance) if chance else MOST_EVIDENCE

    def least_shift(self, high: int, low: int, level: float, is_ratio: bool) -> float:
        found = self._estimate(high, low)
        return found.reach(level) - found.size

    def arm_bounds(self, arm: int, level: float) -> tuple[float, float]:
        own = self._own(arm)
        return own.size - own.reach(level), own.size + own.reach(level)


class NormalMeans(_NormalTest):
    """Tests independent normal arms. Their variances may be separate, common or known."""

    def __init__(self, results: Results, settings: Settings) -> None:
        super().__init__(settings)
        family, labels = settings.family, settings.labels
        counts, moments = normal_moments(add_up(results, family), len(labels))
        self._counts, self._means = counts, moments["anchors"]
        self._slacks = moments["slacks"] / counts.clip(1)
        scatters, self._freedoms = moments["scatters"], (counts - 1).clip(0)
        self._is_pooled = isinstance(family, CommonVariance)
        if (known := family._variances(self._means, labels)) is not None:
            self.name, self._variances = "the z test", known
            self._freedoms = np.full(len(labels), math.inf)
            return
        if self._is_pooled:
            self.name = "the t test with one variance for all the arms"
            scatters, self._freedoms = (
                np.full(len(labels), x.sum()) for x in (scatters, self._freedoms)
            )
        elif settings.question._n_sides == 1:
            self.name = "the t test"
        else:
            self.name, self.is_exact = "Welch's t test", False
        variances = scatters / self._freedoms.clip(1)
        self._variances = np.where(variances > (_ROUNDING * self._means) ** 2, variances, 0)

    def _noise(self, arm: int) -> float:
        """Return the variance of an arm's mean."""
        if not (self._counts[arm] and self._freedoms[arm]):
            return math.inf
        return float(self._variances[arm] / self._counts[arm])

    def _own(self, arm: int) -> Estimate:
        error = math.sqrt(self._noise(arm)) or math.inf
        return Estimate(self._means[arm], error, self._freedoms[arm], self._slacks[arm])

    def _difference(self, high: int, low: int) -> Estimate:
        arms, size = [high, low], self._means[high] - self._means[low]
        noises = np.array([self._noise(arm) for arm in arms])
        if not 0 < (noise := noises.sum()) < math.inf:
            return Estimate(size)
        freedom = self._freedoms[high]
        if not self.is_exact:  # the Welch-Satterthwaite degrees of freedom
            freedom = 1 / np.sum((noises / noise) ** 2 / self._freedoms[arms])
        return Estimate(size, math.sqrt(noise), freedom, self._slacks[arms].sum())


class NormalPairs(_NormalTest):
    """Shared items, where each pair of arms has a variance of its own."""

    name = "the paired t test"

    def __init__(self, log: LoggedRace) -> None:
        super().__init__(log.settings)
        self._log, self._magnitude = log, float(np.abs(log.row_scores).max(initial=0))
        if log.settings.question._n_sides == 1:
            self.name = "the t test"

    def _own(self, arm: int) -> Estimate:
        return Estimate.of_mean(self._log.column(arm), self._magnitude)

    def _difference(self, high: int, low: int) -> Estimate:
        return Estimate.of_mean(self._log.differences_on_items(high, low), self._magnitude)


class NormalBlocks(NormalPairs):
    """Treats items as blocks: a score is an arm's effect, plus an item's effect, plus noise.

    The noise has one variance for all the arms. An arm's own mean also varies with the items, so
    the bounds on it still use that arm's own variance.
    """

    def __init__(self, log: LoggedRace) -> None:
        super().__init__(log)
        if log.settings.question._n_sides > 1:
            self.name = "the t test with one variance, from a fit of arms and blocks"
        arms, items, n_arms = log.row_arms, log.row_items, len(log.labels)
        sizes = np.bincount(items, minlength=len(log.items))

        def within_items(values: Floats) -> Floats:
            means = np.bincount(items, values, len(sizes)) / sizes.clip(1)
            return np.asarray(values - means[items])

        # The normal equations of the arms' effects, once those of the items have been removed.
        met = sparse.csr_array((sizes[items] ** -0.5, (arms, items)), (n_arms, len(sizes)))
        shared = (met @ met.T).toarray()
        information = np.diag(np.bincount(arms, minlength=n_arms)) - shared
        n_islands, self._islands = connected_components(shared, directed=False)
        # An island is a set of arms that are linked by shared items. Its effects are determined
        # only up to a constant, so this term fixes their sum at 0.
        self._covariances = np.linalg.inv(information + np.equal.outer(*[self._islands] * 2))
        scores = within_items(log.row_scores)
        self._effects: Floats = self._covariances @ np.bincount(arms, scores, n_arms).astype(float)
        residuals = scores - within_items(self._effects[arms])
        self._freedom = int(len(arms) - np.count_nonzero(sizes) - (n_arms - n_islands))
        sd = math.sqrt(residuals @ residuals / self._freedom) if self._freedom else 0
        self._sd = _unless_rounding(sd, self._magnitude)

    def _difference(self, high: int, low: int) -> Estimate:
        if high == low or self._islands[high] != self._islands[low]:
            return Estimate(0)
        own = self._covariances
        error = self._sd * math.sqrt(own[high, high] + own[low, low] - 2 * own[high, low])
        return Estimate(self._effects[high] - self._effects[low], error, self._freedom)
