"""Samplers, which build the stopping and sampling rules. Each identifier has its own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np

from toptwo._core.arms import Arms
from toptwo._core.goals.goal import Goal
from toptwo._core.pairs import PairTable
from toptwo._core.sampling.rules import SamplingRule
from toptwo._core.stopping.mixture import MixtureRule
from toptwo._core.stopping.rules import StoppingRule
from toptwo._core.thresholds import Threshold
from toptwo._model.goals.best_arm import BestArm
from toptwo._model.settings import Settings
from toptwo._utils.validation import Floats

from .weighting import LeaderRatio, Weighting


@dataclass
class Horizon:
    """The `max_samples` that a user's rule sees, which is updated if the parameter changes.

    `was_read` tells a simulation that the rule's choices may depend on it.
    """

    max_samples: int
    was_read: bool = False


class Components(NamedTuple):
    """What a sampler builds its rules from."""

    settings: Settings
    arms: Arms
    # The arms as the stopping rule sees them. They are `arms`, unless the results came as
    # summaries.
    judged: Arms
    table: PairTable
    rng: np.random.Generator
    threshold: Threshold
    weighting: Weighting
    horizon: Horizon


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """Builds the rules for independent draws. This base class builds no sampling rule.

    A subclass's fields have the same names as its identifier's parameters.
    """

    # Whether every pair is solved in every round. That is slow, and is a reference for the tests.
    is_exhaustive: bool = False

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> Self:
        """Build a sampler from those of an estimator's parameters that are its fields."""
        return cls(**{x.name: parameters[x.name] for x in fields(cls) if x.name in parameters})

    def shares(self, settings: Settings) -> Floats | None:
        """Return the arms' shares of the samples on any scale, if they are known beforehand."""
        return settings.split_shares

    def leader_ratio(self, settings: Settings) -> LeaderRatio:
        """Return the sampling rule's `LeaderRatio`, so that the bets can be matched to it."""
        return None

    def stopping_rule(self, parts: Components) -> StoppingRule:
        """Build the rule that gives the goal its evidence."""
        settings, judged, threshold = parts.settings, parts.judged, parts.threshold
        if (rule := settings.rule.rule) is not MixtureRule:
            return rule(judged, threshold)
        return parts.weighting.mixture_rule(settings, judged, threshold, self.shares(settings))

    def sampling_rule(self, parts: Components) -> SamplingRule | None:
        """Check the sampler's parameters, and build the rule that looks for the best arm."""
        return None

    def rule_for_goal(self, parts: Components, goal: Goal) -> SamplingRule | None:
        """Build the sampling rule for a goal other than the best arm."""
        return self.sampling_rule(parts)

    def assemble(self, parts: Components) -> tuple[Goal, SamplingRule | None]:
        """Build the goal, and the rule that samples for it."""
        question, rule = parts.settings.question, self.stopping_rule(parts)
        if isinstance(question, BestArm):
            rules_out = parts.weighting.rules_out
            best = question._compile(rule, parts.arms, rules_out, self.is_exhaustive)
            return best, self.sampling_rule(parts)
        goal = question._compile(rule, parts.arms)
        return goal, self.rule_for_goal(parts, goal)


NO_SAMPLER = Sampler()
