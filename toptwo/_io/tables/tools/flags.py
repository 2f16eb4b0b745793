"""The flags that a tool's files stand for."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from toptwo._engine.assumptions.doubt import Doubt
from toptwo._engine.assumptions.files import BLOCKED_TIMINGS
from toptwo._io.tables.cells import Sheet, as_cell, key, sheet_names, value_key
from toptwo._utils.text import as_arguments
from toptwo._utils.validation import show

from .files import ToolFile
from .preset import Preset, Record, number

_NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "min": 6e10, "hr": 3.6e12, "day": 8.64e13}
_TIME_UNIT = re.compile(rf"(ops/)?({'|'.join(_NANOSECONDS)})(?:/op)?")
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
    flags: dict[str, Any] = field(default_factory=dict)  # those that the user has not given
    doubts: list[Doubt] = field(default_factory=list)
    time_unit: str | None = None

    def describe(self) -> str:
        """Name the tool, and the flags that it stands for."""
        flags = f", with {as_arguments(self.flags)}" if self.flags else "."
        return f"Read as the output of {self.preset.name}{flags}"


def tool_of(sheets: Sequence[Sheet], given: Mapping[str, Any]) -> Tool | None:
    """Return how to read the sheets, if they are a tool's. `given` are the user's own flags."""
    files = [sheet for sheet in sheets if isinstance(sheet, ToolFile)]
    if not files:
        return None
    preset = files[0].preset
    if others := [each for each in sheets if getattr(each, "preset", None) is not preset]:
        if preset.pools_files or "reward" in given:
            return None  # the columns may well agree
        raise ValueError(
            f"{files[0]} is from {preset.name}, and {others[0]} is not. Give one tool's files."
        )
    for file, name in zip(files, sheet_names(files), strict=True):
        for record in file.records:
            record.setdefault("file", name)
    records = [record for file in files for record in file.records]
    kept = _kept(records, given.get("where", ())) or records
    _ask_about_choices(preset, kept, given)
    result = given.get("reward") or _only_result(preset, kept)
    flags = _comparison(preset, records, kept, len(files), given) | {"reward": result}
    if preset.item is not None and not given.keys() & _RULE_OUT_PAIRING:
        _check_same_items(kept)
        flags["paired_by"] = [preset.item]
    if preset.cost and _every_arm_has_costs(kept, given.get("arm") or flags["arm"], preset.cost):
        flags["cost"] = preset.cost
    unit = _in_one_unit(kept, preset.timings) if result in preset.timings else result
    if not (given.keys() & _DESCRIBE_A_RESULT or ("quantile" in given and not preset.timings)):
        flags |= _kind_of_result(preset, kept, result, unit)
    if preset.population and ("paired_by" in flags or "paired_by" in given):
        flags["population"] = preset.population

    tool = Tool(preset, {name: value for name, value in flags.items() if name not in given})
    tool.doubts = [doubt for file in files for doubt in file.doubts]
    if preset.timings:
        tool.time_unit = unit if unit in ("ns", "us", "ms", "s") else None
        tool.doubts.append(BLOCKED_TIMINGS)
    return tool


def _every_arm_has_costs(records: list[Record], arm: str, cost: str) -> bool:
    if any(record.get(cost) is None for record in records):
        return False
    paid = [record for record in records if number(record[cost]) > 0]
    return set(_values(paid, arm)) == set(_values(records, arm))


def _kind_of_result(
    preset: Preset, records: list[Record], result: str, unit: str
) -> dict[str, Any]:
    """Return the flags that say what is known of one result, if the tool tells."""
    if preset.timings:
        is_rate = re.search(r"^ops/|/s$|per_second$", unit)
        return {"quantile": 0.5} if is_rate else {"quantile": 0.5, "minimize": True}
    scored = [record for record in records if record.get(result) is not None]
    if all(preset.has_unit_bounds(record, result) for record in scored):
        return {"bounds": [0, 1]}
    return {"family": preset.family} if preset.family else {}


def _values(records: Sequence[Record], column: str) -> list[str]:
    return list(dict.fromkeys(str(as_cell(record.get(column))) for record in records))


def _kept(records: list[Record], where: Sequence[tuple[str, str]]) -> list[Record]:
    """Return the records that --where will keep."""
    names = {key(name): name for record in records for name in record}
    wanted: dict[str, set[str]] = {}
    for column, value in where:
        wanted.setdefault(names.get(key(column), column), set()).add(value_key(value))
    return [
        record
        for record in records
        if all(value_key(as_cell(record.get(name))) in values for name, values in wanted.items())
    ]


def _ask_about_choices(preset: Preset, records: list[Record], given: Mapping[str, Any]) -> None:
    named = [
        given.get("arm", ""),
        *given.get("by", ()),
        *(name for name, _ in given.get("where", ())),
    ]
    for column in preset.choices:
        if key(column) not in map(key, named) and len(values := _values(records, column)) > 1:
            example = shlex.quote(f"{column}={values[0]}")
            raise ValueError(
                f"{preset.name} wrote results for more than one {column}: {show(values)}. Which do "
                f"you want? Choose one, as in --where {example}."
            )


def _only_result(preset: Preset, records: list[Record]) -> str:
    names = [*preset.results] or list(
        dict.fromkeys(name for each in records for name in each["metrics"])
    )
    if len(names) > 1:
        raise ValueError(
            f"{preset.name} wrote more than one score: {show(names)}. Which do you want? Choose "
            f"one, as in --reward {shlex.quote(names[0])}."
        )
    if not any(name in record for record in records for name in names):
        columns = [name for name in records[0] if name != "metrics"]
        raise ValueError(
            f"These results of {preset.name} have no {show(names[0]) if names else 'usual score'} "
            f"that is one number. Name one of their fields with --reward: {show(columns)}."
        )
    return names[0]


def _comparison(
    preset: Preset,
    records: list[Record],
    kept: list[Record],
    n_files: int,
    given: Mapping[str, Any],
) -> dict[str, Any]:
    """Return the flags --arm and --by. Where several columns name the arm, it adds one for all."""
    names = list(dict.fromkeys(name for record in kept for name in record))
    taken = {key(name) for name in (given.get("arm", ""), *given.get("by", ()))}
    columns = [
        name
        for pattern in preset.arms
        for name in names
        if name == pattern or (pattern[-1] == "*" and name.startswith(pattern[:-1]))
    ]
    for record in records:
        record |= {name: "-" for name in (*columns, *preset.by) if record.get(name) in (None, "")}
    arms, by = (
        [name for name in each if key(name) not in taken and len(_values(kept, name)) > 1]
        for each in (columns, preset.by)
    )
    # Flags that read such files as plain tables make each file an arm, with one verdict.
    is_plain = "reward" in given and bool(given.keys() & _DESCRIBE_A_RESULT)
    if n_files > 1 and not preset.pools_files:
        places = [
            [str(each.get(name)) for name in (*arms, *by, preset.item or "")] for each in kept
        ]
        files = {(*place, each["file"]) for place, each in zip(places, kept, strict=True)}
        if preset.timings and "arm" not in given:
            arms, by = ["file"], arms or columns[: not is_plain]
        elif (is_plain and not by) or len(files) > len({*map(tuple, places)}):
            arms = ["file"] if is_plain else [*arms, "file"]
    if len(arms) > 1:
        for record in records:
            record["arm"] = " / ".join(str(as_cell(record[name])) for name in arms)
        arms = ["arm"]
    return {"arm": [*arms, *columns, "file"][0]} | ({"by": by} if by else {})


def _check_same_items(records: list[Record]) -> None:
    hashes: dict[tuple[str, str], Record] = {}
    for record in records:
        if "doc_hash" in record:
            first = hashes.setdefault((str(record.get("task")), str(record["doc_id"])), record)
            if first["doc_hash"] != record["doc_hash"]:
                raise ValueError(
                    f"{show(first['file'])} and {show(record['file'])} have different questions "
                    f"under the doc_id {record['doc_id']}. Give files of one task, and one "
                    "version of it."
                )


def _in_one_unit(records: list[Record], columns: Sequence[str]) -> str:
    """Convert the timings to the smallest of their units, and return that."""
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
