"""The k best arms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from toptwo._core.arms import Arms
from toptwo._core.evidence import Evidence
from toptwo._core.goals.goal import Goal
from toptwo._utils.validation import MAX_ARMS, Floats, check_integer

from .base import Contest, Mask, Question, Wording
from .best_arm import BestArm


@dataclass(frozen=True)
class TopK(Question):
    """The k best arms. Their order among themselves is not certified.

    The answer counts as wrong if an arm that it leaves out is better, by more than ``epsilon``,
    than an arm that it includes.

    Parameters
    ----------
    k : int
        How many arms to find. It must be at least 1, and less than the number of arms.

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier
    >>> from toptwo.envs import BernoulliArms
    >>> from toptwo.goals import TopK
    >>> env = BernoulliArms({"a": 0.8, "b": 0.2, "c": 0.6, "d": 0.4})
    >>> TopTwoIdentifier(goal=TopK(2), random_state=0).fit_stream(env).answer_
    ['a', 'c']
    """

    k: int

    _name = "top"

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", check_integer("k", self.k, 1, MAX_ARMS - 1))

    @property
    def _trait(self) -> str:
        return "best" if self.k == 1 else "top"

    @property
    def _n_places(self) -> int:
        return self.k

    @property
    def _least_arms(self) -> int:
        return self.k + 1

    def _by_index(self, contest: Contest) -> Question:
        super()._by_index(contest)
        return BestArm() if self.k == 1 else self

    def _claim(self, words: Wording) -> str:
        if not words.measure:
            return words.wins(words.only_other or "each other arm", words.epsilon)
        top = f"are the {self.k} arms with the {words.best} {words.measure}"
        if not words.is_plural:
            top = f"has the {words.best} {words.measure}"
        return f"{words.names} {top}" + (f", to within {words.epsilon}" if words.epsilon else "")

    def _rank_limits(self, is_in: Mask, is_out: Mask, epsilon: float) -> NDArray[np.intp]:
        return np.column_stack([1 + self.k * is_out, np.where(is_in, self.k, len(is_in))])

    def _n_claims(self, n_arms: int, may_change: bool) -> int:
        return n_arms * (n_arms - 1) if may_change else self.k * (n_arms - self.k)

    def _compile(self, evidence: Evidence, arms: Arms) -> Goal:
        from toptwo._core.goals.top_k import TopKGoal

        return TopKGoal(evidence, arms, self.k)

    def _is_right(self, answer: Sequence[int], means: Floats, sign: int, epsilon: float) -> bool:
        scores = sign * means
        lead = np.delete(scores, answer).max() - scores[list(answer)].min()
        return len(answer) == self.k and bool(lead <= epsilon)
