"""What a design must supply for a forecast of the samples needed. None of it has a guarantee."""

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
        """Return roughly the sum of `best_evidence` that is needed to stop at `n_samples`."""

    def future_shares(self, allocation: Floats) -> tuple[Floats | None, bool]:
        """Return the arms' future shares, and whether a settled arm gets no more samples.

        The shares are None if they adapt to the results.
        """
        return allocation, True

    def rate_of_evidence(self, first: int, second: int, shift: float) -> tuple[float, float] | None:
        """Return a comparison's evidence, and how much one more sample adds to it.

        Return None unless each comparison has samples of its own, as votes do.
        """
        return None

    def without_replacement(self, counts: Floats, in_play: list[int]) -> Floats:
        """Return the counts that this design needs in place of `counts` independent draws."""
        return counts

    def normal_cost(self, first: int, second: int) -> float:
        """Return z^2 / 2 for two bounded arms, as if they were normal, or 0 if it is unknown."""
        return 0.0

    def in_groups(self, further: Floats) -> float | None:
        """Turn each arm's further samples into a number of items or periods, if there are any."""
        return None
