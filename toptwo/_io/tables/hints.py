"""What a table's header and first rows suggest, for messages. Nothing is read on a hint alone."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from difflib import SequenceMatcher

from toptwo._utils.validation import show

from .cells import Cell, Row, Sheet, key
from .numbers import is_missing, is_numeric
from .request import Request

_MOST_NAMES = 30

_WORDS = {
    "arm": "arm|variant|variation|group|version|model|treatment|variety|name|option|headline",
    "successes": "successes|success|clicks|conversions|orders|wins|purchases|signups|correct|hits",
    "trials": "trials|impressions|visitors|views|sessions|attempts|sent|exposures|visits",
    "count": "n|count|users|size|samples|obs|observations|runs|total",
    "mean": "means?|avg|average|rates?|ratio|ctr|cvr|pct|percent|percentage|accuracy|share|"
    "proportion|winrate|arpu|per",
    "sd": "sd|std|stdev|stddev|deviation",
    "sum": "sum|total",
    "sum_squares": "squares?|squared|sumsq|ss",
    "date": "date|day|week|month|period|dt|ds",
    "not sd": "se|sem|stderr|error|err|var|variance|ci|margin",
    "identifier": "id|idx|index|unnamed|no|nr|number|row|item|question|doc|plot|block|rep|"
    "replicate|run|trial|seed|fold|split|day|date|week|month|year|time|timestamp|user|subject|"
    "participant|site|season|instance|task|sample|problem|prompt|example|qid|uid|location|loc|"
    "env|environment|visitor|customer|client|account|member|cookie|uuid|guid|userid|session",
}


def sounds_like(kind: str, name: Cell) -> bool:
    """Tell whether a column's name has a word of that kind."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)[:200]).lower())
    if kind == "identifier":  # "seed A" and "no nitrogen" are arms
        words = words[-1:] if words[-1:] in (["id"], ["no"], ["index"], ["number"]) else words
        is_numbered = bool(re.search(r"\d", str(name))) and words != ["unnamed"]
        if len(words) > 1 or is_numbered:
            return False
        if key(name) in ("", "#"):
            return True
    if kind == "mean" and "%" in str(name):
        return True
    return any(re.fullmatch(_WORDS[kind], word) for word in words)


def missing_column(sheet: Sheet, wanted: str, rows: Sequence[Row], request: Request) -> ValueError:
    """Return the error for a header, the first of these rows, that lacks a column."""
    names = [str(cell).strip() for cell in rows[0].cells if str(cell).strip()]
    nearest = sorted(
        names[:1000], key=lambda name: -SequenceMatcher(None, key(wanted), key(name)[:80]).ratio()
    )
    listed = ", ".join(map(show, nearest[:_MOST_NAMES])) + ", ..." * (len(names) > _MOST_NAMES)
    advice = "Name the right ones with --arm and --reward, or see --help for other shapes."
    if not request.wide and wanted not in request.where and (guess := _other_shape(rows)):
        shape, flags = guess
        command = shlex.join(["toptwo", request.command, sheet.path, *flags])
        bounds = "" if "--successes" in flags else " --bounds LOW HIGH"
        advice = f"If it has {shape}, this reads it: {command}{bounds}"
    return ValueError(
        f"{sheet}: there is no column called {show(wanted)}. The columns are {listed}. {advice}"
    )


def _other_shape(rows: Sequence[Row]) -> tuple[str, list[str]] | None:
    header, *body = rows
    texts, numbers = list[str](), list[str]()
    for place, name in enumerate(header.cells[:1000]):
        cells = [row.cells[place] for row in body if place < len(row.cells)]
        if (cells := [cell for cell in cells if not is_missing(cell)]) and key(name):
            is_number = all(map(is_numeric, cells)) and key(name) != "arm"
            if not sounds_like("identifier", name):
                (numbers if is_number else texts).append(str(name).strip())

    def find(*kinds: str, unless: Sequence[str | None] = ()) -> str | None:
        found = (n for kind in kinds for n in numbers if sounds_like(kind, n) and n not in unless)
        return next(found, None)

    if not texts:
        if len(numbers) < 2 or find("count", "trials"):
            return None
        some = ["--arms", *numbers] if len(numbers) < header.width else []
        return "a column for each arm", ["--wide", *some[:_MOST_NAMES]]
    arm = ["--arm", next((name for name in texts if sounds_like("arm", name)), texts[0])]
    sd, squares = find("sd"), find("sum_squares")
    mean = find("mean", unless=[sd, find("not sd")])
    successes = find("successes", unless=[mean])
    count = find("trials", "count", unless=[mean, successes])
    rest = [name for name in numbers if name not in (count, sd, squares)]
    if count and successes:
        return "counts of successes", [*arm, "--successes", successes, "--trials", count]
    if count and mean:
        return "means", [*arm, "--mean", mean, "--count", count, *(["--sd", sd] if sd else [])]
    if count and squares and rest:
        return "sums", [*arm, "--sum", rest[0], "--sum-squares", squares, "--count", count]
    if not count and len(rest) == 1:
        return "one result a row", [*arm, "--reward", rest[0]]
    return None  # with a count, the other column might hold means, totals or single results
