"""Reading numbers as people write them.

A cell such as 1,234 has two readings, since its comma may be a decimal mark or a thousands
separator. If the rest of its column does not show which is meant, the column is refused.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from toptwo._utils.spelling import Placeholder, option, setting
from toptwo._utils.validation import Floats, show

from .cells import Cell, Cells, Native, clean_label, key
from .growing import GrowingArray

_MOST_LABELS = 10  # in a message
_DASHES = {"-", "--", "\u2013", "\u2014"}
_MISSING = _DASHES | {
    *("", ".", "?", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "null", "none", "missing", r"\n"),
    *("#n/a", "#na", "#null!", "#div/0!", "#num!", "#value!", "#ref!", "#name?"),
    *("#spill!", "#calc!", "#getting_data", "#field!", "#blocked!", "#connect!", "#busy!"),
}
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_INFINITIES = {"inf", "+inf", "-inf", "infinity", "-infinity"}
_CURRENCY = r"(?:[a-z]{0,2}\$|[€£¥₹₩₽₺₪₦₱฿]|usd|eur|gbp|chf|kr\.?|zł)"
_NUMBER = re.compile(
    rf"([+-]?) ?({_CURRENCY})? ?([+-]?)([\d.,][\d.,' ]*?)(?:e([+-]?\d{{1,4}}))? ?(%|{_CURRENCY})?",
    re.ASCII,
)
# Exactly three digits after a point are not plain, since the point may separate thousands.
_PLAIN = re.compile(r"-?[0-9]+(?:\.([0-9]{1,2}|[0-9]{4,}))?")
_SPELLINGS = str.maketrans("\u2212\u2019\xa0\u202f\u2009", "-'   ")


def _digits(mark: str, other: str) -> re.Pattern[str]:
    # Digits come in groups of three. In the Indian system, the groups before the last are pairs.
    grouped = rf"[1-9]\d{{0,2}}(?:([{other}' ])\d{{3}})(?:\2\d{{3}})*|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    return re.compile(rf"(\d*|{grouped})(?:[{mark}](\d*))?")


_DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}


class Number(NamedTuple):
    """A number, and how far rounding may have moved it, which is half a unit in its last digit."""

    value: float
    rounding: float = 0.0


class _Parsed(NamedTuple):
    readings: dict[str, Number]  # by decimal mark; none if it is not a number
    unit: str = ""


def _either(value: float, rounding: float = 0.0) -> _Parsed:
    return _Parsed(dict.fromkeys(_DIGITS, Number(value, rounding)))


def _parse(cell: Cell) -> _Parsed:
    text = str(cell).strip().lower().translate(_SPELLINGS)
    if text in _MISSING:
        return _either(math.nan)
    if text in _WORDS or text in _INFINITIES:
        return _either(_WORDS[text] if text in _WORDS else float(text))
    if plain := _PLAIN.fullmatch(text):  # the common case, quickly
        if not plain[1]:
            return _either(float(text), 0.5)
        reading = Number(float(text), float(f"0.5e-{len(plain[1])}"))
        return _either(*reading) if isinstance(cell, Native) else _Parsed({".": reading})
    match = _NUMBER.fullmatch(text) if len(text) < 1000 else None
    if not match:
        return _Parsed({})
    sign, before, inner_sign, digits, exponent, after = match.groups(default="")
    if (sign and inner_sign) or (before and after):
        return _Parsed({})
    power, readings = int(exponent or 0) - 2 * (after == "%"), {}
    for mark, pattern in _DIGITS.items():
        if (parts := pattern.fullmatch(digits)) and (parts[1] or parts[3]):
            whole, fraction = re.sub(r"\D", "", parts[1]), parts[3] or ""
            value = float(f"{sign}{inner_sign}0{whole}.{fraction}e{power}")
            if not (mark == "," and "," in parts[1]) and not (exponent and whole != parts[1]):
                readings[mark] = Number(value, float(f"0.5e{power - len(fraction)}"))
    if isinstance(cell, Native):
        return _either(*readings["."])
    return _Parsed(readings, before or after)


def is_missing(cell: Cell) -> bool:
    """Tell whether the cell says that there is no value."""
    return str(cell).strip().lower() in _MISSING


def is_numeric(cell: Cell) -> bool:
    """Tell whether the cell is a number, in any reading."""
    return not is_missing(cell) and bool(_parse(cell).readings)


def likeliest_value(cell: Cell) -> float:
    """Return a cell's likeliest number, or NaN. Unlike `NumberColumn`, this guesses if in doubt."""
    found = next((each.value for each in _parse(cell).readings.values()), math.nan)
    return found if math.isfinite(found) else math.nan


def outcome_key(cell: Cell) -> str | float:
    """Return a cell in the form in which it is compared with `success` and `failed`.

    Letter case and spacing make no difference, and -1, -1.0 and -1,00 are one value. A word such as
    "false" stays a word, so that it is never taken for a score of 0. Where a cell has two readings,
    the point is the decimal mark.
    """
    readings = _parse(cell).readings
    if readings and any(map(str.isdigit, str(cell))):
        return next(iter(readings.values())).value
    return key(cell) or str(cell).strip()


class Outcomes:
    """Reads a column of labels as 1 for a success, 0 for any other label, and NaN for a blank."""

    def __init__(self, success: str, failed: str | None) -> None:
        self.success = success
        self.known = {outcome_key(failed or ""): math.nan, outcome_key(success): 1.0}
        self.has_success = False
        self.others: dict[str | float, str] = {}  # the first labels that count as 0

    def read(self, cell: Cell) -> float:
        """Return one cell's result."""
        value = self.known.get(found := outcome_key(cell), math.nan if is_missing(cell) else 0.0)
        self.has_success |= value == 1
        if value == 0 and len(self.others) <= _MOST_LABELS:
            self.others.setdefault(found, clean_label(cell))
        return value

    def describe(self) -> str:
        """Say how the labels were counted. Refuse a success that seems to be misspelt."""
        labels = list(map(show, self.others.values()))
        others = ", ".join(labels[:_MOST_LABELS]) + ", ..." * (len(labels) > _MOST_LABELS)
        if not self.has_success and len(labels) > 1:
            raise ValueError(
                f"No result is {show(self.success)}, which {option('success')} names. The results "
                f"are {others}."
            )
        if not self.has_success:
            return f"No result is {show(self.success)}, which would count as 1."
        return f"Counted {show(self.success)} as 1" + (f", and {others} as 0." if others else ".")


def refusal_of_labels(where: str, cells: Sequence[Cell]) -> ValueError | None:
    """Return the error for results that are labels, such as Y and N, if these cells are."""
    labels = list(dict.fromkeys(clean_label(cell) for cell in cells if not is_missing(cell)))
    if all(map(is_numeric, labels)) or not all(label[0].isalpha() for label in labels):
        return None
    return ValueError(
        f"{where}: the results are labels, such as {', '.join(map(show, labels[:_MOST_LABELS]))}, "
        f"and not numbers. Give {setting(success=Placeholder('LABEL'))}, to say which label counts "
        "as 1. Any other label then counts as 0."
    )


class NumberColumn:
    """Collects a column of numbers, once for each decimal mark that is still possible."""

    def __init__(
        self, role: str, name: str, decimal: str | None, *, whole: bool, rounded: bool
    ) -> None:
        self.role, self.name, self.whole, self.rounded = role, name, whole, rounded
        self.advice = ""  # added to the error for a cell that is not a number
        self.is_result = False  # whether `success` and `failed` are about this column
        self.outcomes: Outcomes | None = None
        self.failed: str | float | None = None  # as `outcome_key` gives it
        # The numbers so far, by decimal mark. Both marks share one array until their readings
        # differ.
        self.blocks = dict.fromkeys(decimal or _DIGITS, GrowingArray(np.float64))
        self.settled_by = setting(decimal=decimal)
        self.first: dict[str, str] = {}  # the first cell of each kind, and where it is

    def add(self, cells: Cells, place: Callable[[int], str]) -> None:
        """Read some more rows."""
        if self.outcomes is not None:
            distinct, codes = cells.distinct()
            for code, cell in enumerate(distinct):
                if key(cell) == key(self.name) != key(self.outcomes.success):
                    raise _repeated_header(place(int(np.argmax(codes == code))))
            values = np.array(list(map(self.outcomes.read, distinct)))[codes]
            self._extend(dict.fromkeys(self.blocks, values))
            return
        needs_text = self.rounded or isinstance(self.failed, str)
        plain = None if needs_text else cells.plain_numbers(list(self.blocks) == ["."])
        if plain is not None:
            if "unit " not in self.first and np.any(np.abs(plain) > 0):
                self.first["unit "] = f"{place(0)}: the {self.role}"
            self._extend(dict.fromkeys(self.blocks, plain))
            return
        distinct, codes = cells.distinct()
        if self.failed is not None:
            distinct = ["" if self._has_failed(cell) else cell for cell in distinct]
        parsed = list(map(_parse, distinct))

        def first_place(code: int) -> str:
            return place(int(np.argmax(codes == code)))

        for code, (cell, each) in enumerate(zip(distinct, parsed, strict=True)):
            if not each.readings:
                raise self._refusal(cell, distinct, first_place(code))
            self._weigh(cell, each, partial(first_place, code))
        found = {}
        for mark in self.blocks:
            table = np.array([each.readings[mark] for each in parsed]).reshape(-1, 2)
            found[mark] = (table if self.rounded else table[:, 0])[codes]
        self._extend(found)

    def _has_failed(self, cell: Cell) -> bool:
        """Tell whether a cell holds the value that marks a failure.

        A cell with two readings, such as 9,999, is judged later, once the decimal mark is known.
        """
        is_clear = len({each.value for each in _parse(cell).readings.values()}) <= 1
        return is_clear and outcome_key(cell) == self.failed

    def _refusal(self, cell: Cell, column: Sequence[Cell], place: str) -> ValueError:
        """Return the error for a cell that is not a number."""
        if key(cell) == key(self.name):
            return _repeated_header(place)
        text, advice = str(cell).strip(), self.advice
        if self.is_result and text[:1].isalpha():
            if self.role == "reward" and (refusal := refusal_of_labels(place, column)):
                return ValueError(f"{refusal}{advice}")
            advice = f" If it marks a failure, give {setting(failed=text[:80])}.{advice}"
        return ValueError(
            f"{place}: the {self.role} {show(text)} is not a number. Write it as in 1234.5.{advice}"
        )

    def _extend(self, found: dict[str, Floats]) -> None:
        if len(found) == 2 and self.blocks["."] is self.blocks[","]:
            if found["."] is found[","] or np.array_equal(found["."], found[","], equal_nan=True):
                del found[","]
            else:
                self.blocks[","] = self.blocks["."].copy()
        for mark, values in found.items():
            self.blocks[mark].extend(values)

    def _weigh(self, cell: Cell, parsed: _Parsed, place: Callable[[], str]) -> None:
        """Drop any decimal mark that this cell rules out, and note how the cell is written."""
        text, readings = str(cell).strip(), parsed.readings

        def about() -> str:
            return f"{place()}: the {self.role} {show(text)}"

        if self.whole:
            readings = {m: r for m, r in readings.items() if r.value.is_integer()} or readings
        possible = [mark for mark in self.blocks if mark in readings]
        if not possible and not self.blocks.keys() & parsed.readings:
            raise ValueError(
                f"{about()} does not go with {self.settled_by}. A column needs a decimal point or "
                f"a decimal comma throughout, and {option('decimal')} can say which."
            )
        if 0 < len(possible) < len(self.blocks):
            self.blocks, self.settled_by = {possible[0]: self.blocks[possible[0]]}, show(text)
        value, kinds = next(iter(readings.values())).value, []
        if abs(value) > 0:
            kinds.append("unit " + parsed.unit)
        if text in _DASHES:
            kinds.append("dash")
        if len(self.blocks) == 2 and not math.isnan(value):
            if readings["."].value == readings[","].value:
                kinds.append("no mark")
            elif "," in text:
                kinds.append("comma")
            else:
                kinds.append("point")
                if text.endswith("0"):
                    kinds.append("padded")
        for kind in kinds:
            if kind not in self.first:
                self.first[kind] = about()

    def finish(self, separator: str, fits: Callable[[Floats], bool]) -> Floats:
        """Return the values, each with its rounding if those were asked for."""
        units = {kind[5:]: cell for kind, cell in self.first.items() if kind.startswith("unit ")}
        signs = [unit for unit in units if unit]
        if len(signs) > 1 or (signs == ["%"] and "" in units):
            raise ValueError(
                f"{units[signs[-1]]} is in {signs[-1]}, and others in its column are not. Write "
                "them all in one way."
            )
        if "dash" in self.first and signs and signs != ["%"]:
            raise ValueError(f"{self.first['dash']} may mean 0 or unknown. Write 0, or NA.")
        if len(self.blocks) == 2:
            # A cell such as 1.234 is read with a decimal point, unless there is a hint that the
            # point separates thousands. The hints are a column of counts, semicolons between the
            # cells, euro signs, or a cell such as 1.230 in a column where other cells have no mark.
            foreign = self.whole or separator == ";" or "€" in signs
            foreign = foreign or {"padded", "no mark"} <= self.first.keys()
            unsure = self.first.get("comma")
            if not unsure and foreign and "point" in self.first and fits(self._values(",")):
                unsure = self.first["point"]
            if unsure:
                raise ValueError(
                    f"{unsure} has two readings: its comma or point may be a decimal mark or a "
                    f"thousands separator. Name the decimal mark, with {setting(decimal='.')} or "
                    f"{setting(decimal=',')}"
                )
        return self._values(next(iter(self.blocks)))

    def _values(self, mark: str) -> Floats:
        values = self.blocks[mark].values.reshape((-1, 2) if self.rounded else -1)
        # Blank the failures that `add` did not: those among plain numbers, and cells such as 9,999.
        if isinstance(self.failed, float):
            values[(values[:, 0] if self.rounded else values) == self.failed] = math.nan
        return values


def _repeated_header(place: str) -> ValueError:
    return ValueError(f"{place}: the header is repeated here. Keep only the first.")
