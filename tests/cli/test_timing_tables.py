"""criterion's and BenchmarkDotNet's tables, laid out as each tool's source code writes them."""

from pathlib import Path

import polars as pl
import pytest

import toptwo

CRITERION = (
    "group,function,value,throughput_num,throughput_type,sample_measured_value,unit,iteration_count"
)
DOTNET = (
    "Target,Target_Namespace,Target_Type,Target_Method,Job_Id,Job_Display,Params,"
    "Measurement_LaunchIndex,Measurement_IterationMode,Measurement_IterationStage,"
    "Measurement_IterationIndex,Measurement_Nanoseconds,Measurement_Operations,Measurement_Value"
)
STEPS = range(-10, 11)  # whose median is 0


def write(path, header, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join([header, *rows, ""]))
    return path


def samples(benchmark, time):
    """Give a faster benchmark so many more iterations that its totals are the larger ones."""
    counts = [(10**7 // time**2) * n for n in range(1, 22)]
    pairs = zip(counts, STEPS, strict=True)
    return [f"{benchmark},,,{n * (time + step):.1f},ns,{n}" for n, step in pairs]


def launch(method, time, index=1, params="N=10", stages=("Warmup", "Actual", "Result")):
    start = f"Hash.{method},Demo,Hash,{method},Default,DefaultJob,{params},{index}"
    rows = [f"{start},Overhead,Actual,1,16,8,2"]
    for stage in stages:
        times = [time + step + 1000 * (stage != "Result") for step in STEPS]
        rows += [f"{start},Workload,{stage},{at},{8 * x},8,{x}" for at, x in enumerate(times, 1)]
    return rows


def medians(found):
    return dict(zip(found["arms"], found["estimates"], strict=True))


@pytest.mark.parametrize("names", ["parse,{},", "parse,,{}", "{},,", "parse,{},64"])
def test_criterion_compares_the_time_of_one_iteration(cli, names):
    fast = write("fast/new/raw.csv", CRITERION, samples(names.format("fast"), 100))
    slow = write("slow/new/raw.csv", CRITERION, samples(names.format("slow"), 200))
    found = cli(f"analyze {fast} {slow} --json")[1]
    assert (medians(found), found["accepted"]) == ({"fast": 100, "slow": 200}, ["fast"])


def test_criterion_gives_each_input_a_verdict(cli):
    times = {"a,1": 100, "b,1": 200, "a,2": 400, "b,2": 300}
    rows = [row for name, time in times.items() for row in samples(f"parse,{name}", time)]
    groups = cli(f"analyze {write('raw.csv', CRITERION, rows)} --json")[1]["groups"]
    assert [(x["group"], x["accepted"]) for x in groups] == [
        ({"value": "1"}, ["a"]),
        ({"value": "2"}, ["b"]),
    ]


def test_criterions_baselines_are_the_arms(cli):
    paths = [
        write(f"{function}/{size}/{run}/raw.csv", CRITERION, samples(f"g,{function},{size}", time))
        for function in "ab"
        for size in (1, 2)
        for run, time in [("main", 200), ("new", 100)]
    ]
    groups = cli(f"analyze {' '.join(paths)} --json")[1]["groups"]
    assert list(map(medians, groups)) == [{"main": 200, "new": 100}] * 4


def test_two_runs_in_folders_of_one_name_are_not_pooled(cli):
    old = write("before/new/raw.csv", CRITERION, samples("g,f,", 200))
    new = write("after/new/raw.csv", CRITERION, samples("g,f,", 100))
    (found,) = cli(f"analyze {old} {new} --json")[1]["groups"]
    assert medians(found) == {"before/new/raw": 200, "after/new/raw": 100}


def test_runs_that_an_added_column_tells_apart_are_not_pooled(cli):
    times = {("a", "old"): 200, ("a", "new"): 100, ("b", "old"): 300, ("b", "new"): 400}
    rows = [f"{row},{run}" for (f, run), x in times.items() for row in samples(f"g,{f},", x)]
    path = write("all.csv", f"n,{CRITERION},commit", [f"{n},{row}" for n, row in enumerate(rows)])
    assert "more than one commit" in cli(f"analyze {path}")[2]
    assert medians(cli(f"analyze {path} --where commit=new --json")[1]) == {"a": 100, "b": 400}
    groups = cli(f"analyze {path} --arm commit --json")[1]["groups"]
    assert list(map(medians, groups)) == [{"old": 200, "new": 100}, {"old": 300, "new": 400}]


@pytest.mark.parametrize("frame", [pl.DataFrame, pl.LazyFrame])
def test_a_total_is_refused_in_a_frame_with_only_some_of_the_columns(frame):
    data = frame({"arm": [*"ab"], "sample_measured_value": [8, 6], "iteration_count": [2, 1]})
    with pytest.raises(ValueError, match="a total over 'iteration_count'"):
        toptwo.analyze(data, reward="sample_measured_value", family="gaussian")


def test_benchmarkdotnet_keeps_only_the_results(cli):
    path = write("measurements.csv", DOTNET, launch("Md5", 100) + launch("Sha", 200))
    found = cli(f"analyze {path} --json")[1]
    assert (medians(found), found["n_samples"]) == ({"Md5": 100, "Sha": 200}, 42)
    # Where the comma is the decimal mark, the tool puts semicolons between the columns.
    Path(path).write_text(Path(path).read_text().replace(",", ";").replace(";8;", ",8;8;"))
    assert medians(cli(f"analyze {path} --json")[1]) == pytest.approx({"Md5": 100.1, "Sha": 200.1})


def test_each_of_several_launches_is_one_result(cli):
    rows = [row for at in (1, 2, 3) for row in launch("Md5", 100 + at, at) + launch("Sha", 200, at)]
    found = cli(f"analyze {write('measurements.csv', DOTNET, rows)} --json")[1]
    assert (medians(found), found["n_samples"]) == ({"Md5": 102, "Sha": 200}, 6)


@pytest.mark.parametrize(
    ("header", "rows", "flags", "message"),
    [
        (CRITERION, samples("g,f,", 100), "--reward sample_measured_value", "'iteration_count'"),
        (CRITERION, ["g,f,,,,5.0,ns,0"], "", "line 2 has no time"),
        (CRITERION, ["g,f,,,,5.0,ns,1", CRITERION], "", "line 3: the header is repeated"),
        (CRITERION, [], "", "no single results"),
        (DOTNET, launch("A", 50), "--reward Measurement_Nanoseconds", "'Measurement_Operations'"),
        (DOTNET, launch("A", 50) + launch("B", 20, stages=["Actual"]), "", "'B' failed"),
    ],
)
def test_what_is_not_a_time_is_refused(cli, header, rows, flags, message):
    status, _, err = cli(f"analyze {write('timings.csv', header, rows)} {flags}")
    assert (status, message in err) == (2, True), err
