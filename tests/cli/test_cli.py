import os
import subprocess
import sys

import pytest

from toptwo import SequentialTest, TopTwoIdentifier
from toptwo.envs import EmpiricalArms
from toptwo.families import Bounded

from helpers import LOG


def test_the_demonstration_is_labelled_synthetic():
    command = [sys.executable, "-P", "-m", "toptwo", "run", "--seed", "0"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("Synthetic")
    assert "middle has the highest mean" in done.stdout


def test_run_gives_the_librarys_result(cli):
    flags = "--leader TS --challenger tc --beta ids --stopping glr --delta 0.1 --epsilon 0.2"
    status, found, _ = cli(f"run log.csv --bounds -1e1 5 {flags} --minimize --seed 4 --json")
    expected = TopTwoIdentifier(
        "TS", "TC", beta="ids", stopping="glr", delta=0.1, epsilon=0.2, direction="minimize",
        random_state=4,
    ).fit_stream(EmpiricalArms.from_csv("log.csv", bounds=(-10, 5)))  # fmt: skip
    assert (status, found["best_arm"], found["stopped"], found["synthetic"]) == (
        0,
        "c",
        True,
        False,
    )
    assert found["counts"] == expected.counts_.tolist()
    assert found["p_value"] == pytest.approx(expected.p_value_, rel=1e-12)


@pytest.mark.parametrize("family", ["poisson", "gaussian --sigma 2"])
def test_other_families_need_no_bounds(cli, family):
    assert cli(f"run log.csv --family {family} --seed 0 --json")[1]["best_arm"] == "b"


def test_wording_keeps_certified_apart(cli):
    status, undecided, err = cli("run --max-samples 20 --seed 0")
    assert (status, err) == (0, "")
    assert "Undecided: very late leads" in undecided
    heuristic = cli("run --stopping gk16 --seed 0")[1]
    assert "no guarantee" in heuristic
    assert "certified" not in (undecided + heuristic).lower()
    assert "is within 300 of the highest mean" in cli("run --epsilon 300 --seed 0")[1]


def test_analyze_tests_the_whole_table_and_plans(cli):
    command = "analyze log.csv --bounds 0 10 --next 40"
    _, found, _ = cli(command + " --json")
    expected = SequentialTest(family=Bounded(0, 10)).fit(list("aabbc") * 12, [1, 4, 3, 5, 0] * 12)
    assert found["statistic"] == pytest.approx(expected.statistic_)
    assert found["confidence_intervals"][0] == pytest.approx(expected.confidence_intervals()[0])
    assert (found["stopped"], found["candidates"]) == (False, expected.candidates_)
    assert sum(found["next"].values()) == 40
    assert cli(command + " --json")[1] == found
    row_of_b = next(line for line in cli(command)[1].splitlines() if line.startswith("b "))
    assert row_of_b.split()[:4] == ["b", "24", "40.0%", "4.00"]
    assert row_of_b.split()[-1] == str(found["next"]["b"])


def test_analyze_with_huge_counts(cli):
    log = "arm,reward,n\na,0,1000000000\nb,0,1000000000\na,1,1000\nb,1,{}\n"
    command = "analyze log.csv --family bernoulli --repeats n --next 10 --json"
    assert sum(cli(command, log.format(1001))[1]["next"].values()) == 10
    decided = cli(command, log.format(2000))[1]
    assert (decided["best_arm"], decided["stopped"], decided["next"]) == ("b", True, {})


def test_arms_with_no_results(cli):
    _, first, _ = cli("analyze --arms x y z --next 7 --json")
    assert (first["next"], first["means"]) == ({"x": 3, "y": 2, "z": 2}, [None] * 3)
    _, later, err = cli("analyze log.csv --bounds 0 5 --next 4 --json", LOG + "d,\n")
    assert (later["next"]["d"], later["skipped_rows"], later["stopped"]) == (4, 1, False)
    assert "Left out 1 row with an empty reward (line 62)" in err


def test_labels_stay_text(cli):
    out = cli("analyze log.csv --bounds 0 1", "arm,reward\n\x1b[2Ja,1\nb\u202e,0\n")[1]
    assert r"\x1b[2Ja" in out
    assert not {"\x1b", "\u202e"} & set(out)


def test_many_arms_are_cut_short(cli):
    log = "arm,reward\n" + "".join(f"arm{i},{i % 2}\n" for i in range(500))
    out = cli("analyze log.csv --bounds 0 1", log)[1]
    assert "and 440 more arms" in out
    assert max(map(len, out.splitlines())) < 120


@pytest.mark.parametrize(
    "command", ["run --seed 0", "analyze log.csv --family poisson", "analyze --arms a b"]
)
def test_plot(cli, tmp_path, command):
    assert cli(f"{command} --plot out.png")[0] == 0
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required"),
        ("run missing.csv --bounds 0 1", "missing.csv: No such file"),
        ("run log.csv --bounds 0 4", "line 5: the reward of arm 'b' is 5"),
        ("run log.csv --bounds 5 0", "low < high"),
        ("run log.csv --family poisson --sigma 1", "--sigma"),
        ("run --bounds 0 1", "none was given"),
        ("run --delta 2", "delta must be"),
        ("run --beta much", "beta must be"),
        ("run --seed -1", "--seed must be an integer from 0"),
        ("run --leader XY", "invalid choice"),
        ("run --plot out.xyz", "must end in"),
        ("run --plot missing/out.png", "no folder"),
        ("run --plot out.png/", "must end in"),
        ("run log.csv --mean reward --count n --bounds 0 9", "use toptwo analyze"),
        ("analyze log.csv --mean reward --bounds 0 9", "--mean needs --count"),
        ("analyze log.csv --sd s --bounds 0 9", "--sd goes with --mean"),
        ("analyze log.csv --successes s --trials n --family poisson", "0 or 1"),
        ("analyze log.csv --where year --bounds 0 9", "COLUMN=VALUE"),
        ("analyze", "Give a FILE"),
        ("analyze --arms a a", "duplicate"),
        ("analyze --arms a b --next 99999999999", "--next must be"),
        ("analyze log.csv --bounds 0 5 --arms a b", "'c', which --arms does not name"),
    ],
)
def test_bad_input_exits_2_with_one_message(cli, command, message):
    status, out, err = cli(command)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports a closed pipe in another way")
@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("analyze log.csv --bounds 0 1", 0),
        ("analyze log.csv --bounds 0 1 --require a", 3),
        ("analyze log.csv --reward none", 2),
        ("analyze --help", 0),
        ("plan --expect 0.1 0.2", 0),
    ],
)
def test_a_closed_pipe_does_not_change_the_status(tmp_path, command, status):
    (tmp_path / "log.csv").write_text("arm,reward\na,1\nb,0\n")
    reading, writing = os.pipe()
    os.close(reading)
    words = [sys.executable, "-P", "-m", "toptwo", *command.split()]
    with open(writing, "wb") as pipe:
        assert subprocess.run(words, cwd=tmp_path, stdout=pipe, stderr=pipe).returncode == status
