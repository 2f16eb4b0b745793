"""Guessing what the columns that no option names hold, such as user ids or dates.

A guess can only add a check. It never removes one.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from toptwo._checks.source import Role

from .cells import Row, Sheet, clean_label, key
from .hints import words_of
from .times import are_times

_NAMES = {
    Role.PERSON: "user|uid|visitor|customer|client|account|member|cookie|uuid|guid|session|"
    "participant|patient|student|pupil|person|rater|annotator|worker|respondent|player|buyer|"
    "shopper|viewer|reader|subscriber|household|animal|mouse|run|seed|pid|unit|cluster|email",
    Role.ITEM: "subject|item|question|qid|doc|document|prompt|problem|task|sample|example|instance|"
    "passage|utterance|sentence|query|case|test|image|plot|block|fold|split|trial|rep|replicate|"
    "conversation|dialog|dialogue|puzzle|stimulus|input",
    Role.TIME: "date|day|week|month|year|period|hour|wave|stage|phase|dt|ds",
    Role.STATUS: "success|succeeded|successful|ok|error|failed|failure|status|timeout|exit",
}
# A column with one of these names is not an identifier, even if "id" follows the name. It gets only
# the checks that every column gets.
_SEGMENTS = (
    "country|region|plan|segment|channel|category|browser|platform|os|language|lang|locale|market|"
    "city|state|campaign|source|tier|gender|sex|type|weekday|site|location"
)
_SUFFIXES = "id|ids|no|nr|num|number|index|idx|key|code|hash|name|message|pseudo"
_NUMBER, _FRACTION = re.compile(r"-?\d+"), re.compile(r"-?\d*[.,]\d+(e[-+]?\d+)?|-?\d+e-\d+")
_IS_FALSE = re.compile(r"false|no|n|0|0\.0|f")
_IS_FINE = re.compile(r"|false|no|n|0|0\.0|f|none|null|nan?|ok|-")
_IS_FAULT = re.compile(r".*(err|fail|time.?out|timed.out|crash|abort).*|[45]\d\d")


def role_of(name: str, cells: Sequence[str]) -> Role:
    """Guess what a column holds, from its name and its first cells."""
    words, cells = words_of(name), [cell for cell in cells if cell]
    if cells and are_times(cells):
        return Role.TIME
    if any(_FRACTION.fullmatch(cell) and not cell.endswith(".0") for cell in cells):
        return Role.MEASURE
    has_id = bool(words) and words[-1] in ("id", "uuid", "key", "hash")
    while len(words) > 1 and re.fullmatch(_SUFFIXES, words[-1]):
        words.pop()
    are_numbers = all(_NUMBER.fullmatch(cell.removesuffix(".0")) for cell in cells)
    word = re.sub("(?<=....)id$", "", words[-1]) if words else ""
    # A name of several words, such as "pages per user", is a measurement unless it ends in "id".
    if has_id or len(words) <= 1 or not are_numbers or words[0] in ("is", "has"):
        for role, names in _NAMES.items():
            if re.fullmatch(names, word):
                return role
    if has_id and not re.fullmatch(_SEGMENTS, word):
        return Role.PERSON if word == "device" else Role.ITEM
    return Role.OTHER


def other_columns(sheet: Sheet, header: Row, used: Sequence[int]) -> dict[str, Role]:
    """Return what each unused column seems to hold. Skip those with a blank or a repeated name."""
    top = next(top for top in sheet.tops() if header in top)
    body, keys = top[top.index(header) + 1 :], Counter(map(key, header.cells))
    found: dict[str, Role] = {}
    for place, name in enumerate(map(clean_label, header.cells)):
        if name and place not in used and keys[key(name)] == 1:
            cells = [clean_label(row.cells[place]) for row in body[:20] if place < len(row.cells)]
            found[name] = Role.MEASURE if key(name) in sheet.measures else role_of(name, cells)
    return found


def means_failure(name: str, label: str) -> bool:
    """Tell whether a value in a column of statuses says that the call failed."""
    words, label = words_of(name), label.lower()
    if {"success", "succeeded", "successful", "ok"} & set(words):
        return bool(_IS_FALSE.fullmatch(label))
    return bool(_IS_FAULT.fullmatch(label) if "status" in words else not _IS_FINE.fullmatch(label))
