"""The sampling rules that the Top Two paper compares with its own, and a user's own rule."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from toptwo._core.goals.goal import Goal
from toptwo._core.sampling.dkm import DKM
from toptwo._core.sampling.lucb import LUCB
from toptwo._core.sampling.rules import CallableRule, SamplingRule
from toptwo._core.sampling.tracking import FixedAllocation, RoundRobin, TrackAndStop
from toptwo._core.stopping.rules import StoppingRule
from toptwo._core.stopping.separation import Separation
from toptwo._core.support.state import State, require
from toptwo._model.families.bounded import Bounded
from toptwo._model.settings import Settings, positive_by_arm
from toptwo._utils.validation import (
    MAX_ROWS,
    Floats,
    check_integer,
    check_length,
    check_option,
    show,
)

from .custom_rules import RuleState
from .sampler import Components, Sampler
from .weighting import LeaderRatio


class _BestArmOnly(Sampler):
    name: ClassVar[str]  # the name of its identifier, for messages

    def rule_for_goal(self, parts: Components, goal: Goal) -> SamplingRule:
        raise ValueError(
            f"{self.name} looks only for the best arm. For {parts.settings.goal!r}, use "
            "TopTwoIdentifier."
        )


class Uniform(Sampler):
    """See `UniformIdentifier`."""

    def sampling_rule(self, parts: Components) -> SamplingRule:
        """See `Sampler`."""
        return RoundRobin(parts.arms)


@dataclass(frozen=True, kw_only=True)
class Fixed(Sampler):
    """See `FixedAllocationIdentifier`."""

    weights: Any

    def shares(self, settings: Settings) -> Floats:
        """See `Sampler`."""
        may_grow = bool(settings.arm_limit)
        weights = positive_by_arm("weights", self.weights, settings.labels, may_grow)
        weights /= weights.max()
        return np.asarray(weights / weights.sum())

    def sampling_rule(self, parts: Components) -> SamplingRule:
        """See `Sampler`."""
        return FixedAllocation(parts.arms, self.shares(parts.settings).tolist())


@dataclass(frozen=True, kw_only=True)
class Lucb(_BestArmOnly):
    """See `LUCBIdentifier`."""

    name = "LUCBIdentifier"
    index: str = "kinf"

    def _uses_means_only(self, parts: Components) -> bool:
        index = check_option("index", self.index, ("kinf", "kl"))
        return index == "kl" and isinstance(parts.settings.family, Bounded)

    def stopping_rule(self, parts: Components) -> StoppingRule:
        """See `Sampler`."""
        parts.settings.family._need_parametric(self.name)
        if parts.settings.rule.rule is not StoppingRule:
            raise ValueError(
                "LUCBIdentifier stops by its own rule, so stopping must be a threshold: 'glr', "
                f"'gk16' or a callable, got {show(parts.settings.stopping)}."
            )
        return Separation(parts.judged, parts.threshold, self._uses_means_only(parts))

    def sampling_rule(self, parts: Components) -> SamplingRule:
        """See `Sampler`."""
        return LUCB(parts.arms, parts.threshold, self._uses_means_only(parts))


class Dkm(_BestArmOnly):
    """See `DKMIdentifier`."""

    name = "DKMIdentifier"

    def leader_ratio(self, settings: Settings) -> LeaderRatio:
        """See `Sampler`."""
        return "optimal"

    def sampling_rule(self, parts: Components) -> SamplingRule:
        """See `Sampler`."""
        parts.settings.family._need_parametric(self.name)
        return DKM(parts.arms)


class Tracking(_BestArmOnly):
    """See `TrackAndStopIdentifier`."""

    name = "TrackAndStopIdentifier"

    def leader_ratio(self, settings: Settings) -> LeaderRatio:
        """See `Sampler`."""
        return "optimal"

    def sampling_rule(self, parts: Components) -> SamplingRule:
        """See `Sampler`."""
        parts.settings.family._need_parametric(self.name)
        return TrackAndStop(parts.arms)


class _Chooser:
    """Gives the core a rule's arms one at a time, and calls the rule when they have run out."""

    def __init__(self, rule: Any, parts: Components) -> None:
        self.rule, self.arms, self.rng = rule, parts.arms, parts.rng
        self.state = RuleState(parts)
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


@dataclass(frozen=True, kw_only=True)
class Custom(Sampler):
    """See `CustomIdentifier`."""

    rule: Any

    def sampling_rule(self, parts: Components) -> SamplingRule:
        """See `Sampler`."""
        if not callable(self.rule):
            raise TypeError(f"rule must be a callable rule(state, rng), got {show(self.rule)}.")
        if hasattr(self.rule, "recommend") and not parts.settings.question._is_best_arm:
            raise ValueError(
                "recommend names one best arm, so a rule that has it cannot be used with the goal "
                f"{parts.settings.goal!r}."
            )
        return CallableRule(parts.arms, _Chooser(self.rule, parts))
