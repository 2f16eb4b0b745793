"""The optimal allocation and the lower bound on samples."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from toptwo._core.arms import Arms
from toptwo._core.evidence import Evidence
from toptwo._core.families.parametric import ParametricStore
from toptwo._core.sampling.oracle import Oracle
from toptwo._core.thresholds import LogThreshold
from toptwo._data.labels import Label
from toptwo._data.results import Results
from toptwo._experiment.verdict.weights import Comparisons
from toptwo._model import seeds
from toptwo._model.entries import check_samples
from toptwo._model.families.base import _Family
from toptwo._model.families.bets import NO_BETS
from toptwo._model.families.parametric import Exponential
from toptwo._model.families.registry import _check_family
from toptwo._model.goals.base import Contest, Question
from toptwo._model.goals.registry import check_goal
from toptwo._model.margins import check_margin
from toptwo._model.parameters import check_direction
from toptwo._model.settings import positive_by_arm
from toptwo._running.environment import check_env, known_distributions, known_measures, usual_prices
from toptwo._utils.validation import Floats, check_fraction, show

_PRECISION = 1e-9
_MOST_FITS = 40
_LARGEST_FALL = 10
# The least share of an arm that needs almost no samples. At a share of exactly 0, its comparisons
# would have no transportation cost to fit the model to.
_LEAST_SHARE = 1e-14


@dataclass(frozen=True, eq=False)
class Allocation:
    """The result of :func:`optimal_allocation`.

    Attributes
    ----------
    arms : list of labels
        The environment's arms.
    weights : ndarray of shape (n_arms,)
        The share of the samples that each arm should get. The literature calls it w*.
    characteristic_time : float
        How hard the problem is: the number of samples that this allocation needs for each nat of
        evidence. The literature calls it T*. For a small ``delta``, a certificate takes at least
        about T* log(1 / delta) samples.
    characteristic_cost : float
        What those T* samples cost. If there are no prices, each costs 1.

    Examples
    --------
    >>> from toptwo import optimal_allocation
    >>> from toptwo.envs import GaussianArms
    >>> allocation = optimal_allocation(GaussianArms([1, 0]))
    >>> round(allocation.characteristic_time, 6), round(allocation.lower_bound(0.01), 1)
    (8.0, 36.0)
    """

    arms: list[Label]
    weights: Floats
    characteristic_time: float
    characteristic_cost: float = math.nan

    def lower_bound(self, delta: float) -> float:
        """Return the fewest samples that any algorithm with this guarantee needs on average.

        If you gave ``beta`` or ``prices`` to :func:`optimal_allocation`, the bound applies only to
        algorithms that sample in these shares. If you gave ``epsilon``, it holds only in the limit
        as ``delta`` goes to 0 (Degenne and Koolen 2019).

        Parameters
        ----------
        delta : float
            The largest allowed probability of a wrong answer.

        Returns
        -------
        float
            T* kl(delta, 1 - delta), where kl is the Kullback-Leibler divergence between two
            Bernoulli distributions.
        """
        delta = check_fraction("delta", delta)
        return self.characteristic_time * (1 - 2 * delta) * (math.log1p(-delta) - math.log(delta))


def optimal_allocation(
    env: Any,
    *,
    beta: float | None = None,
    family: _Family | None = None,
    direction: str = "maximize",
    goal: Question | None = None,
    random_state: seeds.RandomState = None,
    prices: Any = None,
    epsilon: float = 0.0,
) -> Allocation:
    """Return the best shares in which to sample known arms, and how hard the problem is.

    Parameters
    ----------
    env : environment
        An environment whose distributions are known. That is any of :mod:`toptwo.envs` except
        ``FunctionArms``, ``ScoreFunction`` and the two for votes. With a family other than
        ``Bounded``, any environment that has ``means`` will do.
    beta : float, default=None
        Fixes the best arm's share of the samples, strictly between 0 and 1. With None, that share
        is optimised along with the others.
    family : instance from :mod:`toptwo.families`, default=None
        None takes the environment's family if it has one, and otherwise ``Bounded(0, 1)``.
    direction : {"maximize", "minimize"}, default="maximize"
        Whether the best mean is the highest or the lowest.
    goal : instance from :mod:`toptwo.goals`, default=None
        The question to answer. None asks which arm is best. A goal cannot be combined with
        ``beta``.
    random_state : int, SeedSequence or Generator, default=None
        A continuous distribution in ``DistributionArms`` is approximated by a stratified sample,
        and this is that sample's seed. The result is then an estimate.
    prices : mapping from label to float, default=None
        The price of one result of each arm. With prices, the weights minimise the money spent
        rather than the number of samples. None takes a ``ScoreTable``'s mean costs, if it has any.
        Prices cannot be combined with ``beta``.
    epsilon : float, default=0.0
        Any arm within ``epsilon`` of the best counts as a right answer. The allocation is for
        whichever right answer is cheapest to certify. It cannot be combined with ``goal``.

    Returns
    -------
    Allocation

    Raises
    ------
    ValueError
        If the best arms are tied with no ``epsilon``, or the distributions are not known.

    Examples
    --------
    >>> from toptwo import optimal_allocation
    >>> from toptwo.envs import BernoulliArms
    >>> allocation = optimal_allocation(BernoulliArms([0.5, 0.45, 0.43, 0.4]))
    >>> allocation.weights.round(3), round(allocation.characteristic_time, 1)
    (array([0.417, 0.39 , 0.136, 0.057]), 989.8)
    """
    labels = check_env(env)
    family = _check_family(family, env)
    family._need_parametric("optimal_allocation")
    share = None if beta is None else check_fraction("beta", beta)
    maximize = check_direction(direction) == "maximize"
    if prices is None and share is None:
        prices = usual_prices(env)
    prices = None if prices is None else positive_by_arm("prices", prices, labels, False)
    seed = seeds.seed_sequence(random_state)
    question = check_goal(goal)._by_index(Contest(labels, family, prices=prices))
    means = known_measures(env, labels, family)
    if means is None:
        raise ValueError(
            f"The means of {type(env).__name__} are not known, so the optimal allocation cannot be "
            "computed."
        )

    if (epsilon := check_margin("epsilon", epsilon, family)) and not question._is_best_arm:
        raise ValueError(
            f"In optimal_allocation, epsilon is for the best arm, and not for {goal!r}."
        )
    arms = family._make_arms(labels, maximize, epsilon, NO_BETS, False)
    _fill(arms, env, labels, means, family, seed)
    if prices is not None and share is not None:
        raise ValueError("beta is the best arm's share, which has no meaning for prices.")
    if epsilon:
        return _within_epsilon(arms, labels, means, 1 if maximize else -1, epsilon, share, prices)
    if prices is not None or not question._is_best_arm:
        if share is not None:
            raise ValueError(f"beta is the best arm's share, which has no meaning for {goal!r}.")
        counts = _least_counts(question, arms, labels, means, 1 if maximize else -1, prices)
        cost = counts.sum() if prices is None else counts @ prices
        return Allocation(labels, counts / counts.sum(), float(counts.sum()), float(cost))
    best = means.max() if maximize else means.min()
    tied = np.flatnonzero(np.abs(means - best) <= 1e-14 * abs(best)).tolist()
    tied = max(tied, arms.ties_for_best(), key=len)
    if len(tied) > 1:
        raise ValueError(
            f"The best arms {show([labels[arm] for arm in tied])} are tied, at a mean of "
            f"{show(best)}. No number of samples tells them apart, so the characteristic time T* "
            "is infinite."
        )
    weights, time = Oracle(arms, _PRECISION, share).allocation(arms.best())
    return Allocation(labels, np.array(weights), time, time)


def _within_epsilon(
    arms: Arms,
    labels: list[Label],
    means: Floats,
    sign: int,
    epsilon: float,
    share: float | None,
    prices: Floats | None,
) -> Allocation:
    """Return the allocation for the right answer that is cheapest to certify.

    Each arm within epsilon of the best is tried, since one with a worse mean but less spread can be
    the cheapest.
    """
    merits, everyone = sign * means, range(len(means))
    order, found = np.argsort(-merits, kind="stable").tolist(), None
    unit_prices = np.ones(len(means)) if prices is None else prices
    for answer in takewhile(
        lambda arm: merits[arm] + epsilon > merits.max() + 1e-9 * epsilon, order
    ):
        if found is not None:
            # Even if the answer's mean were known, each rival would need this many samples.
            point = means[answer] + sign * epsilon
            rates = np.array([arms.kinf_at(arm, sign > 0, point) for arm in everyone])
            rates[answer] = math.inf
            if (unit_prices / rates.clip(1e-300)).sum() >= found.characteristic_cost:
                continue
        if prices is None:
            weights, time = Oracle(arms, _PRECISION, share).allocation(answer)
            counts = time * np.array(weights)
        else:
            claims = [(answer, arm, epsilon) for arm in everyone if arm != answer]
            counts = _counts_for(claims, arms, prices)
        if found is None or counts @ unit_prices < found.characteristic_cost:
            total, cost = float(counts.sum()), float(counts @ unit_prices)
            found = Allocation(labels, counts / total, total, cost)
    assert found is not None
    return found


def _least_counts(
    question: Question,
    arms: Arms,
    labels: list[Label],
    means: Floats,
    sign: int,
    prices: Floats | None,
) -> Floats:
    """Return the cheapest counts that give each of the goal's comparisons one nat of evidence."""
    marks = sign * np.append(means, question._value)
    needs = question._compile(Evidence(arms, LogThreshold(math.inf)), arms).needs(True)
    claims = [max(each, key=lambda one: marks[one[0]] - marks[one[1]] + one[2]) for each in needs]
    for first, second, shift, _ in claims:
        if marks[first] - marks[second] + shift <= 1e-14 * abs(marks[first]):
            raise ValueError(
                f"Arm {show(labels[max(first, second)])} is tied at the edge of the answer. No "
                "number of samples shows whether it is in or out, so the characteristic time T* is "
                "infinite."
            )
    if question._n_sides == 1:
        value = question._value
        return np.array([1 / arms.kinf_at(arm, u < value, value) for arm, u in enumerate(means)])
    return _counts_for([claim[:3] for claim in claims], arms, prices)


def _counts_for(claims: list[tuple[int, int, float]], arms: Arms, prices: Floats | None) -> Floats:
    """Return the cheapest counts that give each of these comparisons one nat of evidence.

    A comparison is two arms, and the first one's head start.
    """
    counts, multipliers, pairs = np.ones(arms.n_arms), None, [claim[:2] for claim in claims]
    for _ in range(_MOST_FITS):
        parts = [arms.cost_parts(i, j, counts[i], counts[j], shift) for i, j, shift in claims]
        model = Comparisons.fit(np.array(pairs), np.array(parts), counts)
        multipliers = model.noises.sum(axis=1) if multipliers is None else multipliers
        # The model holds only near where it was fitted, so no arm's share may fall too far at once.
        before, floor = counts, counts * min(model.loads(counts).min(), 1) / _LARGEST_FALL
        floor = floor.clip(_LEAST_SHARE * floor.max())
        counts = model.least_counts(floor, multipliers, 500, _PRECISION, prices)
        if np.abs(counts - before).sum() <= 10 * _PRECISION * counts.sum():
            break
    return np.asarray(counts * model.loads(counts).max())


def _fill(
    arms: Arms,
    env: Any,
    labels: list[Label],
    means: Floats,
    family: _Family,
    seed: np.random.SeedSequence,
) -> None:
    if isinstance(arms, ParametricStore):
        low, high = family._mean_range()
        for label, mean in zip(labels, means, strict=True):
            if not low <= mean <= high or (isinstance(family, Exponential) and mean == 0):
                raise ValueError(f"{family!r} cannot have arm {show(label)}'s mean, {show(mean)}.")
        arms.set_sums(np.ones(len(means)), means, np.zeros(len(means)))
        return
    distributions = known_distributions(env, seeds.stream(seed, seeds.ENVIRONMENT))
    if distributions is None:
        raise ValueError(
            f"Under {family!r}, the optimal allocation depends on the arms' whole distributions, "
            f"and those of {type(env).__name__} are not known to be bounded. Pass samples in "
            "EmpiricalArms."
        )
    for label, (values, _) in zip(labels, distributions, strict=True):
        check_samples(f"Arm {show(label)}", values, family)
    rows = Results.of_distributions(distributions)
    arms.fill(rows.arm, family._as_counted(rows.value), rows.count)
