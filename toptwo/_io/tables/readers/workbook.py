"""Workbooks, read by python-calamine."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from toptwo._io.tables.cells import Sheet, as_cell, key
from toptwo._io.tables.numbers import is_missing, is_numeric
from toptwo._utils.validation import show

from .grid import MOST_CELLS, GridSheet

LARGEST_WORKBOOK = 200_000_000  # bytes, packed or unpacked

_ADDRESS = re.compile(rb"""\sr=["']([A-Za-z]{1,7})(\d{1,10})["']""")


def read_workbook(path: str, wanted: str | None) -> list[Sheet]:
    """Return the sheet of that name, or else all that are visible and may hold results."""
    with open(path, "rb") as file:
        with _explaining(path):
            excess = _excess(file)
        if excess:
            raise ValueError(f"{path} {excess}. Save the results as CSV or Parquet.")
        file.seek(0)
        with _explaining(path):
            book = CalamineWorkbook.from_filelike(file)
    listed = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        names = [each.name for each in listed if each.visible == SheetVisibleEnum.Visible]
    else:
        names = [each.name for each in listed if key(each.name) == key(wanted)]
        if len(names) != 1:
            known = ", ".join(show(each.name) for each in listed)
            raise ValueError(f"{path} has no sheet called {show(wanted)}. It has {known}.")
    sheets = []
    for name in names:
        with _explaining(path):
            found = book.get_sheet_by_name(name)
            sheets.append(GridSheet(path, name, found.to_python(), (found.start or (0, 0))[0] + 1))
    if not any(sheet.rows for sheet in sheets):
        raise ValueError(f"{path}: the {'sheet' if wanted else 'file'} is empty.")
    return [sheet for sheet in sheets if sheet.rows and not _is_note(sheet)] or list(sheets)


def _is_note(sheet: GridSheet) -> bool:
    """Tell whether the sheet is text alone, and more than a header that awaits its results."""
    cells = (as_cell(value) for _, row in sheet.rows for value in row)
    is_header = len(sheet.rows) == 1 and sum(value != "" for value in sheet.rows[0][1]) > 1
    return not is_header and not any(
        is_numeric(cell) or (is_missing(cell) and key(cell)) for cell in cells
    )


def _excess(file: BinaryIO) -> str | None:
    """Say which limit the workbook is past. The library would run out of memory finding out."""
    too_large = f"the limit of {LARGEST_WORKBOOK // 10**6} MB for a workbook"
    if os.fstat(file.fileno()).st_size > LARGEST_WORKBOOK:
        return f"is over {too_large}"
    if file.read(2) != b"PK":
        return None
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_WORKBOOK:
            return f"unpacks to over {too_large}"
        n_cells = 0
        for member in archive.infolist():
            with archive.open(member) as packed:  # which also checks the size that it declares
                n_cells += _area(packed.read(member.file_size + 1))
    if n_cells > MOST_CELLS:
        return f"spans more than the limit of {MOST_CELLS:,} cells, counting the empty ones"
    return None


def _area(xml: bytes) -> int:
    """Return the cells from A1 to the furthest row and column, all of which the library stores."""
    last_column, last_row = (0, b""), 0
    for match in _ADDRESS.finditer(xml):
        letters, row = match.groups()
        last_column = max(last_column, (len(letters), letters.upper()))
        last_row = max(last_row, int(row))
    places = enumerate(reversed(last_column[1]))
    return last_row * sum((letter - ord("A") + 1) * int(26**place) for place, letter in places)


@contextmanager
def _explaining(path: str) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:  # a panic in the library is not an Exception
        raise ValueError(
            f"{path} cannot be read as a workbook ({error}). If it is text, end its name in .csv."
        ) from None
