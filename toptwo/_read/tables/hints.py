"""Messages about a table's header and first rows. None of them guesses which column is meant."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from toptwo._designs.doubts import commonest_count, is_mostly_tied
from toptwo._utils.spelling import BOUNDS, option, setting
from toptwo._utils.validation import Floats, show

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


def missing_column(
    sheet: Sheet, absent: Sequence[str], header: Row, request: Request
) -> ValueError:
    """Return the error for a header that lacks some columns. It lists the header's columns."""
    names = [str(cell).strip() for cell in header.cells if str(cell).strip()]
    listed = ", ".join(map(show, names[:_MOST_NAMES]))
    if len(names) > _MOST_NAMES:
        listed += f" and {len(names) - _MOST_NAMES:,} more"
    advice, wanted = "", absent[0]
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
        f"{sheet}: there is no column called {' or '.join(map(show, dict.fromkeys(absent)))}. "
        f"The columns are {listed}.{advice}"
    )


def first_results(sheet: Sheet, header: Row, request: Request) -> Floats:
    """Return the results in a table's first rows. Refuse labels, which no bounds would suit."""
    top = next(top for top in sheet.tops() if header in top)
    names, wanted = list(map(key, header.cells)), key(request.columns.get("reward", ""))
    places = [at for at, name in enumerate(names) if request.wide or name == wanted]
    body = top[top.index(header) + 1 :]
    cells = [row.cells[at] for row in body for at in places if at < row.width]
    if not request.has_words and (refusal := refusal_of_labels(str(sheet), cells)):
        raise refusal
    return np.array(list(map(likeliest_value, cells)))


def _round_limit(size: float) -> float:
    """Return the next number of the series 1, 2, 5, 10, 20, 50, or 0 if the size is not above 0."""
    if not 0 < size < 1e300:
        return 0
    unit = 10.0 ** math.floor(math.log10(size))
    return next(float(f"{step * unit:.3g}") for step in (1, 2, 5, 10) if step * unit >= size)


def refusal_without_bounds(values: Floats, request: Request) -> ValueError:
    """Return the error for results that are not all 0 or 1, when no bounds were given.

    `values` are any results that have been seen. They are used to suggest bounds.
    """
    values = values[np.isfinite(values)]
    name = request.columns.get(request.kind)
    subject = "The results need" if name is None else f"{show(name)} is an amount, so it needs"
    advice = (
        f"{subject} bounds: without a limit, one rare large result could overturn any verdict. "
        "Take them from what you know is possible, and not from this table."
    )
    if request.kind != "reward":
        return ValueError(f"{advice} Give {setting(bounds=BOUNDS)}, the limits of one result.")
    bounds: tuple[Any, Any] = BOUNDS
    if np.any(values) and request.per is None:
        bounds = -_round_limit(-values.min()) + 0, _round_limit(values.max())
    advice += f" For example, add:\n    {setting(bounds=bounds, clip=True)}\n"
    advice += "A result past a limit then counts as that limit."
    # Results that are mostly equal are not normal, and their medians are of no use.
    if not (request.period or request.per or is_mostly_tied(commonest_count(values), len(values))):
        advice += (
            f" Or give {setting(family='gaussian')} if the results are about normal, or "
            f"{setting(quantile=0.5)} to compare medians."
        )
    return ValueError(advice)
