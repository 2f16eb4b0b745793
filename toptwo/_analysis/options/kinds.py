"""The kinds of value that an option can have, and how each is checked."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from toptwo._model.doubt import check_trust
from toptwo._model.margins import as_shift
from toptwo._read.tables.cells import as_label
from toptwo._read.tables.request import as_filters
from toptwo._utils.validation import (
    check_integer,
    check_option,
    check_real,
    is_mapping,
    is_number,
    several,
    show,
)


class Kind(NamedTuple):
    """A kind of value that options can have, such as a column or a number.

    `check` takes the option's name and a value, and returns the value in its standard form. It
    returns None if the value is the same as leaving the option out, as an empty list is.
    """

    description: str
    check: Callable[[str, Any], Any]
    metavar: str | None = None
    choices: Collection[str] | None = None


def _refusal(name: str, allowed: str, value: Any) -> TypeError:
    return TypeError(f"{name} must be {allowed}, got {show(value)}.")


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise _refusal(name, "text", value)
    return value


def _column(name: str, value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | np.integer):
        raise _refusal(name, "the name of a column", value)
    return str(value)


def _arm(name: str, value: Any) -> str:
    if np.iterable(value) and not isinstance(value, str | tuple):
        raise _refusal(name, "one arm's label", value)
    return " / ".join(map(as_label, several(value)))


def _label(name: str, value: Any) -> str:
    if not (isinstance(value, str) or is_number(value)):
        raise _refusal(name, "one label or number", value)
    if not (label := as_label(value)):
        raise ValueError(f"{name} cannot be blank, since a blank cell is always a missing result.")
    return label


def _toggle(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise _refusal(name, "True or False", value)
    return bool(value)


def _number(name: str, value: Any) -> float:
    return check_real(name, value, "a number", lambda x: not math.isnan(x))


def _pair(name: str, value: Any) -> list[float]:
    if len(values := several(value)) != 2:
        raise _refusal(name, "two numbers", value)
    return [_number(name, each) for each in values]


def _two_columns(name: str, value: Any) -> list[str]:
    if len(values := several(value)) != 2:
        raise _refusal(name, "the names of two columns", value)
    return [_column(name, each) for each in values]


def _margin(name: str, value: Any) -> float | str:
    as_shift(name, value)
    return value if isinstance(value, str) else float(value)


def _sigma(name: str, value: Any) -> float | str:
    if isinstance(value, str) and value == "common":
        return value
    if isinstance(value, str):
        raise _refusal(name, 'a number, or "common"', value)
    return _number(name, value)


def _mapping(name: str, value: Any) -> list[tuple[Any, Any]]:
    if not is_mapping(value):
        raise _refusal(name, "a mapping", value)
    return list(value.items())


def _by_arm(name: str, value: Any) -> dict[str, float]:
    pairs = _mapping(name, value)
    found = {_arm(name, arm): _number(name, number) for arm, number in pairs}
    if len(found) < len(pairs):
        raise ValueError(f"{name} names an arm twice, among {show([arm for arm, _ in pairs])}.")
    return found


def _metrics(name: str, value: Any) -> dict[str, dict[str, Any]]:
    if not (pairs := _mapping(name, value)):
        raise ValueError(f"{name} needs at least one metric.")
    return {
        _text("A metric's name", k): dict(_mapping(f"The metric {show(k)}", x)) for k, x in pairs
    }


def _file(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise _refusal(name, "a path", value)
    return os.fsdecode(value)


def _list_of(check: Callable[[str, Any], Any]) -> Callable[[str, Any], Any]:
    return lambda name, value: [check(name, each) for each in several(value)] or None


def choice(choices: Collection[str]) -> Kind:
    """Return the kind whose value must be one of these words."""
    description = "{" + ", ".join(f'"{each}"' for each in choices) + "}"
    return Kind(description, lambda name, value: check_option(name, value, choices), None, choices)


TEXT = Kind("str", _text, "NAME")
FILE = Kind("str or path-like", _file, "FILE")
COLUMN = Kind("str", _column, "COLUMN")
COLUMNS = Kind("str or sequence of str", _list_of(_column), "COLUMN")
TWO_COLUMNS = Kind("(str, str)", _two_columns)
LABEL = Kind("str, float or bool", _label, "LABEL")
ARM = Kind("label", _arm, "ARM")
ARMS = Kind("sequence of labels", _list_of(_arm), "ARM")
BY_ARM = Kind("mapping from label to float", _by_arm)
FILTERS = Kind(
    "mapping from column to a value or several",
    lambda name, value: as_filters(name, value) or None,
    "COLUMN=VALUE",
)
SWITCH = Kind("bool", lambda name, value: _toggle(name, value) or None)
TOGGLE = Kind("bool", _toggle)
NUMBER = Kind("float", _number, "X")
NUMBERS = Kind("sequence of float", _list_of(_number), "X")
PAIR = Kind("(float, float)", _pair)
INTEGER = Kind("int", lambda name, value: check_integer(name, value, 0, 2**128), "N")
MARGIN = Kind('float, or str such as "3%"', _margin, "MARGIN")
SIGMA = Kind('float or "common"', _sigma, "SD")
DOUBTS = Kind("str or sequence of str", lambda name, x: check_trust(x, name) or None, "KIND")
METRICS = Kind("mapping from name to keywords", _metrics)
