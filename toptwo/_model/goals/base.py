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

# In a comparison, this index stands for the goal's fixed value in place of an arm.
VALUE = -1


Mask: TypeAlias = NDArray[np.bool_]  # one entry for each arm


class Contest(NamedTuple):
    """The arms, family, margin and prices of the experiment to which a goal is applied."""

    labels: Sequence[Label]
    family: _Family
    epsilon: float = 0.0
    prices: Floats | None = None
    prices_are_estimated: bool = False  # whether the prices come from the same rows as the scores


class Wording(NamedTuple):
    """The words from which a goal's claim is made."""

    names: str  # the names of the arms in the answer, or "" if it has none
    is_plural: bool
    has_others: bool  # whether any arm is left out of the answer
    only_other: str  # the name of that arm if there is just one, or else ""
    maximize: bool
    measure: str  # such as "mean", or "" if the arms are compared by their wins
    metric: str  # what the results are called, or ""
    epsilon: str  # the margin as text, or "" if it is 0
    within: str  # the other margin as text, or "" if it is 0
    edge: str  # the absolute value of within - epsilon as text, or "" if it is 0
    mark: str  # the control or the value with which each arm is compared
    is_edge_behind: bool  # whether within is larger than epsilon

    @property
    def best(self) -> str:
        """The word for the best figure."""
        return "highest" if self.maximize else "lowest"

    @property
    def better(self) -> str:
        """The word for the better of two figures."""
        return "higher" if self.maximize else "lower"

    def wins(self, opponent: str, allowance: str, may_tie: bool = True) -> str:
        """Return the claim that the answer wins against an opponent no less often than it loses."""
        worse = "lower" if self.maximize else "higher"
        subject = f"each of {self.names}" if self.is_plural else self.names
        metric = self.metric and f" in {self.metric}"
        often = "at least as often as" if may_tie else "more often than"
        claim = f"{subject} is {self.better}{metric} than {opponent} {often} it is {worse}"
        return f"{claim}, given a head start of {allowance}" if allowance else claim


class Question(ABC):
    """A goal. It knows how many claims share delta, and whether an answer is right.

    `_by_index` checks the user's goal against the arms, and returns a goal that refers to arms by
    index. Methods that deal with arms or margins must be called on that returned goal.
    """

    _name: ClassVar[str]  # its flag, and its key in JSON
    _n_sides = 2  # the number of arms in one comparison
    _takes_one_rival = False  # whether a race should score only two arms at a time
    _ends_with_epsilon = True  # whether its proof allows epsilon to be chosen after the data
    # Whether the goal is the best arm. Then the only possible error is to rule out that one arm, so
    # the evidence against an arm may be pooled over its rivals.
    _is_best_arm = False
    _has_mark = False  # whether each arm is compared with a control or a value

    @property
    def _trait(self) -> str:
        """The goal's trait in the table of proofs, `_model/proofs.py`."""
        return self._name

    @property
    def _n_places(self) -> int:
        """The k of a goal that asks for the k best arms, or 0 for any other goal."""
        return 0

    @property
    def _control(self) -> int | None:
        """The control, if any: the arm that is in every comparison, and never in the answer."""
        return None

    @property
    def _value(self) -> float:
        """The number that `VALUE` stands for, or NaN if the goal has none."""
        return math.nan

    @property
    def _within(self) -> Any:
        """The goal's `within`, as the user gave it. After `_by_index`, it is a `Margin.shift`."""
        return 0.0

    @property
    def _least_arms(self) -> int:
        """The least number of arms for which the goal makes sense."""
        return 2

    def _by_index(self, contest: Contest) -> Question:
        """Check the goal against these arms, and return a version that refers to them by index."""
        if len(contest.labels) < self._least_arms:
            least = "two" if self._least_arms == 2 else self._least_arms
            raise ValueError(
                f"At least {least} arms are needed, but there are only {show(contest.labels)}."
            )
        return self

    def _rank_limits(self, is_in: Mask, is_out: Mask, epsilon: float) -> NDArray[np.intp]:
        """Return each arm's best and worst rank, given the arms certified to be in and out.

        A claim that was certified only with a margin says nothing about ranks, and is not used.
        """
        return np.tile([1, len(is_in)], (len(is_in), 1))

    @abstractmethod
    def _claim(self, words: Wording) -> str:
        """Return what an answer says, as a clause for a report."""

    @abstractmethod
    def _n_claims(self, n_arms: int, may_change: bool) -> int:
        """Return how many comparisons could be falsely certified, and so must share delta.

        There can be more if `may_change`, which means that arms may be added or retired.
        """

    @abstractmethod
    def _compile(self, evidence: Evidence, arms: Arms) -> Goal:
        """Return the goal's compiled counterpart, which works with the evidence of any design."""

    @abstractmethod
    def _is_right(self, answer: Sequence[int], means: Floats, sign: int, epsilon: float) -> bool:
        """Judge an answer by the true means. The sign is -1 to minimise."""
