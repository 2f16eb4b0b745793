"""Lazy frames, whose rows stay in an engine such as DuckDB, Polars, Dask or Spark."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw

from toptwo._checks.source import Role
from toptwo._utils.spelling import option
from toptwo._utils.validation import show

from .frames import FrameSheet
from .tables.cells import HEADER_SEARCH, as_label, key, value_key
from .tables.request import Request
from .tables.roles import other_columns
from .tables.times import are_times

MOST_FETCHED = 5_000_000  # rows


def engine_of(data: Any) -> Engine | None:
    """Return the data as an engine's, if they are a lazy frame."""
    if isinstance(data, Mapping) or (hasattr(data, "iloc") and not hasattr(data, "dask")):
        return None
    frame = nw.from_native(data, pass_through=True)
    return Engine(frame) if isinstance(frame, nw.LazyFrame) else None


def collect(frame: nw.LazyFrame[Any], what: str) -> Any:
    """Return a frame's rows as an Arrow table. `what` says why there might be too many."""
    table = frame.head(MOST_FETCHED + 1).collect(backend="pyarrow").to_native()
    if table.num_rows > MOST_FETCHED:
        raise ValueError(
            f"{what}, and the engine has more than the limit of {MOST_FETCHED:,} that are fetched. "
            f"Keep fewer with {option('where')}, or collect the frame yourself."
        )
    return table.select(frame.collect_schema().names())  # Dask adds its index


class Engine:
    """A lazy frame. Its columns are found as a file's are, in any letter case."""

    def __init__(self, frame: nw.LazyFrame[Any]) -> None:
        self.frame, self.schema = frame, frame.collect_schema()
        self.names = {key(name): name for name in self.schema}

    @cached_property
    def top(self) -> FrameSheet:
        """Its first rows."""
        return FrameSheet.of(collect(self.frame.head(HEADER_SEARCH), ""))

    def name(self, wanted: str) -> str:
        """Return a column's own name."""
        if wanted not in self.schema and sum(key(name) == key(wanted) for name in self.schema) > 1:
            raise ValueError(f"The frame has more than one column called {show(wanted)}.")
        return wanted if wanted in self.schema else self.names[key(wanted)]

    def numbers(self, wanted: str) -> nw.Expr:
        """Return a column as floats, with null for NaN."""
        kind, column = self.schema[name := self.name(wanted)], nw.col(name).cast(nw.Float64)
        if not (kind.is_numeric() or kind == nw.Boolean):
            raise ValueError(f"The column {show(name)} is of the type {kind}. Cast it to a number.")
        return nw.when(~column.is_nan()).then(column) if kind.is_float() else column

    def filtered(self, where: Mapping[str, Sequence[str]]) -> nw.LazyFrame[Any]:
        """Return the rows that have these values."""
        frame = self.frame
        for wanted, values in where.items():
            name, keys = self.name(wanted), set(map(value_key, values))
            # The engine lists the values, so that they are matched here, just as a file's are.
            listed = collect(self.frame.select(name).unique(), "A filter lists its column's values")
            found = {x: value_key(as_label(x)) for x in listed[name].to_pylist() if x is not None}
            if absent := keys.difference(found.values()):
                raise ValueError(
                    f"No row has {show(min(absent))} in the column {show(name)}. Its values are "
                    f"{show(list(found))}."
                )
            frame = frame.filter(nw.col(name).is_in([x for x in found if found[x] in keys]))
        return frame

    def periods(self, wanted: str, by_day: bool) -> nw.Expr:
        """Return a column of periods. Times that differ on most of the first rows become days."""
        kind, column = self.schema[name := self.name(wanted)], nw.col(name)
        cells, codes = self.top.cells(self.top.names.index(name)).distinct()
        labels = list(filter(None, map(as_label, cells)))
        if not ((by_day or 2 * len(cells) > len(codes)) and are_times(name, labels[:3])):
            return column
        if kind == nw.Datetime:
            return column.dt.truncate("1d")
        if kind.is_numeric():
            n_digits = len(str(int(float(labels[0]))))  # 10 for seconds, and 13 for milliseconds
            return column // int(86_400 * 1000 ** ((n_digits - 10) // 3))
        return column.str.replace_all(r",?[ T]\d\d?:\d\d.*", "") if kind == nw.String else column

    def other_columns(self, request: Request) -> dict[str, Role]:
        """Return a few columns that the request does not name, and that a check may look at."""
        header, used = self.top.tops()[0][0], set(map(key, [*request.arm, *request.needed]))
        places = [at for at, name in enumerate(header.cells) if key(name) in used]
        return other_columns(self.top, header, places)

    def fetch(self, request: Request, n_rows: int | None = None) -> FrameSheet:
        """Return the single rows that the request needs, or the first so many."""
        frame = self.filtered(request.where)
        if not request.wide:
            names = [*request.arm, *request.needed, *self.other_columns(request)]
            frame = frame.select(*dict.fromkeys(map(self.name, names)))
        frame = frame if n_rows is None else frame.head(min(n_rows, MOST_FETCHED))
        return FrameSheet.of(collect(frame, "This question needs single rows"))
