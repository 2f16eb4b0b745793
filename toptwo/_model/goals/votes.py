"""The versions of the goals for a race by votes.

Here the `means` that `_is_right` takes are a table of each arm's expected score against each other.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from toptwo._utils.validation import Floats

from .base import Question, Wording
from .beat import BeatControl
from .best_arm import BestArm

_ROUNDING = 1e-14


def _chance(margin: str, sign: int = 1) -> str:
    return f"{50 + sign * 100 * float(margin):.6g}%"


class Unbeaten(BestArm):
    """Asks for an arm that no other beats.

    The only possible error is to rule out that arm. All the evidence against it is combined in one
    test, so delta is not divided.
    """

    def _claim(self, words: Wording) -> str:
        if words.only_other and words.epsilon:
            return f"{words.only_other} wins under {_chance(words.epsilon)} against {words.names}"
        if words.only_other:
            return f"{words.names} wins at least half of its votes against {words.only_other}"
        unless = "unless the wins go round in a circle and no arm is"
        if words.epsilon:
            return (
                f"the best arm is {words.names}, or wins under {_chance(words.epsilon)} against "
                f"{words.names}, {unless} the best"
            )
        return f"{words.names} is the best, {unless}"

    def _n_claims(self, n_arms: int, may_change: bool) -> int:
        return 1

    def _is_right(self, answer: Sequence[int], means: Floats, sign: int, epsilon: float) -> bool:
        is_unbeaten = means.min(axis=1) >= 0.5 - _ROUNDING
        if is_unbeaten[answer[0]] or not is_unbeaten.any():
            return True
        return bool(means[is_unbeaten, answer[0]].min() < 0.5 + epsilon - 2 * _ROUNDING)


class BeatControlInVotes(BeatControl):
    """The arms that win more than half of their votes against the control."""

    def _of_those_in(self, words: Wording) -> str:
        if words.within:
            wins = "each win" if words.is_plural else "wins"
            return f"{words.names} {wins} over {_chance(words.within, -1)} against {words.mark}"
        return f"{words.names} {'beat' if words.is_plural else 'beats'} {words.mark}"

    def _of_those_out(self, others: str, words: Wording) -> str:
        if not words.edge:
            return f"{others} does not beat {words.mark}"
        most = _chance(words.edge, -1 if words.is_edge_behind else 1)
        return f"{others} wins at most {most} against {words.mark}"

    def _is_right(self, answer: Sequence[int], means: Floats, sign: int, epsilon: float) -> bool:
        leads = means[:, self._control] - 0.5 + float(self.within)
        inside, outside = leads[list(answer)], np.delete(leads, [*answer, self._control])
        return bool(np.all(inside > 0) and np.all(outside <= epsilon))


def in_votes(question: Question) -> Question:
    """Return the goal's version for votes: beating the control, or else the unbeaten arm."""
    if isinstance(question, BeatControl):
        return BeatControlInVotes(question.control, question.within)
    return Unbeaten()
