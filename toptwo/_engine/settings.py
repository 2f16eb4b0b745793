"""The shared parameters. Each is declared here once, with its default, check and documentation."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from textwrap import indent
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from toptwo._core.arms import Arms
from toptwo._core.families.two_sided import TwoSided
from toptwo._core.support.state import State, require
from toptwo._core.thresholds import Threshold
from toptwo._engine.data.spending import EstimatedPrices
from toptwo._engine.evidence.bets import Bets, saved_bets
from toptwo._engine.evidence.expecting import Effect, check_expect
from toptwo._engine.evidence.families import Exponential, _Family
from toptwo._engine.evidence.margins import (
    Margin,
    check_margin,
    lag_as_shift,
    shift_as_lag,
    with_margins,
)
from toptwo._engine.evidence.stopping import STOPPING_RULES, Risk, Stopping, find_stopping
from toptwo._engine.evidence.thresholds import ThresholdFunction
from toptwo._engine.goals.base import Context, Goal
from toptwo._engine.goals.beat import BeatControl
from toptwo._engine.goals.best_arm import BestArm
from toptwo._engine.goals.registry import check_goal
from toptwo._engine.labels import Label, align, only
from toptwo._engine.seeds import RandomState
from toptwo._utils.validation import (
    MAX_ARMS,
    MAX_SAMPLES,
    Floats,
    check_fraction,
    check_integer,
    check_option,
    check_positive,
    check_real,
    show,
)

_Class = TypeVar("_Class", bound=type)


def check_max_samples(max_samples: object) -> int:
    """Return the cap on samples."""
    return check_integer("max_samples", max_samples, 1, MAX_SAMPLES)


def check_budget(budget: object) -> float:
    """Return the cap on spending, which is infinite for None."""
    if budget is None:
        return math.inf
    return check_real("budget", budget, "a number, at least 0, or None", lambda x: x >= 0)


def positive_by_arm(name: str, values: Any, labels: Sequence[Label], may_grow: bool) -> Floats:
    """Return a positive number for each arm. If more arms may come, a mapping may name them."""
    listed = align(name, only(values, labels) if may_grow else values, labels)
    names = (f"{name} for arm {show(label)}" for label in labels)
    return np.array(list(map(check_positive, names, listed)))


class Limits(NamedTuple):
    """Where a run gives up. They may be raised at any time."""

    max_samples: int
    budget: float


def check_direction(direction: object) -> str:
    """Return "maximize" or "minimize"."""
    return check_option("direction", direction, ("maximize", "minimize"))


def check_solver(solver: object) -> str:
    """Return "newton" or "brent"."""
    return check_option("solver", solver, ("newton", "brent"))


def _check_stopping(stopping: object) -> object:
    if callable(stopping):
        return stopping
    return check_option("stopping", stopping, STOPPING_RULES, "a callable c(n, delta, n_arms)")


def _about(kind: str, meaning: str, check: Callable[[Any], Any] | None = None) -> dict[str, Any]:
    """Describe a parameter. One with no check needs the others, and is checked where it is used."""
    return {"kind": kind, "meaning": meaning, "check": check}


@dataclass(eq=False, repr=False, kw_only=True)
class SharedParameters:
    """The parameters of every design."""

    delta: float = field(
        default=0.01,
        metadata=_about(
            "float",
            "The largest allowed probability of stopping on a wrong answer.",
            partial(check_fraction, "delta"),
        ),
    )
    epsilon: Margin = field(
        default=0.0,
        metadata=_about(
            "float or str",
            "An arm within ``epsilon`` of the best, in the rewards' units, is a right answer. "
            "Tied best arms never stop without it. With ``Quantile``, it may be relative, as in "
            '``"1%"``. It may be raised while the experiment runs, unless the goal is '
            "``Cheapest``.",
        ),
    )
    family: _Family | None = field(
        default=None,
        metadata=_about(
            "instance from :mod:`toptwo.families`",
            "None takes the environment's, or else ``Bounded(0, 1)``. Bounds are never guessed "
            "from data.",
        ),
    )
    direction: str = field(
        default="maximize",
        metadata=_about(
            '{"maximize", "minimize"}',
            "Whether the best arm is the highest or the lowest.",
            check_direction,
        ),
    )
    goal: Goal | None = field(
        default=None,
        metadata=_about(
            "instance from :mod:`toptwo.goals`",
            "What is asked, if not the best arm. The answer is in ``answer_``.",
        ),
    )
    max_samples: int = field(
        default=10_000_000,
        metadata=_about(
            "int", "Where ``fit_stream`` and ``ask`` give up, undecided.", check_max_samples
        ),
    )
    prices: Mapping[Any, float] | None = field(
        default=None,
        metadata=_about(
            "mapping from label to float",
            "The expected price of one result of each arm, above 0 and in any unit. Sampling then "
            "saves money rather than samples.",
        ),
    )
    budget: float | None = field(
        default=None,
        metadata=_about(
            "float",
            "No call begins that would take ``spent_``, with the calls in flight at their prices, "
            "past this. Raise it and resume to go on.",
            check_budget,
        ),
    )
    random_state: RandomState = field(
        default=None,
        metadata=_about(
            "int, SeedSequence or Generator",
            "Seeds the algorithm and the environment's draws, on separate streams.",
        ),
    )


@dataclass(eq=False, repr=False, kw_only=True)
class PlannedParameters(SharedParameters):
    """With the effect that a test is planned for."""

    expect: Sequence[float] | None = field(
        default=None,
        metadata=_about(
            "(float, float) or (float, float, float)",
            "The baseline's mean, the mean that the test is built to detect, and a result's "
            "standard deviation where the family does not fix it (by default, the largest that the "
            "bounds allow). Fix it before the data. A wrong guess costs samples, never the "
            "guarantee.",
        ),
    )


@dataclass(eq=False, repr=False, kw_only=True)
class SplitParameters(PlannedParameters):
    """For the estimators whose units are assigned by something else."""

    split: Mapping[Any, float] | None = field(
        default=None,
        metadata=_about(
            "mapping from label to float",
            "The shares in which units are assigned to the arms, on any scale. If the counts "
            "contradict them, the certificate is withheld, with a warning.",
        ),
    )


@dataclass(eq=False, repr=False, kw_only=True)
class RuleParameters(PlannedParameters):
    """With those that only independent draws have."""

    stopping: str | ThresholdFunction = field(
        default="mixture",
        metadata=_about(
            '{"mixture", "glr", "gk16"} or callable',
            '``"mixture"`` is proven, and needs the fewest samples among proven rules. ``"glr"`` '
            'is the paper\'s. ``"gk16"`` is a heuristic with **no guarantee**. A callable '
            "``c(n, delta, n_arms)`` is your own threshold for the GLR statistic, and its "
            "guarantee is yours to prove.",
            _check_stopping,
        ),
    )
    solver: str = field(
        default="newton",
        metadata=_about(
            '{"newton", "brent"}',
            "How bounded arms' costs are found. ``\"brent\"`` is the paper's nested method, which "
            "is far slower. The other families have closed forms.",
            check_solver,
        ),
    )
    arm_limit: int | None = field(
        default=None,
        metadata=_about(
            "int",
            "Allows ``add_arms`` up to so many arms in all, and ``retire``. The claim is then "
            "about the arms in play, and takes more samples.",
            lambda limit: None if limit is None else check_integer("arm_limit", limit, 1, MAX_ARMS),
        ),
    )


_DECLARED = {each.name: each for cls in (RuleParameters, SplitParameters) for each in fields(cls)}


def document_shared_parameters(cls: _Class) -> _Class:
    """Fill in the line "{shared parameters}" of a class's docstring."""
    if cls.__doc__:
        entries = [
            f"{name} : {each.metadata['kind']}, default={getattr(cls, name)!r}\n"
            + indent(each.metadata["meaning"], "    ")
            for name, each in _DECLARED.items()
            if hasattr(cls, name)
        ]
        before, after = cls.__doc__.split("{shared parameters}")
        margin = before[before.rindex("\n") + 1 :]  # Python 3.13 strips it, earlier ones do not
        cls.__doc__ = before + indent("\n".join(entries), margin).lstrip() + after
    return cls


@dataclass(eq=False, repr=False, kw_only=True)
class Settings(SplitParameters, RuleParameters):
    """The checked parameters, which an experiment keeps from its start."""

    family: _Family = field()
    epsilon: float = field()  # as a shift
    bets: Bets
    question: Goal  # the goal, with any control as an index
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
        for name, each in _DECLARED.items():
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
        context = Context(labels, family, values["epsilon"], values["price_list"], is_estimated)
        settings = cls(**values, bets=bets, question=goal._by_index(context))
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
        self.bets, self.n_claims = saved_bets(state, has_bounded_bets), int(state["n_claims"])
        epsilon, within = (float(state["shifts"][name]) for name in ("epsilon", "within"))
        require("n_claims", self.n_claims >= len(state["arms"]) - 1)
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
        return self.rule.rules_out and isinstance(self.question, BestArm) and self.arm_limit is None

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
