"""Best-arm identification: which option has the best mean, with a guaranteed error rate."""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

from . import envs, families
from ._allocation import Allocation, optimal_allocation
from ._baselines import (
    DKMIdentifier,
    FixedAllocationIdentifier,
    LUCBIdentifier,
    TrackAndStopIdentifier,
    UniformIdentifier,
)
from ._custom_rules import RuleState
from ._experiment import ExperimentFinished
from ._functions import glr_threshold, kinf, transportation_cost
from ._identifier import BaseIdentifier
from ._loading import load
from ._results import Comparison, Simulation
from ._sequential import SequentialTest
from ._simulation import compare, simulate
from ._stream import Trace
from ._top_two import TopTwoIdentifier
from ._version import __version__

__all__ = [
    "Allocation",
    "BaseIdentifier",
    "Comparison",
    "DKMIdentifier",
    "ExperimentFinished",
    "FixedAllocationIdentifier",
    "LUCBIdentifier",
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
    "kinf",
    "load",
    "optimal_allocation",
    "simulate",
    "transportation_cost",
]


def __getattr__(name: str) -> _ModuleType:
    # matplotlib is optional and slow to import, so toptwo.plot is loaded on first use.
    if name == "plot":
        return _import_module("toptwo.plot")
    raise AttributeError(f"module 'toptwo' has no attribute {name!r}")
