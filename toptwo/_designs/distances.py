"""Evidence about the mean of weighted results.

Each result is given as its distance from the bound at which a bet on it loses. docs/metrics.rst has
the proofs.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from toptwo._core.families.weighted import WeightedArms
from toptwo._core.stopping.wealth import evidence_above, least_mean
from toptwo._model.families.bets import BOUNDED_BETS, Bets
from toptwo._utils.validation import Floats

_EDGE = 1e-12  # the least distance that is tested, as a share of the range


class Distances(NamedTuple):
    """Arrays with an entry for each result. A distance is at least 0, and a weight is 0 to 1."""

    distances: Floats
    weights: Floats
    counts: Floats

    @classmethod
    def least_favourable(cls, count: float, mean: float, variance: float) -> Distances:
        """Return the results that have this mean and variance, and give the least evidence."""
        far = mean + variance / mean if mean > 0 else 0.0
        n_far = count * mean / far if far else 0.0
        return cls(np.array([0.0, far]), np.ones(2), np.array([count - n_far, n_far]))

    def mean(self) -> float:
        """Return the weighted mean, or 0 if there is no weight."""
        total = float(self.weights @ self.counts)
        return float((self.weights * self.counts) @ self.distances) / total if total else 0.0

    def evidence(self, mean: float, bets: Bets = BOUNDED_BETS) -> float:
        """Return the evidence that the true mean is above `mean`."""
        return evidence_above(WeightedArms([self], bets), 0, max(mean, _EDGE))

    def least_mean(self, level: float, bets: Bets = BOUNDED_BETS) -> float:
        """Return a lower confidence bound on the true mean, which fails with chance exp(-level)."""
        return least_mean(WeightedArms([self], bets), 0, level)
