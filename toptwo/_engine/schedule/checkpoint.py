"""Opening a checkpoint. Those of format 2 are SQLite databases, and are converted."""

from __future__ import annotations

import io
import os
import shutil
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from toptwo._engine.archive import read_archive, replacing

from . import journal
from .journal import Contents, Entry, Event, Journal

_SQLITE = b"SQLite format 3\0"
_APPLICATION = 0x746F7032  # "top2"


def _start_of(name: str) -> bytes:
    with open(name, "rb") as file:
        return file.read(len(_SQLITE))


def is_checkpoint(name: str) -> bool:
    """Tell by the file's first bytes."""
    return _start_of(name).startswith((_SQLITE, journal.SIGNATURE[:-1]))


def read_checkpoint(name: str) -> Contents:
    """Return what it holds now. Nothing is written or locked, so a run may be using it."""
    if _start_of(name) != _SQLITE:
        return journal.read_journal(name, Path(name).read_bytes())
    with tempfile.TemporaryDirectory() as folder:  # SQLite writes beside a database to read it
        copy = shutil.copyfile(name, os.path.join(folder, "copy"))
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{os.path.realpath(name)}-wal", f"{copy}-wal")
        return _read_database(name, copy)


def open_checkpoint(path: str | os.PathLike[str]) -> Journal:
    """Return the file, locked and ready for more. It is made if it is not there."""
    name = os.fspath(path)
    if os.path.basename(name) in ("", ".", ".."):
        raise ValueError(f"checkpoint must name a file, got {name!r}.")
    if os.path.exists(name) and _start_of(name) == _SQLITE:
        old = _read_database(name, os.path.abspath(name))
        assert old.snapshot is not None
        with replacing(name) as file:
            file.write(journal.SIGNATURE + journal.packed_snapshot(old.snapshot))
            file.writelines(entry.pack() for entry in old.entries)
    return Journal(name)


def _read_database(name: str, path: str) -> Contents:
    import sqlite3

    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            if not database.execute("SELECT 1 FROM sqlite_master").fetchall():
                raise ValueError(
                    f"The checkpoint {name} has none of its results: they are in {name}-wal, which "
                    "is not here. Copy that beside it, or delete this file to start afresh."
                )
            if database.execute("PRAGMA application_id").fetchone() != (_APPLICATION,):
                raise sqlite3.DatabaseError("it is another program's database")
            (archive,) = database.execute("SELECT archive FROM beginning").fetchone() or (b"",)
            rows = database.execute("SELECT * FROM calls ORDER BY number, arm").fetchall()
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise journal.in_use(name) from None
        raise ValueError(f"{name} is damaged, or is not a checkpoint: {error}.") from None
    snapshot, entries = read_archive(name, io.BytesIO(archive)), []
    is_race = snapshot.class_name == "PairedRace"
    for number, arm, extra, result in rows:
        was_known = is_race and extra
        if not is_race:
            entries.append(Entry(Event.CHOSEN, number, arm, extra))
        if result is not None:
            if not was_known:
                entries.append(Entry(Event.STARTED, number, arm))
            entries.append(Entry(Event.FINISHED, number, arm, was_known, result))
    return Contents(snapshot, [], entries, 0)
