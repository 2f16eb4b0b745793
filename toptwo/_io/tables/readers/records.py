"""JSON: a list of records, one record a line, a list for each column, or hyperfine's export."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from typing import Any, TextIO

from toptwo._io.tables.cells import Native, Sheet, key
from toptwo._utils.validation import show

from .grid import MOST_CELLS, GridSheet

LARGEST_JSON = 200_000_000  # bytes

_NOT_SPACE = re.compile(r"\S")


class _Records(GridSheet):
    unit = "record"
    may_have_title = False


def read_json(path: str, file: TextIO) -> Sheet:
    """Return the records as a table. A nested key becomes a column such as "scores.acc"."""
    size = 0 if path == "-" else os.path.getsize(path)
    if size > LARGEST_JSON or len(text := file.read(LARGEST_JSON + 1)) > LARGEST_JSON:
        raise ValueError(
            f"{path} is over the limit of {LARGEST_JSON // 10**6} MB for JSON. Save the results "
            "as CSV or Parquet."
        )
    try:
        values = list(_values(text.removeprefix("\ufeff")))
        records = _records_in(values[0]) if len(values) == 1 else values
        return _Records(path, None, _as_rows(records), first_line=0)
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}: line {error.lineno}: this is not JSON ({error.msg}).") from None
    except RecursionError:
        raise ValueError(f"{path}: the JSON is nested too deeply.") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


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
        raise ValueError(f"there are several lists of records, in {show(list(lists))}. Keep one.")
    if tables:
        is_hyperfine = "results" in lists and {"command", "times"} <= tables[0][0].keys()
        return list(_timed_runs(tables[0])) if is_hyperfine else tables[0]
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


def _timed_runs(results: list[Any]) -> Iterator[dict[str, Any]]:
    commands = set()
    for result in results:
        match result:
            case {"command": str(command), "times": list(times)} if command not in commands:
                commands.add(command)
            case _:
                raise ValueError("each of hyperfine's results needs its own command and its times.")
        codes = result.get("exit_codes", [])
        if not isinstance(codes, list) or any(code != Native("0") for code in codes):
            raise ValueError(
                f"the command {show(command)} failed in some of its runs, and a failure is not a "
                "fast run. Mend it, and time it again."
            )
        for time in times:
            yield {"arm": command, "reward": time, "parameters": result.get("parameters", {})}


def _as_rows(records: list[Any]) -> list[list[Any]]:
    """Return a header and the rows. Keys that are spelt alike share a column."""
    names: list[str] = []
    by_key: dict[str, int] = {}
    by_name: dict[str, int] = {}
    rows = []
    for number, record in enumerate(records, start=1):
        if not isinstance(record, dict):
            raise ValueError(
                f'record {number} is not an object such as {{"arm": "a", "reward": 0.5}}.'
            )
        row = {}
        for name, value in _flatten(record, ""):
            if name not in by_name:
                place = by_key.setdefault(key(name), len(names))
                if place == len(names) or place in row:
                    place = len(names)
                    names.append(name)
                by_name[name] = place
            if by_name[name] in row:
                raise ValueError(f"record {number} has two keys like {show(name)}.")
            row[by_name[name]] = value
        rows.append(row)
        if len(names) * len(records) > MOST_CELLS:
            raise ValueError(f"its records by its keys are over the limit of {MOST_CELLS:,} cells.")
    return [names, *([row.get(place, "") for place in range(len(names))] for row in rows)]


def _flatten(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, "[a list]" if isinstance(value, list) else value
