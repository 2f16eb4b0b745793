"""A reader for each format. Each imports its library only when it is needed."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from toptwo._read.tables.cells import Sheet
from toptwo._read.tables.request import Request
from toptwo._read.tables.tools import files as tools
from toptwo._read.tables.tools.go import is_go_output
from toptwo._utils.spelling import option
from toptwo._utils.validation import show

from .delimited import DelimitedSheet
from .records import read_json, records_of_archive

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON = (".json", ".jsonl", ".ndjson")
_PACKED = tuple(f"{suffix}.gz" for suffix in (*_JSON, ".csv", ".tsv", ".txt"))
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")


def open_sheets(paths: Sequence[str], request: Request, files: ExitStack) -> list[Sheet]:
    """Return the tables in the files, which stay open as long as `files` does."""
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise ValueError("A file is named twice, and its results would count twice.")
    if request.sheet and not any(path.lower().endswith(_WORKBOOKS) for path in paths):
        raise ValueError(f"{option('sheet')} is for workbooks, and no file is one.")
    files.enter_context(_explaining_encoding(", ".join(paths), request.encoding))
    if request.records is not None and any(_suffix(p) not in (*_JSON, ".eval", "") for p in paths):
        raise ValueError(
            f"{option('records')} is for JSON files, whose names end in .json or .jsonl."
        )
    sheets = [sheet for path in paths for sheet in _open(path, request, files)]
    if request.may_be_a_tool:
        sheets = [tools.from_table(sheet, request) for sheet in sheets]
    return tools.without_retried(sheets)


def _suffix(path: str) -> str:
    name = Path(path).name.lower()
    return Path(name.removesuffix(".gz") if name.endswith(_PACKED) else name).suffix


def _open(path: str, request: Request, files: ExitStack) -> list[Sheet]:
    suffix = _suffix(path)
    if suffix in _WORKBOOKS:
        from .workbook import read_workbook

        return read_workbook(path, request)
    if suffix == ".eval" and request.records is not None:
        return [records_of_archive(path, request.records)]
    if suffix == ".eval":
        return [tools.from_inspect_archive(path)]
    if suffix == ".parquet":
        from .arrow import ParquetSheet

        return [ParquetSheet(path, files.enter_context(open(path, "rb")))]

    raw = sys.stdin.buffer if path == "-" else files.enter_context(open(path, "rb"))  # noqa: SIM115
    if path.lower().endswith(_PACKED):
        files.enter_context(_explaining_gzip(path))
        raw = files.enter_context(io.BufferedReader(gzip.GzipFile(fileobj=raw)))
    start = raw.peek(64) if hasattr(raw, "peek") else b""
    if start[:4] in _SIGNATURES:
        raise ValueError(
            f"{path} is a workbook, a Parquet file or an archive, but its name does not say which. "
            "End the name in .xlsx, .xls, .ods, .parquet or .eval, or save the table as CSV."
        )
    try:
        encoding = codecs.lookup(request.encoding).name
        text = io.TextIOWrapper(raw, "utf-8-sig" if encoding == "utf-8" else encoding)
    except LookupError:
        raise ValueError(
            f"Unknown encoding {show(request.encoding)}. Try utf-8 or cp1252."
        ) from None
    files.callback(text.detach)  # or it would close standard input
    opening = start.decode(text.encoding, "ignore")
    if suffix in _JSON or (not suffix and _JSON_START.match(opening)):
        return [read_json(path, text, request.records, request.may_be_a_tool)]
    if is_go_output(opening):
        return [tools.from_go(path, text)]
    return [DelimitedSheet(path, text)]


@contextmanager
def _explaining_gzip(path: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path} is damaged or cut off, or is not gzip ({error}).") from None


@contextmanager
def _explaining_encoding(name: str, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise ValueError(
            f"{name} is not {encoding} text. Save it as CSV UTF-8, or name its encoding with "
            f"{option('encoding')}, such as cp1252 or utf-16."
        ) from None
