"""Reading JSON: a list of records, a record on each line, lists as columns, or a tool's file."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, TextIO

from toptwo._read.tables.cells import Native, Sheet
from toptwo._read.tables.grid import RecordSheet
from toptwo._read.tables.tools import files
from toptwo._utils.spelling import option
from toptwo._utils.validation import show

LARGEST_JSON = 200_000_000  # bytes

# The most characters of the first line that are read to recognise a tool.
_LONGEST_LINE = 20_000_000
_NOT_SPACE = re.compile(r"\S")


def read_json(path: str, file: TextIO, records_at: str | None, may_be_a_tool: bool) -> Sheet:
    """Return the records as a table."""
    size = 0 if path == "-" else os.path.getsize(path)
    text = file.readline(_LONGEST_LINE)
    if may_be_a_tool and '"doc_id"' in text and files.is_lm_eval_line(text):
        return files.from_lm_eval(path, chain([text], file))
    if size > LARGEST_JSON or len(text := text + file.read(LARGEST_JSON + 1)) > LARGEST_JSON:
        raise ValueError(
            f"{path} is over the limit of {LARGEST_JSON // 10**6} MB for JSON. Save the results "
            "as CSV or Parquet. For a log of Inspect's, run: inspect log convert --to eval"
        )
    with _explaining(path):
        values = list(_values(text))
    if may_be_a_tool and len(values) == 1 and (found := files.from_document(path, values[0])):
        return found
    with _explaining(path):
        if records_at is not None:
            return RecordSheet(path, _records_at(values, records_at))
        return RecordSheet(path, _records_in(values[0]) if len(values) == 1 else values)


def records_of_archive(path: str, records_at: str) -> Sheet:
    """Return the records at a dotted path in an `.eval` log, as if it were the same log in JSON."""
    from toptwo._read.tables.tools.inspect_archive import as_document

    with _explaining(path):
        return RecordSheet(path, _records_at([as_document(path, records_at)], records_at))


@contextmanager
def _explaining(path: str) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        is_cut = error.msg.startswith("Unterminated") or len(error.doc.rstrip()) - error.pos < 6
        hint = " The file seems to be cut off." if is_cut else ""
        raise ValueError(
            f"{path}: line {error.lineno}: this is not JSON ({error.msg}).{hint}"
        ) from None
    except RecursionError:
        raise ValueError(f"{path}: the JSON is nested too deeply.") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _records_at(values: list[Any], path: str) -> list[Any]:
    """Return the records at a dotted path. Where the path meets a list, it follows every entry."""
    for name in filter(None, path.split(".")):
        holders = [
            each for value in values for each in (value if isinstance(value, list) else [value])
        ]
        for each in holders:
            if not (isinstance(each, dict) and name in each):
                found = (
                    f"The fields there are {show(list(each))}."
                    if isinstance(each, dict)
                    else "It is not an object."
                )
                raise ValueError(
                    f"{option('records')} gives the path {path}, but there is no {show(name)} at "
                    f"that step of the path. {found}"
                )
        values = [each[name] for each in holders]
    return [record for value in values for record in _records_in(value)]


def _values(text: str) -> Iterator[Any]:
    # Numbers stay as they were typed, since a mean's digits tell how it was rounded.
    decoder = json.JSONDecoder(
        parse_float=Native, parse_int=Native, parse_constant=Native, object_pairs_hook=_object
    )
    end = 0
    while start := _NOT_SPACE.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        yield value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError(f"an object has the same key twice, among {show([k for k, _ in pairs])}.")
    return found


def _records_in(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {name: value for name, value in document.items() if isinstance(value, list)}
    tables = [each for each in lists.values() if each and isinstance(each[0], dict)]
    if len(tables) > 1:
        raise ValueError(
            f"there are several lists of records, in {show(list(lists))}. Name one with "
            f"{option('records')}."
        )
    if tables:
        return tables[0]
    if lists.keys() >= {"columns", "data"}:  # pandas' orient="split"
        return [dict(zip(map(str, lists["columns"]), row, strict=False)) for row in lists["data"]]
    if (records := _from_pandas(document)) is not None:
        return records
    if lists and len(lists) == len(document):
        return [
            {name: column[row] for name, column in lists.items() if row < len(column)}
            for row in range(max(map(len, lists.values())))
        ]
    return [document]


def _from_pandas(document: dict[str, Any]) -> list[Any] | None:
    """Return the records of `to_json()`, which has an object for each column, or for each row."""
    parts = list(document.values())
    if not parts or not all(
        isinstance(each, dict) and each.keys() == parts[0].keys() for each in parts
    ):
        return None
    if all(map(str.isdigit, document)) and not all(map(str.isdigit, parts[0])):
        return parts
    return [{name: column[row] for name, column in document.items()} for row in parts[0]]
