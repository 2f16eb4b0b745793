"""An array that grows as a column is read, one piece at a time."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_GROWTH = 4  # space that is never written takes no memory, so we grow fast and copy seldom


class GrowingArray:
    """An array that fills faster than a bytearray, since NumPy asks for large memory pages."""

    def __init__(self, dtype: type) -> None:
        self._room: NDArray[Any] = np.empty(0, dtype)
        self.values = self._room

    def extend(self, values: NDArray[Any]) -> None:
        """Add the values, flattened."""
        start, end = len(self.values), len(self.values) + values.size
        if end > len(self._room):
            self._room = np.empty(_GROWTH * end, self._room.dtype)
            self._room[:start] = self.values
        self._room[start:end] = values.ravel()
        self.values = self._room[:end]

    def copy(self) -> GrowingArray:
        """Return a copy that can be extended without changing this one."""
        other = GrowingArray(self._room.dtype.type)
        other.extend(self.values)
        return other
