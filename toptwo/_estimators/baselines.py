"""The algorithms that the paper compares with."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from toptwo._data.labels import Label
from toptwo._designs.independent import baselines
from toptwo._model.families.thresholds import ThresholdFunction
from toptwo._model.parameters import document_shared_parameters

from .base import BaseIdentifier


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

    _sampler = baselines.Uniform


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

    _sampler = baselines.Fixed


@document_shared_parameters
@dataclass(eq=False, repr=False)
class LUCBIdentifier(BaseIdentifier):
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

    _sampler = baselines.Lucb


@document_shared_parameters
class DKMIdentifier(BaseIdentifier):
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

    _sampler = baselines.Dkm


@document_shared_parameters
class TrackAndStopIdentifier(BaseIdentifier):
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

    _sampler = baselines.Tracking
