"""An experiment's parameters, once they have been checked against its arms and one another."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from toptwo._core.arms import Arms
from toptwo._core.families.two_sided import TwoSided
from toptwo._core.support.state import State, require
from toptwo._core.thresholds import Threshold
from toptwo._data.labels import Label, align, only
from toptwo._data.spending import EstimatedPrices
from toptwo._model.expecting import Effect, check_expect
from toptwo._model.families.base import _Family
from toptwo._model.families.bets import Bets, saved_bets
from toptwo._model.families.parametric import Exponential
from toptwo._model.goals.base import Contest, Question
from toptwo._model.goals.beat import BeatControl
from toptwo._model.goals.registry import check_goal
from toptwo._model.margins import (
    check_margin,
    lag_as_shift,
    shift_as_lag,
    with_margins,
)
from toptwo._model.parameters import DECLARED, RuleParameters, SharedParameters, SplitParameters
from toptwo._model.stopping import Risk, Stopping, find_stopping
from toptwo._utils.validation import (
    Floats,
    check_positive,
    show,
)


def positive_by_arm(name: str, values: Any, labels: Sequence[Label], may_grow: bool) -> Floats:
    """Return a positive number for each arm. If more arms may come, a mapping may name them."""
    listed = align(name, only(values, labels) if may_grow else values, labels)
    names = (f"{name} for arm {show(label)}" for label in labels)
    return np.array(list(map(check_positive, names, listed)))


@dataclass(eq=False, repr=False, kw_only=True)
class Settings(SplitParameters, RuleParameters):
    """The checked parameters, which an experiment keeps from its start."""

    family: _Family = field()
    epsilon: float = field()  # as a shift
    bets: Bets
    question: Question  # the goal, with any control as an index
    price_list: Floats | None
    split_shares: Floats | None
    effect: Effect | None = None
    n_claims: int = 0  # the comparisons that share delta

    @classmethod
    def check(
        cls,
        given: SharedParameters,
        family: _Family,
        bets: Bets,
        labels: Sequence[Label],
        usual_prices: Any = None,
    ) -> Self:
        """Check an estimator's parameters. `usual_prices` serve if it has none of its own."""
        values: dict[str, Any] = {}
        for name, each in DECLARED.items():
            value, check = getattr(given, name, each.default), each.metadata["check"]
            values[name] = check(value) if check else value
        if (limit := values["arm_limit"]) is not None:
            if len(labels) > limit:
                raise ValueError(f"{len(labels):,} arms are more than arm_limit={limit:,}.")
            family = family._only(labels)
        prices = usual_prices if given.prices is None else given.prices
        by_arm = partial(positive_by_arm, labels=labels, may_grow=limit is not None)
        split = values["split"]
        values["price_list"] = None if prices is None else by_arm("prices", prices)
        values["split_shares"] = None if split is None else by_arm("split", split)
        goal = check_goal(given.goal)
        family = with_margins(family, given.epsilon, goal._within)
        values.update(family=family, epsilon=check_margin("epsilon", given.epsilon, family))
        is_estimated = isinstance(prices, EstimatedPrices)
        contest = Contest(labels, family, values["epsilon"], values["price_list"], is_estimated)
        settings = cls(**values, bets=bets, question=goal._by_index(contest))
        settings.n_claims = settings.question._n_claims(limit or len(labels), limit is not None)
        if settings._margins_are_of_control:
            within, epsilon = math.expm1(settings.question._within), math.expm1(settings.epsilon)
            shift = lag_as_shift(within, settings.sign)
            settings._set_margins(shift - lag_as_shift(within - epsilon, settings.sign), shift)
        settings._check_rule(labels)
        return settings

    @property
    def _margins_are_of_control(self) -> bool:
        return self.family._on_logs and self.question._control is not None

    def _set_margins(self, epsilon: float, within: float) -> None:
        self.epsilon = epsilon
        if self._margins_are_of_control:
            self.question = BeatControl(self.question._control or 0, within)

    def margin_of(self, shift: float) -> float:
        """Return a shift as users give margins: in the rewards' units, or as a fraction."""
        if self._margins_are_of_control:
            return shift_as_lag(shift, self.sign)
        return math.expm1(min(shift, 700)) if self.family._on_logs else shift

    def epsilon_of(self, shift: float) -> float:
        """Return the `epsilon` that would give this shift."""
        if not math.isfinite(shift):
            return shift
        if not self._margins_are_of_control:
            return self.margin_of(shift)
        within = self.question._within
        return self.margin_of(within) - self.margin_of(within - shift)

    def get_state(self) -> dict[str, Any]:
        """Return what the rule has made of the parameters, which a later release may not."""
        return {
            "bets": self.bets._asdict(),
            "n_claims": self.n_claims,
            "shifts": {"epsilon": self.epsilon, "within": self.question._within},
        }

    def set_state(self, state: State, has_bounded_bets: bool) -> None:
        """Go on with the rule that a saved experiment began with."""
        require("n_claims", state["n_claims"] >= min(self.n_claims, len(state["arms"]) - 1))
        self.bets, self.n_claims = saved_bets(state, has_bounded_bets), int(state["n_claims"])
        epsilon, within = (float(state["shifts"][name]) for name in ("epsilon", "within"))
        require("shifts", 0 <= epsilon < math.inf and 0 <= within < math.inf)
        self._set_margins(epsilon, within)

    def _check_rule(self, labels: Sequence[Label]) -> None:
        is_mixture, within = self.stopping == "mixture", self.question._within
        if within and isinstance(self.family, Exponential) and not is_mixture:
            raise ValueError("With Exponential(), within has a proof only for the default rule.")
        if self.expect is None:
            return
        if not (is_mixture and self.family._is_parametric):
            raise ValueError(
                "expect tunes the default stopping rule for means with bounds or a known spread. "
                f"Leave it out with stopping={show(self.stopping)} and {self.family!r}."
            )
        self.effect = check_expect(self.expect, self.family, labels, self.sign * within)

    @property
    def maximize(self) -> bool:
        """Whether higher means are better."""
        return self.direction == "maximize"

    @property
    def sign(self) -> int:
        """The factor that makes the better of two results the higher: 1, or -1 to minimise."""
        return 1 if self.maximize else -1

    @cached_property
    def rule(self) -> Stopping:
        """The stopping rule."""
        return find_stopping(self.stopping, self.family)

    @property
    def rules_out(self) -> bool:
        """Whether evidence is pooled, and an arm that is ruled out gets no more samples."""
        return self.rule.rules_out and self.question._is_best_arm and self.arm_limit is None

    def make_arms(self, labels: Sequence[Label]) -> Arms:
        """Return the core's record of the arms, empty."""
        brent = self.solver == "brent"
        arms = self.family._make_arms(labels, self.maximize, self.epsilon, self.bets, brent)
        if self.price_list is not None:
            arms.set_prices(self.price_list.tolist())
        return arms

    def make_two_sided(self, labels: Sequence[Label]) -> TwoSided:
        """Return an empty record for the stopping rule, in which each role has its own samples."""
        family, brent = self.family._by_label(labels), self.solver == "brent"
        store = family._make_arms([*labels, *labels], True, self.epsilon, self.bets, brent)
        return TwoSided(store, self.maximize)

    def threshold(self, delta: float, n_arms: int) -> Threshold:
        """Return the stopping rule's threshold at any delta."""
        return self.rule.threshold(
            Risk(delta, self.n_claims, self.arm_limit or n_arms, self.family)
        )
