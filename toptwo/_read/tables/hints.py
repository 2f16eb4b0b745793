"""Messages about a table's header and first rows. None of them guesses which column is meant."""

from __future__ import annotations

import re

import numpy as np

from toptwo._designs.doubts import commonest_count, is_mostly_tied
from toptwo._utils.spelling import BOUNDS, option, setting
from toptwo._utils.validation import show

from .cells import Cell, Row, Sheet, key
from .numbers import likeliest_value, refusal_of_labels
from .request import Request

_MOST_NAMES = 100

_WORDS = {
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
    return any(re.fullmatch(_WORDS[kind], word) for word in words)


def missing_column(sheet: Sheet, wanted: str, header: Row, request: Request) -> ValueError:
    """Return the error for a header that lacks a column. It lists the columns in their order."""
    names = [str(cell).strip() for cell in header.cells if str(cell).strip()]
    listed = ", ".join(map(show, names[:_MOST_NAMES]))
    if len(names) > _MOST_NAMES:
        listed += f" and {len(names) - _MOST_NAMES:,} more"
    advice = ""
    if wanted in request.versus or wanted == request.winner:
        advice = (
            f" Name the two arms' columns with {option('versus')}, and the winner's with "
            f"{option('winner')}."
        )
    elif wanted == "arm" and request.columns != {"reward": "reward"}:
        advice = f" Name the column of the arms with {option('arm')}."
    elif wanted in ("arm", "reward"):
        advice = (
            f" If each row is one result, name its columns with {option('arm')} and "
            f"{option('reward')}. For counts, use {option('successes')} and {option('trials')}, "
            f"and for means, {option('mean')} and {option('count')}. If each arm has a column of "
            f"its own, use {option('wide')}. For votes, use {option('versus')} and "
            f"{option('winner')}."
        )
    return ValueError(
        f"{sheet}: there is no column called {show(wanted)}. The columns are {listed}.{advice}"
    )


def advice_on_bounds(sheet: Sheet, header: Row, request: Request) -> str:
    """Return what to say of results that have no bounds, with the other ways that may suit them."""
    top = next(top for top in sheet.tops() if header in top)
    names, wanted = list(map(key, header.cells)), key(request.columns.get("reward", ""))
    places = [at for at, name in enumerate(names) if request.wide or name == wanted]
    body = top[top.index(header) + 1 :]
    cells = [row.cells[at] for row in body for at in places if at < row.width]
    if refusal := refusal_of_labels(str(sheet), cells):
        return str(refusal)
    values = np.array(list(map(likeliest_value, cells)))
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
