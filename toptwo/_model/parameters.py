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
    """The limits at which a run gives up. The user may raise them at any time."""

    max_samples: int
    budget: float


def leaves_rule_as_saved(name: str, given: Any, saved: Any) -> bool:
    """Tell whether this is beta="auto" in an experiment that was saved with beta=0.5.

    The default used to be 0.5, so this is not a change by the user. The saved value stays in force.
    """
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
    """Return a parameter's type and meaning for the docstrings, and its check.

    A parameter has no check here if it can be checked only together with others. That happens where
    it is used.
    """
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
            "How small a gain you are willing to miss, in the rewards' units. Any arm within "
            "``epsilon`` of the best counts as a right answer. If the best arms are tied, the "
            "experiment needs an ``epsilon`` above 0 to stop, unless it can use up a finite set of "
            'items. With ``Quantile``, it may be a percentage, such as ``"1%"``. You may raise it '
            "while the experiment runs, except with the goal ``Cheapest`` or the challenger RS.",
        ),
    )
    family: _Family | None = field(
        default=None,
        metadata=_about(
            "instance from :mod:`toptwo.families`",
            "What you assume about the results, such as their bounds. None takes the environment's "
            "family if it has one, and otherwise ``Bounded(0, 1)``. Bounds are never guessed from "
            "the data.",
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
            "The question to answer. None asks which arm is best. Read the answer from "
            "``answer_``.",
        ),
    )
    max_samples: int = field(
        default=10_000_000,
        metadata=_about(
            "int",
            "The number of samples at which ``fit_stream`` and ``ask`` give up, undecided.",
            check_max_samples,
        ),
    )
    prices: Mapping[Any, float] | None = field(
        default=None,
        metadata=_about(
            "mapping from label to float",
            "What one result of each arm is expected to cost, above 0 and in any unit. Prices "
            "count towards ``spent_`` and ``budget``. ``TopTwoIdentifier`` also uses them to save "
            "money rather than samples.",
        ),
    )
    budget: float | None = field(
        default=None,
        metadata=_about(
            "float",
            "The most that you want to spend. No call is started if its expected cost, with that "
            "of the pending calls, would take ``spent_`` past this. To go on after the money has "
            "run out, raise it and resume.",
            check_budget,
        ),
    )
    trust: str | Sequence[str] = field(
        default=(),
        metadata=_about(
            "str or sequence of str",
            "The :doc:`kinds of doubt </trust>` that you know do not apply to your data. A doubt "
            "of these kinds does not withhold the certificate.",
            check_trust,
        ),
    )
    random_state: RandomState = field(
        default=None,
        metadata=_about(
            "int, SeedSequence or Generator",
            "The seed of the algorithm's random choices and of the environment's draws. The two "
            "get separate random streams.",
        ),
    )


@dataclass(eq=False, repr=False, kw_only=True)
class PlannedParameters(SharedParameters):
    """The shared parameters, with `expect`: the effect that a test is planned for."""

    expect: Sequence[float] | None = field(
        default=None,
        metadata=_about(
            "(float, float) or (float, float, float)",
            "The effect that you expect, for which the test is tuned. Give the baseline's mean and "
            "the mean that you want to detect, as in ``(0.10, 0.12)``. If the family does not fix "
            "a result's standard deviation, you may give that as a third number. By default, it is "
            "the largest that the bounds allow. Choose these numbers before you see the data. A "
            "wrong guess costs samples, but the guarantee still holds.",
        ),
    )


@dataclass(eq=False, repr=False, kw_only=True)
class SplitParameters(PlannedParameters):
    """The parameters of estimators that do not assign units to arms themselves. It adds `split`."""

    split: Mapping[Any, float] | None = field(
        default=None,
        metadata=_about(
            "mapping from label to float",
            "The shares in which units are assigned to the arms, on any scale, such as 50 and 50. "
            "If the arms' counts contradict them (a sample ratio mismatch), the certificate is "
            "withheld, with a warning.",
        ),
    )


@dataclass(eq=False, repr=False, kw_only=True)
class RuleParameters(PlannedParameters):
    """The shared parameters, with those that only estimators of independent draws have."""

    stopping: str | ThresholdFunction | None = field(
        default="mixture",
        metadata=_about(
            '{"mixture", "glr", "gk16"}, callable or None',
            'The stopping rule. ``"mixture"`` has the guarantee, and usually needs the fewest '
            'samples among the rules that do. ``"glr"`` is the generalised likelihood ratio rule '
            'of the Top Two paper, which also has the guarantee. ``"gk16"`` is a heuristic with '
            "**no guarantee**. A function ``c(n, delta, n_arms)`` is your own threshold for the "
            "GLR statistic, and toptwo makes no guarantee for it. With None, the run never stops "
            "early or rules out an arm. It takes ``max_samples`` samples, and ends with no warning "
            "and no certificate.",
            _check_stopping,
        ),
    )
    solver: str = field(
        default="newton",
        metadata=_about(
            '{"newton", "brent"}',
            "The numerical method that finds transportation costs for the family ``Bounded``. "
            '``"brent"`` is the nested search of the Top Two paper, which is far slower. The other '
            "families do not use this parameter.",
            check_solver,
        ),
    )
    arm_limit: int | None = field(
        default=None,
        metadata=_about(
            "int",
            "The largest number of arms that the experiment may ever have. Set it if you want to "
            "call ``add_arms``, or to ``retire`` an arm that has results. The conclusion is then "
            "about the arms that have not been retired, and it takes more samples.",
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
