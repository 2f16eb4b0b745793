"""Presets, each of which describes one tool's files and turns them into records."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from toptwo._read.tables.cells import Native
from toptwo._utils.spelling import option
from toptwo._utils.validation import show

Record: TypeAlias = dict[str, Any]

# Keys of a record that are not columns. No tool's field has such a name.
FAILED, SKIPPED = "\0failed", "\0skipped"
# The names of all its scores, and of those from 0 to 1.
METRICS, FRACTIONS = "\0metrics", "\0fractions"
DIRECTIONS = "\0directions"  # by score, whether more is better, where the file says
CLUSTER = "\0cluster"  # the column of items that belong together, where the file declares one
HEADLINE = "\0headline"  # a `Declared` for each score, and under None that of the first metric
ADDED = "\0added"  # the columns of labels that someone added to the tool's table
QUESTION = "\0question"  # a digest of the question that the record's item asked

_LONGEST_KEPT = 200  # characters: longer fields are prompts and answers
_DEEPEST_KEPT = 2


def number(value: Any) -> float:
    """Return a JSON number as a float."""
    if isinstance(value, Native):
        return float(value.text)
    if isinstance(value, int | float):
        return float(value)
    raise ValueError(f"{show(value)} stands where the tool writes a number.")


def digest(content: Any) -> str:
    """Return a short name for some JSON, which other content is all but sure not to have."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def find(value: Any, path: str) -> Any:
    """Return what is at a dotted path, or None. At a list, the path takes the first entry."""
    for name in path.split("."):
        value = value[0] if isinstance(value, list) and value else value
        value = value.get(name) if isinstance(value, dict) else None
    return value


class Attempt(NamedTuple):
    """One try at a run. Of two tries with the same `run`, the one that sorts last is the retry."""

    run: str
    has_finished: bool
    time: str


class Declared(NamedTuple):
    """What a file says of the metric that it reports first."""

    score: str = ""
    stratum: str | None = None  # the column whose values it averages over
    refusal: str = ""  # the error message, if toptwo cannot certify this metric


class Scope:
    """One row, with the objects that hold it. A path is looked up in each, from the inside out."""

    def __init__(self, *objects: Any) -> None:
        self.objects = objects

    def get(self, paths: str) -> Any:
        """Return the value at the first of these paths that exists, or None. A | separates them."""
        if paths == ".":
            return self.objects[0]
        # A list that holds this row holds its siblings too, whose fields are not its own.
        own, *outer = self.objects
        holders = [own, *(each for each in outer if not isinstance(each, list))]
        found = (find(each, path) for path in paths.split("|") for each in holders)
        return next((value for value in found if value is not None), None)

    def __getitem__(self, paths: str) -> Any:
        if (value := self.get(paths)) is None:
            raise ValueError(f"the field {show(paths.split('|')[0])} is missing from a result.")
        return value


@dataclass(frozen=True, kw_only=True)
class Preset:
    """The description of one tool's files.

    A path names nested fields, with dots between them. In `rows`, [] stands for every entry of a
    list.
    """

    name: str
    more: str  # how to get more results from the tool

    # From its JSON to records
    marks: Sequence[str] = ()  # paths, or a table's columns, that only its files have together
    versions: tuple[str, Sequence[str]] | None = None  # a path, and the values that are known
    rows: str = ""
    columns: Mapping[str, str | Callable[[Scope], Any]] = field(default_factory=dict)
    keeps_fields: bool = False  # whether a row's own short fields are columns too
    leave_out: Callable[[Scope], Any] = lambda row: False
    failed: Callable[[Scope], Any] = lambda row: False
    skipped: Callable[[Scope], Any] = lambda row: False  # an arm that the tool did not run
    # These are called with all of a file's records, or with its whole document.
    tidy: Callable[[list[Record], Any], list[Record]] = lambda records, document: records
    partial: Callable[[Any], str] = lambda document: ""  # a note, if it is one part of a run
    caveat: Callable[[Any], str | None] = lambda document: None  # a reason to doubt the file
    attempt: Callable[[Any], Attempt | None] = lambda document: None

    # From records to options. A name that ends in * stands for all the columns that start with it.
    arms: Sequence[str]  # those of these columns that vary name the arm
    tells_apart: Sequence[str] = ()  # these are added where two runs would have the same name
    results: Sequence[str]  # if there are several such columns, the user must choose
    item: str | None = None
    cost: str | None = None
    by: Sequence[str] = ()  # a verdict for each value, if there are several
    choices: Sequence[str] = ()  # the user must choose a value, if there are several
    has_unit_bounds: Callable[[Record, str], Any] = lambda record, result: False
    family: str | None = None  # the usual family, if any, of a result that is not from 0 to 1
    population: str | None = None
    timings: Sequence[str] = ()  # the columns that are in the record's "unit"
    has_one_arm_a_file: bool = False  # whether different files may hold different arms to compare
    # The column that has the total time of several iterations, and the column with their number.
    total: tuple[str, str] | None = None
    # The name that the tool gives to all its files, if it has one. The folder then names the run.
    usual_file: str | None = None
    scope: str = ""  # what the claim is about, if that may surprise

    def recognises(self, document: Any) -> bool:
        """Tell whether the JSON has the tool's marks."""
        return bool(self.marks) and all(
            Scope(document).get(mark) is not None for mark in self.marks
        )

    def check_version(self, document: Any) -> None:
        """Refuse an unknown version of the format, whose fields may have other meanings."""
        if self.versions is not None:
            path, known = self.versions
            version = str(find(document, path))
            if version not in known and version.removesuffix(".0") not in known:
                raise ValueError(
                    f"this is version {show(version)} of {self.name}'s format, and only "
                    f"{' and '.join(known)} can be read. Try a newer toptwo, or read it with "
                    f"{option('records')}."
                )

    def records(self, document: Any, *outer: Any) -> Iterator[Record]:
        """Yield one record for each result."""
        for row in self._rows(Scope(document, *outer), self.rows.split("[]")[:-1]):
            if self.leave_out(row):
                continue
            if self.skipped(row):
                yield {SKIPPED: True, self.arms[0]: row[str(self.columns[self.arms[0]])]}
                continue
            record = dict(short_fields(row.objects[0])) if self.keeps_fields else {}
            for name, source in self.columns.items():
                value = source(row) if callable(source) else row[source]
                if name.endswith("*"):
                    record |= {name[:-1] + key: each for key, each in value.items()}
                else:
                    record[name] = value
            yield record | {FAILED: True} if self.failed(row) else record

    def _rows(self, scope: Scope, lists: list[str]) -> Iterator[Scope]:
        if not lists:
            yield scope
            return
        paths, own = lists[0].strip("."), scope.objects[0]
        if not isinstance(entries := Scope(own).get(paths) if paths else own, list):
            raise ValueError(
                f"it has no list {show(paths.split('|')[0])} of single results. {self.more}"
            )
        for entry in entries:
            yield from self._rows(Scope(entry, *scope.objects), lists[1:])


def short_fields(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield an object's numbers and short texts, by their dotted names."""
    for name, each in value.items() if isinstance(value, dict) else ():
        if isinstance(each, dict):
            if prefix.count(".") < _DEEPEST_KEPT:
                yield from short_fields(each, f"{prefix}{name}.")
        elif not isinstance(each, list) and len(str(each)) <= _LONGEST_KEPT:
            yield prefix + name, each
