"""`toptwo.load`, which opens a saved estimator or a checkpoint."""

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
    """Open a file written by ``save``, or a checkpoint, from this or any earlier release.

    The file holds only data, so opening it runs no code. Nothing is written to it, so you can open
    a checkpoint that a run is still using, or one in a read-only folder.

    Parameters
    ----------
    path : str or path-like
        The file.

    Returns
    -------
    identifier, test or race
        An estimator of the class that was saved. You can go on with its experiment.

    Raises
    ------
    ValueError
        If the file is damaged, or comes from a newer release with a newer format.

    Examples
    --------
    >>> import tempfile
    >>> import toptwo
    >>> trial = toptwo.TopTwoIdentifier().start(["a", "b"])
    >>> trial.tell(trial.ask(4), [0.2, 0.6, 0.3, 0.9])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     trial.save(f"{folder}/trial.toptwo")
    ...     toptwo.load(f"{folder}/trial.toptwo").means_
    array([0.25, 0.75])
    """
    file = SavedFile.read(os.fspath(path))
    with explaining_damage(file.name):
        estimator = _CLASSES[file.saved.class_name](**file.saved.parameters)
    estimator._experiment = file.experiment(estimator._parameters())
    return estimator
