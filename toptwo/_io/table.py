"""The one reader of users' tables. It refuses what it could only guess at."""

from __future__ import annotations

import csv
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Literal, NamedTuple, TextIO

from toptwo._core.numerics.buffer import Tally
from toptwo._engine.families import _Family
from toptwo._engine.labels import Label
from toptwo._utils.validation import MAX_ARMS, MAX_SAMPLES, Floats, show

_SEPARATORS = ",;\t"
_HEADER_SEARCH = 100  # lines
_LONGEST_LINE = 10_000_000  # characters
_LINES_REPORTED = 5
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_NUMBER_WITH_COMMA = re.compile(r"[+-]?[\d.,]*\d,\d[\d.,]*(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_TOTAL_WORDS = r"(grand |sub-? ?)?totals?|totaal|totale|sum|summe|gesamt"
# These words never name an arm. The others might, so they are suspect only on a single row.
_TOTAL = re.compile(rf"({_TOTAL_WORDS}):?", re.IGNORECASE)
_SUMMARY = re.compile(
    rf"(mean|average|avg|median|overall|all|all arms):?|({_TOTAL_WORDS}) .*|.* ({_TOTAL_WORDS}):?",
    re.IGNORECASE,
)


class Columns(NamedTuple):
    """The names of the columns to read. See `EmpiricalArms.from_csv`."""

    arm: str
    reward: str
    count_column: str | Literal[False] | None


@dataclass
class Table:
    """Each arm's distinct rewards and their counts, and the rows that had no reward."""

    labels: list[Label] = field(default_factory=list)
    distributions: list[tuple[Floats, Floats]] = field(default_factory=list)
    n_skipped: int = 0
    first_skipped: list[int] = field(default_factory=list)

    def skipped_report(self) -> str:
        """Say which rows were left out."""
        lines = ", ".join(map(str, self.first_skipped))
        more = ", ..." if self.n_skipped > len(self.first_skipped) else ""
        plural = "s" if self.n_skipped > 1 else ""
        return (
            f"Left out {self.n_skipped:,} row{plural} with an empty reward "
            f"(line{plural} {lines}{more})."
        )


class _Layout(NamedTuple):
    separator: str
    header_line: int
    arm: int
    reward: int
    count_column: int | None
    width: int  # up to the last column that has a name
    names: list[str]


def read_table(
    path: str | os.PathLike[str],
    columns: Columns,
    family: _Family,
    encoding: str,
    known_labels: Sequence[str] = (),
) -> Table:
    """Read a table of results. A known label is never taken for a totals row."""
    name = os.fspath(path)
    _check_columns(columns)
    try:
        with open(name, encoding=encoding, newline="") as file:
            if file.buffer.peek(4)[:4] in _WORKBOOK_SIGNATURES:  # type: ignore[attr-defined]
                raise ValueError("this is a workbook or an archive. Save the sheet as CSV.")
            lines = _lines(file)
            layout, rest = _find_header(lines, columns)
            return _RowReader(layout, family, known_labels).read(chain(rest, lines))
    except UnicodeError:
        raise ValueError(
            f"{name} is not {encoding} text. Save it as CSV UTF-8, or name its encoding with "
            "--encoding or encoding=, such as cp1252 or utf-16."
        ) from None
    except LookupError:
        raise ValueError(f"Unknown encoding {show(encoding)}. Try utf-8 or cp1252.") from None
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _check_columns(columns: Columns) -> None:
    given = {"arm": columns.arm, "reward": columns.reward}
    if columns.count_column is not None and columns.count_column is not False:
        given["count"] = columns.count_column
    for argument, value in given.items():
        if not isinstance(value, str):
            raise TypeError(f"{argument} must be the name of a column, got {show(value)}.")
    if len(set(map(_key, given.values()))) < len(given):
        raise ValueError(f"Each of {', '.join(given)} needs a column of its own, got {given}.")


def _key(text: str) -> str:
    """Return a name without letter case, spacing, invisible characters or a final stop."""
    words = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return "".join(filter(str.isprintable, words)).rstrip(". ").lstrip()


def clean_label(cell: str) -> str:
    """Return an arm's label, the same whichever way its accents were encoded."""
    return unicodedata.normalize("NFC", cell.strip())


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            raise ValueError(f"a line is over the limit of {_LONGEST_LINE:,} characters.")
        yield line


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _find_header(lines: Iterator[str], columns: Columns) -> tuple[_Layout, list[str]]:
    """Return the layout, and the lines after the header that have been read already."""
    head = [line.removeprefix("\ufeff") for line in islice(lines, _HEADER_SEARCH)]
    if not "".join(head).strip():
        raise ValueError("the file is empty.")
    if "\0" in head[0]:
        raise ValueError("this is not plain text. If it is UTF-16, name that encoding.")
    wanted = {_key(columns.arm), _key(columns.reward)}
    nearest: list[str] = []
    for number, line in enumerate(head, start=1):
        for separator in _SEPARATORS:
            cells = _split(line, separator)
            names = [_key(cell) for cell in cells]
            if wanted <= set(names):
                layout = _lay_out(names, separator, number, columns)
                _check_title(head[: number - 1], layout)
                return layout, head[number:]
            if wanted & set(names) or (len(cells) > 1 and all(names) and not nearest):
                nearest = cells
    found = f" The nearest has {show(nearest)}." if nearest else ""
    raise ValueError(
        f"no header row has the columns {show(columns.arm)} and {show(columns.reward)}.{found} "
        "The table needs one result a row, with commas, semicolons or tabs between its columns. "
        "Name them with --arm and --reward, or arm= and reward=."
    )


def _lay_out(names: list[str], separator: str, line: int, columns: Columns) -> _Layout:
    def position(name: str) -> int:
        if names.count(_key(name)) != 1:
            problem = "more than one column" if _key(name) in names else "no column"
            raise ValueError(f"line {line}: the header has {problem} called {show(name)}.")
        return names.index(_key(name))

    arm, reward = position(columns.arm), position(columns.reward)
    count = position(columns.count_column) if isinstance(columns.count_column, str) else None
    if columns.count_column is None and "count" in set(names) - {names[arm], names[reward]}:
        raise ValueError(
            f"line {line}: does the column 'count' say how many times each row's result came up? "
            "If so, pass --count count (count='count'). If it counts something else, pass "
            "--no-count (count=False)."
        )
    width = max(place for place, name in enumerate(names, start=1) if name)
    return _Layout(separator, line, arm, reward, count, width, names)


def _check_title(lines: list[str], layout: _Layout) -> None:
    # Sorting a sheet together with its header leaves results above it.
    for number, line in enumerate(lines, start=1):
        cells = _split(line, layout.separator)
        if len(cells) >= layout.width and cells[layout.arm].strip():
            try:
                float(cells[layout.reward])
            except ValueError:
                continue
            raise ValueError(
                f"line {number}: {show(cells)} looks like a result, but the header is below it, "
                f"on line {layout.header_line}. Move the header up, or remove this title."
            )


class _RowReader:
    """Reads the rows under the header."""

    def __init__(self, layout: _Layout, family: _Family, known_labels: Sequence[str]) -> None:
        self.layout, self.family, self.known_labels = layout, family, set(known_labels)
        self.last_needed = max(layout.arm, layout.reward, layout.count_column or 0)
        self.tallies: dict[str, Tally] = {}
        self.first_seen: dict[str, tuple[str, int]] = {}  # by key: the spelling and its line
        self.suspects: Counter[str] = Counter()  # the rows of labels that may be summaries
        self.table = Table()

    def read(self, lines: Iterator[str]) -> Table:
        layout = self.layout
        rows = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True)
        line = layout.header_line + 1
        try:
            for cells in rows:
                self.add_row(cells, line)
                line = layout.header_line + rows.line_num + 1
        except csv.Error as error:
            raise ValueError(f"line {line}: {error}. Look for a stray quotation mark.") from None
        except UnicodeError:
            raise
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None

        for label, n_rows in self.suspects.items():
            if n_rows == 1:
                raise ValueError(f"line {self.first_seen[_key(label)][1]}: {_totals_row(label)}")
        self.table.labels = list(self.tallies)
        self.table.distributions = [tally.distribution() for tally in self.tallies.values()]
        if sum(counts.sum() for _, counts in self.table.distributions) > MAX_SAMPLES:
            raise ValueError(f"the counts add up to more than the limit of {MAX_SAMPLES:,}.")
        return self.table

    def add_row(self, cells: list[str], line: int) -> None:
        layout = self.layout
        if len(cells) != len(layout.names) or len(cells) != layout.width:
            if not "".join(cells).strip():
                return
            self.check_width(cells)
        label, reward = clean_label(cells[layout.arm]), cells[layout.reward].strip()
        tally = self.tallies.get(label)
        if tally is None:
            if not label and not reward:
                return
            tally = self.add_arm(label, reward, line)
        if label in self.suspects:
            self.suspects[label] += 1
        if not reward:
            self.table.n_skipped += 1
            if self.table.n_skipped <= _LINES_REPORTED:
                self.table.first_skipped.append(line)
            return
        value = _parse_number("reward", reward)
        if not self.family._accepts(value):
            if self.suspects[label] == 1:
                raise ValueError(_totals_row(label))
            raise self.family._refusal(value, f"the reward of arm {show(label)}")
        count = 1 if layout.count_column is None else _parse_count(cells[layout.count_column])
        if count:
            tally.add(value, count)

    def check_width(self, cells: list[str]) -> None:
        layout = self.layout
        if len(cells) <= self.last_needed:
            raise ValueError(
                f"the row {show(cells)} has too few cells for the header's {layout.width}. "
                "Remove it if it is a note."
            )
        # A decimal comma pushes cells to the right, maybe into an empty column before the end.
        may_be_shifted = (
            layout.separator == ","
            and len(cells) > len(layout.names)
            and layout.reward + 1 < layout.width
            and cells[layout.reward + 1].strip().isdigit()
        )
        if may_be_shifted or "".join(cells[layout.width :]).strip():
            raise ValueError(
                f"the row {show(cells)} has more cells than the header's {layout.width}. Write "
                "numbers with a decimal point, not a decimal comma or thousands separator, and "
                "quote text that has the separator in it."
            )

    def add_arm(self, label: str, reward: str, line: int) -> Tally:
        names, key = self.layout.names, _key(label)
        if not label:
            raise ValueError(
                f"the reward {show(reward)} has no arm. Fill in the arm on every row, and remove "
                "any totals row."
            )
        if (key, _key(reward)) == (names[self.layout.arm], names[self.layout.reward]):
            raise ValueError("the header is repeated here. Keep only the first one.")
        if "\n" in label or "\r" in label:
            raise ValueError(f"the arm {show(label)} spans lines. Look for a stray quotation mark.")
        if key in self.first_seen:
            other, other_line = self.first_seen[key]
            raise ValueError(
                f"the arms {show(label)} and {show(other)} (line {other_line}) differ only in "
                "letter case, spacing or a final stop. Spell them alike, or rename one."
            )
        if len(self.tallies) == MAX_ARMS:
            raise ValueError(f"there are more arms than the limit of {MAX_ARMS:,}.")
        if label not in self.known_labels:
            if _TOTAL.fullmatch(label):
                raise ValueError(_totals_row(label))
            if _SUMMARY.fullmatch(label):
                self.suspects[label] = 0
        self.first_seen[key] = label, line
        tally = self.tallies[label] = Tally()
        return tally


def _totals_row(label: str) -> str:
    return (
        f"{show(label)} looks like a totals row, not an arm. Remove the row. If it is an arm, "
        "rename it."
    )


def _parse_number(column: str, cell: str) -> float:
    try:
        if "_" not in cell:  # float() would read 1_000
            return float(cell)
    except ValueError:
        if _NUMBER_WITH_COMMA.fullmatch(cell):
            raise ValueError(
                f"the {column} {show(cell)} has a decimal comma or a thousands separator. Write "
                "numbers with a decimal point and no grouping, as in 1234.5."
            ) from None
    raise ValueError(
        f"the {column} {show(cell)} is not a number. Write it plainly, as in 1234.5. "
        "Only a reward may be left empty."
    )


def _parse_count(cell: str) -> float:
    cell = cell.strip()
    if _GROUPED_THOUSANDS.fullmatch(cell):
        raise ValueError(
            f"the count {show(cell)} may have a thousands separator. Write it with digits alone."
        )
    count = _parse_number("count", cell)
    if not (0 <= count <= MAX_SAMPLES and count.is_integer()):
        raise ValueError(
            f"the count {show(cell)} must be a whole number from 0 to the limit of {MAX_SAMPLES:,}."
        )
    return count
