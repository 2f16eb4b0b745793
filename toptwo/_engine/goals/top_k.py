"""The k best arms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from toptwo._core.pairs import PairTable
from toptwo._core.questions.question import Question
from toptwo._core.stopping.rules import StoppingRule
from toptwo._engine.families import _Family
from toptwo._engine.labels import Label
from toptwo._utils.validation import (
    MAX_ARMS,
    Floats,
    check_integer,
)

from .base import Claim, Goal
from .best_arm import BestArm
from .standing import IN, OPEN, OUT, Duels, Standing


@dataclass(frozen=True)
class TopK(Goal):
    """The k best arms, in no certified order.

    The answer is wrong if an arm left out beats one in it by more than ``epsilon``.

    Parameters
    ----------
    k : int
        At least 1, and fewer than the arms.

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

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", check_integer("k", self.k, 1, MAX_ARMS - 1))

    @property
    def _least_arms(self) -> int:
        return self.k + 1

    def _by_index(self, labels: Sequence[Label], family: _Family) -> Goal:
        super()._by_index(labels, family)
        return BestArm() if self.k == 1 else self

    def _n_claims(self, n_arms: int, may_change: bool) -> int:
        return n_arms * (n_arms - 1) if may_change else self.k * (n_arms - self.k)

    def _make_question(self, table: PairTable, rule: StoppingRule, knocks_out: bool) -> Question:
        from toptwo._core.questions.top_k import TopKQuestion

        return TopKQuestion(table, rule, self.k)

    def _settle(self, duels: Duels, standing: Standing, level: float) -> None:
        accepted = standing.having(IN)
        inside, outside = np.split(duels.rank(standing.having(OPEN)), [self.k - len(accepted)])
        strict, lenient = (
            np.array([duels.wins(arm, outside, is_lenient) for arm in inside])
            for is_lenient in (False, True)
        )
        for arms, axis, status in (inside, 1, IN), (outside, 0, OUT):
            standing.status[arms[strict.min(axis) > level]] = status
            standing.evidence[arms] = lenient.min(axis)
        standing.answer = [*accepted.tolist(), *inside.tolist()]

    def _needs(self, inside: Sequence[int], outside: Sequence[int]) -> Iterator[list[Claim]]:
        return BestArm()._needs(inside, outside)

    def _is_right(self, answer: Sequence[int], means: Floats, sign: int, epsilon: float) -> bool:
        scores = sign * means
        lead = np.delete(scores, answer).max() - scores[list(answer)].min()
        return len(answer) == self.k and bool(lead <= epsilon)
