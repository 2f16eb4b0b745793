"""Workbooks, read by python-calamine."""

from __future__ import annotations

import io
import os
import posixpath
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from toptwo._read.tables.cells import Sheet, as_cell, key
from toptwo._read.tables.grid import MOST_CELLS, GridSheet
from toptwo._read.tables.numbers import is_missing, is_numeric
from toptwo._read.tables.request import Request
from toptwo._utils.validation import show

from .workbook_size import ods_cells, xlsx_cells

LARGEST_WORKBOOK = 200_000_000  # bytes, packed or unpacked

_ERROR_TYPE = re.compile(rb"""(<(?:\w+:)?c\s(?:[^>]*?\s)?t=["'])e(?=["'])""")
_EMPTY_ERROR = re.compile(rb' office:string-value=""(?=[^>]*value-type="error")')


def read_workbook(path: str, request: Request) -> list[Sheet]:
    """Return the sheet of that name, or else all that are visible and may hold results."""
    wanted = request.sheet
    if os.path.getsize(path) > LARGEST_WORKBOOK:
        raise _refusal(path, f"is over {_size_limit()}")
    content = io.BytesIO(Path(path).read_bytes())
    sizes: dict[str | None, int] = {}
    if content.getvalue().startswith(b"PK"):
        content, sizes = _prepared(path, content)
    _check_cells(path, sizes.get(None, 0))
    with _explaining(path):
        book = CalamineWorkbook.from_filelike(content)
    listed = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        names = [each.name for each in listed if each.visible == SheetVisibleEnum.Visible]
    else:
        names = [each.name for each in listed if key(each.name) == key(wanted)]
        if len(names) != 1:
            known = ", ".join(show(each.name) for each in listed)
            raise ValueError(f"{path} has no sheet called {show(wanted)}. It has {known}.")
    _check_cells(path, sum(sizes.get(name, 0) for name in names))
    sheets = []
    for name in names:
        with _explaining(path):
            found = book.get_sheet_by_name(name)
            sheets.append(GridSheet(path, name, found.to_python(), (found.start or (0, 0))[0] + 1))
    if not any(sheet.rows for sheet in sheets):
        raise ValueError(f"{path}: the {'sheet' if wanted else 'file'} is empty.")
    tables = [sheet for sheet in sheets if sheet.rows and not _is_note(sheet, request)]
    return list(tables or sheets)


def _is_note(sheet: GridSheet, request: Request) -> bool:
    """Tell whether the sheet holds only text, such as notes.

    A sheet that has a header and no results yet is not a note.
    """
    columns = set(map(key, request.columns.values()))
    # Results that are labels are text too, so only a header tells them from a note.
    headers = sheet.tops()[0][: 1 if request.success is None else None]
    if columns and any(columns <= set(map(key, row.cells)) for row in headers):
        return False
    cells = (as_cell(value) for _, row in sheet.rows for value in row)
    is_header = len(sheet.rows) == 1 and sum(value != "" for value in sheet.rows[0][1]) > 1
    return not is_header and not any(
        is_numeric(cell) or (is_missing(cell) and key(cell)) for cell in cells
    )


def _size_limit() -> str:
    return f"the limit of {LARGEST_WORKBOOK // 10**6} MB for a workbook"


def _refusal(path: str, problem: str) -> ValueError:
    return ValueError(f"{path} {problem}. Save the results as CSV or Parquet.")


def _check_cells(path: str, n_cells: int) -> None:
    if n_cells > MOST_CELLS:
        raise _refusal(
            path,
            f"spans more than the limit of {MOST_CELLS:,} cells, counting the empty cells between "
            "its values",
        )


def _prepared(path: str, content: io.BytesIO) -> tuple[io.BytesIO, dict[str | None, int]]:
    """Return a copy of the archive with its error cells as text, and the sizes of its sheets.

    The library would read an error cell, such as #N/A, as empty. The sizes are numbers of cells, by
    the sheet's name. The key None has the total for sheets that the library builds all at once.
    """
    with _explaining(path):
        archive = zipfile.ZipFile(content)
    if sum(member.file_size for member in archive.infolist()) > LARGEST_WORKBOOK:
        raise _refusal(path, f"unpacks to over {_size_limit()}")
    sizes: Counter[str | None] = Counter()
    with _explaining(path), zipfile.ZipFile(prepared := io.BytesIO(), "w") as copy:
        owners = _sheet_names(archive)
        for member in archive.infolist():
            with archive.open(member) as packed:  # which also checks the size that it declares
                data, name = packed.read(member.file_size + 1), member.filename
            owner = owners.get(posixpath.basename(name).lower())
            if name == "content.xml":
                sizes[None] += ods_cells(data)
                data = _EMPTY_ERROR.sub(b"", data)
            elif name.endswith("workbook.bin"):
                raise ValueError("it is an .xlsb file, so save it as .xlsx")
            elif b"sheetData" in data or "worksheets/" in name:
                sizes[owner] += xlsx_cells(data)
                data = _ERROR_TYPE.sub(rb"\1str", data)
            copy.writestr(name, data)
    prepared.seek(0)
    return prepared, dict(sizes)


def _sheet_names(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return the name of the sheet that each member of an .xlsx file holds."""
    parts = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
    if not set(parts) <= set(archive.namelist()):
        return {}
    book, links = (ElementTree.fromstring(archive.read(part)) for part in parts)
    targets = {link.get("Id"): posixpath.basename(link.get("Target", "")).lower() for link in links}
    return {
        targets.get(value, ""): sheet.get("name", "")
        for sheet in book.iterfind("{*}sheets/{*}sheet")
        for attribute, value in sheet.items()
        if attribute.endswith("}id")
    }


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
