"""Users' labels as text that a plot can draw."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams

from toptwo._utils.text import shorten

LONGEST_LABEL = 32


def drawable(
    labels: Iterable[object], limit: int = LONGEST_LABEL
) -> tuple[list[str], dict[str, Any]]:
    """Return distinct short names, and the properties that draw them as plain text."""
    texts, families = [str(label) for label in labels], list(rcParams["font.family"])
    missing = {char for text in shorten(texts, limit) for char in text}
    installed = sorted({font.name for font in font_manager.fontManager.ttflist})
    for family in [*families, *installed]:
        if not missing:
            break
        if found := missing & _characters(family):
            missing -= found
            if family not in families:
                families.append(family)
    if missing:
        warnings.warn(
            "No installed font has all the characters of these labels, so some are drawn as code "
            "points, such as \\u4e2d. Install a font that has them, such as Noto Sans CJK, and "
            "clear matplotlib's font cache.",
            stacklevel=1,  # so that it is shown once, however many plots there are
        )
    escapes = {ord(char): ascii(char)[1:-1] for char in missing}
    names = [name.translate(escapes) for name in shorten(texts, limit)]
    return names, {"parse_math": False, "usetex": False, "fontfamily": families}


def _characters(family: str) -> frozenset[str]:
    # A font of last resort claims every character, and draws boxes.
    if "lastresort" not in family.replace(" ", "").lower():
        with suppress(ValueError, RuntimeError, OSError):  # not installed, or not drawable
            wanted = font_manager.FontProperties(family=[family])
            return _characters_in(font_manager.findfont(wanted, fallback_to_default=False))
    return frozenset()


@cache
def _characters_in(path: str) -> frozenset[str]:
    return frozenset(map(chr, font_manager.get_font(path).get_charmap()))
