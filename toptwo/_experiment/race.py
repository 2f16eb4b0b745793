"""What the designs share in which arms meet the same conditions: items or periods."""

from __future__ import annotations

import math
from abc import abstractmethod

import numpy as np

from toptwo._experiment.experiment import Experiment
from toptwo._model.families.thresholds import union_level
from toptwo._utils.validation import Floats


def as_lifts(differences: Floats, bases: Floats) -> Floats:
    """Return bounds on differences as shares of a positive base, given bounds on both."""
    divisors = bases.clip(0)[:, ::-1]
    with np.errstate(divide="ignore", invalid="ignore"):
        lifts = differences / np.where(differences > 0, divisors, divisors[:, ::-1])
    return np.asarray(np.where(np.isnan(lifts), [-1, math.inf], lifts).clip(-1))


class Race(Experiment):
    """Each pair of arms is compared on what both have met."""

    @abstractmethod
    def difference_bounds(self, reference: int, level: float) -> Floats:
        """Return bounds on each mean less this arm's."""

    @abstractmethod
    def reference_bounds(self, reference: int, level: float) -> Floats:
        """See `Experiment`."""

    def differences(self, reference: int, relative: bool) -> Floats:
        """See `Experiment`. A lift is a difference over a mean, and each has half of delta."""
        level = union_level(self.settings.delta, self.n_differences(reference) * (1 + relative))
        bounds = self.difference_bounds(reference, level)
        if not relative:
            return bounds
        return as_lifts(bounds, self.reference_bounds(reference, level))
