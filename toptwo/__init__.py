"""Best-arm identification: which option has the best mean, with a guaranteed error rate."""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

from . import envs, families, goals
from ._engine.errors import ExperimentFinished, NotStartedError
from ._engine.forecast import Forecast
from ._engine.trace import Trace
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
from ._version import __version__

__all__ = [
    "Allocation",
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


def __getattr__(name: str) -> _ModuleType:
    # These need libraries that are optional and slow to import, so they are loaded on first use.
    if name in ("model_selection", "plot"):
        return _import_module(f"toptwo.{name}")
    raise AttributeError(f"module 'toptwo' has no attribute {name!r}")
