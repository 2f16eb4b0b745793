"""Checks on saved state. It may come from a file, so no component takes any of it on trust."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_SAMPLES = 10**15  # counts are doubles in the core, exact up to 9e15


def require(name: str, consistent: object) -> None:
    """Raise an error that names a saved entry, unless `consistent` is true."""
    if not consistent:
        raise ValueError(f"its entry {name!r} does not agree with the rest")


class State(dict[str, Any]):
    """Saved entries, for components that may have more arms than those that saved them.

    A component reads whatever it keeps for each arm with `by_arm` or `counts`, which make room for
    the `n_added` new arms.
    """

    def __init__(self, entries: Mapping[str, Any], n_added: int = 0, n_blocks: int = 1) -> None:
        super().__init__(entries)
        self.n_added, self.n_blocks = n_added, n_blocks

    def part(self, name: str, n_blocks: int = 1) -> State:
        """Return a nested state, whose arrays may list all the arms several times over."""
        return State(self[name], self.n_added, n_blocks)

    def numbers(self, name: str, length: int) -> NDArray[np.float64]:
        """Return an entry, after checking that it is `length` finite numbers."""
        values = np.array(self[name], dtype=np.float64)
        require(name, values.shape == (length,) and np.isfinite(values).all())
        return values

    def by_arm(
        self, name: str, n_arms: int, fill: float = 0, finite: bool = True
    ) -> NDArray[np.float64]:
        """Return an entry that is a number for each arm, with `fill` for those that are new."""
        values = np.array(self[name], dtype=np.float64)
        require(name, values.shape == (n_arms - self.n_blocks * self.n_added,))
        require(name, np.isfinite(values).all() if finite else not np.isnan(values).any())
        added = np.full((self.n_blocks, self.n_added), fill)
        return np.hstack([values.reshape(self.n_blocks, -1), added]).ravel()

    def counts(self, name: str, n_arms: int) -> NDArray[np.float64]:
        """Return an entry that is a count for each arm."""
        values = self.by_arm(name, n_arms)
        require(name, np.all(values == np.floor(values.clip(0))) and values.sum() <= MAX_SAMPLES)
        return values
