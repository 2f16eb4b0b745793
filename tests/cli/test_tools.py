"""Other tools' files give a verdict with no flags, and our figures agree with the tools' own."""

import gzip
import itertools
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from exports import as_csv, kinds
from helpers import patch_private, private

TOOLS = Path(__file__).parents[1] / "data/tools"


@pytest.fixture(autouse=True)
def files(tmp_path):
    shutil.copytree(TOOLS, tmp_path, dirs_exist_ok=True)


def own(name):
    return json.loads((TOOLS / name).read_text())


def write(name, document):
    Path(name).write_text(json.dumps(document))
    return name


def by_arm(found, key):
    return dict(zip(found["arms"], found[key], strict=True))


def refusal(cli, arguments):
    status, _, err = cli(f"analyze {arguments}")
    assert status == 2
    return err


def jmh(mode="avgt", unit="ns/op", n_forks=12):
    """Return a synthetic file."""
    return [
        {
            "benchmark": "toy.Sort.run",
            "mode": mode,
            "params": {"kind": kind},
            "primaryMetric": {
                "scoreUnit": unit,
                "rawData": [[score + fork - 1, score + fork + 1] for fork in range(n_forks)],
            },
        }
        for kind, score in [("merge", 80), ("quick", 60)]
    ]


def promptfoo(n_repeats=1):
    """Return a synthetic file."""
    rows = [
        {
            "prompt": {"label": prompt},
            "provider": {"id": "mock"},
            "testIdx": test + 8 * repeat,
            "vars": {"question": test},
            "score": int(test < right),
            "cost": cost,
        }
        for repeat in range(n_repeats)
        for test in range(8)
        for prompt, right, cost in [("short", 4, 0.001), ("long", 6, 0.003)]
    ]
    return {"results": {"version": 3, "results": rows}}


def test_inspect(cli):
    found = cli("analyze inspect_small.json inspect_large.eval --json")[1]
    small = own("inspect_small.json")["results"]["scores"][0]["metrics"]["accuracy"]["value"]
    header = private("read_inspect_archive")("inspect_large.eval")[0]
    large = header["results"]["scores"][0]["metrics"]["accuracy"]["value"]
    assert by_arm(found, "means") == pytest.approx({"mockllm/small": small, "mockllm/large": large})
    assert (found["items"]["total"], found["warnings"]) == (6, [])  # two epochs are one item
    first = cli("analyze inspect_small.json inspect_large.eval")[1].splitlines()[0]
    assert first.endswith("Inspect, with --arm model --reward match --paired-by id --bounds 0 1")


def test_inspects_failed_samples_and_unfinished_runs(cli):
    command = "analyze inspect_small.json inspect_flaky.json --json"
    left_out, counted = cli(command)[1], cli(f"{command} --missing 0")[1]
    assert left_out["skipped_rows"] == counted["n_samples"] - left_out["n_samples"] > 0
    assert counted["means"][1] < left_out["means"][1]
    write("cut.json", own("inspect_small.json") | {"status": "cancelled"})
    assert "did not finish" in cli("analyze cut.json inspect_large.eval")[1]


@pytest.mark.parametrize("name", ["whole", "first_letter"])
def test_lm_eval(cli, name):
    shutil.copy("lm_eval_samples.jsonl", "other.jsonl")
    assert "['whole', 'first_letter']" in refusal(cli, "lm_eval_samples.jsonl other.jsonl")
    found = cli(f"analyze lm_eval_samples.jsonl other.jsonl --where filter={name} --json")[1]
    assert (
        found["means"][0] == own("lm_eval_results.json")["results"]["quiz"][f"exact_match,{name}"]
    )
    assert found["items"]["total"] == 8


@pytest.mark.parametrize("n_repeats", [1, 3])
def test_promptfoo(cli, n_repeats):
    found = cli(f"analyze {write('p.json', promptfoo(n_repeats))} --json")[1]
    assert by_arm(found, "means") == {"short": 0.5, "long": 0.75}
    assert (found["prices"], found["items"]["total"]) == ([0.001, 0.003], 8)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_go(cli, line_end):
    Path("go_old.txt").write_bytes(line_end.join(Path("go_old.txt").read_bytes().splitlines()))
    found = cli("analyze go_old.txt go_new.txt --json")[1]["groups"]
    assert [each["group"]["benchmark"] for each in found] == ["Sum-2", "Same/n=500-2"]
    lines = Path("go_new.txt").read_text().splitlines()
    times = [float(line.split()[2]) for line in lines if line.startswith("BenchmarkSum")]
    assert by_arm(found[0], "estimates")["go_new"] == sorted(times)[9]
    assert (found[0]["accepted"], found[0]["delta"]) == (["go_new"], 0.005)
    rate = cli("analyze go_old.txt go_new.txt --reward MB/s --json")[1]["groups"][0]
    assert (rate["direction"], rate["accepted"]) == ("maximize", ["go_new"])


def test_google_benchmark(cli):
    found = cli("analyze google_benchmark.json --json")[1]
    medians = {
        row["run_name"]: row["real_time"] * {"ns": 1, "us": 1000}[row["time_unit"]]
        for row in own("google_benchmark.json")["benchmarks"]
        if row.get("aggregate_name") == "median"
    }
    assert by_arm(found, "estimates") == pytest.approx(medians)
    assert (found["counts"], kinds(found)) == ([15, 15], ["blocked_timings"])


@pytest.mark.parametrize(("mode", "unit", "best"), [("avgt", "ns/op", 1), ("thrpt", "ops/s", 0)])
def test_jmh(cli, mode, unit, best):
    found = cli(f"analyze {write('j.json', jmh(mode, unit))} --json")[1]
    assert (found["counts"], found["estimates"]) == ([12, 12], [85, 65])
    assert found["best_arm"] == ["merge", "quick"][best]
    assert "-f 20" in cli(f"analyze {write('j.json', jmh(n_forks=1))}")[1]


def test_pytest_benchmark(cli):
    expected = [each["stats"]["median"] for each in own("pytest_benchmark.json")["benchmarks"]]
    assert cli("analyze pytest_benchmark.json --json")[1]["estimates"] == pytest.approx(expected)


def test_pyperf(cli):
    (found,) = cli("analyze pyperf_old.json pyperf_new.json --json")[1]["groups"]
    runs = own("pyperf_old.json")["benchmarks"][0]["runs"]
    assert found["counts"] == [6, 6]  # worker processes, without the one that calibrates
    assert found["means"][0] == pytest.approx(np.mean([r["values"] for r in runs if "values" in r]))


def test_a_benchmark_called_sum_is_no_totals_row(cli):
    assert cli("analyze pyperf_old.json --beat 1 --json")[1]["arms"] == ["sum"]


def test_hyperfine(cli):
    found = cli("analyze hyperfine.json --json")[1]
    assert found["means"] == pytest.approx([r["mean"] for r in own("hyperfine.json")["results"]])
    assert "toptwo time" in found["warnings"][0]["message"]
    given = cli("analyze hyperfine.json --bounds 0 1 --json")[1]  # a user's flags win
    assert (given["direction"], given["estimates"]) == ("minimize", given["means"])
    assert cli("analyze hyperfine.json --maximize --json")[1]["direction"] == "maximize"


def test_cv_results(cli):
    expected = pd.read_csv("cv_results.csv").set_index("params")["mean_test_score"].to_dict()
    assert by_arm(cli("analyze cv_results.csv --json")[1], "means") == pytest.approx(expected)
    assert "splits of this data set" in cli("analyze cv_results.csv")[1]
    assert "splits of this" not in cli("analyze cv_results.csv --population infinite")[1]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("inspect_small.json", "Give another file"),
        ("lm_eval_results.json", "--log_samples"),
        ("go_old.txt hyperfine.json", "Give one tool's files"),
    ],
)
def test_it_says_what_else_is_needed(cli, name, message):
    assert message in refusal(cli, name)


def test_a_file_of_summaries_alone(cli):
    document = own("google_benchmark.json")
    document["benchmarks"] = [each for each in document["benchmarks"] if "aggregate_name" in each]
    assert "--benchmark_report_aggregates_only" in refusal(cli, write("t.json", document))


@pytest.mark.parametrize("name", ["inspect_small.json", "pyperf_old.json"])
def test_an_unknown_version(cli, name):
    assert "version '99'" in refusal(cli, write("t.json", own(name) | {"version": 99}))


def test_a_file_that_has_lost_its_tools_marks(cli):
    del (document := jmh())[0]["mode"]
    assert "there is no column called 'arm'" in refusal(cli, write("t.json", document))


def test_hyperfine_is_known_though_its_first_command_is_missing(cli):
    document = json.loads((TOOLS / "hyperfine.json").read_text())
    del document["results"][0]["command"]
    Path("times.json").write_text(json.dumps(document))
    assert "from hyperfine, but the field 'command' is missing" in cli("analyze times.json")[2]


def test_a_missing_field(cli):
    del (document := promptfoo())["results"]["results"][3]["score"]
    assert "'score' is missing" in refusal(cli, write("t.json", document))


@pytest.mark.parametrize("path", sorted(TOOLS.glob("*.[je]*")), ids=lambda path: path.name)
def test_a_file_that_is_cut_off(cli, path):
    Path(path.name).write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 3])
    assert "cut off" in refusal(cli, path.name)


def damaged(value, rng):
    """Return a document with one part replaced by something else."""
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        place = rng.choice(list(value)) if isinstance(value, dict) else rng.integers(len(value))
        (value := value.copy())[place] = damaged(value[place], rng)
        return value
    return [None, "text", -1, [], {}, [[1]], True][rng.integers(7)]


@pytest.mark.thorough(quick=2)
@pytest.mark.parametrize(
    "name", ["promptfoo", "jmh", *(p.name for p in TOOLS.glob("[ghip]*.json"))]
)
def test_a_damaged_field_never_gives_a_traceback(cli, name):
    document = own(name) if "." in name else globals()[name]()
    for seed in range(25):
        write("t.json", damaged(document, np.random.default_rng(seed)))
        assert cli("analyze t.json --beat 0.5")[0] in (0, 2)


@pytest.mark.thorough(quick=0)
def test_the_go_reader_on_damaged_text(cli):
    """A line is read as it is written, or refused, or is no result at all."""
    lines, rng = (TOOLS / "go_old.txt").read_text().splitlines()[:10], np.random.default_rng(0)
    outcomes = set()
    for _ in range(150):
        line, at = lines[row := rng.integers(4, 10)], rng.integers(70)
        junk = rng.choice(["", " ", "\n", "\0", "x", "NaN", "é", " 1 ", "\t-", "ok  "])
        line = line[:at] + junk + line[at + rng.choice([0, 1, 99]) :]
        Path("t.txt").write_text("\n".join([*lines[:row], line, *lines[row + 1 :]]), "utf-8")
        status, found, _ = cli("analyze t.txt --beat 1 --json")
        outcomes.add(status)
        if status == 0:
            words = Path("t.txt").read_text("utf-8").split()
            times = [float(x) for x, unit in itertools.pairwise(words) if unit == "ns/op"]
            assert set(found["estimates"]) <= set(times)
    assert outcomes == {0, 2}


def test_the_limits(cli, monkeypatch):
    with zipfile.ZipFile("t.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", "{}")
        archive.writestr("samples/1.json", " " * 2000)
    patch_private(monkeypatch, LARGEST_MEMBER=1000, LARGEST_JSON=1000)
    assert "unpacks past the limit" in refusal(cli, "t.eval")
    assert "inspect log convert" in refusal(cli, "inspect_small.json")
    assert cli("analyze lm_eval_samples.jsonl --where filter=whole --beat 0.1")[0] == 0


def test_records_in_any_json(cli):
    rows = [{"model": {"name": name}, "score": score} for name, score in ["a1", "b0", "a0"]]
    write("t.json", {"notes": [{"by": "x"}], "results": {"rows": rows}})
    flags = "--arm model.name --reward score --bounds 0 1"
    assert cli(f"analyze t.json --records results.rows {flags} --json")[1]["means"] == [0.5, 0]
    assert "['rows']" in refusal(cli, f"t.json --records results.cells {flags}")


def test_a_verdict_for_each_group(cli):
    wins = {"uk": 600, "fr": 400, "de": 505}
    rows = [(k, *row) for k, n in wins.items() for row in [("old", 1000, 500), ("new", 1000, n)]]
    log = as_csv("land arm n won", rows)
    command = "analyze log.csv --successes won --trials n --by land --delta 0.03"
    for group in cli(f"{command} --json", log)[1]["groups"]:
        where = f"--where land={group['group']['land']}"
        alone = cli(f"analyze log.csv --successes won --trials n --delta 0.01 {where} --json", log)[
            1
        ]
        assert all(group[key] == alone[key] for key in ("statistic", "threshold", "accepted"))
    for lands, status in ("uk fr de", 1), ("uk de", 3), ("uk", 0):
        where = " ".join(f"--where land={each}" for each in lands.split())
        assert cli(f"{command} {where} --require new", log)[0] == status


def go(name, **benchmarks):
    lines = [f"Benchmark{each} 9 {text}" for each, text in benchmarks.items() for _ in range(25)]
    Path(name).write_text("\n".join(lines))
    return name


def test_a_gate_does_not_pass_a_benchmark_that_was_renamed(cli):
    files = go("old.txt", A="9 ns/op", B="9 ns/op"), go("new.txt", A="5 ns/op", C="30 ns/op")
    command = f"analyze {' '.join(files)} --control old --within 3% --require new"
    status, out, err = cli(command)
    assert (status, "B, C" in out, "B, C" in err) == (3, True, True)
    assert cli(f"{command} --where benchmark=A")[0] == 0


def test_go_with_only_units_of_its_own(cli):
    name = go("t.txt", Fast="90 items/sec", Slow="30 items/sec")
    assert "--maximize or --minimize" in refusal(cli, name)
    assert cli(f"analyze {name} --maximize --json")[1]["accepted"] == ["Fast"]
    Path(name).write_text("Unit items/sec better=lower\n" + Path(name).read_text())
    assert cli(f"analyze {name} --json")[1]["accepted"] == ["Slow"]


def test_a_result_named_in_another_letter_case(cli):
    found, expected = (
        cli(f"analyze google_benchmark.json {flag} --json")[1]
        for flag in ("--reward REAL_TIME", "")
    )
    assert found["estimates"] == expected["estimates"]


@pytest.mark.parametrize(("mark", "n_arms", "status"), [(2.0, 3, 0), (True, 2, 3)])
def test_a_counter_called_skipped_is_not_googles_own_mark(cli, mark, n_arms, status):
    rows = [
        {"name": name, "run_type": "iteration", "real_time": time, "time_unit": "ns"} | more
        for name, time, more in [("a", 1, {}), ("b", 50, {"skipped": mark}), ("c", 90, {})] * 30
    ]
    name = write("t.json", {"context": {}, "benchmarks": rows})
    assert len(cli(f"analyze {name} --json")[1]["arms"]) == n_arms
    assert cli(f"analyze {name} --require a")[0] == status


def test_a_jmh_benchmark_takes_no_other_benchmarks_parameters(cli):
    plain = {name: each for name, each in jmh()[0].items() if name != "params"}
    document = [*jmh(), *({**each, "benchmark": "toy.Scan.run"} for each in jmh())]
    name = write("t.json", [*document, plain | {"benchmark": "toy.plain"}])
    found = cli(f"analyze {name} --by params.kind --json")[1]
    assert ([len(each["arms"]) for each in found["groups"]], found["not_compared"]) == (
        [2, 2],
        ["-"],
    )


def test_hyperfines_files_and_parameters_name_the_arms(cli):
    def run(seconds, **parameters):
        return {"command": "make", "times": [seconds] * 30, "parameters": parameters}

    files = write("old.json", {"results": [run(1)]}), write("new.json", {"results": [run(2)]})
    assert cli(f"analyze {' '.join(files)} --json")[1]["groups"][0]["accepted"] == ["old"]
    name = write("t.json", {"results": [run(2, jobs="1"), run(1, jobs="4")]})
    assert cli(f"analyze {name} --json")[1]["accepted"] == ["4"]


def test_pyperf_packed(cli):
    for name in "pyperf_old.json", "pyperf_new.json":
        Path(f"{name}.gz").write_bytes(gzip.compress(Path(name).read_bytes()))
    found, expected = (
        cli(f"analyze pyperf_old.json{end} pyperf_new.json{end} --json")[1] for end in (".gz", "")
    )
    assert found == expected
    Path("cut.json.gz").write_bytes(Path("pyperf_old.json.gz").read_bytes()[:99])
    assert "cut off" in refusal(cli, "cut.json.gz")


def test_a_search_candidate_whose_fits_all_failed(cli):
    frame = pd.read_csv("cv_results.csv")
    pd.concat([frame, pd.DataFrame({"params": ["{'C': -1}"]})]).to_csv("t.csv", index=False)
    found = cli("analyze t.csv --json")[1]
    assert (found["stopped"], found["not_compared"]) == (True, ["{'C': -1}"])


def test_promptfoos_settings_of_one_provider_repeats_and_empty_calls(cli):
    rows = (document := promptfoo(n_repeats=3))["results"]["results"]
    for place, row in enumerate(rows):
        test = {"description": f"t{row.pop('vars')['question']}"}
        row |= {"prompt": {"label": "ask"}, "promptIdx": place % 2, "testCase": test}
    rows[0] |= {"error": "No output", "failureReason": 0, "score": 0, "response": {}}
    found = cli(f"analyze {write('p.json', document)} --json")[1]
    assert by_arm(found, "means") == {"mock (1)": 0.5, "mock (2)": 0.75}
    assert (found["items"]["total"], sorted(found["counts"])) == (8, [23, 24])


MACRO = {
    "name": "inspect_ai/grouped",
    "options": {"metric": {"name": "accuracy"}, "group_key": "subject", "all": "groups"},
}


def inspect_log(name, samples=lambda sample: {}, status="success", **spec):
    """Write the small model's real log, with some of its fields replaced."""
    log = own("inspect_small.json")
    log["eval"] |= {"task_id": name} | spec
    log["samples"] = [each | samples(each) for each in log["samples"]]
    return write(f"{name}.json", log | {"status": status})


def test_inspects_invalidated_samples_are_left_out(cli):
    name = inspect_log("t", lambda s: {"invalidation": {"author": "x"}} if s["id"] == 1 else {})
    assert cli(f"analyze {name} inspect_large.eval --json")[1]["counts"] == [10, 12]


def test_inspects_failed_log_gives_way_to_its_retry(cli):
    failed = inspect_log("a", lambda s: {"scores": {}, "error": {"message": "x"}}, "error")
    found = cli(f"analyze {failed} {inspect_log('b', task_id='a')} inspect_large.eval --json")[1]
    assert (found["counts"], found["warnings"]) == ([12, 12], [])


def test_inspects_tasks_with_different_scorers(cli):
    def other(sample):
        return {"scores": {"includes": sample["scores"]["match"]}}

    names = [inspect_log(model, other, task="sums", model=model) for model in "ab"]
    found = cli(f"analyze {' '.join(names)} inspect_small.json inspect_large.eval --json")[1]
    assert [(each["group"]["task"], each["counts"]) for each in found["groups"]] == [
        ("sums", [12, 12]),
        ("quiz", [12, 12]),
    ]


def test_a_text_field_in_inspects_score(cli):
    name = inspect_log("t", lambda s: {"scores": {"judge": {"value": {"ok": "C", "why": "Fine."}}}})
    assert cli(f"analyze {name} --beat 0.5 --json")[1]["means"] == [1]


def test_inspects_reducers(cli):
    name = inspect_log("t", config={"epochs_reducer": ["pass_at_1"]})
    assert cli(f"analyze {name} --beat 0.5 --json")[1]["means"] == pytest.approx([2 / 3])
    with zipfile.ZipFile("t.eval", "w") as archive:
        log = own("inspect_small.json")
        log["eval"]["config"] = {"epochs_reducer": ["max"]}
        for number, sample in enumerate(log.pop("samples")):
            archive.writestr(f"samples/{number}.json", json.dumps(sample))
        reduced = [{"samples": [{"sample_id": n, "value": 1.0} for n in range(6)]}]
        archive.writestr("reductions.json", json.dumps(reduced))
        archive.writestr("header.json", json.dumps(log))
    shutil.copy("t.eval", "u.eval")
    offer = refusal(cli, "t.eval u.eval").split("reduced scores, with ")[1].rstrip(".\n")
    assert cli(f"analyze t.eval u.eval {offer} --json")[1]["means"] == [1, 1]


def test_inspects_first_score_or_its_declared_headline_is_judged(cli):
    assert "--reward match " in cli("analyze inspect_two_scorers.eval --beat 0.5")[1]
    scorers = [{"name": name, "metrics": [{"name": "inspect_ai/mean"}]} for name in "ab"]
    scores = {"scores": {"a": {"value": "I"}, "b": {"value": "C"}}}
    for wanted, mean in ("b", 1), ("unknown", 0):
        name = inspect_log(
            "t", lambda s: scores, scorers=scorers, headline_metric={"scorer": wanted}
        )
        assert cli(f"analyze {name} --beat 0.5 --json")[1]["means"] == [mean]


def test_inspects_headline_with_no_proof_is_refused_until_a_score_is_named(cli):
    metrics = [{"name": "f1"}, {"name": "inspect_ai/accuracy"}]
    name = inspect_log("t", scorers=[{"name": "match", "metrics": metrics}])
    assert "first metric is 'f1'" in refusal(cli, f"{name} --beat 0.5")
    found = cli(f"analyze {name} --beat 0.5 --reward match --json")[1]
    assert found["means"] == pytest.approx([2 / 3])


def test_inspects_secondary_macro_average_is_not_the_metric(cli):
    def rare_is_right(sample):
        is_rare = sample["id"] == 1
        return {"metadata": {"subject": is_rare}, "scores": {"match": {"value": is_rare}}}

    scorers = [{"name": "match", "metrics": [{"name": "inspect_ai/accuracy"}, MACRO]}]
    found = cli(f"analyze {inspect_log('t', rare_is_right, scorers=scorers)} --beat 0.5 --json")[1]
    assert found["means"] == pytest.approx([1 / 6])


def test_a_folder_of_inspects_logs(cli):
    Path("logs").mkdir()
    assert "folder with no logs" in refusal(cli, "logs")
    shutil.copy("inspect_small.json", "logs/2025-01-02T03-04-05+00-00_quiz_a.json")
    shutil.copy("inspect_large.eval", "logs/large.eval")
    write("logs/logs.json", {"an index": "that Inspect writes"})
    found = cli("analyze logs --json")[1]
    named = cli("analyze inspect_small.json inspect_large.eval --json")[1]
    assert (found["arms"], found["means"]) == (named["arms"], named["means"])
    assert "applies to new items like these" in " ".join(cli("analyze logs")[1].split())


def test_inspects_log_that_is_not_scored(cli):
    assert "inspect score" in refusal(cli, inspect_log("t", lambda s: {"scores": {}}))


def test_inspects_task_arguments_name_the_arms(cli):
    names = [inspect_log(f"log{n}", task_args={"style": each}) for n, each in enumerate("xy")]
    assert cli(f"analyze {' '.join(names)} --json")[1]["arms"] == ["x", "y"]


def test_inspects_samples_are_paired_by_their_inputs(cli):
    def scored(sample):
        return {"scores": {"match": {"value": sample["id"] / 9}}}

    moved = inspect_log("moved", lambda s: scored(s) | {"id": s["id"] % 6 + 1}, model="b")
    found = cli(
        f"analyze {inspect_log('t', scored)} {moved} --quantile 0.5 --population finite --json"
    )
    assert found[1]["differences"] == [[0, 0], [0, 0]]
    other = inspect_log("other", lambda s: {"input": f"Sum {s['id']}"}, model="b")
    assert "different inputs" in refusal(cli, f"inspect_small.json {other}")


def test_inspects_declared_clusters_are_the_items(cli):
    for name in "a", "b":
        log = own("inspect_small.json")
        log["eval"]["model"] = name
        log["eval"]["scorers"][0]["metrics"][-1]["options"] = {"cluster": "passage"}
        for sample in log["samples"]:
            sample["metadata"] = {"passage": int(sample["id"]) % 2}
        write(f"{name}.json", log)
    assert cli("analyze a.json b.json --json")[1]["items"]["total"] == 2


def test_inspects_macro_average_and_one_verdict_on_several_tasks(cli):
    for model, task in ("a", "x"), ("a", "y"), ("b", "x"), ("b", "y"):
        log = own("inspect_small.json")
        log["eval"] |= {"model": model, "task": task, "task_id": model + task}
        for sample in log["samples"]:
            is_rare = int(sample["id"]) == 1
            sample["metadata"] = {"subject": is_rare}
            sample["scores"]["match"]["value"] = "C" if is_rare == (model == "a") else "I"
        write(f"{model}{task}.json", log)
        log["eval"]["scorers"][0]["metrics"].insert(0, MACRO)
        write(f"macro_{model}{task}.json", log)
    assert cli("analyze macro_ax.json macro_bx.json --json")[1]["means"] == pytest.approx(
        [0.5, 0.5]
    )
    found = cli("analyze ax.json ay.json bx.json by.json --balance task --json")[1]
    assert (found["items"]["total"], found["means"]) == (12, pytest.approx([1 / 6, 5 / 6]))
