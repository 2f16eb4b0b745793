"""The checkpoint's file: records that are only ever added. docs/saved_format.rst defines it.

One run writes it, under a lock. Anything may read or copy it at any moment.
"""

from __future__ import annotations

import io
import math
import os
import struct
import sys
import time
import weakref
import zlib
from enum import IntEnum
from typing import BinaryIO, NamedTuple, Self

from toptwo._experiment.saving.archive import Saved, read_archive, write_archive

SIGNATURE = b"toptwo journal\0\3"
_FIELDS, _CHECKSUM = struct.Struct("<Bqqqdd"), struct.Struct("<I")
_RECORD_SIZE = _FIELDS.size + _CHECKSUM.size
_SYNC_SECONDS = 1.0  # how often to sync: a kill loses no record, a power cut about this much
_LOCKED_BYTE = 2**40  # on Windows a lock keeps readers out, so we lock a byte past any data
_open_files: weakref.WeakSet[BinaryIO] = weakref.WeakSet()


class Event(IntEnum):
    """What a record tells."""

    SNAPSHOT = 0  # a whole experiment follows, in `extra` bytes
    CHOSEN = 1  # a call was chosen for an identifier or a vote, after `extra` results were told
    STARTED = 2
    FINISHED = 3  # `extra` is 1 if it needed no call
    FAILED = 4
    TIMED_OUT = 5


class Entry(NamedTuple):
    """One record. In a paired race, a call's number is its item's place in the race's order."""

    event: int
    number: int
    arm: int
    extra: int = 0
    result: float = math.nan
    cost: float = math.nan

    def pack(self) -> bytes:
        """Return the record's bytes, with their checksum."""
        fields = _FIELDS.pack(*self)
        return fields + _CHECKSUM.pack(zlib.crc32(fields))


class Contents(NamedTuple):
    """What a checkpoint holds."""

    snapshot: Saved | None  # the latest saved state of the whole experiment
    earlier: list[Entry]  # the entries before that snapshot
    entries: list[Entry]
    n_bytes: int  # without any last record that a kill cut short


def packed_snapshot(saved: Saved) -> bytes:
    """Return the record of a whole experiment."""
    write_archive(content := io.BytesIO(), saved)
    return Entry(Event.SNAPSHOT, 0, 0, content.tell()).pack() + content.getvalue()


def read_journal(name: str, data: bytes) -> Contents:
    """Return what the bytes of a checkpoint hold."""
    if not SIGNATURE.startswith(data[: len(SIGNATURE)]):
        if data.startswith(SIGNATURE[:-1]):
            raise ValueError(f"{name} is from a newer version of toptwo. Upgrade to open it.")
        raise ValueError(f"{name} is not a checkpoint. Name another file.")
    archive, end = None, len(SIGNATURE) * (len(data) >= len(SIGNATURE))
    earlier: list[Entry] = []
    entries: list[Entry] = []
    while len(record := data[end : end + _RECORD_SIZE]) == _RECORD_SIZE:
        entry, following = Entry(*_FIELDS.unpack_from(record)), end + _RECORD_SIZE
        if entry.pack() != record:
            if not data[end:].strip(b"\0"):  # as a power cut may leave it
                break
            raise ValueError(f"{name} is damaged: the record at byte {end:,} fails its checksum.")
        if entry.event != Event.SNAPSHOT:
            entries.append(entry)
        elif (following := following + abs(entry.extra)) > len(data):
            break
        else:
            archive, earlier, entries = data[end + _RECORD_SIZE : following], earlier + entries, []
        end = following
    snapshot = read_archive(name, io.BytesIO(archive)) if archive else None
    return Contents(snapshot, earlier, entries, end)


def lock(file: BinaryIO) -> None:
    """Lock a file until it is closed. Raise an OSError if another run has it."""
    # Unlike a POSIX record lock, these locks survive if another part of the process opens and
    # closes the same file.
    if sys.platform == "win32":
        import msvcrt

        file.seek(_LOCKED_BYTE)
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _close_in_child() -> None:
    """Keep a forked worker from holding the lock after its parent is killed."""
    for file in list(_open_files):
        file.close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_close_in_child)


class Journal:
    """A checkpoint that is open for writing. The system frees its lock if the process dies."""

    def __init__(self, name: str) -> None:
        self.name, self.file = name, open(name, "a+b", buffering=0)  # noqa: SIM115
        _open_files.add(self.file)
        try:
            try:
                lock(self.file)
            except (BlockingIOError, PermissionError):
                raise in_use(name) from None
            self.file.seek(0)
            self.contents = read_journal(name, self.file.read())
        except BaseException:
            self.file.close()
            raise
        self.end, self.synced_at = self.contents.n_bytes, time.monotonic()
        self.has_torn_end = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self.file:
            os.fsync(self.file.fileno())

    def _append(self, data: bytes) -> None:
        if self.has_torn_end:
            self.file.truncate(self.end)
        self.has_torn_end, rest = True, memoryview(data)
        while rest:
            rest = rest[self.file.write(rest) :]
        self.end, self.has_torn_end = self.end + len(data), False
        if time.monotonic() > self.synced_at + _SYNC_SECONDS:
            os.fsync(self.file.fileno())
            self.synced_at = time.monotonic()

    def add_snapshot(self, saved: Saved) -> None:
        """Add the whole experiment. Later entries go on from it."""
        self._append(SIGNATURE * (not self.end) + packed_snapshot(saved))

    def record(self, entry: Entry) -> None:
        """Add one event."""
        self._append(entry.pack())


def in_use(name: str) -> RuntimeError:
    """Return the error for a checkpoint that another run is writing."""
    return RuntimeError(f"The checkpoint {name} is in use by another run. Two cannot share one.")
