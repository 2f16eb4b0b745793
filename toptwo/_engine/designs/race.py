"""What the designs share in which arms meet the same conditions: items or periods."""

from __future__ import annotations

import math
from abc import abstractmethod

import numpy as np

from toptwo._engine.evidence.thresholds import union_level
from toptwo._utils.validation import Floats

from .experiment import Experiment


class Race(Experiment):
    """Each pair of arms is compared on what both have met."""

    @abstractmethod
    def difference_bounds(self, reference: int, level: float) -> Floats:
        """Return bounds on each mean less this arm's."""

    @abstractmethod
    def reference_bounds(self, reference: int, level: float) -> Floats:
        """Return bounds on this arm's mean, as it counts in each of those differences."""

    def differences(self, reference: int, relative: bool) -> Floats:
        """See `Experiment`. A lift is a difference over a mean, and each has half of delta."""
        level = union_level(self.settings.delta, self.n_differences(reference) * (1 + relative))
        bounds = self.difference_bounds(reference, level)
        if not relative:
            return bounds
        low, high = self.reference_bounds(reference, level).clip(0).T
        divisors = np.column_stack([high, low])
        with np.errstate(divide="ignore", invalid="ignore"):
            lifts = bounds / np.where(bounds > 0, divisors, divisors[:, ::-1])
        return np.asarray(np.where(np.isnan(lifts), [-1, math.inf], lifts).clip(-1))
