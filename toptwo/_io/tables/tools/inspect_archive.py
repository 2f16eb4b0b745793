"""Inspect's `.eval` logs: ZIP archives of JSON files."""

from __future__ import annotations

import copy
import json
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from .evaluations import INSPECT
from .preset import Record

LARGEST_MEMBER = 200_000_000  # bytes, unpacked
LARGEST_ARCHIVE = 4_000_000_000  # of the members that are read

_ZSTANDARD = 93  # its number in the ZIP format


def read_inspect_archive(path: str) -> tuple[Any, list[Record]]:
    """Return the log's header and its records. Only one sample is in memory at a time."""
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
            sizes = [info.file_size for info in (start, *samples)]
            if max(sizes) > LARGEST_MEMBER or sum(sizes) > LARGEST_ARCHIVE:
                raise ValueError(
                    f"it unpacks past the limit of {LARGEST_MEMBER // 10**6:,} MB for one sample, "
                    f"or {LARGEST_ARCHIVE // 10**6:,} MB in all. Save its scores as a table."
                )
            header = {"status": "started", **_load(archive, start)}
            INSPECT.check_version(header)
            return header, list(_records(archive, header, samples))
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise ValueError(f"the archive is damaged or cut off ({error}).") from None


def _records(
    archive: zipfile.ZipFile, header: Any, samples: list[zipfile.ZipInfo]
) -> Iterator[Record]:
    for info in samples:
        yield from INSPECT.records(header | {"samples": [_load(archive, info)]})


def _load(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Any:
    if info.compress_type != _ZSTANDARD:
        with archive.open(info) as file:
            return json.loads(file.read(info.file_size))
    import pyarrow as pa  # zipfile has this method only from Python 3.14

    packed = copy.copy(info)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, info.compress_size
    del packed.CRC  # which is of the unpacked bytes
    try:
        with pa.input_stream(pa.py_buffer(archive.read(packed)), "zstd") as stream:
            content = stream.read(info.file_size)
    except OSError as error:
        raise zipfile.BadZipFile(str(error)) from None
    if zlib.crc32(content) != info.CRC:
        raise zipfile.BadZipFile(f"bad checksum for {info.filename}")
    return json.loads(content)
