"""The cells, rows and sheets that every reader yields, whatever the file's format."""

from __future__ import annotations

import datetime
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from toptwo._utils.validation import Floats

HEADER_SEARCH = 100  # rows


class Native(NamedTuple):
    """A number that the file stores as one, so that its point is a decimal point."""

    text: str

    def __str__(self) -> str:
        return self.text


Cell: TypeAlias = str | Native


def as_cell(value: object) -> Cell:
    """Return a library's value as a cell."""
    match value:
        case str() | Native():
            return value
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float() | int() | Decimal():
            return Native(str(value).removesuffix(".0"))
        case datetime.datetime(hour=0, minute=0, second=0, microsecond=0):
            return str(value.date())
    return str(value)


def key(cell: Cell) -> str:
    """Return a name in the form in which names are compared.

    That form ignores letter case, extra spaces, invisible characters and a full stop at the end.
    """
    words = " ".join(unicodedata.normalize("NFKC", str(cell)).casefold().split())
    return "".join(filter(str.isprintable, words)).rstrip(". ").lstrip()


def clean_label(cell: Cell) -> str:
    """Return an arm's label, the same whichever way its accents were encoded."""
    return unicodedata.normalize("NFC", str(cell).strip())


def as_label(value: object) -> str:
    """Return a value of a frame or an option as the label that a file would have for it."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    return clean_label(as_cell(value))


def is_blank(cells: Sequence[Cell]) -> bool:
    """Tell whether there is nothing but space."""
    return not "".join(map(str, cells)).strip()


class Cells(ABC):
    """The cells of one column, in some consecutive rows."""

    @abstractmethod
    def distinct(self) -> tuple[list[Cell], NDArray[np.int32]]:
        """Return the different cells in the order first seen, and each row's place among them."""

    @abstractmethod
    def take(self, rows: NDArray[np.intp]) -> Cells:
        """Return those rows alone."""

    def plain_numbers(self, with_points: bool) -> Floats | None:
        """Return the numbers, if all are written plainly and there is a quick way to read them."""
        return None

    @classmethod
    def number_labels(
        cls, pieces: Sequence[Cells], rows: NDArray[np.intp] | slice
    ) -> tuple[Sequence[str], NDArray[np.int32]] | None:
        """Return the distinct labels in some rows of a column, and each row's place among them.

        Return None if this kind of cell has no quick way to find them.
        """
        return None


class ListedCells(Cells):
    """Cells as Python objects."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.cells = cells

    def distinct(self) -> tuple[list[Cell], NDArray[np.int32]]:
        """See `Cells`."""
        places = {cell: place for place, cell in enumerate(dict.fromkeys(self.cells))}
        codes = np.fromiter(map(places.__getitem__, self.cells), np.int32, len(self.cells))
        return list(places), codes

    def take(self, rows: NDArray[np.intp]) -> Cells:
        """See `Cells`."""
        return ListedCells([self.cells[row] for row in rows.tolist()])


class Block(NamedTuple):
    """Some rows of a sheet: their line numbers, and the columns asked for, by position."""

    lines: NDArray[np.int32]
    columns: dict[int, Cells]


class Row(NamedTuple):
    """A row near the top of a sheet."""

    line: int
    last_line: int
    cells: Sequence[Cell]
    separator: str = ""

    @property
    def width(self) -> int:
        """The number of cells up to the last that is not blank."""
        filled = (place for place, cell in enumerate(self.cells, 1) if str(cell).strip())
        return max(filled, default=0)


class Layout(NamedTuple):
    """The header, and the positions of the columns to read."""

    header: Row
    labels: list[int]
    numbers: list[int]
    optional: list[int]  # columns that a short row may lack
    has_words: bool = False  # whether a result may be a word, such as Y or N


class Sheet(ABC):
    """One table: that of a file, or one sheet of a workbook."""

    unit = "line"
    may_have_title = True
    measures: frozenset[str] = frozenset()  # the keys of columns that are known to be measurements

    def __init__(self, path: str, name: str | None = None) -> None:
        self.path, self.name = path, name
        self.left_out: list[str] = []  # sentences on what the file has and the table does not

    def __str__(self) -> str:
        file = "standard input" if self.path == "-" else self.path
        return file if self.name is None else f"{file}, sheet {self.name!r}"

    def place(self, line: int) -> str:
        """Say where a row is. The header of a frame comes before its row 0, and has no number."""
        return f"{self}: {self.unit} {line}" if line >= 0 else str(self)

    @abstractmethod
    def tops(self) -> list[list[Row]]:
        """Return the first rows that are not blank, once for each possible separator."""

    @abstractmethod
    def blocks(self, layout: Layout) -> Iterator[Block]:
        """Yield the rows under the header."""


def block_of(lines: Sequence[int], rows: Sequence[Sequence[Any]], layout: Layout) -> Block:
    """Return rows of cells, which have all the columns wanted, as a block."""
    columns: dict[int, Cells] = {
        place: ListedCells([row[place] for row in rows])
        for place in {*layout.labels, *layout.numbers, *layout.optional}
    }
    return Block(np.array(lines, np.int32), columns)


def value_key(cell: object) -> str:
    """Return a value as a filter compares it. A column with gaps may write 2021 as 2021.0."""
    text = key(str(cell))
    return text.removesuffix(".0") if text.removesuffix(".0").lstrip("-").isdigit() else text


def sheet_names(sheets: Sequence[Sheet]) -> list[str]:
    """Return a name for each sheet, for use as the label of an arm.

    It is the name of the file, or of the sheet if the file has several. If two such names are
    alike, the whole paths are used.
    """
    paths = Counter(sheet.path for sheet in sheets)
    stems = [Path(sheet.path.removesuffix(".gz")).with_suffix("") for sheet in sheets]
    names = [
        sheet.name if sheet.name and paths[sheet.path] > 1 else stem.name
        for sheet, stem in zip(sheets, stems, strict=True)
    ]
    if len(set(map(key, names))) < len(names):
        names = [
            stem.as_posix() + (f" {name}" if paths[sheet.path] > 1 else "")
            for sheet, stem, name in zip(sheets, stems, names, strict=True)
        ]
    if len(set(names)) < len(names):
        raise ValueError(
            "The names of two files differ only in their endings, so both would get the same arm's "
            "name. Rename one of them."
        )
    return list(map(clean_label, names))
