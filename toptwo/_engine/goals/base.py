"""What every goal supplies."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toptwo._core.pairs import PairTable
from toptwo._core.questions.question import Question
from toptwo._core.stopping.rules import StoppingRule
from toptwo._engine.families import _Family
from toptwo._engine.labels import Label
from toptwo._utils.validation import Floats, show

from .standing import Duels, Standing

VALUE = -1  # in place of an arm: the goal's own value


class Claim(NamedTuple):
    """That the first arm is better than the second, or if lenient, is not worse by epsilon."""

    first: int
    second: int
    lenient: bool


class Goal(ABC):
    """Knows how delta is split, which comparisons to certify, and whether an answer is right.

    All methods but `_by_index` are for the goal that it returns.
    """

    _n_sides = 2  # the arms in one comparison

    @property
    def _control(self) -> int | None:
        """The arm that is in every comparison, and never in the answer."""
        return None

    @property
    def _value(self) -> float:
        """What VALUE stands for."""
        return math.nan

    @property
    def _least_arms(self) -> int:
        """How many must be in play for there to be anything to ask."""
        return 2

    def _by_index(self, labels: Sequence[Label], family: _Family) -> Goal:
        """Return the goal for these arms, if it makes sense for them."""
        if len(labels) < self._least_arms:
            least = "two" if self._least_arms == 2 else self._least_arms
            raise ValueError(
                f"At least {least} arms are needed, but there are only {show(labels)}."
            )
        return self

    @abstractmethod
    def _n_claims(self, n_arms: int, may_change: bool) -> int:
        """Return how many comparisons could be false. If the arms may change, more could."""

    @abstractmethod
    def _make_question(self, table: PairTable, rule: StoppingRule, knocks_out: bool) -> Question:
        """Return its side in the core, for independent draws."""

    @abstractmethod
    def _settle(self, duels: Duels, standing: Standing, level: float) -> None:
        """Bring a race's standing up to date."""

    @abstractmethod
    def _needs(self, inside: Sequence[int], outside: Sequence[int]) -> Iterator[list[Claim]]:
        """Yield what is left to certify, given the open arms in the answer and out of it.

        Any one claim of each list will do, and its last is lenient.
        """

    @abstractmethod
    def _is_right(self, answer: Sequence[int], means: Floats, sign: int, epsilon: float) -> bool:
        """Judge an answer by the true means. The sign is -1 to minimise."""
