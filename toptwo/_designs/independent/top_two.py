"""The paper's Top Two sampling rules."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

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
from toptwo._model.families.parametric import Gaussian
from toptwo._model.families.quantile import Quantile
from toptwo._model.settings import Settings
from toptwo._utils.validation import (
    Floats,
    check_flag,
    check_fraction,
    check_option,
    check_real,
    show,
)

from .custom_rules import (
    ChallengerFunction,
    LeaderFunction,
    RuleState,
    wrap_challenger,
    wrap_leader,
)
from .sampler import Components, Sampler
from .weighting import LeaderRatio

_NO_POSTERIOR = Posterior.__new__(Posterior)  # for the rules that never draw from one
_ADAPTABLE = 0.5, "ids", "auto"  # the values of beta that a goal or prices may adapt


def _thompson(parts: Components, posterior: Posterior) -> Leader:
    from toptwo._core.sampling.contenders import MANY_ARMS, ThompsonAmongMany

    # The Gaussian posterior skips most of many arms by itself.
    if parts.arms.n_arms < MANY_ARMS or isinstance(parts.settings.family, Gaussian):
        return Thompson(posterior)
    return ThompsonAmongMany(posterior)


def _optimistic(parts: Components, posterior: Posterior) -> Leader:
    family, labels = parts.settings.family, parts.settings.labels
    if isinstance(family, Gaussian):
        return Optimistic(parts.arms, family._sigmas(labels))
    if not family._is_bounded:
        raise ValueError(f"leader='UCB' needs bounded or Gaussian rewards, got {family!r}.")
    return Optimistic(parts.arms, [0.5] * len(labels))  # by Hoeffding's lemma


def _resampled(parts: Components, posterior: Posterior) -> Challenger:
    if parts.settings.epsilon:
        raise ValueError(
            f"challenger='RS' cannot honour epsilon={parts.settings.epsilon}: it would go on "
            "sampling tied arms and neglect the rest. Use 'TCI' or 'TC', or epsilon=0."
        )
    return Resampled(posterior)


LEADERS: dict[str, Callable[[Components, Posterior], Leader]] = {
    "EB": lambda parts, posterior: EmpiricalBest(parts.arms),
    "TS": _thompson,
    "UCB": _optimistic,
}
CHALLENGERS: dict[str, Callable[[Components, Posterior], Challenger]] = {
    "TCI": lambda parts, posterior: PenalizedClosest(parts.table),
    "TC": lambda parts, posterior: Closest(parts.table),
    "RS": _resampled,
}


@dataclass(frozen=True, kw_only=True)
class TopTwo(Sampler):
    """See `TopTwoIdentifier`."""

    leader: str | LeaderFunction = "EB"
    challenger: str | ChallengerFunction = "TCI"
    beta: float | str = "auto"
    tracking: bool = False
    forced_exploration: float | None = None

    def sampling_rule(self, parts: Components) -> SamplingRule:
        """See `Sampler`."""
        family, posterior = parts.settings.family, _NO_POSTERIOR
        if self.leader != "EB" or self.challenger not in ("TC", "TCI"):
            family._need_parametric(
                f"leader={show(self.leader)}, challenger={show(self.challenger)}"
            )
            posterior = family._posterior(parts.arms)
        leader = self._make_leader(parts, posterior)
        challenger = self._make_challenger(parts, posterior)
        shared = parts.table, leader, challenger, self._exploration()
        beta = self._beta(parts.settings)
        if beta == 0.5 and parts.settings.price_list is not None:
            beta = "ids"
        if check_flag("tracking", self.tracking):
            fixed = None if isinstance(beta, str) else beta
            return TrackedTopTwo(*shared, fixed, self.leader == "UCB")
        if not isinstance(beta, str):
            return FixedTopTwo(*shared, beta)
        # A challenger that is drawn at random, or is the user's own, is asked anew each round.
        is_lasting = beta == "auto" and self.challenger in ("TC", "TCI")
        return (LastingTopTwo if is_lasting else InformationDirectedTopTwo)(*shared)

    def _beta(self, settings: Settings) -> float | str:
        allowed = "a number in (0, 1), 'ids' or 'auto'"
        if not isinstance(self.beta, str):
            return check_real("beta", self.beta, allowed, lambda x: 0 < x < 1)
        if self.beta not in ("ids", "auto"):
            raise ValueError(f"beta must be {allowed}, got {show(self.beta)}.")
        return 0.5 if self.beta == "auto" and settings.stopping != "mixture" else self.beta

    def rule_for_goal(self, parts: Components, goal: Goal) -> SamplingRule:
        """See `Sampler`."""
        from toptwo._core.sampling.for_goals import GoalDirected

        is_usual = self.leader == "EB" and self.challenger in ("TC", "TCI") and not self.tracking
        if not (is_usual and self._beta(parts.settings) in _ADAPTABLE):
            raise ValueError(
                f"{parts.settings.goal!r} chooses its own pairs of arms to sample, and each arm's "
                "share of a pair. Leave leader, challenger, beta and tracking as they are by "
                "default."
            )
        # The challenger is not used. Building it sets the table's penalty, if it is TCI.
        self._make_challenger(parts, _NO_POSTERIOR)
        return GoalDirected(goal, parts.table, self._exploration())

    def shares(self, settings: Settings) -> Floats | None:
        """See `Sampler`."""
        prices = settings.price_list
        # Estimated prices come from the data, and the bets' weights must not depend on the data.
        if isinstance(settings.prices, EstimatedPrices):
            return None
        # For two arms of equal spread, the cheapest shares are proportional to 1 / sqrt(price).
        return None if prices is None or self._beta(settings) not in _ADAPTABLE else prices**-0.5

    def leader_ratio(self, settings: Settings) -> LeaderRatio:
        """See `Sampler`."""
        if isinstance(self._beta(settings), str):
            return "optimal"
        # A fixed beta leaves the rivals to share the rest. The figures are tuned on the benchmarks.
        return min(1.2 * math.sqrt(len(settings.labels) - 1), 2.5)

    def _exploration(self) -> float | None:
        alpha = self.forced_exploration
        return None if alpha is None else check_fraction("forced_exploration", alpha)

    def _make_leader(self, parts: Components, posterior: Posterior) -> Leader:
        if callable(self.leader):
            return wrap_leader(self.leader, RuleState(parts, posterior), parts.rng)
        name = check_option("leader", self.leader, LEADERS, "a callable")
        return LEADERS[name](parts, posterior)

    def _make_challenger(self, parts: Components, posterior: Posterior) -> Challenger:
        if callable(self.challenger):
            return wrap_challenger(self.challenger, RuleState(parts, posterior), parts.rng)
        name = check_option("challenger", self.challenger, CHALLENGERS, "a callable")
        settings = parts.settings
        if isinstance(settings.family, Quantile) and settings.question._is_best_arm:
            return RememberedClosest(parts.arms, name == "TCI")
        return CHALLENGERS[name](parts, posterior)
