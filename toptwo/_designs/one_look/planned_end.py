"""The last look of an experiment that was also looked at along the way."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from toptwo._experiment.comparer import MarginTest
from toptwo._model.looks import EARLY_SHARE
from toptwo._model.margins import Margin
from toptwo._utils.validation import Floats

from .comparer import OneLook

_EARLY_COST = -math.log(EARLY_SHARE)


class LastLook(OneLook):
    """Certifies a claim if either the early looks' rule or the test at one look certifies it.

    The two divide delta between them. The settings of `usual` already have only the early looks'
    share.
    """

    cost = -math.log1p(-EARLY_SHARE)

    def _early_evidence(self, first: int, second: int, margin: Margin, enough: float) -> float:
        """Return -log p of the early looks' rule, less the cost of its share."""
        evidence = self.usual.goal.evidence
        if not (self.settings.family._is_scale_free and "independent" in self.settings.traits):
            found = evidence.statistic_of(first, second, margin.shift, enough + _EARLY_COST)
            return found - _EARLY_COST
        # That rule's threshold is a quantile of the sum of two exponentials.
        found = min(max(evidence.statistic_of(first, second, margin.shift, math.inf), 0), 1e300)
        return found - math.log1p(found) - _EARLY_COST

    def holds(self, first: int, second: int, margin: Margin, level: float) -> bool:
        """See `OneLook`."""
        if super().holds(first, second, margin, level):
            return True
        return self._early_evidence(first, second, margin, level) > level

    def log_evidence(self, first: int, second: int, margin: Margin) -> float:
        """See `Pairwise`."""
        early = self._early_evidence(first, second, margin, math.inf)
        return max(super().log_evidence(first, second, margin), early)

    def _early_test(self, is_ratio: bool) -> MarginTest | None:
        if is_ratio == self.settings.is_relative:
            return self.usual.goal.evidence.excess
        return self.usual.margin_test(is_ratio)

    def margin_test(self, is_ratio: bool) -> MarginTest | None:
        """See `Comparer`."""
        own, early = super().margin_test(is_ratio), self._early_test(is_ratio)
        if own is None or early is None:
            return None
        return lambda *claim: math.inf if own(*claim) > 0 or early(*claim) > 0 else -math.inf

    def least_shift(self, first: int, second: int, is_ratio: bool) -> float | None:
        """See `Comparer`. It is None if the early looks' rule might need a smaller head start."""
        found, early = super().least_shift(first, second, is_ratio), self._early_test(is_ratio)
        if found is None or found == math.inf or early is None:
            return None
        return None if early(first, second, found) > 0 else found

    def ranks_test(self, n_claims: int) -> Callable[[int, int], bool]:
        """See `Comparer`."""
        own, early = super().ranks_test(n_claims), self.usual.ranks_test(n_claims)
        return lambda first, second: own(first, second) or early(first, second)

    def arm_bounds(self, level: float) -> Floats:
        """See `Comparer`."""
        return _common_part(super().arm_bounds(level), self.usual.arm_bounds(level + _EARLY_COST))

    def difference_bounds(self, reference: int, n_claims: int) -> Floats:
        """See `Comparer`."""
        early = self.usual.difference_bounds(reference, n_claims)
        return _common_part(super().difference_bounds(reference, n_claims), early)

    def lift_bounds(self, reference: int, n_claims: int) -> Floats:
        """See `Comparer`."""
        own = super().lift_bounds(reference, n_claims)
        # Such a lift is derived from `difference_bounds`, which has already combined the two rules.
        if not self.test.has_ratios:
            return own
        return _common_part(own, self.usual.lift_bounds(reference, n_claims))


def _common_part(own: Floats, early: Floats) -> Floats:
    """Intersect each arm's two intervals. If they do not overlap, return the gap between them."""
    ends = np.fmax(own[:, 0], early[:, 0]), np.fmin(own[:, 1], early[:, 1])
    return np.sort(np.column_stack(ends))
