"""Reading the saved file. docs/saved_format.rst defines it."""

from __future__ import annotations

import os
from typing import Any

from toptwo._estimators.baselines import (
    DKMIdentifier,
    FixedAllocationIdentifier,
    LUCBIdentifier,
    TrackAndStopIdentifier,
    UniformIdentifier,
)
from toptwo._estimators.custom import CustomIdentifier
from toptwo._estimators.estimator import Estimator
from toptwo._estimators.paired import PairedRace
from toptwo._estimators.periods import PeriodRace
from toptwo._estimators.preferences import PreferenceRace
from toptwo._estimators.sequential import SequentialTest
from toptwo._estimators.top_two import TopTwoIdentifier
from toptwo._experiment.saving.archive import explaining_damage
from toptwo._running.saved import SavedFile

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
    file = SavedFile.read(os.fspath(path))
    with explaining_damage(file.name):
        estimator = _CLASSES[file.saved.class_name](**file.saved.parameters)
    estimator._experiment = file.experiment(estimator._parameters())
    return estimator
