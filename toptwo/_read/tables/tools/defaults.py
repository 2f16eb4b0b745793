"""Choosing the default options for a known tool's files, such as the arms and the bounds."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from toptwo._read.tables.cells import Sheet, as_cell, key, sheet_names, value_key
from toptwo._utils.spelling import option, setting
from toptwo._utils.text import listed
from toptwo._utils.validation import show

from .files import ToolFile
from .preset import (
    ADDED,
    CLUSTER,
    DIRECTIONS,
    FAILED,
    FRACTIONS,
    HEADLINE,
    METRICS,
    QUESTION,
    Declared,
    Preset,
    Record,
    number,
)

_NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "min": 6e10, "hr": 3.6e12, "day": 8.64e13}
_TIME_UNIT = re.compile(rf"(ops/)?({'|'.join(_NANOSECONDS)})(?:/op)?")
_MORE_IS_BETTER = re.compile(r"ops/\w+|[kMG]?B/s|(bytes|items)_per_second")
_LESS_IS_BETTER = re.compile(rf"(\S+-)?({'|'.join(_NANOSECONDS)}|sec)(/\S+)?|(B|allocs)/op|byte")
_COUNTED = re.compile(r"(B|allocs)/op|byte")
_DESCRIBE_A_RESULT = {"family", "bounds", "sigma"}
_RULE_OUT_PAIRING = {
    "paired_by",
    "period",
    "unit",
    "split",
    "expect",
    "leader",
    "challenger",
    "beta",
    "stopping",
}


@dataclass
class Tool:
    """How a known tool's files are read."""

    preset: Preset
    # Only for options that the user left out.
    defaults: dict[str, Any] = field(default_factory=dict)
    is_cut_short: bool = False
    is_timed: bool = False  # whether its results depend on the machine's speed
    time_unit: str | None = None
    uncompared: list[str] = field(default_factory=list)  # arms that the tool did not run

    def describe(self) -> str:
        """Return a sentence that names the tool and the default options chosen for it."""
        options = f", with {setting(**self.defaults)}" if self.defaults else "."
        return f"Read as the output of {self.preset.name}{options}"


def tool_of(sheets: Sequence[Sheet], given: Mapping[str, Any]) -> Tool | None:
    """Return how to read the sheets, if they are a tool's. `given` are the user's own options."""
    files = [sheet for sheet in sheets if isinstance(sheet, ToolFile)]
    if not files:
        return None
    preset = files[0].preset
    if others := [each for each in sheets if getattr(each, "preset", None) is not preset]:
        if preset.has_one_arm_a_file or "reward" in given:
            return None  # read them all as plain tables, since their columns may agree
        raise ValueError(
            f"{files[0]} is from {preset.name}, and {others[0]} is not. Give one tool's files."
        )
    for file, name in zip(files, _names_of_runs(files), strict=True):
        for record in file.records:
            record.setdefault("file", name)
    records = [record for file in files for record in file.records]
    with_failures = _kept(records, given.get("where", {})) or records
    kept = [record for record in with_failures if FAILED not in record] or with_failures
    _ask_about_choices(preset, kept, given)
    columns = {key(name): name for record in kept for name in record}
    if "reward" not in given:
        _keep_headlines(kept)
    result = given.get("reward") or _only_result(preset, kept)
    result = columns.get(key(result), result)
    options = _comparison(preset, records, kept, len(files), given) | {"reward": result}
    if preset.item is not None and not given.keys() & _RULE_OUT_PAIRING:
        _match_items(preset.item, with_failures)
        options["paired_by"] = [_declared(kept, CLUSTER) or preset.item]
        stratum = _stratum(kept, result if "reward" in given else None)
        if stratum and not given.keys() & {"per", "by", "quantile"}:
            options["balance"] = stratum
    if preset.cost and _every_arm_has_costs(kept, given.get("arm") or options["arm"], preset.cost):
        options["cost"] = preset.cost
    unit = _in_one_unit(kept, preset.timings) if result in preset.timings else result
    is_described = given.keys() & {*_DESCRIBE_A_RESULT, "success"}
    if not (is_described or ("quantile" in given and not preset.timings)):
        options |= _kind_of_result(preset, kept, result)
    if preset.timings and not given.keys() & {"minimize", "maximize"}:
        options |= {} if _is_more_better(preset, kept, result, unit) else {"minimize": True}
    if preset.population and ("paired_by" in options or "paired_by" in given):
        options["population"] = preset.population

    tool = Tool(preset, {name: value for name, value in options.items() if name not in given})
    tool.is_cut_short = any(file.is_cut_short for file in files)
    for record in (each for each in records if FAILED in each):
        record[result] = None
        if "cost" in options:
            record[options["cost"]] = record.get(options["cost"]) or 0
    if partial := next((file.partial for file in files if file.partial), ""):
        files[0].left_out.append(partial)
    for file in files:
        if names := _values(_kept(file.skipped, given.get("where", {})), preset.arms[0]):
            file.left_out.append(
                f"{file} has no results for these, which are left out: {listed(names)}."
            )
            tool.uncompared += names
    if preset.timings:
        tool.time_unit = unit if unit in ("ns", "us", "ms", "s") else None
        tool.is_timed = not _COUNTED.fullmatch(unit)
    return tool


def _names_of_runs(files: Sequence[ToolFile]) -> list[str]:
    """Name each file. Where a tool writes a file for each benchmark, the folder names the run."""
    preset, paths = files[0].preset, [Path(file.path) for file in files]
    if all(path.name == preset.usual_file and path.parent.name for path in paths):
        runs = [
            (path.parent.name, benchmark)
            for path, file in zip(paths, files, strict=True)
            for benchmark in _combinations(file.records, [*preset.arms, *preset.by])
        ]
        if len(set(runs)) == len(runs):  # otherwise two runs of one benchmark would be merged
            return [path.parent.name for path in paths]
    return sheet_names(files)


def _declared(records: list[Record], what: str) -> str | None:
    """Return the column that the first file declares, if every record has a value in it."""
    name = str(records[0].get(what))
    return name if all(record.get(name) is not None for record in records) else None


def _headline(record: Record, score: str | None = None) -> Declared:
    found: Declared = record.get(HEADLINE, {}).get(score, Declared())
    return found


def _keep_headlines(records: list[Record]) -> None:
    """Keep in each record only the score that its file reports first.

    Raise an error if the file's first metric is not one that toptwo can certify.
    """
    for record in records:
        if (headline := _headline(record)).refusal:
            raise ValueError(headline.refusal)
        if headline.score in record.get(METRICS, ()):
            record[METRICS] = (headline.score,)


def _stratum(records: list[Record], score: str | None) -> str | None:
    """Return the column of the first file's macro average, if every record has a value in it."""
    name = _headline(records[0], score).stratum
    return name if name and all(record.get(name) is not None for record in records) else None


def _every_arm_has_costs(records: list[Record], arm: Sequence[str], cost: str) -> bool:
    if any(record.get(cost) is None for record in records):
        return False
    paid = [record for record in records if number(record[cost]) > 0]
    return _combinations(paid, arm) == _combinations(records, arm)


def _combinations(records: list[Record], columns: Sequence[str]) -> set[tuple[str, ...]]:
    return {tuple(str(record.get(name)) for name in columns) for record in records}


def _is_more_better(preset: Preset, records: list[Record], result: str, unit: str) -> bool:
    if (stated := records[0].get(DIRECTIONS, {}).get(result)) is not None:
        return bool(stated)
    is_known = any(pattern.fullmatch(unit) for pattern in (_MORE_IS_BETTER, _LESS_IS_BETTER))
    if not is_known and any(result in record for record in records):
        raise ValueError(
            f"{preset.name} does not say whether more {show(result)} is better. Give "
            f"{setting(maximize=True)} or {setting(minimize=True)}."
        )
    return bool(_MORE_IS_BETTER.fullmatch(unit))


def _kind_of_result(preset: Preset, records: list[Record], result: str) -> dict[str, Any]:
    """Return the options that say what is known of one result, if the tool tells."""
    if preset.timings:
        return {"quantile": 0.5}
    scored = [record for record in records if record.get(result) is not None]
    if all(preset.has_unit_bounds(record, result) for record in scored):
        return {"bounds": [0, 1]}
    return {"family": preset.family} if preset.family else {}


def _values(records: Sequence[Record], column: str) -> list[str]:
    return list(dict.fromkeys(str(as_cell(record.get(column))) for record in records))


def _kept(records: list[Record], where: Mapping[str, Sequence[str]]) -> list[Record]:
    """Return the records that the filters will keep."""
    names = {key(name): name for record in records for name in record}
    wanted: dict[str, set[str]] = {}
    for column, values in where.items():
        wanted.setdefault(names.get(key(column), column), set()).update(map(value_key, values))
    return [
        record
        for record in records
        if all(value_key(as_cell(record.get(name))) in values for name, values in wanted.items())
    ]


def _ask_about_choices(preset: Preset, records: list[Record], given: Mapping[str, Any]) -> None:
    named = [
        *given.get("arm", ()),
        *given.get("by", ()),
        *given.get("where", {}),
    ]
    for column in (*preset.choices, *(records[0].get(ADDED, ()) if records else ())):
        if key(column) not in map(key, named) and len(values := _values(records, column)) > 1:
            raise ValueError(
                f"{preset.name} wrote results for more than one {column}: {show(values)}. Which do "
                f"you want? Choose one, as in {setting(where={column: values[0]})}."
            )


def _only_result(preset: Preset, records: list[Record]) -> str:
    names = [*preset.results] or list(
        dict.fromkeys(name for each in records for name in each[METRICS])
    )
    if usual := [name for name in names if name in preset.timings]:
        return usual[0]
    if len(names) > 1 and preset.by and _give_one_score(records, preset.by):
        return "score"
    if len(names) > 1:
        raise ValueError(
            f"{preset.name} wrote more than one score: {show(names)}. Which do you want? Choose "
            f"one, as in {setting(reward=names[0])}."
        )
    if not any(name in record for record in records for name in names):
        columns = [name for name in records[0] if name[:1] != "\0"]
        raise ValueError(
            f"These results of {preset.name} have no {show(names[0]) if names else 'usual score'} "
            f"that is one number. Name one of their fields with {option('reward')}: "
            f"{show(columns)}."
        )
    return names[0]


def _give_one_score(records: list[Record], by: Sequence[str]) -> bool:
    """If each task has one score, copy it to the column "score", whatever its own name is.

    Return whether that was done.
    """
    if len(_combinations(records, [*by, METRICS])) > len(_combinations(records, by)):
        return False
    if any(len(record[METRICS]) != 1 for record in records):
        return False
    for record in records:
        (name,) = record[METRICS]
        record["score"] = record.get(name)
        record[FRACTIONS] = ("score",) if name in record.get(FRACTIONS, ()) else ()
    return True


def _comparison(
    preset: Preset,
    records: list[Record],
    kept: list[Record],
    n_files: int,
    given: Mapping[str, Any],
) -> dict[str, Any]:
    """Return the columns of the arms and of the groups."""
    names = list(dict.fromkeys(name for record in kept for name in record))
    named = *given.get("arm", ()), *given.get("by", ()), given.get("balance", "")
    taken = set(map(key, named))

    def matching(patterns: Sequence[str]) -> list[str]:
        return [name for pattern in patterns for name in names if fnmatchcase(name, pattern)]

    columns, spare = matching(preset.arms), matching(preset.tells_apart)
    for record in records:
        blank = (name for name in (*columns, *spare, *preset.by) if record.get(name) in (None, ""))
        record |= dict.fromkeys(blank, "-")
    arms, by = (
        [name for name in each if key(name) not in taken and len(_values(kept, name)) > 1]
        for each in (columns, preset.by)
    )
    known = [*columns, *preset.by, *(name for name in names if key(name) in taken)]
    for name in spare:
        if len(_combinations(kept, [*known, name])) > len(_combinations(kept, known)):
            arms, known = [*arms, name], [*known, name]
    if preset.timings and by and not arms and "arm" not in given:
        arms = [by.pop()]  # one function was timed on several inputs, so those are compared
    if preset.total and "arm" in given:
        by += arms  # otherwise the times of different functions would be merged
    # If the user names the result and describes it, as for a plain table, then each file is an arm
    # and there is one verdict.
    is_plain = "reward" in given and bool(given.keys() & _DESCRIBE_A_RESULT)
    if n_files > 1:
        places = [*arms, *by, preset.item or "", given.get("balance", "")]
        overlap = len(_combinations(kept, [*places, "file"])) > len(_combinations(kept, places))
        if preset.timings and "arm" not in given and (overlap or not preset.has_one_arm_a_file):
            is_named = len(_combinations(kept, arms)) == len(_combinations(kept, [*by, *arms]))
            arms, by = ["file"], (arms if is_named else [*by, *arms]) or columns[: not is_plain]
        elif is_plain and not by and not preset.has_one_arm_a_file:
            arms = ["file"]
        elif overlap:
            arms = ["file"] if is_plain else [*arms, "file"]
    return {"arm": arms or [*columns, "file"][:1]} | ({"by": by} if by else {})


def _match_items(item: str, records: list[Record]) -> None:
    """Name the items by their questions, if the files have the same ones under other ids."""
    tasks: dict[str, list[Record]] = {}
    for record in records:
        if record.get(QUESTION) is not None:
            tasks.setdefault(str(record.get("task")), []).append(record)
    for own in tasks.values():
        firsts, asked = dict[str, Record](), dict[str, set[str]]()
        for record in own:
            firsts.setdefault(str(record[item]), record)
            asked.setdefault(record["file"], set()).add(str(record[QUESTION]))
        clash = next((r for r in own if firsts[str(r[item])][QUESTION] != r[QUESTION]), None)
        if clash is None:
            continue
        if set().union(*asked.values()) not in asked.values():
            raise ValueError(
                f"{show(firsts[str(clash[item])]['file'])} and {show(clash['file'])} have "
                f"different inputs under the {item} {clash[item]}, so they cannot be paired. Give "
                "files of one task, with the same questions."
            )
        for record in own:
            record[item] = record[QUESTION]


def _in_one_unit(records: list[Record], columns: Sequence[str]) -> str:
    """Convert the timings to the smallest of their units of time, and return that unit."""
    units = {unit: _TIME_UNIT.fullmatch(unit) for unit in _values(records, "unit")}
    parsed = {unit: (bool(match[1]), match[2]) for unit, match in units.items() if match}
    if len(units) == 1 and not parsed:
        return next(iter(units))
    if len(parsed) < len(units) or len({is_rate for is_rate, _ in parsed.values()}) > 1:
        raise ValueError(f"The results are in units that cannot be compared: {show(list(units))}.")
    is_rate, smallest = min(parsed.values(), key=lambda each: _NANOSECONDS[each[1]])
    for record in records if len(units) > 1 else ():
        factor = _NANOSECONDS[parsed[record["unit"]][1]] / _NANOSECONDS[smallest]
        for name in columns & record.keys():
            record[name] = float(f"{number(record[name]) * factor ** (-1 if is_rate else 1):.15g}")
    return f"ops/{smallest}" if is_rate else smallest
