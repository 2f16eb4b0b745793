"""Checks on users' numbers and options, and the package's limits."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Callable, Collection, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from toptwo._core.support import state

Floats: TypeAlias = NDArray[np.float64]

MAX_ARMS = 1_000_000
MAX_ASK = 10_000_000
MAX_ROWS = 100_000_000
MAX_SAMPLES = state.MAX_SAMPLES
MAX_MAGNITUDE = 1e60  # for the unbounded families, whose formulas take fourth powers
MIN_MAGNITUDE = 1e-60

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80


def show(value: object) -> str:
    """Return a short repr for a message, without NumPy's type names."""
    return _brief.repr(value.item() if isinstance(value, np.generic) else value)


def check_real(
    name: str,
    value: object,
    allowed: str = "a finite number",
    condition: Callable[[float], bool] = math.isfinite,
) -> float:
    """Return the value as a float, if it is a number that meets the condition."""
    if type(value) is not float and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} must be {allowed}, got {show(value)}.")
    number = to_float(value)
    if not condition(number):
        raise ValueError(f"{name} must be {allowed}, got {show(value)}.")
    return number


def check_positive(name: str, value: object) -> float:
    """Return a finite number above 0."""
    return check_real(name, value, "a positive number", lambda x: 0 < x < math.inf)


def check_fraction(name: str, value: object) -> float:
    """Return the value as a float, if it is strictly between 0 and 1."""
    return check_real(name, value, "a number in (0, 1)", lambda x: 0 < x < 1)


def check_integer(name: str, value: Any, least: int, most: int) -> int:
    """Return the value as an int, if it is an integer in the range, ends included."""
    is_integer = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if is_integer and least <= value <= most:
        return int(value)
    error = ValueError if is_integer else TypeError
    raise error(f"{name} must be an integer from {least:,} to {most:,}, got {show(value)}.")


def check_flag(name: str, value: object) -> bool:
    """Return the value, if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {show(value)}.")
    return bool(value)


def check_option(name: str, value: object, options: Collection[str], other: str = "") -> str:
    """Return the value, if it is one of the options. `other` names what else is allowed."""
    if isinstance(value, str) and value in options:
        return value
    allowed = [*map(repr, options), other] if other else list(map(repr, options))
    error = ValueError if isinstance(value, str) else TypeError
    raise error(f"{name} must be {', '.join(allowed[:-1])} or {allowed[-1]}, got {show(value)}.")


def is_number(value: object) -> bool:
    """Tell whether the value is one real number. Booleans and decimals count; text does not."""
    if isinstance(value, np.ndarray | np.generic):
        return value.ndim == 0 and value.dtype.kind in "biuf"
    return hasattr(value, "__float__") and not hasattr(value, "__len__")


def is_mapping(values: object) -> bool:
    """Tell whether values come by label: a mapping, or a pandas Series or DataFrame."""
    return hasattr(values, "keys") and hasattr(values, "items")


def to_float(value: Any) -> float:
    """Convert a number, taking an integer too large for a float as infinite."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def check_length(name: str, values: Any, limit: int) -> int:
    """Return the length of a sequence, if it is ordered and within the limit."""
    if (
        isinstance(values, str | bytes | set | frozenset | dict)
        or not hasattr(values, "__len__")
        or getattr(values, "ndim", 1) == 0
    ):
        raise TypeError(f"{name} must be a list, an array or a column, got {show(values)}.")
    try:
        length = len(values)
    except OverflowError:  # a range may be too long for Python to count
        raise ValueError(f"{name} has more entries than the limit of {limit:,}.") from None
    if length > limit:
        raise ValueError(f"{name} has {length:,} entries, over the limit of {limit:,}.")
    return length


def as_floats(name: str, values: Any) -> Floats:
    """Return a sequence of numbers as a contiguous array. Missing entries become NaN."""
    check_length(name, values, MAX_ROWS)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be one-dimensional, got {show(values)}.") from error
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, got shape {array.shape}.")
    if array.dtype.kind not in "biuf":
        for position, value in enumerate(values):
            if not is_number(value):
                raise TypeError(f"{name} must be numbers, but entry {position} is {show(value)}.")
        array = np.array([to_float(value) for value in values])
    if hasattr(values, "filled"):  # np.asarray drops a masked array's mask
        array = values.astype(float).filled(np.nan)
    return np.require(array, np.float64, ["C", "A"])


def first_failure(passed: NDArray[np.bool_]) -> int | None:
    """Return the position of the first False, or None."""
    return None if passed.all() else int(passed.argmin())


def rounded(values: Any, n_digits: int) -> Floats:
    """Return numbers to `n_digits` significant digits, which hides floating-point error."""
    return np.asarray(np.vectorize(lambda x: float(f"{x:.{n_digits}g}"), [float])(values))


def round_up(value: float, n_digits: int = 2) -> float:
    """Round a number up to `n_digits` significant digits."""
    unit = 10.0 ** (math.floor(math.log10(value)) + 1 - n_digits) if value > 0 else 1.0
    return float(math.ceil(value / unit) * unit)


def several(value: Any) -> list[Any]:
    """Return the values of a sequence, or one value alone as a list."""
    return list(value) if np.iterable(value) and not isinstance(value, str) else [value]


def raise_all(faults: Sequence[Exception]) -> None:
    """Raise one error that lists every fault, if there is any. It has the first one's type."""
    if len(faults) == 1:
        raise faults[0]
    if faults:
        lines = "".join(f"\n{at}. {fault}" for at, fault in enumerate(faults, 1))
        error = type(faults[0])(f"There are {len(faults)} things to change.{lines}")
        vars(error)["faults"] = faults  # so that a caller can list them with more
        raise error
