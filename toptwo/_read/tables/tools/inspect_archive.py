"""Inspect's `.eval` logs: ZIP archives of JSON files."""

from __future__ import annotations

import copy
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .inspect_headline import headline_of
from .inspect_logs import INSPECT
from .preset import Record

LARGEST_MEMBER = 200_000_000  # bytes, unpacked
LARGEST_ARCHIVE = 4_000_000_000  # bytes, in all the members that are read

_ZSTANDARD = 93  # its number in the ZIP format


def read_inspect_archive(path: str) -> tuple[Any, list[Record]]:
    """Return the log's header and its records. Only one sample is in memory at a time."""
    with _opened(path) as (archive, header, samples):
        INSPECT.check_version(header)
        documents = (header | {"samples": [_load(archive, info)]} for info in samples)
        records = [record for each in documents for record in INSPECT.records(each)]
        if headline_of(header).reducer not in (None, "mean"):
            header |= _reductions(archive)
        return header, records


def _reductions(archive: zipfile.ZipFile) -> dict[str, Any]:
    if "reductions.json" not in archive.namelist():
        return {}
    _check_sizes([info := archive.getinfo("reductions.json")])
    return {"reductions": _load(archive, info)}


def as_document(path: str, records_at: str) -> Any:
    """Return as much of the log as is needed to follow a dotted path."""
    with _opened(path) as (archive, header, samples):
        wanted = records_at.strip(".").split(".")[0]
        if wanted == "reductions" and (reductions := _reductions(archive)):
            return header | reductions
        if wanted != "samples":
            return header | {"samples": []}
        _check_sizes(samples, LARGEST_MEMBER)  # since they are all kept
        return header | {"samples": [_load(archive, info) for info in samples]}


@contextmanager
def _opened(path: str) -> Iterator[tuple[zipfile.ZipFile, Any, list[zipfile.ZipInfo]]]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {info.filename: info for info in archive.infolist()}  # the last of a name
            start = members.get("header.json") or members.get("_journal/start.json")
            if start is None:
                raise ValueError("it has no header.json, so it is not a log of Inspect's.")
            samples = [
                info
                for name, info in members.items()
                if name.startswith("samples/") and not info.is_dir()
            ]
            _check_sizes([start, *samples])
            yield archive, {"status": "started", **_load(archive, start)}, samples
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise ValueError(f"the archive is damaged or cut off ({error}).") from None


def _check_sizes(members: list[zipfile.ZipInfo], most: int = LARGEST_ARCHIVE) -> None:
    sizes = [info.file_size for info in members]
    if max(sizes, default=0) > LARGEST_MEMBER or sum(sizes) > most:
        raise ValueError(
            f"it unpacks past the limit of {LARGEST_MEMBER // 10**6:,} MB for one sample, "
            f"or {most // 10**6:,} MB in all. Save its scores as a table."
        )


def _load(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Any:
    if info.compress_type != _ZSTANDARD:
        with archive.open(info) as file:
            return json.loads(file.read(info.file_size))
    import pyarrow as pa  # zipfile has this method only from Python 3.14

    packed = copy.copy(info)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, info.compress_size
    del packed.CRC  # the checksum is that of the unpacked bytes, and is tested below
    try:
        with pa.input_stream(pa.py_buffer(archive.read(packed)), "zstd") as stream:
            content = stream.read(info.file_size)
    except OSError as error:
        raise zipfile.BadZipFile(str(error)) from None
    if zlib.crc32(content) != info.CRC:
        raise zipfile.BadZipFile(f"bad checksum for {info.filename}")
    return json.loads(content)
