"""From cells to rows of numbers, whichever way the arms are laid out."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from toptwo._checks.source import Role
from toptwo._data.groups import Groups
from toptwo._model.families.base import _Family
from toptwo._utils.progress import step, update_step
from toptwo._utils.spelling import option, setting
from toptwo._utils.validation import MAX_ARMS, MAX_ROWS, Floats, show

from . import totals, wide
from .cells import Block, Cells, Layout, Row, Sheet, clean_label, key, sheet_names, value_key
from .groups import LabelColumn, Labels, combine, name_arms
from .header import find_header
from .numbers import NumberColumn, Outcomes, outcome_key
from .request import WHOLE_ROLES, Request
from .roles import other_columns

_ROUNDED_ROLES = ("mean", "sd", "sum", "sum_squares")
MOST_BYSTANDERS = 20  # in a table of summaries, how many columns are searched for a totals row
_ROWS_INSPECTED = 50_000  # in a longer block, only the first and last rows are searched for totals


@dataclass
class Rows:
    """The rows as read, in aligned arrays and not yet checked. A missing number is NaN."""

    labels: list[str] = field(default_factory=list)
    arms: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    numbers: dict[str, Floats] = field(default_factory=dict)  # by role
    roundings: dict[str, Floats] = field(default_factory=dict)
    groups: dict[str, Groups] = field(default_factory=dict)  # by the column that an option names
    others: dict[str, LabelColumn] = field(default_factory=dict)  # which the checks may look at
    # What each of the other columns seems to hold.
    roles: dict[str, Role] = field(default_factory=dict)
    places: NDArray[np.intp] | None = None  # after `take`, the places among all the rows read
    arms_from: str = ""  # a phrase for the report, on where the arms' names came from
    origins: list[tuple[int, Sheet, NDArray[np.int32] | range]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # on how the cells became numbers

    def origin(self, row: int) -> tuple[Sheet, int]:
        """Return a row's sheet and line."""
        row = row if self.places is None else int(self.places[row])
        found = bisect_right(self.origins, row, key=lambda origin: origin[0]) - 1
        start, sheet, lines = self.origins[found]
        return sheet, int(lines[row - start])

    def sheets(self) -> tuple[list[Sheet], NDArray[np.intp]] | None:
        """Return the sheets and each row's place among them, if there are several."""
        sheets = list(dict.fromkeys(sheet for _, sheet, _ in self.origins))
        if len(sheets) < 2:
            return None
        places = {sheet: place for place, sheet in enumerate(sheets)}
        codes = np.repeat(
            [places[sheet] for _, sheet, _ in self.origins], [len(x) for *_, x in self.origins]
        )
        return sheets, codes if self.places is None else codes[self.places]

    def place(self, row: int) -> str:
        """Say where a row is."""
        sheet, line = self.origin(row)
        return sheet.place(line)

    def take(self, rows: NDArray[np.intp]) -> Rows:
        """Return those rows alone, with only the arms that they have."""
        labels, arms = Groups(self.labels, self.arms).of_rows(rows)
        numbers, roundings = (
            {role: values[rows] for role, values in columns.items()}
            for columns in (self.numbers, self.roundings)
        )
        groups = {name: each.of_rows(rows) for name, each in self.groups.items()}
        others = {name: each.take(rows) for name, each in self.others.items()}
        places = rows if self.places is None else self.places[rows]
        return Rows(
            [*labels],
            arms,
            numbers,
            roundings,
            groups,
            others,
            self.roles,
            places,
            self.arms_from,
            self.origins,
            self.remarks,
        )


def split_by(rows: Rows, columns: Sequence[str]) -> Iterator[tuple[dict[str, str], Rows]]:
    """Yield the rows that have each combination of these columns' values."""
    codes = combine([rows.groups[name] for name in columns]).codes
    order = np.argsort(codes, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(codes) else ():
        values = {
            name: rows.groups[name].labels[rows.groups[name].codes[own[0]]] for name in columns
        }
        if blank := [name for name, value in values.items() if not value]:
            raise ValueError(
                f"{rows.place(own[0])}: the column {show(blank[0])} of {option('by')} is empty."
            )
        yield values, rows.take(own)


def find_headers(sheets: Sequence[Sheet], request: Request) -> list[Row]:
    """Return each sheet's header."""
    try:
        needs_arm = not request.wide and (len(sheets) == 1 or request.arm != ["arm"])
        return [find_header(sheet, request, needs_arm) for sheet in sheets]
    except ValueError as error:
        if question := _which_sheet(sheets, Counter(sheet.path for sheet in sheets)):
            raise ValueError(f"{error} Or, if that sheet is not wanted: {question}") from None
        raise


@step("reading the rows")
def read_rows(sheets: Sequence[Sheet], request: Request, family: _Family) -> Rows:
    """Return the rows of all the sheets together."""
    reader, headers = _RowReader(request, family), find_headers(sheets, request)
    paths = Counter(sheet.path for sheet in sheets)
    has_arm = [key(request.arm[0]) in map(key, header.cells) for header in headers]
    if (request.wide or any(has_arm)) and (question := _which_sheet(sheets, paths)):
        raise question

    if request.wide:
        reader.rows.arms_from = "a column for each arm"
        for sheet, header in zip(sheets, headers, strict=True):
            reader.read_wide(sheet, header)
    elif all(has_arm):
        if len(request.arm) > 1:  # a single column is named in the heading of the report's table
            reader.rows.arms_from = f"arms from {' and '.join(map(show, request.arm))}"
        for sheet, header in zip(sheets, headers, strict=True):
            reader.read_long(sheet, header, None)
    elif any(has_arm):
        raise ValueError(
            f"{sheets[has_arm.index(True)]} has a column {show(request.arm[0])}, and "
            f"{sheets[has_arm.index(False)]} has none. Give that column to all of them or to none."
        )
    else:
        reader.rows.arms_from = f"a {'file' if len(paths) == len(sheets) else 'sheet'} for each arm"
        for sheet, header, label in zip(sheets, headers, sheet_names(sheets), strict=True):
            reader.read_long(sheet, header, label)
    return reader.finish()


def _which_sheet(sheets: Sequence[Sheet], paths: Counter[str]) -> ValueError | None:
    ((path, n_sheets),) = paths.most_common(1)
    if n_sheets == 1:
        return None
    names = ", ".join(show(sheet.name) for sheet in sheets if sheet.path == path)
    return ValueError(f"{path} has the sheets {names}. Say which to read, with {option('sheet')}.")


class _RowReader:
    """Gathers the rows of one sheet after another."""

    def __init__(self, request: Request, family: _Family) -> None:
        self.request, self.family = request, family
        self.rows, self.n_rows = Rows(), 0
        # One for each column that is part of an arm's name.
        self.parts = [Labels() for _ in request.arm]
        self.labels = self.parts[0]
        self.numbers: dict[str, list[Floats]] = {role: [] for role in request.number_columns}
        if request.wide:
            self.numbers["reward"] = []
        self.groups: dict[str, list[Cells]] = {name: [] for name in request.label_columns}
        self.others: dict[str, list[Cells]] = {}
        self.seen: dict[str, dict[str, str]] = {name: {} for name in request.where}
        self.outcomes: Outcomes | None = None
        if request.success is not None and not request.versus:
            self.outcomes = Outcomes(request.success, request.failed)

    def read_long(self, sheet: Sheet, header: Row, label: str | None) -> None:
        """Read a sheet in which each row is one result or one summary.

        If `label` is given, it is the arm of every row. Otherwise a column names each row's arm.
        """
        request = self.request
        places = {
            role: _position(sheet, header, name) for role, name in request.number_columns.items()
        }
        arm = [_position(sheet, header, name) for name in request.arm if label is None]
        if len(request.columns) == (not request.versus) and not request.ignore_count:
            _ask_about_count(sheet, header, request, [*arm, *places.values()])
        columns = {role: self._column(role, name) for role, name in request.number_columns.items()}
        if label is not None:
            self.labels.repeat(label, 0)
        groups = self._group_columns(sheet, header, [*arm, *places.values()])
        labels = [*arm, *(groups[name] for name in request.versus[1:])]
        for block in self._blocks(sheet, header, labels, list(places.values()), [], groups):
            self._add_groups(block, groups)
            if label is None:
                for part, place in zip(self.parts, arm, strict=True):
                    part.add(block.columns[place])
            else:
                self.labels.repeat(label, len(block.lines))
            for role, column in columns.items():
                self._add(column, sheet, block.lines, block.columns[places[role]])
            self._count(sheet, block.lines)
        for role, column in columns.items():
            self.numbers[role].append(self._finish(column, header))

    def read_wide(self, sheet: Sheet, header: Row) -> None:
        """Read a sheet that has a column for each arm."""
        if self.request.arms:
            arms = {_position(sheet, header, name): name for name in self.request.arms}
        else:
            arms = wide.arms_in(sheet, header, self.request)
        column = self._column("reward", "")
        column.advice = f" If its column is not an arm, {wide.pick_arms()}"
        first, spans = self.n_rows, []
        for label in arms.values():
            self.labels.repeat(label, 0)
        groups = self._group_columns(sheet, header, list(arms))
        for block in self._blocks(sheet, header, [], list(arms), list(arms), groups):
            for place, label in arms.items():
                self._add_groups(block, groups)
                column.name = label
                self._add(column, sheet, block.lines, block.columns[place])
                self.labels.repeat(label, len(block.lines))
                spans.append(
                    (label, slice(self.n_rows - first, self.n_rows - first + len(block.lines)))
                )
                self._count(sheet, block.lines)
        values = self._finish(column, header)
        self.numbers["reward"].append(values)
        pieces: dict[str, list[Floats]] = {label: [values[:0]] for label in arms.values()}
        for label, span in spans:
            pieces[label].append(values[span])
        columns = {label: np.concatenate(each) for label, each in pieces.items()}
        if not self.request.arms:
            wide.ask_about_numbering(sheet, columns)
        wide.check_last_row(sheet, list(columns.values()))

    def _group_columns(self, sheet: Sheet, header: Row, used: list[int]) -> dict[str, int]:
        """Return the positions of the columns of labels: those named, and those kept for checks."""
        request, names = self.request, list(map(key, header.cells))
        asked = {name: _position(sheet, header, name) for name in request.label_columns}
        if request.keeps_other_columns and not self.n_rows:
            self.rows.roles = other_columns(sheet, header, [*used, *asked.values()])
            self.others = {name: [] for name in self.rows.roles}
        self.others = {name: x for name, x in self.others.items() if names.count(key(name)) == 1}
        return asked | {name: _position(sheet, header, name) for name in self.others}

    def _add_groups(self, block: Block, places: dict[str, int]) -> None:
        for name, pieces in (self.groups | self.others).items():
            pieces.append(block.columns[places[name]])

    def _column(self, role: str, name: str) -> NumberColumn:
        whole, rounded = role in WHOLE_ROLES, role in _ROUNDED_ROLES
        column = NumberColumn(role, name, self.request.decimal, whole=whole, rounded=rounded)
        if role == self.request.kind:
            column.is_result, column.outcomes = True, self.outcomes
            if self.request.failed is not None and self.outcomes is None:
                column.failed = outcome_key(self.request.failed)
        return column

    @staticmethod
    def _add(column: NumberColumn, sheet: Sheet, lines: NDArray[np.int32], cells: Cells) -> None:
        column.add(cells, lambda row: sheet.place(lines[row]))

    def _finish(self, column: NumberColumn, header: Row) -> Floats:
        def fits(numbers: Floats) -> bool:
            values = numbers[:, 0] if column.rounded else numbers
            possible = self.family._unclipped()._accepts_mean(values) | np.isnan(values)
            return column.role not in ("reward", "mean") or bool(possible.all())

        return column.finish(header.separator, fits)

    def _count(self, sheet: Sheet, lines: NDArray[np.int32]) -> None:
        has_gaps = lines[-1] - lines[0] >= len(lines)
        kept = lines if has_gaps else range(lines[0], lines[-1] + 1)
        self.rows.origins.append((self.n_rows, sheet, kept))
        self.n_rows += len(lines)
        update_step(f"{self.n_rows:,} rows read")
        if self.n_rows > MAX_ROWS:
            raise ValueError(f"{sheet}: there are more rows than the limit of {MAX_ROWS:,}.")
        if len(self.labels.index) > MAX_ARMS + 1:  # a blank label is not an arm
            raise ValueError(f"{sheet}: there are more arms than the limit of {MAX_ARMS:,}.")

    def _blocks(
        self,
        sheet: Sheet,
        header: Row,
        labels: list[int],
        numbers: list[int],
        optional: list[int],
        groups: dict[str, int],
    ) -> Iterator[Block]:
        """Yield the rows that the filters keep."""
        filters = {name: _position(sheet, header, name) for name in self.request.where}
        labels = [*labels, *filters.values()]
        n_searched = 1 if self.request.kind in ("reward", "vote") else MOST_BYSTANDERS
        others = sorted(set(range(min(header.width, n_searched))).difference(labels, numbers))
        others = sorted({*others, *map(groups.__getitem__, self.request.grouped_by)})
        optional = sorted({*optional, *others, *groups.values()}.difference(labels))
        has_words = self.request.has_words
        for block in sheet.blocks(Layout(header, labels, numbers, optional, has_words)):
            if filters:
                matches = [self._matches(name, block.columns[at]) for name, at in filters.items()]
                kept = np.flatnonzero(np.all(matches, axis=0))
                columns = {place: cells.take(kept) for place, cells in block.columns.items()}
                block = Block(block.lines[kept], columns)
            for place in others if self.request.may_have_totals else ():
                if key(header.cells[place]) not in sheet.measures:
                    _check_for_totals(sheet, block.lines, block.columns[place])
            if len(block.lines):
                yield block

    def _matches(self, name: str, cells: Cells) -> NDArray[np.bool_]:
        distinct, codes = cells.distinct()
        keys = list(map(value_key, distinct))
        wanted = set(map(value_key, self.request.where[name]))
        for each, cell in zip(keys, distinct, strict=True):
            if each in wanted or len(self.seen[name]) < 100:
                self.seen[name].setdefault(each, clean_label(cell))
        return np.array([each in wanted for each in keys], bool)[codes]

    def finish(self) -> Rows:
        """Return all that has been read."""
        for name, wanted in self.request.where.items():
            if absent := [value for value in wanted if value_key(value) not in self.seen[name]]:
                raise ValueError(
                    f"No row has {show(absent[0])} in the column {show(name)}. Its values are "
                    f"{show(list(self.seen[name].values()))}."
                )
        rows = self.rows
        if self.outcomes is not None:
            rows.remarks.append(self.outcomes.describe())
        labels, rows.arms = name_arms([part.finish() for part in self.parts])
        rows.labels = list(labels)
        rows.groups = {name: LabelColumn(each).groups() for name, each in self.groups.items()}
        rows.others = {name: LabelColumn(each) for name, each in self.others.items()}
        for role, pieces in self.numbers.items():
            values = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
            if role in _ROUNDED_ROLES:
                values, rows.roundings[role] = values.T
            rows.numbers[role] = values
        return rows


def _position(sheet: Sheet, header: Row, name: str) -> int:
    places = [place for place, cell in enumerate(header.cells) if key(cell) == key(name)]
    if len(places) != 1:
        raise ValueError(
            f"{sheet.place(header.line)}: the header has more than one column called {show(name)}."
        )
    return places[0]


def _ask_about_count(sheet: Sheet, header: Row, request: Request, used: list[int]) -> None:
    others = {key(name) for place, name in enumerate(header.cells) if place not in used}
    if "count" in others.difference(map(key, request.where)):
        if_means = ""
        if reward := request.columns.get("reward"):
            if_means = (
                "If each row is a mean of that many results, give "
                f"{setting(mean=reward, count='count')}. "
            )
        raise ValueError(
            f"{sheet.place(header.line)}: what does the column 'count' count? If each row's "
            f"exact result came up that many times, give {setting(repeats='count')}. {if_means}"
            f"If it counts something else, give {setting(no_count=True)}."
        )


def _check_for_totals(sheet: Sheet, lines: NDArray[np.int32], cells: Cells) -> None:
    """Refuse a row that has a word such as "total" in a column that is not an arm or a number."""
    rows = np.arange(len(lines))
    if len(rows) > _ROWS_INSPECTED:
        rows = np.append(rows[:10], rows[-10:])
    if (cells := cells.take(rows)).plain_numbers(with_points=True) is not None:
        return
    distinct, codes = cells.distinct()
    labels = list(map(clean_label, distinct))
    marked = np.array([bool(totals.WORD.fullmatch(label)) for label in labels], bool)[codes]
    if 0 < marked.sum() < len(rows):
        row = marked.argmax()
        raise ValueError(
            f"{sheet.place(lines[rows[row]])}: {show(labels[codes[row]])} looks like a totals "
            "row, whose results would count twice. Remove it, or choose the rows with "
            f"{option('where')}."
        )
