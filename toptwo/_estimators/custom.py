"""An identifier whose whole sampling rule is the user's."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from toptwo._core.sampling.rules import CallableRule, SamplingRule
from toptwo._core.support.state import State, require
from toptwo._designs.independent.custom_rules import RuleState
from toptwo._designs.independent.draws import Components
from toptwo._model.parameters import document_shared_parameters
from toptwo._utils.validation import MAX_ROWS, check_integer, check_length, show

from .base import BaseIdentifier


class _Chooser:
    """Gives the core a rule's arms one at a time, and calls the rule when they have run out."""

    def __init__(self, rule: Any, components: Components) -> None:
        self.rule, self.arms, self.rng = rule, components.arms, components.rng
        self.state = RuleState(components)
        self.queue: deque[int] = deque()

    def choose(self) -> int:
        if not self.queue:
            self.queue.extend(self._checked(self.rule(self.state, self.rng)))
        while self.queue:
            if self.arms.is_in_play(arm := self.queue.popleft()):
                return arm
        pulls = self.state.counts + self.state.pending
        return int(np.where(self.state.in_play, pulls, np.inf).argmin())

    def _checked(self, chosen: Any) -> list[int]:
        last = self.arms.n_arms - 1
        if np.ndim(chosen) == 0:
            return [check_integer("The index that rule returns", chosen, 0, last)]
        if not check_length("The batch that rule returns", chosen, MAX_ROWS):
            raise ValueError("rule returned an empty batch. It must return at least one index.")
        listed = chosen.tolist() if isinstance(chosen, np.ndarray) else chosen
        return [check_integer("Each index that rule returns", arm, 0, last) for arm in listed]

    def recommend(self) -> int | None:
        if not hasattr(self.rule, "recommend"):
            return None
        chosen = self.rule.recommend(self.state)
        arm = check_integer("The index that recommend returns", chosen, 0, self.arms.n_arms - 1)
        return arm if self.arms.is_in_play(arm) else None

    def get_state(self) -> dict[str, Any]:
        return {"queue": list(self.queue)}

    def set_state(self, state: State) -> None:
        require("queue", set(state["queue"]) <= set(range(self.arms.n_arms)))
        self.queue = deque(state["queue"])


@document_shared_parameters
@dataclass(eq=False, repr=False)
class CustomIdentifier(BaseIdentifier):
    """Samples as your own function says. The stopping rule keeps its guarantee whatever that does.

    Parameters
    ----------
    rule : callable
        ``rule(state, rng)`` takes a :class:`RuleState`, and returns an arm's index or an array of
        them, which are pulled in order before it is called again. Each arm is pulled once before
        the first call. Arms that have been ruled out are skipped, and if that leaves none, the
        least sampled arm in play is pulled. If the rule has ``recommend(state)``, the index that
        this returns is ``best_arm_`` until there is a certificate.
    {shared parameters}

    Examples
    --------
    >>> from toptwo import CustomIdentifier
    >>> from toptwo.envs import BernoulliArms
    >>> def at_random(state, rng):
    ...     return rng.choice(state.in_play.nonzero()[0])
    >>> env = BernoulliArms([0.7, 0.5, 0.3])
    >>> CustomIdentifier(at_random, random_state=0).fit_stream(env).best_arm_
    0
    """

    rule: Callable[[RuleState, np.random.Generator], Any]

    def _make_sampling(self, components: Components) -> SamplingRule:
        if not callable(self.rule):
            raise TypeError(f"rule must be a callable rule(state, rng), got {show(self.rule)}.")
        if hasattr(self.rule, "recommend") and not components.settings.question._is_best_arm:
            raise ValueError(f"recommend names one best arm, so it cannot serve {self.goal!r}.")
        return CallableRule(components.arms, _Chooser(self.rule, components))
