"""The paper's Top Two algorithms."""

from __future__ import annotations

from toptwo._core.families.posterior import Posterior
from toptwo._core.sampling.challengers import Challenger, Cheapest, Resampled
from toptwo._core.sampling.leaders import EmpiricalBest, Leader, Thompson
from toptwo._core.sampling.rules import SamplingRule
from toptwo._core.sampling.top_two import TopTwo
from toptwo._engine.experiment import Parts
from toptwo._engine.families import _Family
from toptwo._engine.seeds import RandomState
from toptwo._engine.settings import document_shared_parameters
from toptwo._engine.thresholds import ThresholdFunction
from toptwo._utils.validation import check_fraction, check_option, check_real, show

from .base import BaseIdentifier
from .custom_rules import (
    ChallengerFunction,
    LeaderFunction,
    RuleState,
    wrap_challenger,
    wrap_leader,
)

LEADERS = ("EB", "TS")
CHALLENGERS = ("TCI", "TC", "RS")


@document_shared_parameters
class TopTwoIdentifier(BaseIdentifier):
    """Samples either a leader or its closest challenger, until the leader is certified.

    The algorithms of Jourdan, Degenne, Baudry, de Heide and Kaufmann, "Top Two Algorithms
    Revisited" (NeurIPS 2022). The guarantee comes from the stopping rule, so every choice of
    leader and challenger has it. See :doc:`/choosing`.

    Parameters
    ----------
    leader : {"EB", "TS"} or callable, default="EB"
        The empirical best arm, or the best in a Thompson sample. A callable is
        ``leader(state, rng) -> index``, with a :class:`RuleState`.
    challenger : {"TCI", "TC", "RS"} or callable, default="TCI"
        ``"TC"`` is the arm that is cheapest to swap with the leader; **with the EB leader it
        can stall**. ``"TCI"`` adds a penalty on much-sampled arms, which cures that. ``"RS"``
        draws Thompson samples until another arm wins, and needs ``epsilon=0``. A callable is
        ``challenger(state, leader, rng) -> index``.
    beta : float or "ids", default=0.5
        The probability of sampling the leader, in (0, 1). ``"ids"`` adapts it, and often saves
        samples; its optimality is proven for Gaussian arms only.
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

    def __init__(
        self,
        leader: str | LeaderFunction = "EB",
        challenger: str | ChallengerFunction = "TCI",
        *,
        beta: float | str = 0.5,
        forced_exploration: float | None = None,
        delta: float = 0.01,
        epsilon: float = 0.0,
        family: _Family | None = None,
        stopping: str | ThresholdFunction = "mixture",
        direction: str = "maximize",
        max_samples: int = 10_000_000,
        solver: str = "newton",
        random_state: RandomState = None,
    ) -> None:
        super().__init__(
            delta=delta,
            epsilon=epsilon,
            family=family,
            stopping=stopping,
            direction=direction,
            max_samples=max_samples,
            solver=solver,
            random_state=random_state,
        )
        self.leader = leader
        self.challenger = challenger
        self.beta = beta
        self.forced_exploration = forced_exploration

    def _penalizes_counts(self) -> bool:
        return isinstance(self.challenger, str) and self.challenger == "TCI"

    def _make_sampling(self, parts: Parts) -> SamplingRule:
        posterior = parts.settings.family._posterior(parts.arms)
        exploration = self.forced_exploration
        return TopTwo(
            parts.table,
            self._make_leader(parts, posterior),
            self._make_challenger(parts, posterior),
            self._check_beta(),
            0 if exploration is None else check_fraction("forced_exploration", exploration),
        )

    def _make_leader(self, parts: Parts, posterior: Posterior) -> Leader:
        if callable(self.leader):
            return wrap_leader(self.leader, RuleState(parts.arms, posterior), parts.rng)
        name = check_option("leader", self.leader, LEADERS, "a callable")
        return EmpiricalBest(parts.arms) if name == "EB" else Thompson(posterior)

    def _make_challenger(self, parts: Parts, posterior: Posterior) -> Challenger:
        if callable(self.challenger):
            return wrap_challenger(self.challenger, RuleState(parts.arms, posterior), parts.rng)
        if check_option("challenger", self.challenger, CHALLENGERS, "a callable") != "RS":
            return Cheapest(parts.table)
        if parts.settings.epsilon:
            raise ValueError(
                f"challenger='RS' cannot honour epsilon={parts.settings.epsilon}: it would go on "
                "sampling tied arms and neglect the rest. Use 'TCI' or 'TC', or epsilon=0."
            )
        return Resampled(posterior)

    def _check_beta(self) -> float:
        """Return beta, or 0 for "ids"."""
        allowed = "a number in (0, 1) or 'ids'"
        if not isinstance(self.beta, str):
            return check_real("beta", self.beta, allowed, lambda x: 0 < x < 1)
        if self.beta != "ids":
            raise ValueError(f"beta must be {allowed}, got {show(self.beta)}.")
        return 0
