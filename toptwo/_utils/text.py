"""Users' text and aligned tables, for terminals and plots."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence


def printable(text: object) -> str:
    """Return text with its control characters escaped, so that it stays text."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Align rows of cells: the first column to the left, and the others to the right."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for name, *cells in rows:
        line = name + " " * (widths[0] - _width(name))
        for cell, width in zip(cells, widths[1:], strict=True):
            line += " " * (2 + width - _width(cell)) + cell
        lines.append(line.rstrip())
    return "\n".join(lines)
