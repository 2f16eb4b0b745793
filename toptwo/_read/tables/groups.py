"""Columns of labels: the arms, and the items or periods that rows share."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from toptwo._core.numerics.grouping import renumbered
from toptwo._data.groups import Groups

from .cells import Cells, clean_label
from .growing import GrowingArray


class Labels:
    """Numbers the labels of a column in the order first seen."""

    def __init__(self) -> None:
        self.index: dict[str, int] = {}
        self.codes = GrowingArray(np.int32)

    def _code(self, label: str) -> int:
        return self.index.setdefault(label, len(self.index))

    def add(self, cells: Cells) -> None:
        """Read some more rows."""
        distinct, codes = cells.distinct()
        table = np.array([self._code(clean_label(cell)) for cell in distinct], np.int32)
        self.codes.extend(renumbered(codes, table))

    def repeat(self, label: str, n_rows: int) -> None:
        """Add rows that all have one label."""
        self.codes.extend(np.full(n_rows, self._code(label), np.int32))

    def finish(self) -> Groups:
        """Return all that has been read."""
        return Groups(list(self.index), self.codes.values)


class LabelColumn:
    """A column whose labels are numbered on demand, if possible only in the rows needed."""

    def __init__(self, pieces: list[Cells], rows: NDArray[np.intp] | slice = slice(None)) -> None:
        self.pieces, self.rows = pieces, rows
        # The numbering of the whole column, once it is made. The columns that `take` returns share
        # it.
        self._whole: list[Groups] = []

    def take(self, rows: NDArray[np.intp] | slice) -> LabelColumn:
        """Return those rows alone."""
        if isinstance(rows, slice):  # a slice always means all the rows
            return self
        taken = LabelColumn(self.pieces, rows if isinstance(self.rows, slice) else self.rows[rows])
        taken._whole = self._whole
        return taken

    def groups(self) -> Groups:
        """Return its labels, in the order first seen."""
        # The first and last pieces of a text file may have been read cell by cell. The middle piece
        # is the likeliest to have a quick way to number the labels.
        middle = self.pieces[len(self.pieces) // 2] if self.pieces else None
        if middle and (found := middle.number_labels(self.pieces, self.rows)):
            return Groups(*found)
        if not self._whole:
            labels = Labels()
            for piece in self.pieces:
                labels.add(piece)
            self._whole.append(labels.finish())
        return self._whole[0].of_rows(self.rows)


def combine(columns: Sequence[Groups]) -> Groups:
    """Return the groups of rows that agree in all the columns, in the order first seen."""
    if len(columns) == 1:
        return columns[0]
    values, codes = combinations_of(columns)
    return Groups(list(map(str, values)), codes)


def combinations_of(columns: Sequence[Groups]) -> tuple[list[list[str]], NDArray[np.int32]]:
    """Return the labels that rows have together, in the order first seen, and each row's place."""
    keys = np.zeros(len(columns[0].codes), np.int64)
    for column in columns:  # numbered afresh each time, so that the keys cannot overflow
        _, firsts, keys = np.unique(
            keys * len(column.labels) + column.codes, return_index=True, return_inverse=True
        )
    order = np.argsort(firsts)
    values = [[each.labels[each.codes[row]] for each in columns] for row in firsts[order].tolist()]
    return values, np.argsort(order).astype(np.int32)[keys]


def name_arms(columns: Sequence[Groups]) -> Groups:
    """Return an arm for each combination of these columns' labels.

    A combination in which any label is blank gets a blank name.
    """
    if len(columns) == 1:
        return columns[0]
    values, codes = combinations_of(columns)
    names = [" / ".join(parts) if all(parts) else "" for parts in values]
    index = {name: place for place, name in enumerate(dict.fromkeys(names))}
    if len(index) - ("" in index) < sum(map(bool, names)):
        raise ValueError(
            "Two combinations of the arms' columns have one name once their values are joined with "
            "' / '. Rename one of the values."
        )
    return Groups(list(index), np.array([index[name] for name in names], np.int32)[codes])
