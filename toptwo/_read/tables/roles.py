"""What the columns that no option names seem to hold. That only chooses what the checks test."""

from __future__ import annotations

import re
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
    Role.SEGMENT: "country|region|plan|segment|channel|category|browser|platform|os|language|lang|"
    "locale|market|city|state|campaign|source|tier|device|gender|sex|type|weekday|site|location",
    Role.COUNTER: "index|idx|unnamed|row|no|nr|number|step|iteration|epoch|round",
    Role.TIME: "date|day|week|month|year|period|hour|wave|stage|phase|dt|ds",
    Role.STATUS: "success|succeeded|successful|ok|error|failed|failure|status|timeout|exit",
}
_SUFFIXES = "id|ids|no|nr|num|number|index|idx|key|code|hash|name|message|pseudo"
_NUMBER, _FRACTION = re.compile(r"-?\d+"), re.compile(r"-?\d*[.,]\d+(e[-+]?\d+)?|-?\d+e-\d+")
_IS_FALSE = re.compile(r"false|no|n|0|0\.0|f")
_IS_FINE = re.compile(r"|false|no|n|0|0\.0|f|none|null|nan?|ok|-")
_IS_FAULT = re.compile(r".*(err|fail|time.?out|timed.out|crash|abort).*|[45]\d\d")
_MOST_OF_A_ROLE = 5
_LONGEST_ID = 100


def role_of(name: str, cells: Sequence[str]) -> Role | None:
    """Tell by a column's name and its first cells. None is a column of long texts."""
    words, cells = words_of(name), [cell for cell in cells if cell]
    if cells and are_times(name, cells[:3]):
        return Role.TIME
    if any(_FRACTION.fullmatch(cell) and not cell.endswith(".0") for cell in cells):
        return Role.MEASURE
    has_id = bool(words) and words[-1] in ("id", "uuid", "key", "hash")
    while len(words) > 1 and re.fullmatch(_SUFFIXES, words[-1]):
        words.pop()
    are_numbers = all(_NUMBER.fullmatch(cell.removesuffix(".0")) for cell in cells)
    # A name of several words, such as "pages per user", is a measurement unless it ends in "id".
    if has_id or len(words) <= 1 or not are_numbers or words[0] in ("is", "has"):
        word = re.sub("(?<=....)id$", "", words[-1]) if words else "index"
        for role, names in _NAMES.items():
            if re.fullmatch(names, word):
                return Role.PERSON if has_id and word == "device" else role
    if has_id:
        return Role.ITEM
    return Role.UNKNOWN if all(len(cell) < _LONGEST_ID for cell in cells) else None


def other_columns(sheet: Sheet, header: Row, used: Sequence[int]) -> dict[str, Role]:
    """Return a few columns of each role, by name."""
    top = next(top for top in sheet.tops() if header in top)
    body, keys = top[top.index(header) + 1 :], list(map(key, header.cells))
    found: dict[str, Role] = {}
    for place, name in enumerate(map(clean_label, header.cells[:100])):
        cells = [clean_label(row.cells[place]) for row in body[:20] if place < len(row.cells)]
        is_free = name and place not in used and keys.count(keys[place]) == 1
        role = role_of(name, cells) if is_free else None
        role = Role.MEASURE if role and keys[place] in sheet.measures else role
        if role is not None and list(found.values()).count(role) < _MOST_OF_A_ROLE:
            found[name] = role
    return found


def means_failure(name: str, label: str) -> bool:
    """Tell whether a value in a column of statuses says that the call failed."""
    words, label = words_of(name), label.lower()
    if {"success", "succeeded", "successful", "ok"} & set(words):
        return bool(_IS_FALSE.fullmatch(label))
    return bool(_IS_FAULT.fullmatch(label) if "status" in words else not _IS_FINE.fullmatch(label))
