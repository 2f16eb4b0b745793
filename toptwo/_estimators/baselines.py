"""The algorithms with which the paper "Top Two Algorithms Revisited" compares its own."""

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
    """Samples the arms in proportions that you fix beforehand.

    With the weights from :func:`optimal_allocation`, this is the "oracle" of the Top Two paper: a
    benchmark that already knows the best proportions.

    Parameters
    ----------
    weights : sequence of float, or mapping from label to float
        A positive number for each arm. Only their ratios matter, so ``[2, 1]`` gives the first arm
        twice as many samples as the second.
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
    """Samples the leader and its most promising rival, until their confidence intervals separate.

    The rival is the other arm whose interval reaches the best value. LUCB has its own stopping
    rule, so here ``stopping`` only chooses the threshold that sets the intervals' width. Its
    default is ``"glr"``, and ``"mixture"`` and None are refused. ``statistic_`` is the threshold at
    which the intervals would just separate.

    Parameters
    ----------
    index : {"kinf", "kl"}, default="kinf"
        How the intervals are computed. ``"kinf"`` uses :func:`kinf`. ``"kl"`` uses the
        Kullback-Leibler divergence between Bernoulli distributions, which looks only at an arm's
        mean and ignores its spread. The two differ only for the family ``Bounded``.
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
    """Samples by Kinf-DKM, which learns the best allocation by playing a game.

    One player is the online learner AdaHedge, which proposes the allocation. The other replies with
    the most plausible way in which the leader could fail to be the best arm.

    This is the heuristic version from the Top Two paper. It explores by forcing samples of
    neglected arms, where the original uses optimistic estimates. The guarantee still holds, because
    it comes from the stopping rule.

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
    """Follows the allocation that would be optimal if the results so far were the truth.

    That allocation is computed again after every result. This is Track-and-Stop with the D-tracking
    of Garivier and Kaufmann (2016), and it also works for the family ``Bounded``.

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
