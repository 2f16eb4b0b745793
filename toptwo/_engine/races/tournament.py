"""The base of the races whose goal judges them, from each pair's evidence."""

from __future__ import annotations

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from toptwo._engine.design import MIXING_PRICE, Design
from toptwo._engine.goals.standing import IN, OPEN, Indices, Standing
from toptwo._engine.labels import Label, label_ranks
from toptwo._engine.settings import Settings
from toptwo._engine.thresholds import union_level
from toptwo._utils.validation import Floats

from .findings import RaceFindings, findings, level_of


class Tournament(Design):
    """A design that is also its own `Duels`."""

    adds = True

    def __init__(self, parameters: dict[str, Any], labels: list[Label], settings: Settings) -> None:
        super().__init__(parameters, labels, settings)
        self.standing = Standing.at_start(len(labels), settings.aim._control)
        self.level = level_of(settings, len(labels))

    @cached_property
    def _precedence(self) -> Indices:
        return np.array(label_ranks(self.labels), np.intp)

    @abstractmethod
    def merits(self, arms: Indices) -> Floats:
        """Return numbers that rank these arms, with minus infinity for one that has no result."""

    @abstractmethod
    def duels(self, arm: int, others: Indices, lenient: bool, direction: int) -> Floats:
        """Return the log-evidence that the arm beats each other, or with -1, that they beat it."""

    @abstractmethod
    def leads(self, arm: int, others: Indices) -> Floats:
        """See `Duels`."""

    @abstractmethod
    def difference_bounds(self, reference: int, level: float) -> Floats:
        """Return bounds on each mean less this arm's."""

    @abstractmethod
    def reference_bounds(self, reference: int, level: float) -> Floats:
        """Return bounds on this arm's mean, as it counts in each of those differences."""

    def differences(self, reference: int, relative: bool) -> Floats:
        """See `Design`. A lift is a difference over a mean, and each has half of delta."""
        level = union_level(self.settings.delta, self.n_differences(reference) * (1 + relative))
        bounds = self.difference_bounds(reference, level)
        if not relative:
            return bounds
        low, high = self.reference_bounds(reference, level).clip(0).T
        divisors = np.column_stack([high, low])
        with np.errstate(divide="ignore", invalid="ignore"):
            lifts = bounds / np.where(bounds > 0, divisors, divisors[:, ::-1])
        return np.asarray(np.where(np.isnan(lifts), [-1, math.inf], lifts).clip(-1))

    def target(self, n_samples: float) -> float:
        """See `Design`."""
        return self.level + MIXING_PRICE

    def rank(self, arms: Indices) -> Indices:
        """See `Duels`. Ties go by label, so that the order of a log's rows cannot matter."""
        return arms[np.lexsort([self._precedence[arms], -self.merits(arms)])]

    def wins(self, arm: int, others: Indices, lenient: bool) -> Floats:
        """See `Duels`."""
        return self.duels(arm, others, lenient, 1)

    def losses(self, arm: int, others: Indices, lenient: bool) -> Floats:
        """See `Duels`."""
        return self.duels(arm, others, lenient, -1)

    def judge(self) -> None:
        """Settle what can be settled, unless the verdict has been given."""
        if not self.stopped:
            self.settings.aim._settle(self, self.standing, self.level)
            self.standing.leader = self.ranking()[0]

    @property
    def stopped(self) -> bool:
        """See `Design`."""
        return bool(self.standing.evidence.min() > self.level)

    def leader(self) -> int | None:
        """See `Design`."""
        return self.standing.leader if self.standing.leader >= 0 else None

    def ranking(self) -> list[int]:
        """See `Design`."""
        ranked = self.rank(np.arange(len(self.labels))).tolist()
        found, control = self.evidence(), self.settings.aim._control
        answer, kept = set(found.answer), {*found.candidates, control}
        return sorted(ranked, key=lambda arm: (arm not in answer, arm not in kept))

    def evidence(self) -> RaceFindings:
        """See `Design`."""
        standing = self.standing
        return findings(
            self.settings, len(self.labels), float(standing.evidence.min()),
            standing.having(OPEN, IN).tolist(), standing.answer, standing.having(IN).tolist(),
        )  # fmt: skip
