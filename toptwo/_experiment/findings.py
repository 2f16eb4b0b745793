"""What the evidence shows at one moment. Each part is worked out when it is first asked for."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

import numpy as np

from toptwo._core.arms import Arms
from toptwo._core.goals.goal import Goal
from toptwo._core.support.state import require
from toptwo._core.thresholds import Threshold
from toptwo._utils.bisection import last_rejected

_LEAST_LOG_DELTA = -744.0  # the logarithm of the smallest float
_HALVINGS = 56  # enough for 14 digits of a p-value
_STORED = ("statistic", "threshold", "p_value", "candidates", "answer", "accepted", "intervals")


class Findings:
    """What the evidence shows, with each arm as its index.

    It is out of date as soon as one more result becomes evidence.
    """

    intervals: Any = None  # a cache for `Experiment.intervals`
    _is_withheld = False

    def __init__(self, goal: Goal, arms: Arms, threshold_at: Callable[[float], Threshold]) -> None:
        self.n_samples = arms.n_samples
        self.stored: dict[str, Any] = {}
        self._goal, self._arms, self._threshold_at = goal, arms, threshold_at

    @cached_property
    def statistic(self) -> float:
        """The least evidence among the comparisons that the answer needs."""
        return 0.0 if self._arms.n_unseen and self._goal.winner < 0 else self._goal.statistic()

    @cached_property
    def threshold(self) -> float:
        """What the statistic must exceed."""
        return self._goal.evidence.current_threshold()

    @cached_property
    def p_value(self) -> float:
        """The least delta at which the rule would stop."""
        if self.statistic in (0, math.inf):
            return float(not self.statistic)

        def stops(log_delta: float) -> bool:
            return self.statistic > self._threshold_at(math.exp(log_delta))(self.n_samples)

        # The search never tries delta = 1, which a user's threshold may not allow.
        return math.exp(last_rejected(stops, 0, _LEAST_LOG_DELTA, n_halvings=_HALVINGS))

    @cached_property
    def candidates(self) -> list[int]:
        """The arms not ruled out."""
        return self._goal.candidates()

    @cached_property
    def answer(self) -> list[int]:
        """The arms in the present answer."""
        return self._goal.answer() if self._arms.n_unseen < self._arms.n_in_play else []

    @cached_property
    def accepted(self) -> list[int]:
        """The arms that are certified to be in the answer."""
        return self.answer if self._goal.winner >= 0 else self._goal.accepted()

    def is_current(self, withheld: bool) -> bool:
        """Tell whether these findings still hold: no new evidence, and no change in `withheld`."""
        return self.n_samples == self._arms.n_samples and self._is_withheld == withheld

    def withhold(self, left_out: Collection[int | None]) -> None:
        """Show the present answer as a guess, with nothing accepted or ruled out."""
        self.candidates = [arm for arm in range(self._arms.n_arms) if arm not in left_out]
        self.statistic, self.p_value, self.accepted = 0.0, 1.0, []
        self._is_withheld = True

    def restore(self, saved: dict[str, Any]) -> None:
        """Take the figures that an earlier file format stored at the stop.

        They cannot be worked out again, since that format mixed later results with the evidence.
        """
        self.stored = {name: saved[name] for name in _STORED if name in saved}
        n_arms = self._arms.n_arms
        for name in "candidates", "answer", "accepted":
            require("verdict", set(saved.get(name, ())) <= set(range(n_arms)))
        require("verdict", not self.stored or np.shape(saved["intervals"]) == (n_arms, 2))
        vars(self).update(self.stored)
