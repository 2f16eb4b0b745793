"""The parameters that all identifiers share: their checks and their documentation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from textwrap import indent
from typing import Any, NamedTuple, TypeVar

from toptwo._core.arms import Arms
from toptwo._core.stopping.thresholds import Threshold
from toptwo._utils.validation import MAX_SAMPLES, check_fraction, check_integer, check_option

from . import thresholds
from .bets import Bets
from .families import _check_epsilon, _Family
from .labels import Label

STOPPING_RULES = ("mixture", "glr", "gk16")
PROVEN_RULES = ("mixture", "glr")

_SHARED_PARAMETERS = """\
delta : float, default=0.01
    The largest allowed probability of stopping on a wrong arm.
epsilon : float, default=0.0
    An arm within ``epsilon`` of the best, in the rewards' units, is a right answer. Tied best
    arms never stop without it.
family : instance from :mod:`toptwo.families`, default=None
    None takes the environment's, or else ``Bounded(0, 1)``. Bounds are never guessed from data.
stopping : {{"mixture", "glr", "gk16"}} or callable, default="{stopping}"
    ``"mixture"`` is proven, and needs the fewest samples among proven rules. ``"glr"`` is the
    paper's. ``"gk16"`` is a heuristic with **no guarantee**. A callable ``c(n, delta, n_arms)``
    is your own threshold for the GLR statistic, and its guarantee is yours to prove.
direction : {{"maximize", "minimize"}}, default="maximize"
    Whether the best mean is the highest or the lowest.
max_samples : int, default=10_000_000
    Where ``fit_stream`` and ``ask`` give up, undecided.
solver : {{"newton", "brent"}}, default="newton"
    How bounded arms' costs are found. ``"brent"`` is the paper's nested method, which is far
    slower. The other families have closed forms.
random_state : int, SeedSequence or Generator, default=None
    Seeds the algorithm and the environment's draws, on separate streams."""

_Class = TypeVar("_Class", bound=type)


def document_shared_parameters(cls: _Class) -> _Class:
    """Fill in the line "{shared parameters}" of a class's docstring."""
    if cls.__doc__:
        default = cls.__init__.__kwdefaults__["stopping"]  # type: ignore[misc]
        before, after = cls.__doc__.split("{shared parameters}")
        margin = before[before.rindex("\n") + 1 :]  # Python 3.13 strips it, earlier ones do not
        shared = indent(_SHARED_PARAMETERS.format(stopping=default), margin)
        cls.__doc__ = before + shared.lstrip() + after
    return cls


def check_max_samples(max_samples: object) -> int:
    """Return the cap on samples."""
    return check_integer("max_samples", max_samples, 1, MAX_SAMPLES)


def check_direction(direction: object) -> bool:
    """Return whether to maximise."""
    return check_option("direction", direction, ("maximize", "minimize")) == "maximize"


def check_solver(solver: object) -> bool:
    """Return whether to use Brent's method."""
    return check_option("solver", solver, ("newton", "brent")) == "brent"


class Settings(NamedTuple):
    """The shared parameters in force, which an experiment keeps from its start."""

    delta: float
    epsilon: float
    family: _Family
    bets: Bets
    stopping: str | thresholds.ThresholdFunction
    maximize: bool
    brent: bool

    @classmethod
    def check(cls, parameters: Mapping[str, Any], family: _Family, bets: Bets) -> Settings:
        """Check an identifier's parameters."""
        stopping = parameters["stopping"]
        if not callable(stopping):
            check_option("stopping", stopping, STOPPING_RULES, "a callable c(n, delta, n_arms)")
        check_max_samples(parameters["max_samples"])
        return cls(
            check_fraction("delta", parameters["delta"]),
            _check_epsilon(parameters["epsilon"], family),
            family,
            bets,
            stopping,
            check_direction(parameters["direction"]),
            check_solver(parameters["solver"]),
        )

    def make_arms(self, labels: Sequence[Label]) -> Arms:
        """Return the core's record of the arms, empty."""
        return self.family._make_arms(labels, self.maximize, self.epsilon, self.bets, self.brent)

    def threshold(self, delta: float, n_arms: int) -> Threshold:
        """Return the stopping rule's threshold at any delta."""
        if callable(self.stopping):
            return thresholds.from_function(self.stopping, delta, n_arms)
        if self.stopping == "glr":
            return self.family._glr_threshold(delta, n_arms)
        return (thresholds.gk16 if self.stopping == "gk16" else thresholds.mixture)(delta, n_arms)
