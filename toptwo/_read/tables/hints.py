"""What a table's header and first rows suggest, for messages. Nothing is read on a hint alone."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from toptwo._designs.doubts import commonest_count, is_mostly_tied
from toptwo._utils.spelling import BOUNDS, current_spelling, option, setting
from toptwo._utils.validation import Floats, show

from .cells import Cell, Row, Sheet, key
from .numbers import is_missing, is_numeric, likeliest_value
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
    "not sd": "se|sem|stderr|error|err|var|variance|ci|margin",
    "identifier": "id|idx|index|unnamed|no|nr|number|row|item|question|doc|plot|block|rep|"
    "replicate|run|trial|seed|fold|split|day|date|week|month|year|time|timestamp|user|subject|"
    "participant|site|season|instance|task|sample|problem|prompt|example|qid|uid|location|loc|"
    "env|environment|visitor|customer|client|account|member|cookie|uuid|guid|userid|session",
}


def words_of(name: Cell) -> list[str]:
    """Return the words of a column's name, in lower case."""
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)[:200]).lower())


def sounds_like(kind: str, name: Cell) -> bool:
    """Tell whether a column's name has a word of that kind."""
    words = words_of(name)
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
    advice = f"Name the right ones with {option('arm')} and {option('reward')}."
    if request.versus or any(key(name) == "winner" for name in names):
        advice = (
            f"For votes, name the two arms' columns with {option('versus')}, and the winner's with "
            f"{option('winner')}."
        )
    elif not request.wide and wanted not in request.where and (guess := _other_shape(rows)):
        (shape, options), paths = guess, [sheet.path] if sheet.path else []
        if "successes" not in options:
            options |= {"bounds": BOUNDS}
        advice = f"If it has {shape}, this reads it: {current_spelling().call(paths, options)}"
    return ValueError(
        f"{sheet}: there is no column called {show(wanted)}. The columns are {listed}. {advice}"
    )


def advice_on_bounds(sheet: Sheet, header: Row, request: Request) -> str:
    """Return what to say of results that have no bounds, with the other ways that may suit them."""
    top = next(top for top in sheet.tops() if header in top)
    names, wanted = list(map(key, header.cells)), key(request.columns.get("reward", ""))
    places = [at for at, name in enumerate(names) if request.wide or name == wanted]
    body = top[top.index(header) + 1 :]
    values = np.array([likeliest_value(r.cells[at]) for r in body for at in places if at < r.width])
    values = values[~np.isnan(values)]
    advice = (
        f"{setting(bounds=BOUNDS)} is needed: bounds that no single result can cross. They are "
        "never guessed from the data, since that would void the guarantee."
    )
    if request.kind == "reward":
        advice += (
            f" If there is no such limit, as with revenue, choose one and add {setting(clip=True)}."
        )
    if is_mostly_tied(commonest_count(values), len(values)):  # so not normal, and no use to medians
        return advice
    if request.period is not None:  # which has a proof only with bounds
        return advice
    advice += f" For results that are about normal, use {setting(family='gaussian')}."
    if request.kind == "reward":
        advice += f" To compare medians, which needs no assumption, use {setting(quantile=0.5)}."
    return advice


def _other_shape(rows: Sequence[Row]) -> tuple[str, dict[str, Any]] | None:
    header, *body = rows
    texts, numbers = list[str](), dict[str, Floats]()
    for place, name in enumerate(header.cells[:1000]):
        cells = [row.cells[place] for row in body if place < len(row.cells)]
        if (cells := [cell for cell in cells if not is_missing(cell)]) and key(name):
            is_number = all(map(is_numeric, cells)) and key(name) != "arm"
            if sounds_like("identifier", name):
                continue
            if is_number:
                own = (row.cells[place] if place < len(row.cells) else "" for row in body)
                numbers[str(name).strip()] = np.array(list(map(likeliest_value, own)))
            elif len(set(cells)) > 1 or len(cells) == 1 or sounds_like("arm", name):
                texts.append(str(name).strip())
    counts = [name for name, values in numbers.items() if not np.any(values % 1 > 0)]
    counts = [name for name in counts if not np.any(numbers[name] < 0)]

    def find(*kinds: str, unless: Sequence[str | None] = ()) -> str | None:
        fitting = counts if kinds[0] in ("successes", "trials", "count") else numbers
        found = (n for kind in kinds for n in fitting if sounds_like(kind, n) and n not in unless)
        return next(found, None)

    if not texts:
        if len(numbers) < 2 or find("count", "trials"):
            return None
        some = {"arms": list(numbers)[:_MOST_NAMES]} if len(numbers) < header.width else {}
        return "a column for each arm", {"wide": True, **some}
    arm = {"arm": next((name for name in texts if sounds_like("arm", name)), texts[0])}
    sd, squares = find("sd"), find("sum_squares")
    mean = find("mean", unless=[sd, find("not sd")])
    successes = find("successes", unless=[mean])
    count = find("trials", "count", unless=[mean, successes])
    rest = [name for name in numbers if name not in (count, sd, squares)]
    if count and successes and not np.any(numbers[successes] > numbers[count]):
        return "counts of successes", {**arm, "successes": successes, "trials": count}
    if count and mean:
        return "means", {**arm, "mean": mean, "count": count} | ({"sd": sd} if sd else {})
    if count and squares and rest:
        return "sums", {**arm, "sum": rest[0], "sum_squares": squares, "count": count}
    if not count and len(rest) == 1:
        return "one result a row", {**arm, "reward": rest[0]}
    return None  # with a count, the other column might hold means, totals or single results
