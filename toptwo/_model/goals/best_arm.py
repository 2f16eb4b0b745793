"""The default goal: the best arm."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from toptwo._core.arms import Arms
from toptwo._core.evidence import Evidence
from toptwo._core.goals.best_arm import BestArmGoal
from toptwo._utils.validation import Floats

from .base import Mask, Question, Wording


class BestArm(Question):
    """Asks for one arm that is within epsilon of the best."""

    _name = "best"
    _is_best_arm = True
    _n_places = 1

    def _claim(self, words: Wording) -> str:
        if not words.measure:
            margin = f", to within {words.epsilon}" if words.epsilon else ""
            rival = words.only_other or "each other arm"
            metric = words.metric and f" in {words.metric}"
            return (
                f"{words.names} is the best{margin}, judged by how often it is "
                f"{words.better}{metric} than {rival}"
            )
        has = f"is within {words.epsilon} of" if words.epsilon else "has"
        return f"{words.names} {has} the {words.best} {words.measure}"

    def _rank_limits(self, is_in: Mask, is_out: Mask, epsilon: float) -> NDArray[np.intp]:
        is_best = ~is_out & (np.sum(~is_out) == 1)
        return np.column_stack([1 + is_out, np.where(is_best, 1, len(is_out))])

    def _n_claims(self, n_arms: int, may_change: bool) -> int:
        return (n_arms - 1) * (n_arms if may_change else 1)

    def _compile(
        self, evidence: Evidence, arms: Arms, rules_out: bool = True, exhaustive: bool = False
    ) -> BestArmGoal:
        return BestArmGoal(evidence, arms, rules_out, exhaustive)

    def _is_right(self, answer: Sequence[int], means: Floats, sign: int, epsilon: float) -> bool:
        return bool(abs((means.max() if sign > 0 else means.min()) - means[answer[0]]) <= epsilon)
