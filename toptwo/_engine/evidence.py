"""What the data show: worked out when it is asked for, and fixed once the rule has stopped."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

from toptwo._core.arms import Arms
from toptwo._core.stopping.rules import StoppingRule
from toptwo._core.stopping.wealth import confidence_intervals

from .settings import Settings

_LEAST_LOG_DELTA = -744.0  # that of the smallest float


class Evidence:
    """The evidence at one number of samples. Unless frozen, it is void after one more."""

    FIELDS = ("statistic", "threshold", "p_value", "candidates", "intervals")

    def __init__(self, arms: Arms, stopping: StoppingRule, settings: Settings) -> None:
        self.n_samples = arms.n_samples
        self.frozen = False
        self._arms, self._stopping, self._settings = arms, stopping, settings

    @cached_property
    def statistic(self) -> float:
        """The least statistic against the recommended arm."""
        return self._stopping.statistic()

    @cached_property
    def threshold(self) -> float:
        """What the statistic must exceed."""
        return self._stopping.current_threshold()

    @cached_property
    def p_value(self) -> float:
        """The least delta at which the rule would stop."""
        if self._arms.n_unseen:
            return 1.0
        if self._settings.stopping == "mixture":
            return math.exp(min(0.0, math.log(self._arms.n_arms - 1) - self.statistic))
        # Bisection never tries delta = 1, which a user's threshold may not allow.
        too_small, enough = _LEAST_LOG_DELTA, 0.0
        for _ in range(56):
            middle = (too_small + enough) / 2
            threshold = self._settings.threshold(math.exp(middle), self._arms.n_arms)
            if self.statistic > threshold(self.n_samples):
                enough = middle
            else:
                too_small = middle
        return math.exp(enough)

    @cached_property
    def candidates(self) -> list[int]:
        """The indices of the arms not ruled out."""
        return self._stopping.candidates()

    @cached_property
    def intervals(self) -> list[tuple[float, float]]:
        """Bounds on every mean."""
        low, high = self._settings.family._mean_range()
        found = confidence_intervals(self._arms, self._settings.delta)
        return [(max(lower, low), min(upper, high)) for lower, upper in found]

    def freeze(self) -> dict[str, Any]:
        """Work everything out now, so that later samples cannot change it, and return it."""
        fields = {name: getattr(self, name) for name in self.FIELDS}
        self.frozen = True
        return fields

    def restore(self, fields: dict[str, Any]) -> None:
        """Take back what `freeze` returned."""
        vars(self).update({name: fields[name] for name in self.FIELDS})
        self.frozen = True
