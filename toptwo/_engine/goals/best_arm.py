"""The default goal: the best arm."""

from __future__ import annotations

from collections.abc import Sequence

from toptwo._core.pairs import PairTable
from toptwo._core.questions.best_arm import BestArmQuestion
from toptwo._core.questions.knockout import KnockoutQuestion
from toptwo._core.questions.question import Question
from toptwo._core.stopping.rules import StoppingRule
from toptwo._utils.validation import Floats

from .base import Goal


class BestArm(Goal):
    """One arm within epsilon of the best."""

    def _n_claims(self, n_arms: int) -> int:
        return n_arms - 1

    def _make_question(self, table: PairTable, rule: StoppingRule, knocks_out: bool) -> Question:
        return (KnockoutQuestion if knocks_out else BestArmQuestion)(table, rule)

    def _is_right(self, answer: Sequence[int], scores: Floats, epsilon: float) -> bool:
        return bool(scores.max() - scores[answer[0]] <= epsilon)
