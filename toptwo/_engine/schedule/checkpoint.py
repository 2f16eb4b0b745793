"""A checkpoint: an SQLite file with the experiment as it began, and every call since."""

from __future__ import annotations

import io
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from toptwo._engine.archive import Saved, read_archive, write_archive

from .plan import Entry

SIGNATURE = b"SQLite format 3\0"

_APPLICATION = 0x746F7032  # "top2"


class Checkpoint:
    """Open, it holds the file's lock, which the system frees if the process dies."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        if os.path.basename(self.name) in ("", ".", ".."):
            raise ValueError(f"checkpoint must name a file, got {self.name!r}.")
        with self._explaining():
            # An absolute path, or SQLite would give names such as ":memory:" a meaning.
            self.db = sqlite3.connect(os.path.abspath(self.name), timeout=0, isolation_level=None)
            try:
                self.db.execute("PRAGMA locking_mode = EXCLUSIVE")
                self.db.execute("BEGIN EXCLUSIVE")
                self.is_new = not self.db.execute("SELECT 1 FROM sqlite_master").fetchall()
                (application,) = self.db.execute("PRAGMA application_id").fetchone()
                self.db.execute("COMMIT")
                if not self.is_new and application != _APPLICATION:
                    raise sqlite3.DatabaseError("it is another program's database")
                # A commit is then one append, which survives a kill without waiting for the disk.
                self.db.execute("PRAGMA journal_mode = WAL")
                self.db.execute("PRAGMA synchronous = NORMAL")
            except BaseException:
                self.db.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise RuntimeError(
                    f"The checkpoint {self.name} is in use by another run. Two cannot share one."
                ) from None
            if isinstance(error, sqlite3.OperationalError):
                raise OSError(f"The checkpoint {self.name} cannot be used: {error}.") from None
            raise ValueError(f"{self.name} is damaged, or is not a checkpoint: {error}.") from None

    def begin(self, saved: Saved) -> None:
        """Fill a new file."""
        write_archive(content := io.BytesIO(), saved)
        with self._explaining():
            self.db.execute("BEGIN")
            self.db.execute(f"PRAGMA application_id = {_APPLICATION}")
            self.db.execute("CREATE TABLE beginning (archive BLOB)")
            self.db.execute(
                "CREATE TABLE calls (number INTEGER, arm INTEGER, detail INTEGER, result REAL, "
                "PRIMARY KEY (number, arm)) WITHOUT ROWID"
            )
            self.db.execute("INSERT INTO beginning VALUES (?)", [content.getvalue()])
            self.db.execute("COMMIT")

    def beginning(self) -> Saved:
        """Return the experiment as it was before the first call."""
        with self._explaining():
            rows = self.db.execute("SELECT archive FROM beginning").fetchall()
        return read_archive(self.name, io.BytesIO(rows[0][0] if rows else b""))

    def entries(self) -> list[Entry]:
        """Return the calls, in order."""
        with self._explaining():
            rows = self.db.execute("SELECT * FROM calls ORDER BY number, arm").fetchall()
        return [Entry(*row) for row in rows]

    def record(self, entry: Entry) -> None:
        """Add a call, or its result."""
        with self._explaining():
            self.db.execute(
                "INSERT INTO calls VALUES (?, ?, ?, ?) "
                "ON CONFLICT (number, arm) DO UPDATE SET result = excluded.result",
                entry,
            )
