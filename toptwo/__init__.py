"""Best-arm identification: which option has the best mean, with a guaranteed error rate."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from ._version import __version__

if _TYPE_CHECKING:
    from . import envs, families, goals
    from ._engine.errors import (
        AssumptionWarning,
        ExperimentFinished,
        NotStartedError,
        UndecidedWarning,
    )
    from ._engine.trace import Trace
    from ._engine.verdict.forecast import Forecast
    from ._identifiers.base import BaseIdentifier
    from ._identifiers.baselines import (
        DKMIdentifier,
        FixedAllocationIdentifier,
        LUCBIdentifier,
        TrackAndStopIdentifier,
        UniformIdentifier,
    )
    from ._identifiers.custom_rules import RuleState
    from ._identifiers.paired import PairedRace
    from ._identifiers.periods import PeriodRace
    from ._identifiers.sequential import SequentialTest
    from ._identifiers.top_two import TopTwoIdentifier
    from ._io.loading import load
    from ._study.allocation import Allocation, optimal_allocation
    from ._study.functions import glr_threshold, kinf, transportation_cost
    from ._study.results import Comparison, Simulation
    from ._study.simulation import compare, simulate

# Each name is imported on first use, so that a program loads only the parts that it needs.
_SUBMODULES = "envs", "families", "goals", "model_selection", "plot"
_NAMES_IN = {
    "_engine.errors": "AssumptionWarning ExperimentFinished NotStartedError UndecidedWarning",
    "_engine.trace": "Trace",
    "_engine.verdict.forecast": "Forecast",
    "_identifiers.base": "BaseIdentifier",
    "_identifiers.baselines": (
        "DKMIdentifier FixedAllocationIdentifier LUCBIdentifier TrackAndStopIdentifier "
        "UniformIdentifier"
    ),
    "_identifiers.custom_rules": "RuleState",
    "_identifiers.paired": "PairedRace",
    "_identifiers.periods": "PeriodRace",
    "_identifiers.sequential": "SequentialTest",
    "_identifiers.top_two": "TopTwoIdentifier",
    "_io.loading": "load",
    "_study.allocation": "Allocation optimal_allocation",
    "_study.functions": "glr_threshold kinf transportation_cost",
    "_study.results": "Comparison Simulation",
    "_study.simulation": "compare simulate",
}

__all__ = [
    "Allocation",
    "AssumptionWarning",
    "BaseIdentifier",
    "Comparison",
    "DKMIdentifier",
    "ExperimentFinished",
    "FixedAllocationIdentifier",
    "Forecast",
    "LUCBIdentifier",
    "NotStartedError",
    "PairedRace",
    "PeriodRace",
    "RuleState",
    "SequentialTest",
    "Simulation",
    "TopTwoIdentifier",
    "Trace",
    "TrackAndStopIdentifier",
    "UndecidedWarning",
    "UniformIdentifier",
    "__version__",
    "compare",
    "envs",
    "families",
    "glr_threshold",
    "goals",
    "kinf",
    "load",
    "optimal_allocation",
    "simulate",
    "transportation_cost",
]


def __getattr__(name: str) -> _Any:
    if name in _SUBMODULES:
        return _import_module(f".{name}", __name__)
    for module, names in _NAMES_IN.items():
        if name in names.split():
            return globals().setdefault(name, getattr(_import_module(f".{module}", __name__), name))
    raise AttributeError(f"module 'toptwo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
