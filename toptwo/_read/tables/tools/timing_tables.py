"""The tables of timings that criterion and BenchmarkDotNet write, with a total in each row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from toptwo._read.tables.cells import Layout, Row, Sheet, clean_label, key
from toptwo._read.tables.numbers import NumberColumn
from toptwo._utils.validation import first_failure, show

from .preset import FAILED, Preset, Record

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
        "Each launch of a benchmark is one result. If there was only one, each iteration is, and "
        "the claim is about that process alone."
    ),
)


def criterion_records(sheet: Sheet, header: Row, decimal: str | None) -> list[Record]:
    """Return a record for each sample, with the time of one iteration."""
    return [row | {"time": time} for row, time in _timings(sheet, header, decimal, CRITERION)]


def dotnet_records(sheet: Sheet, header: Row, decimal: str | None) -> list[Record]:
    """Return a record for each launch, or for each iteration of a benchmark's only launch."""
    benchmarks: dict[tuple[str, ...], dict[str, list[float]]] = {}
    for row, time in _timings(sheet, header, decimal, BENCHMARK_DOTNET):
        launches = benchmarks.setdefault(tuple(row[name] for name in _BENCHMARK), {})
        times = launches.setdefault(row[_LAUNCH], [])
        # The other stages warm up, time the overhead, or still include that overhead.
        if key(row[_STAGE]) == "result":
            times.append(time)
    records: list[Record] = []
    for labels, launches in benchmarks.items():
        own: Record = dict(zip(_BENCHMARK, labels, strict=True)) | {"unit": "ns"}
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
    labels: dict[str, list[str]] = {name: [] for name in places}
    lines: list[int] = []
    for block in sheet.blocks(Layout(header, list(places.values()), list(numbers), [])):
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
    for *cells, time in zip(*labels.values(), (totals / counts).tolist(), strict=True):
        yield dict(zip(labels, cells, strict=True)), time


def _line(sheet: Sheet, lines: Sequence[int] | NDArray[np.int32], row: int) -> str:
    return f"{sheet.unit} {lines[row]}"
