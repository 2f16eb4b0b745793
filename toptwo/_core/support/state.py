"""Checks on saved state. It may come from a file, so no component takes any of it on trust."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_SAMPLES = 10**15  # counts are doubles in the core, exact up to 9e15


def require(name: str, consistent: object) -> None:
    """Refuse the entry of that name, unless it is consistent."""
    if not consistent:
        raise ValueError(f"its entry {name!r} does not agree with the rest")


def finite_numbers(state: Mapping[str, Any], name: str, length: int) -> NDArray[np.float64]:
    """Return an entry that is so many finite numbers."""
    values = np.array(state[name], dtype=np.float64)
    require(name, values.shape == (length,) and np.isfinite(values).all())
    return values


def whole_numbers(state: Mapping[str, Any], name: str, length: int) -> NDArray[np.float64]:
    """Return an entry that is so many counts."""
    values = finite_numbers(state, name, length)
    require(name, np.all((values >= 0) & (values <= MAX_SAMPLES) & (values == np.floor(values))))
    require(name, values.sum() <= MAX_SAMPLES)
    return values
