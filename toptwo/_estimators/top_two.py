"""The paper's Top Two algorithms."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from toptwo._core.families.posterior import Posterior
from toptwo._core.goals.goal import Goal
from toptwo._core.sampling.challengers import (
    Challenger,
    Closest,
    PenalizedClosest,
    RememberedClosest,
    Resampled,
)
from toptwo._core.sampling.leaders import EmpiricalBest, Leader, Optimistic, Thompson
from toptwo._core.sampling.rules import SamplingRule
from toptwo._core.sampling.top_two import (
    FixedTopTwo,
    InformationDirectedTopTwo,
    LastingTopTwo,
    TrackedTopTwo,
)
from toptwo._data.spending import EstimatedPrices
from toptwo._designs.independent.custom_rules import (
    ChallengerFunction,
    LeaderFunction,
    RuleState,
    wrap_challenger,
    wrap_leader,
)
from toptwo._designs.independent.draws import Components
from toptwo._designs.independent.weighting import LeaderRatio
from toptwo._model.families.parametric import Gaussian
from toptwo._model.families.quantile import Quantile
from toptwo._model.parameters import document_shared_parameters
from toptwo._utils.validation import (
    Floats,
    check_flag,
    check_fraction,
    check_option,
    check_real,
    show,
)

from .base import BaseIdentifier

_NO_POSTERIOR = Posterior.__new__(Posterior)  # for the rules that never draw from one
_ADAPTABLE = 0.5, "ids", "auto"  # the values of beta that a goal or prices may adapt


def _thompson(components: Components, posterior: Posterior) -> Leader:
    from toptwo._core.sampling.contenders import MANY_ARMS, ThompsonAmongMany

    # The Gaussian posterior skips most of many arms by itself.
    if components.arms.n_arms < MANY_ARMS or isinstance(components.settings.family, Gaussian):
        return Thompson(posterior)
    return ThompsonAmongMany(posterior)


def _optimistic(components: Components, posterior: Posterior) -> Leader:
    family, labels = components.settings.family, components.labels
    if isinstance(family, Gaussian):
        return Optimistic(components.arms, family._sigmas(labels))
    if not family._is_bounded:
        raise ValueError(f"leader='UCB' needs bounded or Gaussian rewards, got {family!r}.")
    return Optimistic(components.arms, [0.5] * len(labels))  # by Hoeffding's lemma


def _resampled(components: Components, posterior: Posterior) -> Challenger:
    if components.settings.epsilon:
        raise ValueError(
            f"challenger='RS' cannot honour epsilon={components.settings.epsilon}: it would go on "
            "sampling tied arms and neglect the rest. Use 'TCI' or 'TC', or epsilon=0."
        )
    return Resampled(posterior)


LEADERS: dict[str, Callable[[Components, Posterior], Leader]] = {
    "EB": lambda components, posterior: EmpiricalBest(components.arms),
    "TS": _thompson,
    "UCB": _optimistic,
}
CHALLENGERS: dict[str, Callable[[Components, Posterior], Challenger]] = {
    "TCI": lambda components, posterior: PenalizedClosest(components.table),
    "TC": lambda components, posterior: Closest(components.table),
    "RS": _resampled,
}


@document_shared_parameters
@dataclass(eq=False, repr=False)
class TopTwoIdentifier(BaseIdentifier):
    """Samples either a leader or its closest challenger, until the leader is certified.

    The algorithms of Jourdan, Degenne, Baudry, de Heide and Kaufmann, "Top Two Algorithms
    Revisited" (NeurIPS 2022). The guarantee comes from the stopping rule, so every choice of
    leader and challenger has it. See :doc:`/choosing`.

    Parameters
    ----------
    leader : {"EB", "TS", "UCB"} or callable, default="EB"
        The empirical best arm, the best in a Thompson sample, or the best by the upper
        confidence bound of TTUCB, which needs bounded or Gaussian rewards. A callable is
        ``leader(state, rng) -> index``, with a :class:`RuleState`.
    challenger : {"TCI", "TC", "RS"} or callable, default="TCI"
        ``"TC"`` is the arm that is cheapest to swap with the leader; **with the EB leader it
        can stall**. ``"TCI"`` adds a penalty on much-sampled arms, which cures that. ``"RS"``
        draws Thompson samples until another arm wins, and needs ``epsilon=0``. A callable is
        ``challenger(state, leader, rng) -> index``.
    beta : float, "ids" or "auto", default="auto"
        The probability of sampling the leader, in (0, 1). ``"ids"`` adapts it, which is proven
        optimal for Gaussian arms only. ``"auto"`` is a quicker form of that with the default
        ``stopping``, and 0.5 with any other. A ``goal`` always adapts it, and so do ``prices``
        unless it is a number other than 0.5.
    tracking : bool, default=False
        Whether to keep to ``beta`` by counting, in place of a coin. The rounds are counted for
        each leader with ``"UCB"``, and otherwise for each pair.
    forced_exploration : float, default=None
        An exponent alpha in (0, 1): any arm with fewer than n^alpha samples is pulled first.
    {shared parameters}

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier
    >>> from toptwo.envs import BernoulliArms
    >>> env = BernoulliArms({"red": 0.3, "green": 0.5, "blue": 0.4})
    >>> found = TopTwoIdentifier(random_state=0).fit_stream(env)
    >>> found.best_arm_, found.stopped_
    ('green', True)
    """

    leader: str | LeaderFunction = "EB"
    challenger: str | ChallengerFunction = "TCI"
    _: KW_ONLY
    beta: float | str = "auto"
    tracking: bool = False
    forced_exploration: float | None = None

    def _make_sampling(self, components: Components) -> SamplingRule:
        family, posterior = components.settings.family, _NO_POSTERIOR
        if self.leader != "EB" or self.challenger not in ("TC", "TCI"):
            family._need_parametric(
                f"leader={show(self.leader)}, challenger={show(self.challenger)}"
            )
            posterior = family._posterior(components.arms)
        leader = self._make_leader(components, posterior)
        challenger = self._make_challenger(components, posterior)
        parts = components.table, leader, challenger, self._exploration()
        beta = self._beta()
        if beta == 0.5 and components.settings.price_list is not None:
            beta = "ids"
        if check_flag("tracking", self.tracking):
            fixed = None if isinstance(beta, str) else beta
            return TrackedTopTwo(*parts, fixed, self.leader == "UCB")
        if not isinstance(beta, str):
            return FixedTopTwo(*parts, beta)
        # A challenger that is drawn at random, or is the user's own, is asked anew each round.
        is_lasting = beta == "auto" and self.challenger in ("TC", "TCI")
        return (LastingTopTwo if is_lasting else InformationDirectedTopTwo)(*parts)

    def _beta(self) -> float | str:
        allowed = "a number in (0, 1), 'ids' or 'auto'"
        if not isinstance(self.beta, str):
            return check_real("beta", self.beta, allowed, lambda x: 0 < x < 1)
        if self.beta not in ("ids", "auto"):
            raise ValueError(f"beta must be {allowed}, got {show(self.beta)}.")
        return 0.5 if self.beta == "auto" and self.stopping != "mixture" else self.beta

    def _sampling_for_goal(self, components: Components, goal: Goal) -> SamplingRule:
        from toptwo._core.sampling.for_goals import GoalDirected

        is_usual = self.leader == "EB" and self.challenger in ("TC", "TCI") and not self.tracking
        if not (is_usual and self._beta() in _ADAPTABLE):
            raise ValueError(
                f"{self.goal!r} chooses its own pairs, and each arm's share of a pair. Leave "
                "leader, challenger, beta and tracking as they are by default."
            )
        self._make_challenger(components, _NO_POSTERIOR)  # which sets any penalty
        return GoalDirected(goal, components.table, self._exploration())

    def _shares(self, components: Components) -> Floats | None:
        prices = components.settings.price_list
        if isinstance(self.prices, EstimatedPrices):  # the bets' weights may not depend on the data
            return None
        # Two arms of equal spread cost the least at shares that go with 1 / sqrt(price).
        return None if prices is None or self._beta() not in _ADAPTABLE else prices**-0.5

    def _leader_ratio(self, n_arms: int) -> LeaderRatio:
        if isinstance(self._beta(), str):
            return "optimal"
        # A fixed beta leaves the rivals to share the rest. The figures are tuned on the benchmarks.
        return min(1.2 * math.sqrt(n_arms - 1), 2.5)

    def _exploration(self) -> float | None:
        alpha = self.forced_exploration
        return None if alpha is None else check_fraction("forced_exploration", alpha)

    def _make_leader(self, components: Components, posterior: Posterior) -> Leader:
        if callable(self.leader):
            return wrap_leader(self.leader, RuleState(components, posterior), components.rng)
        name = check_option("leader", self.leader, LEADERS, "a callable")
        return LEADERS[name](components, posterior)

    def _make_challenger(self, components: Components, posterior: Posterior) -> Challenger:
        if callable(self.challenger):
            return wrap_challenger(
                self.challenger, RuleState(components, posterior), components.rng
            )
        name = check_option("challenger", self.challenger, CHALLENGERS, "a callable")
        settings = components.settings
        if isinstance(settings.family, Quantile) and settings.question._is_best_arm:
            return RememberedClosest(components.arms, name == "TCI")
        return CHALLENGERS[name](components, posterior)
