"""Making users' text safe and short, and aligning tables, for terminals and plots."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest

_JOINERS = "\u200c\u200d"  # invisible, but part of the spelling of Persian words and of emoji
_LONGEST_NAME = 60  # in a table
_MOST_NAMES = 10  # in a sentence


def printable(text: object) -> str:
    """Return text with its control characters escaped, so that it stays text."""
    if (text := str(text)).isprintable():
        return text
    return "".join(char if _is_harmless(char) else ascii(char)[1:-1] for char in text)


def counted(number: float, noun: str) -> str:
    """Return "1 score" or "2,000 scores"."""
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def listed(labels: Sequence[object]) -> str:
    """Return the first few of some users' labels, with commas between them."""
    names, n_more = shorten(labels[:_MOST_NAMES], _LONGEST_NAME), len(labels) - _MOST_NAMES
    return ", ".join(names) + (f" and {n_more:,} more" if n_more > 0 else "")


def _is_harmless(char: str) -> bool:
    return char.isprintable() or char in _JOINERS or unicodedata.category(char) == "Zs"


def shorten(labels: Iterable[object], limit: int) -> list[str]:
    """Return printable names of about `limit` characters at most, which all differ."""
    texts = [printable(label) for label in labels]
    half, third = limit // 2, limit // 3
    names = [t if len(t) <= limit else f"{t[: half - 1]}…{t[-half:]}" for t in texts]
    for group in _collisions(names):
        # Show the stretch where they first differ.
        columns = enumerate(zip_longest(*(texts[each] for each in group)))
        first = next((place for place, column in columns if len(set(column)) > 1), 0)
        start = max(first - third // 2, third)
        for each in group:
            if len(text := texts[each]) > limit:
                rest = text[start:]
                if len(rest) > limit - third - 1:
                    rest = rest[: limit - third - 2] + "…"
                names[each] = text[:third] + ("…" if start > third else "") + rest
    for group in _collisions(names):
        for number, each in enumerate(group, start=1):
            names[each] += f" ({number})"
    return names


def _collisions(names: Sequence[str]) -> list[list[int]]:
    places = defaultdict(list)
    for place, name in enumerate(names):
        places[name].append(place)
    return [group for group in places.values() if len(group) > 1]


def _width(text: str) -> int:
    return sum(
        1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
        if not unicodedata.combining(char) and char not in _JOINERS
    )


def format_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Align rows of cells: a user's name to the left, and the others to the right."""
    distinct = dict.fromkeys(str(row[0]) for row in rows)
    names = dict(zip(distinct, shorten(distinct, _LONGEST_NAME), strict=True))
    table = [header, *([names[str(row[0])], *map(str, row[1:])] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*table, strict=True)]
    lines = []
    for name, *cells in table:
        line = name + " " * (widths[0] - _width(name))
        for cell, width in zip(cells, widths[1:], strict=True):
            line += " " * (2 + width - _width(cell)) + cell
        lines.append(line.rstrip())
    return "\n".join(lines)


def natural_order(labels: Sequence[object]) -> list[int]:
    """Return the places of the labels once sorted, with q2 before q10."""

    def parts(place: int) -> list[object]:
        pieces = re.split(r"([0-9]{1,18})", str(labels[place]))
        return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]

    return sorted(range(len(labels)), key=parts)
