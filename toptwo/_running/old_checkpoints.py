"""Checkpoints of format 2, which are SQLite databases."""

from __future__ import annotations

import io
from contextlib import closing

from toptwo._experiment.saving.archive import read_archive

from . import journal
from .journal import Contents, Entry, Event

_APPLICATION = 0x746F7032  # "top2"


def read_database(name: str, path: str) -> Contents:
    import sqlite3

    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            if not database.execute("SELECT 1 FROM sqlite_master").fetchall():
                raise ValueError(
                    f"The checkpoint {name} has none of its results: they are in {name}-wal, which "
                    "is not here. Copy that file into the same folder, or delete the checkpoint to "
                    "start afresh."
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
