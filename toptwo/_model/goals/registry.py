"""The goals that users can name, by their flags."""

from __future__ import annotations

from collections.abc import Callable

from toptwo._utils.validation import show

from .base import Question
from .beat import BeatControl, BeatValue
from .best_arm import BestArm
from .cheapest import Cheapest
from .top_k import TopK

GOALS: dict[str, Callable[..., Question]] = {
    "top": TopK,
    "control": BeatControl,
    "beat": BeatValue,
    "cheapest": Cheapest,
}


def check_goal(goal: object) -> Question:
    """Return the user's goal, or `BestArm` if that is None."""
    if goal is None:
        return BestArm()
    if not isinstance(goal, Question):
        raise TypeError(
            f"goal must be None or one from toptwo.goals, such as TopK(3), got {show(goal)}."
        )
    return goal
