"""Finds the fewest samples that give each of some comparisons a transportation cost of 1."""

from __future__ import annotations

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from toptwo._utils.validation import Floats


class Comparisons(NamedTuple):
    """A model of the costs: 1 / W is the sum, over a pair's two arms, of noise / count.

    It is exact for normal arms. For others it has the right value and slopes where it was fitted.
    """

    arms: NDArray[np.intp]  # (n, 2)
    noises: Floats  # (n, 2)

    @classmethod
    def fit(cls, arms: NDArray[np.intp], parts: Floats, counts: Floats) -> Self:
        """Return the model, from each arm's part of the positive costs at these counts."""
        # A negative index stands for a fixed value, which has no noise and needs no samples.
        arms = np.where(arms < 0, arms[:, ::-1], arms)
        return cls(arms, counts[arms] * parts.clip(0) / parts.sum(axis=1, keepdims=True) ** 2)

    def loads(self, counts: Floats) -> Floats:
        """Return 1 / W for each comparison, at these counts."""
        return np.asarray((self.noises / counts[self.arms]).sum(axis=1))

    def least_counts(
        self, floor: Floats, multipliers: Floats, n_steps: int, gap: float, prices: Floats | None
    ) -> Floats:
        """Return the cheapest counts of at least `floor`. It updates the `multipliers` in place."""
        prices = np.ones(len(floor)) if prices is None else prices / prices.mean()
        for _ in range(n_steps):
            pressure = np.bincount(
                self.arms.ravel(), (multipliers[:, None] * self.noises).ravel(), len(floor)
            )
            loads = self.loads(counts := np.maximum(np.sqrt(pressure / prices), floor))
            if loads.max() < 1 + gap and multipliers @ np.abs(loads - 1) <= gap * counts @ prices:
                break
            multipliers[:] = (multipliers * loads**1.5).clip(1e-200, 1e200)
        return np.asarray(counts)

    def samples_at(self, floor: Floats, shares: Floats) -> Floats:
        """Return how many more samples in all each comparison needs, at fixed shares."""
        low, high = np.full((2, len(self.arms)), [[-10.0], [90.0]])
        for _ in range(20):
            counts = (
                floor[self.arms] + shares[self.arms] * np.exp(middle := (low + high) / 2)[:, None]
            )
            is_enough = (self.noises / counts).sum(axis=1) <= 1
            low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
        return np.asarray(np.exp(high))
