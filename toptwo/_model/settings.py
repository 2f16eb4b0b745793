"""An experiment's parameters, once they have been checked against its arms and one another."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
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
from toptwo._model.families.quantile import Quantile
from toptwo._model.goals.base import Contest, Question
from toptwo._model.goals.beat import BeatControl
from toptwo._model.goals.registry import check_goal
from toptwo._model.looks import TRAITS, Look
from toptwo._model.margins import (
    Margin,
    are_ratios,
    as_shift,
    check_margin,
    lag_as_shift,
    shift_as_lag,
)
from toptwo._model.parameters import DECLARED, RuleParameters, SplitParameters
from toptwo._model.proofs import has_proof, require_proof
from toptwo._model.stopping import Risk, Stopping, find_stopping
from toptwo._utils.validation import Floats, check_positive, show


def positive_by_arm(name: str, values: Any, labels: Sequence[Label], may_grow: bool) -> Floats:
    """Return a positive number for each arm. If `may_grow`, a mapping may name future arms too."""
    listed = align(name, only(values, labels) if may_grow else values, labels)
    names = (f"{name} for arm {show(label)}" for label in labels)
    return np.array(list(map(check_positive, names, listed)))


def traits_of(given: Mapping[str, Any], family: _Family) -> set[str]:
    """Return these parameters' traits in the table of proofs, `_model/proofs.py`."""
    goal, stopping = check_goal(given.get("goal")), given.get("stopping", "mixture")
    holds = {
        "percent": are_ratios(given.get("epsilon", 0), goal._within),
        "within": bool(as_shift("within", goal._within)),
        "expect": given.get("expect") is not None,
        "split": given.get("split") is not None,
        "stopping": stopping not in ("mixture", None),
        "never stops": stopping is None,
        "finite": given.get("population") == "finite",
    }
    of_look = TRAITS[given.get("look", "any")]
    return {goal._trait, *family._traits, *of_look, *(trait for trait in holds if holds[trait])}


def _is_relative(margins: Sequence[Any], traits: set[str], family: _Family) -> bool:
    """Tell whether the margins are ratios.

    If all the margins are 0 and one is written "0%", the user wants differences in percent. That is
    granted where it has a proof.
    """
    # "0%" is ignored for quantiles, because relative margins would make them refuse a result of 0.
    if "percent" in traits or isinstance(family, Quantile):
        return "percent" in traits
    are_zero = not any(as_shift("margin", each) for each in margins)
    return are_zero and str in map(type, margins) and has_proof({*traits, "percent"})


@dataclass(eq=False, repr=False, kw_only=True)
class Settings(SplitParameters, RuleParameters):
    """The checked parameters, which an experiment keeps from its start."""

    family: _Family = field()
    epsilon: float = field()  # the margin as a shift, as in `Margin`
    is_relative: bool  # whether the margins are ratios, so that a shift is a logarithm
    given: Mapping[str, Any]  # the parameters as the user gave them
    labels: list[Label]
    traits: set[str]  # see `proofs`
    bets: Bets
    question: Question  # the goal, with any control as an index
    price_list: Floats | None
    split_shares: Floats | None
    look: Look
    whole_delta: float  # the user's delta. `delta` is smaller if some is kept for a planned end.
    effect: Effect | None = None
    n_claims: int = 0  # the number of comparisons that share delta

    @classmethod
    def check(
        cls,
        given: Mapping[str, Any],
        labels: list[Label],
        family: _Family,
        bets: Bets,
        traits: Collection[str],
        usual_prices: Any = None,
    ) -> Self:
        """Check the parameters in `given`, and use the defaults for those that it lacks.

        `traits` describe the design and the results, as in `proofs`. `usual_prices` are used if
        `given` has no prices.
        """
        values: dict[str, Any] = {}
        for name, each in DECLARED.items():
            value, check = given.get(name, each.default), each.metadata["check"]
            values[name] = check(value) if check else value
        traits = {*traits, *traits_of(given, family)}
        if len(labels) > 2:
            traits.add("many arms")
        require_proof(traits)
        look, delta = Look.of(given.get("look", "any"), traits), values["delta"]
        values.update(look=look, whole_delta=delta, delta=delta * look.share)
        if (limit := values["arm_limit"]) is not None:
            if len(labels) > limit:
                raise ValueError(f"{len(labels):,} arms are more than arm_limit={limit:,}.")
            family = family._only(labels)
        prices = usual_prices if values["prices"] is None else values["prices"]
        by_arm = partial(positive_by_arm, labels=labels, may_grow=limit is not None)
        split = values["split"]
        values["price_list"] = None if prices is None else by_arm("prices", prices)
        values["split_shares"] = None if split is None else by_arm("split", split)
        goal, epsilon = check_goal(values["goal"]), values["epsilon"]
        is_relative = _is_relative([epsilon, goal._within], traits, family)
        family = family._with_margins(is_relative)
        values.update(family=family, epsilon=check_margin("epsilon", epsilon, family))
        values.update(is_relative=is_relative, given=given, labels=labels, traits=traits)
        is_estimated = isinstance(prices, EstimatedPrices)
        contest = Contest(labels, family, values["epsilon"], values["price_list"], is_estimated)
        settings = cls(**values, bets=bets, question=goal._by_index(contest))
        settings.n_claims = settings.question._n_claims(limit or len(labels), limit is not None)
        if settings._margins_are_of_control:
            within, epsilon = math.expm1(settings.question._within), math.expm1(settings.epsilon)
            shift = lag_as_shift(within, settings.sign)
            settings._set_margins(shift - lag_as_shift(within - epsilon, settings.sign), shift)
        if settings.expect is not None:
            head_start = settings.sign * settings.question._within
            settings.effect = check_expect(
                settings.expect, family, labels, settings.margin(head_start)
            )
        return settings

    def with_epsilon(self, epsilon: object) -> Self:
        """Return the settings that the same parameters give with another epsilon."""
        given, traits = {**self.given, "epsilon": epsilon}, self.traits - {"percent"}
        return self.check(given, self.labels, self.family, self.bets, traits, self.price_list)

    @property
    def has_ratios_of_means(self) -> bool:
        """Whether the margins are ratios of bounded means. Quantiles compare logarithms instead."""
        return self.is_relative and self.family._is_bounded

    @property
    def _margins_are_of_control(self) -> bool:
        return self.is_relative and self.question._control is not None

    def _set_margins(self, epsilon: float, within: float) -> None:
        self.epsilon = epsilon
        if self._margins_are_of_control:
            self.question = BeatControl(self.question._control or 0, within)

    def margin(self, shift: float) -> Margin:
        """Return a shift as a `Margin`, which is a ratio if this experiment's margins are."""
        return Margin(shift, self.is_relative)

    def reference(self, leader: int | None) -> int:
        """Return the arm with which the others are compared: the control, or else the leader."""
        return (leader or 0) if self.question._control is None else self.question._control

    def margin_of(self, shift: float) -> float:
        """Return a shift as users give margins: in the rewards' units, or as a fraction."""
        if self._margins_are_of_control:
            return shift_as_lag(shift, self.sign)
        return math.expm1(min(shift, 700)) if self.is_relative else shift

    def epsilon_of(self, shift: float) -> float:
        """Return the `epsilon` that would give this shift."""
        if not math.isfinite(shift):
            return shift
        if not self._margins_are_of_control:
            return self.margin_of(shift)
        within = self.question._within
        return self.margin_of(within) - self.margin_of(within - shift)

    def get_state(self) -> dict[str, Any]:
        """Return the values derived from the parameters, which a later release may derive anew.

        They are saved so that a loaded experiment keeps the rule that it began with.
        """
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

    @property
    def maximize(self) -> bool:
        """Whether higher means are better."""
        return self.direction == "maximize"

    @property
    def sign(self) -> int:
        """The factor that makes the better of two results the higher: 1, or -1 to minimise."""
        return 1 if self.maximize else -1

    @property
    def most_arms(self) -> int:
        """The largest number of arms that the experiment may ever have."""
        return self.arm_limit or len(self.labels)

    @cached_property
    def rule(self) -> Stopping:
        """The stopping rule."""
        return find_stopping(self.stopping, self.family)

    @property
    def rules_out(self) -> bool:
        """Whether evidence is pooled, and an arm that is ruled out gets no more samples."""
        return self.rule.rules_out and self.question._is_best_arm and self.arm_limit is None

    def make_arms(self) -> Arms:
        """Return an empty compiled store for the arms' results."""
        brent = self.solver == "brent"
        arms = self.family._make_arms(self.labels, self.maximize, self.epsilon, self.bets, brent)
        if self.price_list is not None:
            arms.set_prices(self.price_list.tolist())
        return arms

    def make_two_sided(self) -> TwoSided:
        """Return an empty store that keeps two sets of samples for each arm, one for each role.

        The stopping rule uses it for summaries, whose least favourable samples depend on the role.
        """
        labels = self.labels
        family, brent = self.family._by_label(labels), self.solver == "brent"
        store = family._make_arms([*labels, *labels], True, self.epsilon, self.bets, brent)
        return TwoSided(store, self.maximize)

    def threshold(self, delta: float) -> Threshold:
        """Return the stopping rule's threshold at any delta."""
        return self.rule.threshold(Risk(delta, self.n_claims, self.most_arms, self.family))
