"""What a forecast needs of a design. None of it has a guarantee."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod

from toptwo._utils.validation import Floats

MIXING_LOSS = 2.3  # about how far the log-evidence of a mixture trails that of its best bet


def half_z_squared(gap: float, variance: float) -> float:
    """Return the evidence in a gap that has this variance, if it were normal."""
    return float(gap * gap / (2 * variance)) if variance > 0 else math.inf if gap else 0.0


class Forecasting(ABC):
    """The part of a `Comparer` that guesses how the experiment will go on."""

    @abstractmethod
    def best_evidence(self, first: int, second: int, shift: float) -> tuple[float, float]:
        """Return each arm's part of the log-evidence that the best bet in hindsight would have."""

    @abstractmethod
    def target(self, n_samples: float) -> float:
        """Return about what `best_evidence` must add up to, to stop at so many samples."""

    def future_shares(self, allocation: Floats) -> tuple[Floats | None, bool]:
        """Return the arms' shares, or None if they adapt; and whether settled arms drop out."""
        return allocation, True

    def rate_of_evidence(self, first: int, second: int, shift: float) -> tuple[float, float] | None:
        """Return the log-evidence and what a sample adds, if no two comparisons share samples."""
        return None

    def without_replacement(self, counts: Floats, in_play: list[int]) -> Floats:
        """Return the counts that, in this design, are worth as much as so many fresh draws."""
        return counts

    def normal_cost(self, first: int, second: int) -> float:
        """Return z^2 / 2 for these arms' bounded rewards, or 0 if it is not known."""
        return 0.0

    def in_groups(self, further: Floats) -> float | None:
        """Return so many more samples of each arm as items or periods, if the design has those."""
        return None
