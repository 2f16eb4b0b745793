"""What every goal supplies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from toptwo._core.pairs import PairTable
from toptwo._core.questions.question import Question
from toptwo._core.stopping.rules import StoppingRule
from toptwo._utils.validation import Floats

from .standing import Duels, Standing


class Goal(ABC):
    """Knows how delta is split, which comparisons to certify, and whether an answer is right."""

    @abstractmethod
    def _n_claims(self, n_arms: int) -> int:
        """Return how many of the comparisons could be false. They share delta."""

    @abstractmethod
    def _make_question(
        self, table: PairTable, rule: StoppingRule, knocks_out: bool
    ) -> Question: ...

    @abstractmethod
    def _is_right(self, answer: Sequence[int], scores: Floats, epsilon: float) -> bool:
        """Judge an answer by the true means, signed so that higher is better."""

    @abstractmethod
    def _settle(self, duels: Duels, standing: Standing, level: float) -> None:
        """Bring a race's standing up to date."""
