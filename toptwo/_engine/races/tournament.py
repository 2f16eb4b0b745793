"""The base of the races whose goal judges them, from each pair's evidence."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

import numpy as np

from toptwo._engine.design import Design
from toptwo._engine.goals.standing import IN, OPEN, Indices, Standing
from toptwo._engine.labels import Label, sort_key
from toptwo._engine.settings import Settings
from toptwo._utils.validation import Floats

from .findings import RaceFindings, findings, level_of


class Tournament(Design):
    """A design that is also its own `Duels`."""

    adds = True

    def __init__(self, parameters: dict[str, Any], labels: list[Label], settings: Settings) -> None:
        super().__init__(parameters, labels, settings)
        self.standing, self.level = Standing.at_start(len(labels)), level_of(settings, len(labels))
        self._precedence = np.argsort(sorted(range(len(labels)), key=lambda a: sort_key(labels[a])))

    @abstractmethod
    def merits(self, arms: Indices) -> Floats:
        """Return numbers that rank these arms, with minus infinity for one that has no result."""

    @abstractmethod
    def duels(self, arm: int, others: Indices, epsilon: float, direction: int) -> Floats:
        """Return the log-evidence that the arm beats each other, or with -1, that they beat it."""

    def rank(self, arms: Indices) -> Indices:
        """See `Duels`. Ties go by label, so that the order of a log's rows cannot matter."""
        return arms[np.lexsort([self._precedence[arms], -self.merits(arms)])]

    def wins(self, arm: int, others: Indices, lenient: bool) -> Floats:
        """See `Duels`."""
        return self.duels(arm, others, lenient * self.settings.epsilon, 1)

    def losses(self, arm: int, others: Indices, lenient: bool) -> Floats:
        """See `Duels`."""
        return self.duels(arm, others, lenient * self.settings.epsilon, -1)

    def judge(self) -> None:
        """Settle what can be settled, unless the verdict has been given."""
        if not self.stopped:
            self.settings.aim._settle(self, self.standing, self.level)

    @property
    def stopped(self) -> bool:
        """See `Design`."""
        return bool(self.standing.evidence.min() > self.level)

    def leader(self) -> int | None:
        """See `Design`."""
        return self.standing.answer[0] if self.standing.answer else None

    def ranking(self) -> list[int]:
        """See `Design`."""
        ranked = self.rank(np.arange(len(self.labels))).tolist()
        answer, status = set(self.standing.answer), self.standing.status
        return sorted(ranked, key=lambda arm: (arm not in answer, status[arm] < OPEN))

    def evidence(self) -> RaceFindings:
        """See `Design`."""
        statistic, candidates = self.standing.evidence.min(), self.standing.having(OPEN, IN)
        return findings(self.settings, len(self.labels), float(statistic), candidates.tolist())
