"""Lazy frames, whose rows stay in an engine such as DuckDB, Polars, Dask or Spark."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import narwhals.stable.v2 as nw

from toptwo._checks.source import Role
from toptwo._utils.spelling import option
from toptwo._utils.validation import show

from .frames import FrameSheet
from .tables.cells import HEADER_SEARCH, as_label, key, value_key
from .tables.numbers import Outcomes, refusal_of_labels
from .tables.request import Request
from .tables.roles import other_columns
from .tables.times import are_times

# A lazy frame with at most this many rows is fetched, and analyzed like a frame in memory.
FETCHED_AS_ROWS = 1_000_000
MOST_FETCHED = 5_000_000  # the most rows that are fetched when sums cannot answer the question
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?")
_PATTERN = re.compile(r"\*|\^.*\$")  # an engine reads such a name as a pattern for several columns


class TooManyRows(ValueError):
    """A query returned more rows than the limit on what is fetched."""


def engine_of(data: Any) -> Engine | None:
    """Return the data as an `Engine` if they are a lazy frame, and otherwise None."""
    if isinstance(data, Mapping) or (hasattr(data, "iloc") and not hasattr(data, "dask")):
        return None
    frame = nw.from_native(data, pass_through=True)
    return Engine(frame) if isinstance(frame, nw.LazyFrame) else None


def collect(frame: nw.LazyFrame[Any], what: str, most: int | None = None) -> Any:
    """Return a frame's rows as an Arrow table, or refuse if there are more than `most`.

    `what` opens the error message, and says why the rows are needed.
    """
    most = most or MOST_FETCHED
    table = frame.head(most + 1).collect(backend="pyarrow").to_native()
    if table.num_rows > most:
        raise TooManyRows(
            f"{what}. That would take more than the limit of {most:,} rows that toptwo fetches "
            f"from a lazy frame. Keep fewer rows with {option('where')}, or collect the frame into "
            "memory yourself."
        )
    return table.select(frame.collect_schema().names())  # Dask adds its index


class Engine:
    """A lazy frame. As in a file, the letter case of a column's name makes no difference."""

    def __init__(self, frame: nw.LazyFrame[Any]) -> None:
        self.frame, self.schema = frame, frame.collect_schema()
        self.names = {key(name): name for name in self.schema}
        self._filtered: dict[str, nw.LazyFrame[Any]] = {}

    @cached_property
    def top(self) -> FrameSheet:
        """The frame's first rows."""
        return FrameSheet.of(collect(self.frame.head(HEADER_SEARCH), ""))

    def name(self, wanted: str) -> str:
        """Return the name of a column as the frame spells it."""
        if wanted not in self.schema and sum(key(name) == key(wanted) for name in self.schema) > 1:
            raise ValueError(f"The frame has more than one column called {show(wanted)}.")
        if key(wanted) not in self.names:
            raise ValueError(
                f"The frame has no column called {show(wanted)}. Its columns are "
                f"{show(self.schema.names())}."
            )
        if _PATTERN.fullmatch(name := wanted if wanted in self.schema else self.names[key(wanted)]):
            raise ValueError(
                f"A query engine cannot pick out the column {show(name)}, because it reads that "
                "name as a pattern for several columns. Rename the column."
            )
        return name

    def first_labels(self, wanted: str) -> list[str]:
        """Return the labels in a column's first rows, without the blanks."""
        cells, codes = self.top.cells(self.top.names.index(self.name(wanted))).distinct()
        return list(filter(None, (as_label(cells[code]) for code in codes)))

    def _listed(self, name: str, why: str) -> list[Any]:
        """Fetch a column's distinct values, so that they can be matched by the rules for files."""
        listed = collect(
            self.frame.select(name).unique(),
            f"{why} needs a list of all the different values in its column",
        )
        return sorted((each for each in listed[name].to_pylist() if each is not None), key=str)

    def outcomes(self, wanted: str, outcomes: Outcomes) -> nw.Expr:
        """Return a column of labels as 1, 0 or null."""
        name = self.name(wanted)
        read = {x: outcomes.read(as_label(x)) for x in self._listed(name, option("success"))}
        known, ones = ([x for x in read if read[x] >= least] for least in (0, 1))

        def is_in(values: list[Any]) -> nw.Expr:
            column = nw.col(name)
            return column.is_in(values) if values else column.is_null() & ~column.is_null()

        return nw.when(is_in(known)).then(is_in(ones).cast(nw.Float64))

    def numbers(self, wanted: str) -> nw.Expr:
        """Return a column as floats, with null for NaN."""
        kind, column = self.schema[name := self.name(wanted)], nw.col(name).cast(nw.Float64)
        if not (kind.is_numeric() or kind == nw.Boolean):
            raise refusal_of_labels(f"The column {show(name)}", self.first_labels(name)) or (
                ValueError(f"The column {show(name)} is of the type {kind}. Cast it to a number.")
            )
        return nw.when(~column.is_nan()).then(column) if kind.is_float() else column

    def filtered(self, where: Mapping[str, Sequence[str]]) -> nw.LazyFrame[Any]:
        """Return the rows that have these values."""
        if (asked := repr(where)) not in self._filtered:
            self._filtered[asked] = self._filter(where)
        return self._filtered[asked]

    def _filter(self, where: Mapping[str, Sequence[str]]) -> nw.LazyFrame[Any]:
        frame = self.frame
        for wanted, values in where.items():
            name, keys = self.name(wanted), set(map(value_key, values))
            found = {x: value_key(as_label(x)) for x in self._listed(name, "A filter")}
            if absent := keys.difference(found.values()):
                raise ValueError(
                    f"No row has {show(min(absent))} in the column {show(name)}. Its values are "
                    f"{show(list(found))}."
                )
            frame = frame.filter(nw.col(name).is_in([x for x in found if found[x] in keys]))
        return frame

    def times(self, wanted: str, down_to: Literal["day", "minute"]) -> nw.Expr | None:
        """Return a column's times cut down to the day or the minute.

        Return None if the column has no times of day.
        """
        kind, column = self.schema[name := self.name(wanted)], nw.col(name)
        labels, is_daily = self.first_labels(name), down_to == "day"
        if kind == nw.Datetime:
            return column.dt.truncate("1d" if is_daily else "1m")
        if not (labels and are_times(labels)):
            return None
        if kind.is_numeric() and (n_digits := len(str(int(float(labels[0]))))) >= 10:
            # The number of digits shows whether the times are in s, ms, us or ns.
            step = (86_400 if is_daily else 60) * 1000 ** ((n_digits - 10) // 3)
            cut: nw.Expr = column // step * step
            return cut
        if kind != nw.String or not any(":" in label for label in labels):
            return None
        if is_daily:
            return column.str.replace_all(r",?[ T]\d\d?:\d\d.*", "")
        return column.str.slice(0, 16) if _ISO_DATE.fullmatch(labels[0]) else column

    def periods(self, wanted: str) -> nw.Expr:
        """Return a column of periods. If most of its first rows are different times, use days."""
        labels = self.first_labels(wanted)
        days = self.times(wanted, "day") if 2 * len(set(labels)) > len(labels) else None
        return nw.col(self.name(wanted)) if days is None else days

    def is_in_order(self, wanted: str) -> bool:
        """Tell whether the least of a column's values is also the earliest."""
        kind, labels = self.schema[self.name(wanted)], self.first_labels(wanted)
        return kind.is_numeric() or kind.is_temporal() or all(map(_ISO_DATE.fullmatch, labels))

    def other_columns(self, request: Request) -> dict[str, Role]:
        """Return the columns that the request does not name, by which rows can be grouped."""
        header, used = self.top.tops()[0][0], set(map(key, [*request.arm, *request.needed]))
        places = [
            at
            for at, (name, kind) in enumerate(self.schema.items())
            if key(name) in used or kind.is_nested() or kind in (nw.Object, nw.Unknown)
        ]
        return other_columns(self.top, header, places)

    def is_small(self, request: Request) -> bool:
        """Tell whether the rows that pass the filters are few enough to fetch into memory."""
        # If each row stands for many results, some checks need the rows and cannot use their sums.
        # So the limit is higher for such rows.
        is_single = request.kind == "reward" and "repeats" not in request.columns
        most = FETCHED_AS_ROWS if is_single else MOST_FETCHED
        first = self.filtered(request.where).head(most + 1)
        return bool(collect(first.select(n=nw.len()), "")["n"][0].as_py() <= most)

    def fetch(self, request: Request) -> FrameSheet:
        """Return the single rows that pass the filters."""
        rows = collect(self.filtered(request.where), "This question needs single rows")
        return FrameSheet.of(rows)
