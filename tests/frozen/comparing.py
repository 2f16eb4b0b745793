"""Finds how two records differ, and sorts the differences by kind."""

import difflib
import math
import re
from collections import defaultdict
from typing import Any, NamedTuple

RELATIVE, ABSOLUTE = 1e-9, 1e-13
ABSENT = "(absent)"
VERSION = re.compile(r"toptwo \d+(\.[\w+]+)+")
# The cases write every label in capitals or digits, so a key in lower case is a field.
FIELD = re.compile(r"[a-z_][a-z0-9_]*")
KINDS = {
    "refusal": "refusal text",
    "exception": "raw exception",
    "report": "report text",
    "markdown": "report markdown",
    "html": "report html",
    "csv": "report csv",
}


class Difference(NamedTuple):
    case: str
    kind: str
    place: str
    before: Any
    after: Any

    @property
    def size(self):
        """The relative difference of two numbers, or else 0."""
        if not (is_number(self.before) and is_number(self.after)):
            return 0
        size = abs(self.before - self.after) / (max(abs(self.before), abs(self.after)) or 1)
        return math.inf if math.isnan(size) else size


def has_words(name, words):
    return set(words.split()) <= set(name.split())


def is_number(value):
    return isinstance(value, int | float) and not isinstance(value, bool)


def are_alike(before, after):
    if isinstance(before, float) or isinstance(after, float):
        return (is_number(before) and is_number(after)) and (
            math.isclose(before, after, rel_tol=RELATIVE, abs_tol=ABSOLUTE)
            or (math.isnan(before) and math.isnan(after))
        )
    if isinstance(before, str) and isinstance(after, str):
        return VERSION.sub("toptwo", before) == VERSION.sub("toptwo", after)
    return type(before) is type(after) and before == after


def unlike_parts(before, after, path=()):
    """Yield the path and both values of each smallest part that differs."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from unlike_parts(before.get(key, ABSENT), after.get(key, ABSENT), (*path, key))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from unlike_parts(*pair, (*path, index))
    elif not are_alike(before, after):
        yield path, before, after


def ending_of(step):
    if step is None:
        return "absent"
    return (
        "raw exception" if "exception" in step else "refused" if "refusal" in step else "answered"
    )


def differences(before, after):
    """Yield the differences between two mappings from a case's name to its record."""
    for name in before | after:
        if name not in before or name not in after:
            kind = "case added" if name in after else "case removed"
            yield Difference(
                name, kind, "", *(name if name in x else ABSENT for x in (before, after))
            )
            continue
        old, new = before[name]["steps"], after[name]["steps"]
        for label in old | new:
            steps = old.get(label), new.get(label)
            first, second = map(ending_of, steps)
            # Every field changes with the ending, and listing them would bury the cause.
            if first != second:
                yield Difference(name, f"{first} -> {second}", label, *map(gist_of, steps))
                continue
            for path, *values in unlike_parts(*steps):
                kind = ".".join(key for key in path if FIELD.fullmatch(str(key)))
                place = f"{label}: {'.'.join(map(str, path))}"
                yield Difference(name, KINDS.get(kind, kind), place, *values)


def gist_of(step):
    texts = (step[key] for key in ("exception", "refusal", "report") if key in (step or {}))
    return next(texts, ending_of(step)).partition("\n")[0]


def described(difference, n_lines=None, width=None):
    before, after = difference.before, difference.after
    if isinstance(before, str) and isinstance(after, str):
        texts = (VERSION.sub("toptwo", text).split("\n") for text in (before, after))
        changes = list(difflib.unified_diff(*texts, n=0, lineterm=""))[2:]
        lines = [line for line in changes if not line.startswith("@@")]
        if n_lines is not None:
            lines = [x for sign in "-+" for x in [y for y in lines if y[0] == sign][:n_lines]]
    else:
        lines = [f"-{before!r}", f"+{after!r}"]
    return [f"  [{difference.case}] {difference.place}", *(f"    {x[:width]}" for x in lines)]


def summary(found):
    """Yield a paragraph on each kind of difference, the commonest first."""
    by_kind = defaultdict(list)
    for each in found:
        by_kind[each.kind].append(each)
    for kind, own in sorted(by_kind.items(), key=lambda pair: -len({x.case for x in pair[1]})):
        names, largest = {each.case for each in own}, max(own, key=lambda each: each.size)
        shared = set.intersection(*(set(name.split()) for name in names))
        size = f", by a relative {largest.size:.2g} at most" if largest.size else ""
        yield f"{kind}: {len(own)} in {len(names)} cases{size}"
        yield "  in common: " + (
            " ".join(x for x in largest.case.split() if x in shared) or "nothing"
        )
        yield from described(largest, n_lines=3, width=240)
        yield ""


def in_full(found, words):
    for each in found:
        if has_words(each.case, words):
            yield each.kind
            yield from described(each)
