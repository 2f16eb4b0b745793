"""Frames in memory: pandas, Polars and Arrow, and mappings of columns."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from toptwo._utils.validation import MAX_ROWS, check_length, show

from .tables.cells import (
    HEADER_SEARCH,
    Block,
    Cell,
    Cells,
    Layout,
    ListedCells,
    Row,
    Sheet,
    as_cell,
    as_label,
    key,
)
from .tables.readers.arrow import ArrowCells, plain_array
from .tables.request import Request


class FrameSheet(Sheet):
    """A frame as a sheet. A column is converted only when it is read. Rows are numbered from 0."""

    unit, may_have_title = "row", False

    def __init__(self, names: Sequence[Any], n_rows: int, column: Callable[[int], Any]) -> None:
        super().__init__("")
        if n_rows > MAX_ROWS:
            raise ValueError(f"The frame has more rows than the limit of {MAX_ROWS:,}.")
        self.names, self.n_rows, self.column = list(names), n_rows, column

    @classmethod
    def of(cls, data: Any, may_be_ragged: bool = False) -> Self:
        """Return the sheet for any kind of frame.

        With `may_be_ragged`, the shorter columns of a mapping are filled up with blanks.
        """
        if hasattr(data, "iloc") and hasattr(data, "columns"):
            levels = [n for n in data.index.names if n is not None and n not in data.columns]
            return cls(
                [*levels, *data.columns],
                len(data),
                lambda at: (
                    data.index.get_level_values(levels[at])
                    if at < len(levels)
                    else data.iloc[:, at - len(levels)]
                ),
            )
        if isinstance(data, Mapping):
            lengths = {n: check_length(f"The column {show(n)}", data[n], MAX_ROWS) for n in data}
            n_rows = max(lengths.values(), default=0)
            if not may_be_ragged and len(set(lengths.values())) > 1:
                raise ValueError(f"The columns must be of one length, got {show(lengths)}.")
            columns = [
                data[name] if size == n_rows else [*data[name], *[None] * (n_rows - size)]
                for name, size in lengths.items()
            ]
            return cls(list(data), n_rows, columns.__getitem__)
        if hasattr(data, "to_series"):
            return cls(data.columns, len(data), lambda at: data.to_series(at).to_arrow())
        if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
            table = pa.table(data)
            return cls(table.column_names, table.num_rows, table.column)
        raise TypeError(
            "data must be a frame, a mapping of columns, a path or a list of paths, got "
            f"{show(data)}."
        )

    def __str__(self) -> str:
        return "The frame"

    def cells(self, place: int, n_rows: int | None = None) -> Cells:
        """Return a column, or its first rows."""
        values = self.column(place)
        return self.as_cells(values if n_rows is None else getattr(values, "iloc", values)[:n_rows])

    @staticmethod
    def as_cells(values: Any) -> Cells:
        """Return any kind of column as cells."""
        if isinstance(values, np.ma.MaskedArray):
            values = values.tolist()
        try:
            if not isinstance(values, pa.Array | pa.ChunkedArray):
                values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, TypeError, OverflowError):  # objects of several types
            return ListedCells(["" if _is_null(each) else as_cell(each) for each in values])
        if isinstance(values, pa.ChunkedArray):
            values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
        return ArrowCells(plain_array(values))

    def tops(self) -> list[list[Row]]:
        """See `Sheet`."""
        columns = []
        for place in range(len(self.names)):
            distinct, codes = self.cells(place, HEADER_SEARCH).distinct()
            columns.append([distinct[code] for code in codes])
        rows = [list(map(as_label, self.names)), *map(list, zip(*columns, strict=True))]
        return [[Row(line, line, row) for line, row in enumerate(rows, -1)]]

    def blocks(self, layout: Layout) -> Iterator[Block]:
        """See `Sheet`."""
        columns: dict[int, Cells] = {at: _Unread(self, at) for at in layout.optional}
        columns |= {at: self.cells(at) for at in (*layout.labels, *layout.numbers)}
        yield Block(np.arange(self.n_rows, dtype=np.int32), columns)

    def values_of_labels(self, request: Request) -> dict[str, dict[str, Any]]:
        """Return the original values of the labels that are not text, such as numbers and dates.

        The outer key is a column of `by`, or "" for the arms. The inner key is the label as text.
        """
        keys = [key(as_label(name)) for name in self.names]
        found = {name: self._values(keys.index(key(name))) for name in request.by}
        if request.wide:
            return found | {"": {as_label(name): name for name in self.names}}
        if len(request.arm) == 1:
            names = request.versus or request.arm
            found[""] = dict(ChainMap(*(self._values(keys.index(key(name))) for name in names)))
        return found

    def _values(self, place: int) -> dict[str, Any]:
        top = self.cells(place, HEADER_SEARCH)
        if not isinstance(top, ArrowCells):
            return {as_label(each): each for each in self.column(place)}
        if "string" in str(top.array.type):
            return {}
        whole = self.cells(place)
        values = pc.unique(whole.array).to_pylist() if isinstance(whole, ArrowCells) else []
        return {as_label(each): each for each in values}


class _Unread(Cells):
    """A column that is converted only on demand, since the checks may need few rows or none."""

    def __init__(self, sheet: FrameSheet, place: int) -> None:
        # The column is taken now, since the user may go on to sort or change the frame.
        self.sheet, self.values = sheet, sheet.column(place)

    @cached_property
    def whole(self) -> Cells:
        return self.sheet.as_cells(self.values)

    def distinct(self) -> tuple[list[Cell], NDArray[np.int32]]:
        return self.whole.distinct()

    def take(self, rows: NDArray[np.intp]) -> Cells:
        if "whole" not in vars(self) and hasattr(self.values, "iloc"):
            return self.sheet.as_cells(self.values.iloc[rows])
        return self.whole.take(rows)

    @classmethod
    def number_labels(
        cls, pieces: Sequence[Cells], rows: NDArray[np.intp] | slice
    ) -> tuple[Sequence[str], NDArray[np.int32]] | None:
        own, *others = pieces
        assert isinstance(own, _Unread)
        if others:  # a wide frame has the column once for each arm
            return None
        cells = own.whole if isinstance(rows, slice) else own.take(rows)
        return cells.number_labels([cells], slice(None))


def _is_null(value: object) -> bool:
    return value is None or str(value) in ("nan", "<NA>", "NaT")
