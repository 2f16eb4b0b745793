"""What the data show: worked out when it is asked for, and fixed once the rule has stopped."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from toptwo._core.arms import Arms
from toptwo._core.questions.question import Question
from toptwo._core.stopping.wealth import confidence_intervals
from toptwo._core.support.state import require

from .settings import Settings

_LEAST_LOG_DELTA = -744.0  # that of the smallest float
_BISECTIONS = 56  # which leave 14 digits


class Evidence:
    """The evidence at one number of samples. Unless frozen, it is void after one more."""

    FIELDS = ("statistic", "threshold", "p_value", "candidates", "answer", "accepted", "intervals")

    def __init__(
        self, arms: Arms, judged: Arms, question: Question, settings: Settings, stopped: bool
    ) -> None:
        self.n_samples = arms.n_samples
        self.frozen = False
        self._judged, self._stopped = judged, stopped
        self._arms, self._question, self._settings = arms, question, settings

    @cached_property
    def statistic(self) -> float:
        """The least statistic against the recommended arm."""
        return 0.0 if self._arms.n_unseen else self._question.statistic()

    @cached_property
    def threshold(self) -> float:
        """What the statistic must exceed."""
        return self._question.threshold()

    @cached_property
    def p_value(self) -> float:
        """The least delta at which the rule would stop."""
        if self._arms.n_unseen:
            return 1.0
        # Bisection never tries delta = 1, which a user's threshold may not allow.
        too_small, enough = _LEAST_LOG_DELTA, 0.0
        for _ in range(_BISECTIONS):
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
        return self._question.candidates()

    @cached_property
    def answer(self) -> list[int]:
        """Those in the present answer."""
        return self._question.answer() if self._arms.n_unseen < self._arms.n_in_play else []

    @cached_property
    def accepted(self) -> list[int]:
        """Those that are certain to stay in it."""
        return self.answer if self._stopped else self._question.accepted()

    @cached_property
    def intervals(self) -> list[tuple[float, float]]:
        """Bounds on every mean."""
        low, high = self._settings.family._mean_range()
        share = self._arms.n_arms / (self._settings.arm_limit or self._arms.n_arms)
        found = confidence_intervals(self._judged, self._settings.delta * share)
        return [(max(lower, low), min(upper, high)) for lower, upper in found]

    def freeze(self) -> dict[str, Any]:
        """Work everything out now, so that later samples cannot change it, and return it."""
        fields = {name: getattr(self, name) for name in self.FIELDS}
        self.frozen = True
        return fields

    def restore(self, fields: dict[str, Any]) -> None:
        """Take back what `freeze` returned."""
        n_arms = self._arms.n_arms
        for name in "candidates", "answer", "accepted":
            require("verdict", set(fields[name]) <= set(range(n_arms)))
        require("verdict", np.shape(fields["intervals"]) == (n_arms, 2))
        vars(self).update({name: fields[name] for name in self.FIELDS})
        self.frozen = True
