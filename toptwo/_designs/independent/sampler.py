"""How the rules of independent draws are built. Each identifier has a sampler of its own."""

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
    """The cap on samples as a user's rule sees it, which follows any change in the parameter."""

    max_samples: int
    was_read: bool = False


class Components(NamedTuple):
    """What a sampler builds its rules from."""

    settings: Settings
    arms: Arms
    judged: Arms  # what the stopping rule sees: the same arms, unless they came as summaries
    table: PairTable
    rng: np.random.Generator
    threshold: Threshold
    weighting: Weighting
    horizon: Horizon


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """The base class chooses no samples. A subclass's fields are its identifier's parameters."""

    is_exhaustive: bool = False  # whether every pair is solved every round, as tests' reference

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> Self:
        """Take its own parameters from among others."""
        return cls(**{x.name: parameters[x.name] for x in fields(cls) if x.name in parameters})

    def shares(self, settings: Settings) -> Floats | None:
        """Return the arms' shares of the samples on any scale, if they are known beforehand."""
        return settings.split_shares

    def leader_ratio(self, settings: Settings) -> LeaderRatio:
        """Return what the sampling does for the leader, so that the bets can be matched to it."""
        return None

    def stopping_rule(self, parts: Components) -> StoppingRule:
        """Build the rule that gives the goal its evidence."""
        settings, judged, threshold = parts.settings, parts.judged, parts.threshold
        if (rule := settings.rule.rule) is not MixtureRule:
            return rule(judged, threshold)
        return parts.weighting.mixture_rule(settings, judged, threshold, self.shares(settings))

    def sampling_rule(self, parts: Components) -> SamplingRule | None:
        """Check its own parameters, and build the rule that looks for the best arm."""
        return None

    def rule_for_goal(self, parts: Components, goal: Goal) -> SamplingRule | None:
        """Do the same for any other goal."""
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
