"""A table that a library has read into memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from toptwo._io.tables.cells import (
    HEADER_SEARCH,
    Block,
    Cells,
    Layout,
    ListedCells,
    Row,
    Sheet,
    as_cell,
)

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
