"""A report as text, Markdown or CSV. A user's label is never taken for markup or a formula."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from toptwo._report.document import BAR, Bar, Cell, Document, Word
from toptwo._utils.text import format_table, printable

# Besides Markdown's own marks: GitHub's mathematics, mentions, issue numbers, emoji and bare links.
_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>|~$&#@!]|:(?=\S)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )")
# GitHub links mentions and issues, and draws emoji, after it has dropped the backslashes.
# A space of no width after the first mark stops that.
_GITHUB_MARKS = re.compile(r"@(?=\w)|#(?=\d)|\bGH-(?=\d)|:(?=[\w+-]+:)", re.IGNORECASE)
_FORMULA_STARTS = "=", "+", "-", "@"
_HALF_BAR = 8  # characters on each side of 0
_COLOURS = {"good": "\x1b[32m", "bad": "\x1b[31m", "open": "\x1b[2m"}
_DOTS = {
    "good": "\N{LARGE GREEN CIRCLE}",
    "bad": "\N{LARGE RED CIRCLE}",
    "open": "\N{MEDIUM WHITE CIRCLE}",
}


def _joined(paragraphs: Iterable[Iterable[str]], separator: str = "\n") -> str:
    return "\n\n".join(filter(None, map(separator.join, paragraphs)))


def _drawn(bar: Bar, blank: str) -> str:
    """Draw an interval in characters. It touches the mark for 0 only if it includes 0."""

    def place(value: float) -> int:
        steps = math.ceil(min(abs(value), 1) * _HALF_BAR)
        return _HALF_BAR + (steps if value > 0 else -steps)

    marks, first, last = [blank] * (2 * _HALF_BAR + 1), place(bar.low), place(bar.high)
    marks[first : last + 1] = "-" * (last + 1 - first)
    marks[_HALF_BAR] = "+" if first <= _HALF_BAR <= last else "|"
    if not math.isnan(bar.centre):
        marks[place(bar.centre)] = "o"
    if bar.low == -math.inf:
        marks[0] = "<"
    if bar.high == math.inf:
        marks[-1] = ">"
    return "".join(marks)


def _plain(cell: Cell) -> str:
    if isinstance(cell, Bar):
        return _drawn(cell, " ")
    return cell.text if isinstance(cell, Word) else cell


def _table(document: Document, in_colour: bool) -> str:
    has_bars = any(isinstance(cell, Bar) for row in document.rows for cell in row)
    bars = len(document.header) - 1 - document.header[::-1].index(BAR) if has_bars else None
    header = [
        x.center(2 * _HALF_BAR + 1) if at == bars else x for at, x in enumerate(document.header)
    ]
    first, *lines = format_table(header, [list(map(_plain, x)) for x in document.rows]).split("\n")
    for at, row in enumerate(document.rows if in_colour else ()):
        for word in (cell for cell in row if isinstance(cell, Word)):
            before, _, after = lines[at].rpartition(word.text)
            lines[at] = f"{before}{_COLOURS[word.tone]}{word.text}\x1b[0m{after}"
    return "\n".join([first, *lines])


def as_text(document: Document, in_colour: bool = False) -> str:
    """Return the report as text for a terminal."""
    return _joined(
        [
            document.preface,
            [document.decision, *(f"Warning: {each}" for each in document.warnings)],
            [_table(document, in_colour), *document.notes],
            [*document.grounds, *document.next_steps, *document.footer],
        ]
    )


def _escaped(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", _GITHUB_MARKS.sub("\\g<0>\u200b", text))


def _markdown_cell(cell: Cell) -> str:
    if isinstance(cell, Bar):
        return "`" + _drawn(cell, ".").replace("|", ":") + "`"
    if isinstance(cell, Word):
        return f"{_DOTS[cell.tone]} {_escaped(cell.text)}"
    return cell if re.fullmatch(r"[-+]?[\d.,]*%?", cell) else _escaped(cell)


def as_markdown(document: Document) -> str:
    """Return the report as Markdown, as for a pull request."""
    rule = [":--", *(":-:" if name == BAR else "--:" for name in document.header[1:])]
    rows = [map(_escaped, document.header), rule, *(map(_markdown_cell, x) for x in document.rows)]
    after = document.notes, document.grounds, document.next_steps
    parts = [
        " ".join(map(_escaped, document.preface)),
        f"**{_escaped(document.decision)}**",
        *(f"> **Warning:** {_escaped(each)}" for each in document.warnings),
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        *(" ".join(map(_escaped, each)) for each in after),
        "\n".join(f"- {_escaped(each)}" for each in (*document.details, *document.footer)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _csv_cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else value + 0.0
    if not isinstance(value, str):
        return value
    # A spreadsheet would run a cell that starts like a formula.
    guard = "'" if value.lstrip().startswith(_FORMULA_STARTS) else ""
    return guard + printable(value)


def csv_lines(rows: Iterable[Iterable[Any]]) -> str:
    """Return rows of data, for a spreadsheet."""
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(map(_csv_cell, row) for row in rows)
    return file.getvalue()


def as_csv(columns: Mapping[str, Sequence[Any]]) -> str:
    """Return a table of data with its header."""
    return csv_lines([columns, *zip(*columns.values(), strict=True)])
