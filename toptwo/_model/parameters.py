"""The shared parameters. Each is declared here once, with its default, check and documentation."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from textwrap import indent
from typing import Any, NamedTuple, TypeVar

from toptwo._model.doubt import check_trust
from toptwo._model.families.base import _Family
from toptwo._model.families.thresholds import ThresholdFunction
from toptwo._model.goals.base import Question
from toptwo._model.margins import GivenMargin
from toptwo._model.seeds import RandomState
from toptwo._model.stopping import STOPPING_RULES
from toptwo._utils.validation import (
    MAX_ARMS,
    MAX_SAMPLES,
    check_fraction,
    check_integer,
    check_option,
    check_real,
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


class Limits(NamedTuple):
    """Where a run gives up. They may be raised at any time."""

    max_samples: int
    budget: float


def leaves_rule_as_saved(name: str, given: Any, saved: Any) -> bool:
    """Tell whether the user has left beta to us, and the experiment began when we chose 0.5."""
    return name == "beta" and given == "auto" and saved == 0.5


def check_direction(direction: object) -> str:
    """Return "maximize" or "minimize"."""
    return check_option("direction", direction, ("maximize", "minimize"))


def check_solver(solver: object) -> str:
    """Return "newton" or "brent"."""
    return check_option("solver", solver, ("newton", "brent"))


def _check_stopping(stopping: object) -> object:
    if stopping is None or callable(stopping):
        return stopping
    return check_option(
        "stopping", stopping, STOPPING_RULES, "None, or a callable c(n, delta, n_arms)"
    )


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
    epsilon: GivenMargin = field(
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
    goal: Question | None = field(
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
    trust: str | Sequence[str] = field(
        default=(),
        metadata=_about(
            "str or sequence of str",
            "The :doc:`kinds of doubt </trust>` that you know do not apply. They withhold nothing.",
            check_trust,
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

    stopping: str | ThresholdFunction | None = field(
        default="mixture",
        metadata=_about(
            '{"mixture", "glr", "gk16"}, callable or None',
            '``"mixture"`` is proven, and needs the fewest samples among proven rules. ``"glr"`` '
            'is the paper\'s. ``"gk16"`` is a heuristic with **no guarantee**. A callable '
            "``c(n, delta, n_arms)`` is your own threshold for the GLR statistic, and its "
            "guarantee is yours to prove. None never stops and rules nothing out: the run "
            "spends ``max_samples``, with no warning and no certificate.",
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


DECLARED = {each.name: each for cls in (RuleParameters, SplitParameters) for each in fields(cls)}


def document_shared_parameters(cls: _Class) -> _Class:
    """Fill in the line "{shared parameters}" of a class's docstring."""
    if cls.__doc__:
        entries = [
            f"{name} : {each.metadata['kind']}, default={getattr(cls, name)!r}\n"
            + indent(each.metadata["meaning"], "    ")
            for name, each in DECLARED.items()
            if hasattr(cls, name)
        ]
        before, after = cls.__doc__.split("{shared parameters}")
        margin = before[before.rindex("\n") + 1 :]  # Python 3.13 strips it, earlier ones do not
        cls.__doc__ = before + indent("\n".join(entries), margin).lstrip() + after
    return cls
