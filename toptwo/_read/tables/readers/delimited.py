"""Reading CSV and other delimited text.

The csv module splits the text. In a large file, Arrow splits the stretches whose rows are regular.
"""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any, TextIO

from toptwo._read.tables.cells import HEADER_SEARCH, Block, Layout, Row, Sheet, block_of, is_blank
from toptwo._read.tables.numbers import is_missing, is_numeric
from toptwo._read.tables.totals import TOTAL
from toptwo._utils.validation import show

SEPARATORS = "\t,;|"  # a tab comes first, since it leaves a file of one column unsplit
LONGEST_LINE = 10_000_000  # the most characters in a line, and in a cell
STRETCH = 2**22  # characters
# The csv module takes about as long to split this many characters as Arrow takes to import.
WORTH_ARROW = 2**20


class DelimitedSheet(Sheet):
    """A text file with one of the usual separators."""

    def __init__(self, path: str, file: TextIO) -> None:
        super().__init__(path)
        self.file = file
        self.head = list(islice(self._lines(), HEADER_SEARCH))
        if self.head and "\0" in self.head[0]:
            raise ValueError(
                f"{self}: this is not plain text. If it is UTF-16, name that encoding."
            )

    def _lines(self) -> Iterator[str]:
        while line := self.file.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE:
                raise ValueError(
                    f"{self}: a line is over the limit of {LONGEST_LINE:,} characters."
                )
            yield line

    def tops(self) -> list[list[Row]]:
        """See `Sheet`."""
        return [self._top(separator) for separator in SEPARATORS]

    def _top(self, separator: str) -> list[Row]:
        rows, line = [], 1
        with suppress(csv.Error), _reader(self.head, separator) as reader:
            for cells in reader:
                if not is_blank(cells):
                    rows.append(Row(line, reader.line_num, cells, separator))
                line = reader.line_num + 1
        return rows

    def blocks(self, layout: Layout) -> Iterator[Block]:
        """See `Sheet`."""
        header = layout.header
        # These are words, and must not be mistaken for results.
        names = list(map(str, header.cells))
        self._check_quotes(names, header.line, layout._replace(has_words=False), n_rows=1)
        line, text = header.last_line + 1, "".join(self.head[header.last_line :])
        splitter = None
        while text := text or self.file.read(STRETCH) + next(self._lines(), ""):
            if splitter is None and len(text) >= WORTH_ARROW:
                from .arrow import Splitter

                splitter = Splitter(layout)
            block = None if splitter is None else splitter.split(text, line)
            if block is None:
                block, line = self._split(text, line, layout)
            else:
                line += len(block.lines)
            yield block
            text = ""

    def _split(self, text: str, first_line: int, layout: Layout) -> tuple[Block, int]:
        """Return the rows that begin in the text, and the number of the next line."""
        n_lines = text.count("\n") + (not text.endswith("\n"))
        n_cells, width = len(layout.header.cells), layout.header.width
        lines, rows, line = [], [], first_line
        # A quoted cell may run on past the end of the text.
        with _reader(chain(io.StringIO(text), self._lines()), layout.header.separator) as reader:
            try:
                for cells in reader:
                    following = first_line + reader.line_num
                    if following > line + 1:
                        self._check_quotes(cells, line, layout)
                    if len(cells) > width and _is_marked_as_total(cells, layout):
                        self.left_out.append(f"Left out a row of totals ({self.place(line)}).")
                    elif "".join(cells).strip():
                        if not len(cells) == n_cells == width:
                            self._check_width(cells, line, layout, width)
                            cells += [""] * (n_cells - len(cells))
                        lines.append(line)
                        rows.append(cells)
                    line = following
                    if reader.line_num >= n_lines:
                        break
            except csv.Error as error:
                raise ValueError(
                    f"{self.place(line)}: {error}. Look for a stray quotation mark."
                ) from None
        return block_of(lines, rows, layout), line

    def _check_width(self, cells: list[str], line: int, layout: Layout, width: int) -> None:
        needed = {*layout.labels, *layout.numbers}.difference(layout.optional)
        if len(cells) <= max(needed, default=0):
            raise ValueError(
                f"{self.place(line)}: the row {show(cells)} has too few cells for the header's "
                f"{width}. Remove it if it is a note, or look for a stray quotation mark."
            )
        # A decimal comma pushes cells to the right, maybe into an empty column before the end.
        may_be_shifted = (
            layout.header.separator == ","
            and len(cells) > len(layout.header.cells)
            and any(
                place + 1 < width and place + 1 not in layout.numbers and cells[place + 1].isdigit()
                for place in layout.numbers
            )
        )
        if may_be_shifted or "".join(cells[width:]).strip():
            raise ValueError(
                f"{self.place(line)}: the row {show(cells)} has more cells than the header's "
                f"{width}. Quote any cell that has the separator in it, such as a number with a "
                "decimal comma or a thousands separator."
            )

    def _check_quotes(self, cells: list[str], line: int, layout: Layout, n_rows: int = 2) -> None:
        """Refuse a record of several lines, if a stray quotation mark seems to be the cause.

        That is so if at least `n_rows` of its lines, and at least half of them, look like rows.
        """
        separator = layout.header.separator
        pieces = [each for each in separator.join(cells).split("\n") if each.strip()]
        n_like = sum(_looks_like_row(each.split(separator), cells, layout) for each in pieces)
        if n_like >= n_rows and 2 * n_like >= len(pieces) > 1:
            raise ValueError(
                f"{self.place(line)}: a quoted cell opens here and swallows the next rows of "
                "results. Look for a stray quotation mark or a ditto mark, and remove it."
            )


def _is_marked_as_total(cells: list[str], layout: Layout) -> bool:
    """Tell whether a row has no labels, and says past the header's end that it is a total."""
    mark = "".join(cells[layout.header.width :]).strip()
    return bool(TOTAL.fullmatch(mark)) and not any(cells[at].strip() for at in layout.labels)


def _looks_like_row(piece: list[str], record: list[str], layout: Layout) -> bool:
    numbers = [piece[place] for place in layout.numbers if place < len(piece)]
    needed = {*layout.labels, *layout.numbers}.difference(layout.optional)
    return (
        max(needed, default=0) < len(piece) <= len(layout.header.cells)
        and all(
            is_numeric(cell) or is_missing(cell) or (layout.has_words and cell.strip().isalpha())
            for cell in numbers
        )
        and any(cell.strip() for cell in numbers)
        # A quoted answer from a model may hold lines of numbers. Unlike rows, those have no label.
        and all(
            is_numeric(record[place].split("\n")[0]) or not is_numeric(piece[place])
            for place in layout.labels[:1]
            if place < len(record)
        )
    )


@contextmanager
def _reader(lines: Iterable[str], separator: str) -> Iterator[Any]:
    before = csv.field_size_limit(LONGEST_LINE)
    try:
        yield csv.reader(lines, delimiter=separator, skipinitialspace=True)
    finally:
        csv.field_size_limit(before)
