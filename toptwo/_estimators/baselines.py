"""The algorithms that the paper compares with."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from toptwo._core.goals.goal import Goal
from toptwo._core.sampling.dkm import DKM
from toptwo._core.sampling.lucb import LUCB
from toptwo._core.sampling.rules import SamplingRule
from toptwo._core.sampling.tracking import FixedAllocation, RoundRobin, TrackAndStop
from toptwo._core.stopping.rules import StoppingRule
from toptwo._core.stopping.separation import Separation
from toptwo._data.labels import Label
from toptwo._designs.independent.draws import Components
from toptwo._designs.independent.weighting import LeaderRatio
from toptwo._model.families.bounded import Bounded
from toptwo._model.families.thresholds import ThresholdFunction
from toptwo._model.parameters import document_shared_parameters
from toptwo._model.settings import positive_by_arm
from toptwo._utils.validation import Floats, check_option, show

from .base import BaseIdentifier


class _BestArmOnly(BaseIdentifier):
    def _sampling_for_goal(self, components: Components, goal: Goal) -> SamplingRule:
        raise ValueError(
            f"{type(self).__name__} looks only for the best arm. For {self.goal!r}, use "
            "TopTwoIdentifier."
        )


@document_shared_parameters
class UniformIdentifier(BaseIdentifier):
    """Samples the arms in turn, as a classical A/B/n test does.

    Parameters
    ----------
    {shared parameters}

    Examples
    --------
    >>> from toptwo import UniformIdentifier
    >>> UniformIdentifier().start(["a", "b", "c"]).ask(4)
    ['a', 'b', 'c', 'a']
    """

    def _make_sampling(self, components: Components) -> SamplingRule:
        return RoundRobin(components.arms)


@document_shared_parameters
@dataclass(eq=False, repr=False)
class FixedAllocationIdentifier(BaseIdentifier):
    """Samples the arms in fixed proportions. With the optimal ones it is the paper's oracle.

    Parameters
    ----------
    weights : sequence of float, or mapping from label to float
        Positive, one for each arm. Only their ratios matter.
    {shared parameters}

    Examples
    --------
    >>> from toptwo import FixedAllocationIdentifier, optimal_allocation
    >>> from toptwo.envs import BernoulliArms
    >>> env = BernoulliArms([0.7, 0.5, 0.3])
    >>> oracle = FixedAllocationIdentifier(optimal_allocation(env).weights, random_state=0)
    >>> oracle.fit_stream(env).best_arm_
    0
    """

    weights: ArrayLike | Mapping[Label, float]

    def _shares(self, components: Components) -> Floats:
        may_grow = bool(components.settings.arm_limit)
        weights = positive_by_arm("weights", self.weights, components.labels, may_grow)
        weights /= weights.max()
        return np.asarray(weights / weights.sum())

    def _make_sampling(self, components: Components) -> SamplingRule:
        return FixedAllocation(components.arms, self._shares(components).tolist())


@document_shared_parameters
@dataclass(eq=False, repr=False)
class LUCBIdentifier(_BestArmOnly):
    """Samples the leader and its most optimistic rival, until their intervals separate.

    It stops by that rule of its own, so ``stopping`` only names the threshold, and
    ``"mixture"`` is refused. ``statistic_`` is the level at which the intervals just separate.

    Parameters
    ----------
    index : {"kinf", "kl"}, default="kinf"
        The divergence that the intervals invert: Kinf, or for bounded arms the Bernoulli
        divergence between means, which ignores their spread. In other families they are equal.
    {shared parameters}

    Examples
    --------
    >>> from toptwo import LUCBIdentifier
    >>> from toptwo.envs import BernoulliArms
    >>> LUCBIdentifier("kl", random_state=0).fit_stream(BernoulliArms([0.7, 0.5, 0.3])).best_arm_
    0
    """

    index: str = "kinf"
    stopping: str | ThresholdFunction = field(default="glr", kw_only=True)

    def _uses_means_only(self, components: Components) -> bool:
        index = check_option("index", self.index, ("kinf", "kl"))
        return index == "kl" and isinstance(components.settings.family, Bounded)

    def _make_stopping(self, components: Components) -> StoppingRule:
        components.settings.family._need_parametric("LUCBIdentifier")
        if components.settings.rule.rule is not StoppingRule:
            raise ValueError(
                "LUCBIdentifier stops by its own rule, so stopping must be a threshold: 'glr', "
                f"'gk16' or a callable, got {show(self.stopping)}."
            )
        return Separation(
            components.judged, components.threshold, self._uses_means_only(components)
        )

    def _make_sampling(self, components: Components) -> SamplingRule:
        return LUCB(components.arms, components.threshold, self._uses_means_only(components))


@document_shared_parameters
class DKMIdentifier(_BestArmOnly):
    """Kinf-DKM: learns the allocation by playing AdaHedge against the cheapest alternative.

    The sampling is the paper's heuristic, with forced exploration in place of optimism. The
    guarantee, which is the stopping rule's, is not affected.

    Parameters
    ----------
    {shared parameters}

    Examples
    --------
    >>> from toptwo import DKMIdentifier
    >>> from toptwo.envs import BernoulliArms
    >>> DKMIdentifier(random_state=0).fit_stream(BernoulliArms([0.7, 0.5, 0.3])).best_arm_
    0
    """

    def _leader_ratio(self, n_arms: int) -> LeaderRatio:
        return "optimal"

    def _make_sampling(self, components: Components) -> SamplingRule:
        components.settings.family._need_parametric("DKMIdentifier")
        return DKM(components.arms)


@document_shared_parameters
class TrackAndStopIdentifier(_BestArmOnly):
    """Tracks the optimal allocation for the samples so far, solved anew after each one.

    The D-tracking of Garivier and Kaufmann (2016), for bounded arms as well.

    Parameters
    ----------
    {shared parameters}

    Examples
    --------
    >>> from toptwo import TrackAndStopIdentifier
    >>> from toptwo.envs import GaussianArms
    >>> TrackAndStopIdentifier(random_state=0).fit_stream(GaussianArms([0, 1, 0.5])).best_arm_
    1
    """

    def _leader_ratio(self, n_arms: int) -> LeaderRatio:
        return "optimal"

    def _make_sampling(self, components: Components) -> SamplingRule:
        components.settings.family._need_parametric("TrackAndStopIdentifier")
        return TrackAndStop(components.arms)
