"""Columns of labels, with each row as a number."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from toptwo._utils.validation import Floats

Codes: TypeAlias = NDArray[Any]  # whole numbers from 0
Selection: TypeAlias = NDArray[np.intp] | slice  # some rows; a slice always means all of them
ALL = slice(None)


class Groups(NamedTuple):
    """A column of labels: the distinct labels, and each row's place among them."""

    labels: Sequence[Any]
    codes: Codes

    def of_rows(self, rows: Selection) -> Groups:
        """Return those rows alone, with only the labels that they have."""
        if isinstance(rows, slice):
            return self
        codes = self.codes[rows]
        if len(self.labels) > 4 * len(codes):  # one of many small groups
            used, codes = np.unique(codes, return_inverse=True)
        else:
            is_used = np.bincount(codes, minlength=len(self.labels)) > 0
            used, codes = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[codes]
        if isinstance(self.labels, ManyLabels):
            return Groups(self.labels.take(used), codes.astype(np.int32))
        return Groups([self.labels[code] for code in used.tolist()], codes.astype(np.int32))


class ManyLabels(Sequence[str]):
    """Labels that become strings only when they are read, since there may be one for each row."""

    @abstractmethod
    def take(self, places: NDArray[np.intp]) -> ManyLabels:
        """Return only the labels at these places."""

    @abstractmethod
    def numbers(self) -> Floats | None:
        """Return the labels as numbers, or None if there is no quick way to do so.

        Times become seconds since 1970.
        """


def numbered(*columns: Codes) -> Codes:
    """Return each row's place among the sorted combinations of these codes."""
    keys, n_keys = np.zeros(len(columns[0]), np.int64), 1
    for place, codes in enumerate(columns, 1):
        keys *= (n_codes := int(codes.max(initial=0)) + 1)
        keys += codes
        if (n_keys := n_keys * n_codes) >= 4 * len(keys):
            distinct, keys = np.unique(keys, return_inverse=True)
            n_keys = len(distinct)
        elif place == len(columns) and not (is_used := np.bincount(keys) > 0).all():
            keys = (np.cumsum(is_used) - 1)[keys]
    return keys


def of_cells(cells: Codes, values: Codes, n_cells: int = 0) -> Codes:
    """Return, for each cell, the value of one of its rows. `cells` has each row's cell."""
    found = np.zeros(max(cells.max(initial=-1) + 1, n_cells), values.dtype)
    found[cells] = values
    return found


def first_rows(cells: Codes) -> Codes:
    """Return the first row of each cell."""
    return of_cells(cells[::-1], np.arange(len(cells))[::-1])
