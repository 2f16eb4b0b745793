"""Counting the cells that a workbook's sheets would take in memory, before they are read.

The library builds the whole rectangle from a sheet's first cell with a value to its last. If that
is too large, it aborts the process.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from xml.parsers import expat

_ROW_OR_CELL = re.compile(rb"<(?:\w+:)?(row|c)((?:\s[^>]*?)?)(/?)>(?=(\s*</)?)")
_ADDRESS = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,7})(\d{1,10})["']""")
_TEXT_A_CELL = 64  # characters that take about as much memory as a cell


def _area(places: Iterable[tuple[int, int]]) -> int:
    top = left = 2**63
    bottom = right = -1
    for row, column in places:
        if not (top <= row <= bottom and left <= column <= right):
            top, bottom = min(top, row), max(bottom, row)
            left, right = min(left, column), max(right, column)
    return max(bottom - top + 1, 0) * max(right - left + 1, 0)


def xlsx_cells(xml: bytes) -> int:
    """Return how many cells one .xlsx sheet spans. A cell with only a style is ignored."""

    def places() -> Iterator[tuple[int, int]]:
        row = column = 0
        for match in _ROW_OR_CELL.finditer(xml):
            tag, attributes, is_empty, ends_at_once = match.groups()
            row, column = (row + 1, 0) if tag == b"row" else (row, column + 1)
            if address := _ADDRESS.search(attributes):
                row, column = int(address[2]), 0
                for letter in address[1].upper():
                    column = 26 * column + letter - ord("A") + 1
            if tag == b"c" and not is_empty and not ends_at_once:
                yield row, column

    return _area(places())


class _OpenDocument:
    """Counts the cells of all the sheets in an .ods file, where a row or a cell may be repeated."""

    def __init__(self) -> None:
        self.n_cells = 0
        self.row = self.column = self.n_rows = self.n_copies = 0
        self.top, self.bottom, self.width = -1, 0, 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self.end_sheet()
        elif tag == "table:table-row":
            self.row, self.column = self.row + self.n_rows, 0
            self.n_rows = int(attributes.get("table:number-rows-repeated", 1))
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            n_columns = int(attributes.get("table:number-columns-repeated", 1))
            self.column, self.n_copies = self.column + n_columns, n_columns * self.n_rows
            if any(name.startswith("office:") or name == "table:formula" for name in attributes):
                self.top = self.row if self.top < 0 else self.top
                self.bottom, self.width = self.row + self.n_rows, max(self.width, self.column)
                self.text(attributes.get("office:string-value", ""))

    def text(self, text: str) -> None:
        self.n_cells += len(text) * self.n_copies // _TEXT_A_CELL

    def end_sheet(self) -> None:
        self.n_cells += (self.bottom - self.top) * self.width
        self.row, self.n_rows, self.top, self.bottom, self.width = 0, 0, -1, 0, 0


def ods_cells(xml: bytes) -> int:
    """Return the number of cells that all the sheets of an .ods file span."""
    counter, parser = _OpenDocument(), expat.ParserCreate()
    parser.StartElementHandler, parser.CharacterDataHandler = counter.start, counter.text
    parser.Parse(xml, True)
    counter.end_sheet()
    return counter.n_cells
