"""A report as text, Markdown or CSV. Users' text stays text in each."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from toptwo._utils.text import format_table, printable

from .document import Document

# Besides Markdown's own marks: GitHub's mathematics, mentions, issue numbers, emoji and bare links.
_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>|~$&#@!]|:(?=\S)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )")
# GitHub links mentions and issues, and draws emoji, after it has dropped the backslashes.
# A space of no width after the first mark stops that.
_GITHUB_MARKS = re.compile(r"@(?=\w)|#(?=\d)|\bGH-(?=\d)|:(?=[\w+-]+:)", re.IGNORECASE)
_FORMULA_STARTS = "=", "+", "-", "@"


def _joined(paragraphs: Iterable[Iterable[str]], separator: str = "\n") -> str:
    return "\n\n".join(filter(None, map(separator.join, paragraphs)))


def as_text(document: Document) -> str:
    """Return it for a terminal."""
    warnings = [f"Warning: {each}" for each in document.warnings]
    first, *rest = document.paragraphs or [[]]
    return _joined(
        [
            document.preface,
            [document.decision, *warnings, *first],
            *rest,
            [format_table(document.header, document.rows), *document.notes],
            document.next_steps,
            document.footer,
        ]
    )


def _escaped(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", _GITHUB_MARKS.sub("\\g<0>\u200b", text))


def as_markdown(document: Document) -> str:
    """Return it for a pull request."""
    rule = [":--", *["--:"] * (len(document.header) - 1)]
    rows = [
        map(_escaped, document.header),
        rule,
        *(
            [each if re.fullmatch(r"[-+]?[\d.,]*%?", each) else _escaped(each) for each in row]
            for row in document.rows
        ),
    ]
    before, after = (
        [" ".join(map(_escaped, each)) for each in part]
        for part in ([document.preface], [document.notes, document.next_steps])
    )
    parts = [
        *before,
        f"**{_escaped(document.decision)}**",
        *(f"> **Warning:** {_escaped(each)}" for each in document.warnings),
        *(" ".join(map(_escaped, each)) for each in document.paragraphs),
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        *after,
        "\n".join(f"- {_escaped(each)}" for each in document.footer),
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
