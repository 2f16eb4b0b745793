"""`toptwo.load`, apart from the storage code, which imports every estimator."""

from __future__ import annotations

import os
from typing import Any


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file written by ``save``, or a checkpoint, from this or any earlier release.

    The file holds data only, so opening it runs no code. Nothing is written, so a checkpoint may
    be in use, or in a read-only folder.

    Parameters
    ----------
    path : str or path-like
        The file.

    Returns
    -------
    identifier, test or race
        Of the class that was saved, ready to go on.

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
    from . import storage

    return storage.load(path)
