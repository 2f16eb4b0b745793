"""A table that a library has read into memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from toptwo._read.tables.cells import (
    HEADER_SEARCH,
    Block,
    Cells,
    Layout,
    ListedCells,
    Row,
    Sheet,
    as_cell,
    key,
)
from toptwo._utils.validation import show

MOST_CELLS = 50_000_000


class GridSheet(Sheet):
    """Rows of equal length, numbered from `first_line`."""

    unit = "row"

    def __init__(
        self, path: str, name: str | None, rows: Sequence[Sequence[Any]], first_line: int
    ) -> None:
        super().__init__(path, name)
        self.rows = [
            (line, row)
            for line, row in enumerate(rows, first_line)
            if any(not isinstance(value, str) or value.strip() for value in row)
        ]

    def tops(self) -> list[list[Row]]:
        """See `Sheet`."""
        top = islice(self.rows, HEADER_SEARCH)
        return [[Row(line, line, list(map(as_cell, row))) for line, row in top]]

    def blocks(self, layout: Layout) -> Iterator[Block]:
        """See `Sheet`."""
        rows = [each for each in self.rows if each[0] > layout.header.line]
        columns: dict[int, Cells] = {
            place: ListedCells([as_cell(row[place]) for _, row in rows])
            for place in {*layout.labels, *layout.numbers, *layout.optional}
        }
        yield Block(np.array([line for line, _ in rows], np.int32), columns)


class RecordSheet(GridSheet):
    """A row for each record. A nested key becomes a column such as "scores.acc"."""

    unit = "record"
    may_have_title = False

    def __init__(self, path: str, records: list[Any]) -> None:
        super().__init__(path, None, _as_rows(records), first_line=0)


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
            raise ValueError(
                "with a row for each record and a column for each key, the table would be over the "
                f"limit of {MOST_CELLS:,} cells."
            )
    return [names, *([row.get(place, "") for place in range(len(names))] for row in rows)]


def _flatten(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, "[a list]" if isinstance(value, list) else value
