"""Best-arm identification: which option has the best mean, with a guaranteed error rate."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from . import envs, families, goals
from ._engine.errors import AssumptionWarning, ExperimentFinished, NotStartedError, UndecidedWarning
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
from ._identifiers.sequential import SequentialTest
from ._identifiers.top_two import TopTwoIdentifier
from ._io.loading import load
from ._study.allocation import Allocation, optimal_allocation
from ._study.functions import glr_threshold, kinf, transportation_cost
from ._study.results import Comparison, Simulation
from ._study.simulation import compare, simulate
from ._version import __version__

if _TYPE_CHECKING:
    from ._identifiers.paired import PairedRace
    from ._identifiers.periods import PeriodRace

# These are slow to import, or need libraries that are optional.
_ON_FIRST_USE = {
    "PairedRace": "._identifiers.paired",
    "PeriodRace": "._identifiers.periods",
    "model_selection": ".model_selection",
    "plot": ".plot",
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
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module 'toptwo' has no attribute {name!r}")
    module = _import_module(_ON_FIRST_USE[name], __name__)
    return getattr(module, name, module)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
