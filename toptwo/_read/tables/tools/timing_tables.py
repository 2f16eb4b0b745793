"""The tables that criterion and BenchmarkDotNet write. Each row has the time of many iterations."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._read.tables.cells import Cell, Layout, Row, Sheet, clean_label, key
from toptwo._read.tables.numbers import NumberColumn
from toptwo._utils.validation import first_failure, show

from .preset import ADDED, FAILED, Preset, Record

_LEAST_RUN = 10  # rows, which is the least that criterion writes for one benchmark
_OWN_COLUMN = re.compile(
    r"|group|function|value|throughput_\w+|sample_measured_value|unit|iteration_count|"
    r"target|params|allocated_bytes|(target|job|measurement|gen)_.+"
)

CRITERION = Preset(
    name="criterion",
    more="For more results, raise --sample-size.",
    marks=["group", "function", "value", "unit", "sample_measured_value", "iteration_count"],
    total=("sample_measured_value", "iteration_count"),
    arms=["function"],
    by=["group", "value"],
    results=["time"],
    timings=["time"],
    has_one_arm_a_file=True,
    usual_file="raw.csv",
    scope="Each result is a sample's sample_measured_value, divided by its iteration_count.",
)

_BENCHMARK = ["Target_Namespace", "Target_Type", "Target_Method", "Job_Display", "Params"]
_LAUNCH, _STAGE = "Measurement_LaunchIndex", "Measurement_IterationStage"

BENCHMARK_DOTNET = Preset(
    name="BenchmarkDotNet",
    more="For more results, run it with --launchCount 20, and each launch is one result.",
    marks=[*_BENCHMARK, _LAUNCH, _STAGE, "Measurement_Nanoseconds", "Measurement_Operations"],
    total=("Measurement_Nanoseconds", "Measurement_Operations"),
    arms=["Target_Method", "Job_Display"],
    by=["Target_Namespace", "Target_Type", "Params"],
    results=["Measurement_Value"],
    timings=["Measurement_Value"],
    has_one_arm_a_file=True,
    scope=(
        "Each launch of a benchmark is one result. If there was only one launch, each iteration is "
        "one result, and the claim is about that process alone."
    ),
)


def is_added(name: Cell) -> bool:
    """Tell whether a column is one that neither tool writes."""
    return not _OWN_COLUMN.fullmatch(key(name))


def criterion_records(sheet: Sheet, header: Row, decimal: str | None) -> list[Record]:
    """Return a record for each sample, with the time of one iteration."""
    return [row | {"time": time} for row, time in _timings(sheet, header, decimal, CRITERION)]


def dotnet_records(sheet: Sheet, header: Row, decimal: str | None) -> list[Record]:
    """Return a record for each launch, or for each iteration of a benchmark's only launch."""
    benchmarks: dict[tuple[tuple[str, Any], ...], dict[str, list[float]]] = {}
    for row, time in _timings(sheet, header, decimal, BENCHMARK_DOTNET):
        launch, stage = row.pop(_LAUNCH), row.pop(_STAGE)
        times = benchmarks.setdefault(tuple(row.items()), {}).setdefault(launch, [])
        # The other stages warm up, time the overhead, or still include that overhead.
        if key(stage) == "result":
            times.append(time)
    records: list[Record] = []
    for labels, launches in benchmarks.items():
        own: Record = dict(labels) | {"unit": "ns"}
        first, *later = launches.values()
        if not all(launches.values()):  # the tool writes a launch's results only if it ends well
            records.append(own | {FAILED: True})
            continue
        times = list(map(fmean, launches.values())) if later else first
        records += (own | {"Measurement_Value": time} for time in times)
    return records


def _timings(
    sheet: Sheet, header: Row, decimal: str | None, preset: Preset
) -> Iterator[tuple[Record, float]]:
    """Yield each row's labels, and its total divided by its number of iterations."""
    assert preset.total is not None
    names = list(map(key, header.cells))
    if twice := [name for name in preset.marks if names.count(key(name)) > 1]:
        raise ValueError(f"the header has more than one column called {show(twice[0])}.")
    places = {name: names.index(key(name)) for name in preset.marks}
    numbers = {
        places.pop(name): NumberColumn(name, name, decimal, whole=is_count, rounded=False)
        for name, is_count in zip(preset.total, (False, True), strict=True)
    }
    added = {clean_label(name): at for at, name in enumerate(header.cells) if is_added(name)}
    layout = Layout(header, list(places.values()), list(numbers), list(added.values()))
    places |= added
    labels: dict[str, list[str]] = {name: [] for name in places}
    lines: list[int] = []
    for block in sheet.blocks(layout):
        for name, at in places.items():
            distinct, codes = block.columns[at].distinct()
            labels[name] += (clean_label(distinct[code]) for code in codes)
        for at, column in numbers.items():
            column.add(block.columns[at], partial(_line, sheet, block.lines))
        lines += block.lines.tolist()
    totals, counts = (each.finish(header.separator, lambda _: True) for each in numbers.values())
    if (bad := first_failure(np.isfinite(totals) & (totals >= 0) & (counts >= 1))) is not None:
        raise ValueError(
            f"{_line(sheet, lines, bad)} has no time. It needs a number in "
            f"{show(preset.total[0])}, and at least 1 in {show(preset.total[1])}."
        )
    # A column that the user added may name runs, such as commits, which must not be merged. If none
    # of its values has enough rows to be a run, it holds notes or row numbers, and is dropped.
    for name in added:
        if max(Counter(filter(None, labels[name])).values(), default=0) < _LEAST_RUN:
            del labels[name]
    runs = {ADDED: tuple(name for name in added if name in labels)}
    for *cells, time in zip(*labels.values(), (totals / counts).tolist(), strict=True):
        yield dict(zip(labels, cells, strict=True)) | runs, time


def _line(sheet: Sheet, lines: Sequence[int] | NDArray[np.int32], row: int) -> str:
    return f"{sheet.unit} {lines[row]}"
