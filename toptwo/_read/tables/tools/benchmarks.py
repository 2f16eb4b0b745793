"""The presets of benchmark tools."""

from __future__ import annotations

from statistics import fmean
from typing import Any

from .preset import Preset, Scope, number


def _mean_of_fork(fork: Scope) -> float:
    """Return one result for a JMH fork, whose iterations share a compiled program."""
    iterations = fork["."]
    if not iterations:
        raise ValueError("a fork has no iterations. Did the run fail?")
    if not isinstance(iterations[0], list):
        return fmean(map(number, iterations))
    times, counts = zip(*(map(number, pair) for each in iterations for pair in each), strict=True)
    return fmean(times, counts)


def _pyperf_unit(run: Scope) -> str:
    unit = run.get("metadata.unit") or "second"
    return "s" if unit == "second" else str(unit)


def _has_failed_runs(command: Scope) -> bool:
    return any(code is None or number(code) for code in command.get("exit_codes") or ())


GO = Preset(
    name="go test -bench",
    more="For more results, raise -count. A verdict needs about 20.",
    arms=["benchmark"],
    results=[],
    timings=["ns/op"],
)

BENCHMARKS = [
    Preset(
        name="Google Benchmark",
        more=(
            "Run it with --benchmark_repetitions=20, and without "
            "--benchmark_report_aggregates_only."
        ),
        marks=["context", "benchmarks.real_time|benchmarks.run_type"],
        versions=("context.json_schema_version", ["1", "None"]),
        rows="benchmarks[]",
        columns={"benchmark": "run_name|name", "unit": "time_unit"},
        keeps_fields=True,
        leave_out=lambda row: row.get("run_type") == "aggregate",
        # The tool sets these fields to true. A user's counter with the same name would be a number.
        skipped=lambda row: row.get("skipped") is True,
        failed=lambda row: row.get("error_occurred") is True,
        arms=["benchmark"],
        results=["real_time"],
        timings=["real_time", "cpu_time"],
    ),
    Preset(
        name="JMH",
        more="Each fork is one result, so run it with -f 20 or more.",
        marks=["benchmark", "mode", "primaryMetric"],
        rows="[].primaryMetric.rawData|primaryMetric.rawDataHistogram[]",
        columns={
            "benchmark": "benchmark",
            "mode": "mode",
            "params.*": lambda fork: fork.get("params") or {},
            "threads": lambda fork: fork.get("threads"),
            "score": _mean_of_fork,
            "unit": "primaryMetric.scoreUnit",
        },
        arms=["benchmark", "params.*", "threads"],
        results=["score"],
        choices=["mode"],
        timings=["score"],
    ),
    Preset(
        name="pytest-benchmark",
        more="Write the file with --benchmark-json, and raise --benchmark-min-rounds.",
        marks=["benchmarks.stats", "benchmarks.fullname|machine_info"],
        rows="benchmarks[].stats.data[]",
        columns={
            "benchmark": "fullname|name",
            "group": lambda row: row.get("group") or "no group",
            "seconds": ".",
            "unit": lambda row: "s",
        },
        arms=["benchmark"],
        results=["seconds"],
        by=["group"],
        timings=["seconds"],
    ),
    Preset(
        name="pyperf",
        more="Each worker process is one result, so raise --processes, or give --rigorous.",
        marks=["version", "benchmarks.runs"],
        versions=("version", ["1.0", "6"]),
        rows="benchmarks[].runs[]",
        columns={
            "benchmark": "metadata.name",
            "value": lambda run: fmean(map(number, run["values"])),
            "unit": _pyperf_unit,
        },
        leave_out=lambda run: not run.get("values"),  # a process that only calibrates
        arms=["benchmark"],
        results=["value"],
        timings=["value"],
    ),
    Preset(
        name="hyperfine",
        more="Run it with --runs 30 or more, or use toptwo time.",
        marks=["results.command|results.exit_codes", "results.times|results.stddev|results.median"],
        rows="results[].times[]",
        columns={
            "arm": "command",
            "reward": ".",
            "parameters.*": lambda row: row.get("parameters") or {},
            "unit": lambda row: "s",
        },
        failed=_has_failed_runs,
        caveat=lambda document: _refuse_repeated_commands(document["results"]),
        tells_apart=["parameters.*"],
        arms=["arm"],
        results=["reward"],
        timings=["reward"],
        has_one_arm_a_file=True,
    ),
]


def _refuse_repeated_commands(results: list[dict[str, Any]]) -> str | None:
    if len({str([each.get("command"), each.get("parameters")]) for each in results}) < len(results):
        raise ValueError(
            "two of hyperfine's results have the same command. Name each with --command-name."
        )
    return None
