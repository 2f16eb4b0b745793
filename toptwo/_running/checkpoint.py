"""Opening a checkpoint. Those of format 2 are SQLite databases, and are converted."""

from __future__ import annotations

import os
import shutil
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

from toptwo._experiment.saving.archive import HEADER
from toptwo._utils.files import replacing

from . import journal
from .journal import Contents, Journal
from .old_checkpoints import read_database

_SQLITE = b"SQLite format 3\0"


def _start_of(name: str) -> bytes:
    with open(name, "rb") as file:
        return file.read(len(_SQLITE))


def is_checkpoint(name: str) -> bool:
    """Tell from a file's first bytes whether it is a checkpoint."""
    return _start_of(name).startswith((_SQLITE, journal.SIGNATURE[:-1]))


def is_saved_experiment(path: str) -> bool:
    """Tell whether a file is one that `toptwo.load` opens."""
    if path.lower().endswith(".toptwo"):
        return True
    if path == "-" or not os.path.isfile(path):  # a pipe can be read only once
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return HEADER in archive.namelist()
    except (zipfile.BadZipFile, OSError, NotImplementedError):
        return is_checkpoint(path)


def read_checkpoint(name: str) -> Contents:
    """Return what a checkpoint holds now.

    Nothing is written or locked, so this is safe while a run is using the file.
    """
    if _start_of(name) != _SQLITE:
        return journal.read_journal(name, Path(name).read_bytes())
    with tempfile.TemporaryDirectory() as folder:  # SQLite writes beside a database to read it
        copy = shutil.copyfile(name, os.path.join(folder, "copy"))
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{os.path.realpath(name)}-wal", f"{copy}-wal")
        return read_database(name, copy)


def open_checkpoint(path: str | os.PathLike[str]) -> Journal:
    """Return the checkpoint, locked and open for writing. It is created if it does not exist."""
    name = os.fspath(path)
    if os.path.basename(name) in ("", ".", ".."):
        raise ValueError(f"checkpoint must name a file, got {name!r}.")
    if os.path.exists(name) and _start_of(name) == _SQLITE:
        old = read_database(name, os.path.abspath(name))
        assert old.snapshot is not None
        with replacing(name) as file:
            file.write(journal.SIGNATURE + journal.packed_snapshot(old.snapshot))
            file.writelines(entry.pack() for entry in old.entries)
    return Journal(name)
