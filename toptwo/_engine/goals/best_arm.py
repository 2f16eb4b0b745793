"""The default goal: the best arm."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from toptwo._core.pairs import PairTable
from toptwo._core.questions.best_arm import BestArmQuestion
from toptwo._core.questions.knockout import KnockoutQuestion
from toptwo._core.questions.question import Question
from toptwo._core.stopping.rules import StoppingRule
from toptwo._utils.validation import Floats

from .base import Claim, Goal
from .standing import OPEN, OUT, Duels, Standing

_N_LEADING = 8  # arms whose duels count in a race. Leaving the others out is always valid.


class BestArm(Goal):
    """One arm within epsilon of the best."""

    def _n_claims(self, n_arms: int, may_change: bool) -> int:
        return (n_arms - 1) * (n_arms if may_change else 1)

    def _make_question(self, table: PairTable, rule: StoppingRule, knocks_out: bool) -> Question:
        return (KnockoutQuestion if knocks_out else BestArmQuestion)(table, rule)

    def _is_right(self, answer: Sequence[int], means: Floats, sign: int, epsilon: float) -> bool:
        return bool(abs((means.max() if sign > 0 else means.min()) - means[answer[0]]) <= epsilon)

    def _needs(self, inside: Sequence[int], outside: Sequence[int]) -> Iterator[list[Claim]]:
        return ([Claim(first, second, True)] for first in inside for second in outside)

    def _settle(self, duels: Duels, standing: Standing, level: float) -> None:
        arms = duels.rank(standing.having(OPEN))
        join = np.logaddexp.reduce if duels.adds else np.max
        table = np.array([duels.wins(arm, arms, False) for arm in arms[:_N_LEADING]])
        np.fill_diagonal(table, -np.inf)
        is_out = join(table, axis=0) > level
        first = int(is_out[: len(table)].argmin())  # the leader stays, even if all are beaten
        is_out[first], table[first] = False, duels.wins(arms[first], arms, True)
        standing.status[arms[is_out]] = OUT
        standing.evidence[arms] = join(table, axis=0)
        standing.evidence[arms[first]], standing.answer = np.inf, [int(arms[first])]
