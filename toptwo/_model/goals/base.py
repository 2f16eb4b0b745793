"""What every goal supplies, besides its class in the core."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from toptwo._core.arms import Arms
from toptwo._core.evidence import Evidence
from toptwo._core.goals.goal import Goal
from toptwo._data.labels import Label
from toptwo._model.families.base import _Family
from toptwo._utils.validation import Floats, show

VALUE = -1  # in place of an arm: the goal's own value


Mask: TypeAlias = NDArray[np.bool_]  # by arm


class Contest(NamedTuple):
    """What a goal is asked of."""

    labels: Sequence[Label]
    family: _Family
    epsilon: float = 0.0
    prices: Floats | None = None
    prices_are_estimated: bool = False  # from the same rows as the scores


class Wording(NamedTuple):
    """The words from which a goal's claim is made."""

    names: str  # of the arms in the answer, or "" for none
    is_plural: bool
    has_others: bool  # whether any arm is left out of the answer
    only_other: str  # the name of that arm if there is just one, or else ""
    maximize: bool
    measure: str  # such as "mean", or "" if the arms are compared by their wins
    metric: str  # what the results are called, or ""
    epsilon: str  # or "" for 0
    within: str  # likewise
    edge: str  # the size of within less epsilon, likewise
    mark: str  # the control or value
    is_edge_behind: bool  # whether within is the larger

    @property
    def best(self) -> str:
        """The word for the best figure."""
        return "highest" if self.maximize else "lowest"

    @property
    def better(self) -> str:
        """The word for the better of two figures."""
        return "higher" if self.maximize else "lower"

    def wins(self, opponent: str, allowance: str, may_tie: bool = True) -> str:
        """Return the claim that the answer wins against an opponent as often as it loses."""
        worse = "lower" if self.maximize else "higher"
        subject = f"each of {self.names}" if self.is_plural else self.names
        metric = self.metric and f" in {self.metric}"
        often = "at least as often as" if may_tie else "more often than"
        claim = f"{subject} is {self.better}{metric} than {opponent} {often} it is {worse}"
        return f"{claim}, given an allowance of {allowance}" if allowance else claim


class Question(ABC):
    """Knows how delta is divided, and whether an answer is right.

    All methods but `_by_index` are for the goal that it returns.
    """

    _name: ClassVar[str]  # its flag, and its key in JSON
    _n_sides = 2  # the arms in one comparison
    _takes_one_rival = False  # whether a race should score only two arms at a time
    _ends_with_epsilon = True  # whether its proof allows epsilon to be chosen after the data
    _is_best_arm = False  # whether only one arm's claims can be false, so that they may be pooled
    _has_mark = False  # whether each arm is compared with a control or a value

    @property
    def _trait(self) -> str:
        """The word by which the table of proofs knows it."""
        return self._name

    @property
    def _n_places(self) -> int:
        """How many of the best arms the answer is, or 0 if it is something else."""
        return 0

    @property
    def _control(self) -> int | None:
        """The arm that is in every comparison, and never in the answer."""
        return None

    @property
    def _value(self) -> float:
        """What VALUE stands for."""
        return math.nan

    @property
    def _within(self) -> Any:
        """The goal's own margin: as it was given, or after `_by_index`, as a shift."""
        return 0.0

    @property
    def _least_arms(self) -> int:
        """How many must be in play for there to be anything to ask."""
        return 2

    def _by_index(self, contest: Contest) -> Question:
        """Return the goal for these arms, if it makes sense for them."""
        if len(contest.labels) < self._least_arms:
            least = "two" if self._least_arms == 2 else self._least_arms
            raise ValueError(
                f"At least {least} arms are needed, but there are only {show(contest.labels)}."
            )
        return self

    def _rank_limits(self, is_in: Mask, is_out: Mask, epsilon: float) -> NDArray[np.intp]:
        """Return the best and worst ranks that follow from the claims made with no margin."""
        return np.tile([1, len(is_in)], (len(is_in), 1))

    @abstractmethod
    def _claim(self, words: Wording) -> str:
        """Return what an answer says, as a clause for a report."""

    @abstractmethod
    def _n_claims(self, n_arms: int, may_change: bool) -> int:
        """Return how many comparisons could be false. If the arms may change, more could."""

    @abstractmethod
    def _compile(self, evidence: Evidence, arms: Arms) -> Goal:
        """Return its side in the core, which serves every design."""

    @abstractmethod
    def _is_right(self, answer: Sequence[int], means: Floats, sign: int, epsilon: float) -> bool:
        """Judge an answer by the true means. The sign is -1 to minimise."""
