"""The text that `go test -bench` prints."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .preset import DIRECTIONS, METRICS, Record

_START = re.compile(
    r"^(goos: \w+\s*$|Benchmark\S*\s+\d+\s+[\d.]+ [^\s\d.,]\S*(\s|$))", re.MULTILINE
)
_NAME = re.compile(r"Benchmark(?![a-z])")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII)
_FAILURE = re.compile(r"\s*(--- FAIL|FAIL\b|panic: )")


def is_go_output(start: str) -> bool:
    """Tell from a file's first lines whether it is the output of `go test -bench`."""
    return bool(_START.search(start.replace("\r", "\n")))


def go_records(lines: Iterable[str]) -> list[Record]:
    """Return a record for each line of results, with a column for each of its units."""
    records, package, units = list[Record](), "", dict[tuple[str, str], list[str]]()
    # Whether more of each unit is better; all the records share it.
    directions: dict[str, bool] = {}
    for number, line in enumerate(lines, start=1):
        name, *fields = line.split() or [""]
        if _FAILURE.match(line) or (_NAME.match(name) and "FAIL:" in fields):
            raise ValueError(f"line {number}: the run failed. Fix the failure, and run it again.")
        if name == "Unit" and (stated := {"better=higher", "better=lower"} & set(fields[1:])):
            directions[fields[0]] = "better=higher" in stated
        if name == "pkg:":
            package = " ".join(fields)
        if not _NAME.match(name) or not fields:  # with -v, each name also has a line to itself
            continue
        values, own_units = fields[1::2], fields[2::2]
        is_whole = (
            fields[0].isdecimal()
            and 0 < len(values) == len(own_units) == len(set(own_units))
            and all(map(_NUMBER.fullmatch, values))
        )
        if not is_whole or units.setdefault((package, name), own_units) != own_units:
            raise ValueError(
                f"line {number} starts like a result, but is cut off, or mixed with other output."
            )
        label = name.removeprefix("Benchmark") or name
        record = dict(zip(own_units, map(float, values), strict=True))
        usual = ("ns/op",) if "ns/op" in record else tuple(own_units)
        record_of = {"benchmark": label, "pkg": package, "unit": "ns"}
        records.append(record | record_of | {METRICS: usual, DIRECTIONS: directions})
    if len({name for _, name in units}) < len(units):  # two packages have one name
        records = [each | {"benchmark": f"{each['pkg']} {each['benchmark']}"} for each in records]
    return records
