"""The one way in for users' tables. It refuses what it could only guess at.

Readers yield cells, shapes turn cells into rows of numbers, and the validator checks those.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack

from toptwo._engine.families.base import _Family

from .readers import open_sheets
from .request import Request
from .shapes import read_rows
from .tools.flags import tool_of
from .validator import Table, validate


def read_table(paths: Sequence[str | os.PathLike[str]], request: Request, family: _Family) -> Table:
    """Read one table from one or more files."""
    where = [(name, value) for name, values in request.where.items() for value in values]
    with ExitStack() as files:
        sheets = open_sheets([os.fspath(path) for path in paths], request, files)
        given = {"reward": request.columns.get("reward"), "arm": request.arm, "where": where}
        tool_of(sheets, given | {"maximize": True})
        return validate(read_rows(sheets, request, family), request, family)
