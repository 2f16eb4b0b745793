"""scikit-learn's `cv_results_`, which has a row for each candidate and a column for each split."""

from __future__ import annotations

import re

from toptwo._read.tables.cells import Cell, Layout, Row, Sheet, key

from .preset import METRICS, Record

_SPLIT = re.compile(r"split(\d+)_test_(.+)")


def is_cv_header(row: Row) -> bool:
    """Tell whether a row is the header of such a table."""
    names = [str(cell).strip().lower() for cell in row.cells]
    return "params" in names and any(map(_SPLIT.fullmatch, names))


def cv_records(sheet: Sheet, header: Row) -> list[Record]:
    """Return a record for each candidate and split."""
    names = list(map(key, header.cells))
    labels = [at for at, name in enumerate(names) if re.fullmatch("params|iter|param_.+", name)]
    splits = {at: match for at, name in enumerate(names) if (match := _SPLIT.fullmatch(name))}
    metrics = tuple(dict.fromkeys(match[2] for match in splits.values()))
    records: list[Record] = []
    for block in sheet.blocks(Layout(header, [*labels, *splits], [], [])):
        columns: dict[int, list[Cell]] = {}
        for at, cells in block.columns.items():
            distinct, codes = cells.distinct()
            columns[at] = [distinct[code] for code in codes]
        for row in range(len(block.lines)):
            own, by_split = {names[at]: columns[at][row] for at in labels}, dict[str, Record]()
            for at, match in splits.items():
                record = by_split.setdefault(match[1], own | {"split": match[1], METRICS: metrics})
                record[match[2]] = columns[at][row]
            records += by_split.values()
    return records
