"""Reading the saved file. docs/saved_format.rst defines it."""

from __future__ import annotations

import os
from typing import Any

from toptwo._core.support.state import State
from toptwo._estimators.baselines import (
    DKMIdentifier,
    FixedAllocationIdentifier,
    LUCBIdentifier,
    TrackAndStopIdentifier,
    UniformIdentifier,
)
from toptwo._estimators.custom import CustomIdentifier
from toptwo._estimators.estimator import Estimator, experiment_of
from toptwo._estimators.paired import PairedRace
from toptwo._estimators.periods import PeriodRace
from toptwo._estimators.preferences import PreferenceRace
from toptwo._estimators.sequential import SequentialTest
from toptwo._estimators.top_two import TopTwoIdentifier
from toptwo._experiment.saving.archive import Saved, explaining_damage, read_archive
from toptwo._model.families.registry import _check_family
from toptwo._running.checkpoint import is_checkpoint, read_checkpoint

_CLASSES: dict[str, type[Estimator[Any]]] = {
    cls.__name__: cls
    for cls in (
        PairedRace,
        PeriodRace,
        PreferenceRace,
        SequentialTest,
        CustomIdentifier,
        TopTwoIdentifier,
        UniformIdentifier,
        FixedAllocationIdentifier,
        LUCBIdentifier,
        DKMIdentifier,
        TrackAndStopIdentifier,
    )
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved estimator, or a checkpoint."""
    name = os.fspath(path)
    if not is_checkpoint(name):
        with open(name, "rb") as file:
            return _rebuild(name, read_archive(name, file))
    snapshot, _, entries, _ = read_checkpoint(name)
    if snapshot is None:
        raise ValueError(f"{name} is damaged or truncated: it ends before its experiment does.")
    estimator = _rebuild(name, snapshot)
    with explaining_damage(name):
        plan = estimator._plan(experiment_of(estimator), None)
        plan.replay(entries)
        plan.settle()
    return estimator


def _rebuild(name: str, saved: Saved) -> Any:
    with explaining_damage(name):
        estimator = _CLASSES[saved.class_name](**saved.parameters)
        if saved.state is not None:
            estimator._experiment = estimator._restore(
                _check_family(saved.family), State(saved.state)
            )
    return estimator
