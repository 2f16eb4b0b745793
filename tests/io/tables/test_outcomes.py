"""Results that are labels, codes for a failure, and other cells that are not what they seem."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

import toptwo

from exports import as_csv

pytestmark = pytest.mark.filterwarnings("ignore::toptwo.AssumptionWarning")

ARMS = ["a", "b"] * 8
WON = np.array([1, 1, 0, 1, 0, 1, 0, 0] * 2, bool)  # a quarter of a's, and three quarters of b's


def table(results):
    return as_csv("arm reward", zip(ARMS, results, strict=True))


def refusal(cli, flags, log):
    status, _, err = cli(f"analyze log.csv {flags}", log)
    assert status == 2
    return err


@pytest.mark.parametrize(
    ("yes", "no", "success"),
    [
        ("Y", "N", "y"),
        ("survived", "died", "survived"),
        ("none", "severe", "none"),
        (2, 1, 2),
        (2.0, 1.0, "2"),
        (False, True, False),
        (0, 1, 0),
    ],
)
def test_a_success_counts_as_one_in_files_and_frames(cli, yes, no, success):
    columns = {"arm": ARMS, "reward": np.where(WON, yes, no).tolist()}
    for data in columns, pd.DataFrame(columns), pl.DataFrame(columns):
        assert toptwo.analyze(data, success=success).means == [0.25, 0.75]
    found = cli(f"analyze log.csv --success {success} --json", table(columns["reward"]))[1]
    assert found["means"] == [0.25, 0.75]


@pytest.mark.parametrize("flags", ["", "--bounds 0 1", "--family gaussian"])
def test_labels_are_refused_with_a_request_for_the_success(cli, flags):
    assert "'Y', 'N', and not numbers. Give --success" in refusal(
        cli, flags, table(np.where(WON, "Y", "N"))
    )


def test_blanks_and_failures_stay_missing_and_the_report_lists_the_other_labels(cli):
    log = "arm,reward\na,Y\na,N\na,\nb,Y\nb,Yes\nb,error\nb,NA\nb, y\nb,Y\n"
    command = "analyze log.csv --success Y --failed error"
    assert cli(f"{command} --json", log)[1]["means"] == [1 / 2, 3 / 4]
    assert cli(f"{command} --missing 0 --json", log)[1]["means"] == [1 / 3, 3 / 6]
    assert "Counted 'Y' as 1, and 'N', 'Yes' as 0." in cli(command, log)[1]


def test_labels_in_a_column_for_each_arm(cli):
    found = cli("analyze log.csv --wide --success Y --json", "a,b\nY,N\nN,N\nY,\nY,\n")[1]
    assert found["means"] == [0.75, 0]


def test_a_table_may_have_no_success_yet(cli):
    assert "No result is 'Y'" in cli("analyze log.csv --success Y", table("N" * 16))[1]


@pytest.mark.parametrize(
    ("flags", "log", "message"),
    [
        ("--success yes", table("YN" * 8), "No result is 'yes'.*'Y', 'N'"),
        ("--success Y --failed y", table("YN" * 8), "different values"),
        ("--success ''", table("YN" * 8), "cannot be blank"),
        ("--success 1 --successes reward --trials n", "", "does not go with --successes"),
        ("--success Y", "arm,reward\na,Y\narm,reward\nb,N\n", "line 3: the header is repeated"),
        ("--success Y", "a,N\nb,N\narm,reward\na,Y\nb,Y\n", "line 1: .* header is below it"),
        ("--success Y", 'arm,reward,x\na,Y,"\nb,N,\na,N,"\nb,Y,\n', "line 2: .* swallows"),
    ],
)
def test_labels_that_would_be_misread_are_refused(cli, flags, log, message):
    assert re.search(message, refusal(cli, flags, log))


@pytest.mark.parametrize("code", ["-1", "0", "99", "-999", "error"])
def test_the_failure_that_a_refusal_offers_counts_as_a_blank(cli, code):
    scores = [3, 8, code, 7, 4, code, 5, 9] * 2
    (offer,) = re.findall(r"--failed [-\w]+", err := refusal(cli, "--bounds 1 10", table(scores)))
    assert "--clip" not in err
    blank = table(["" if each == code else each for each in scores])
    for flags in "--bounds 1 10 --json", "--bounds 1 10 --missing 1 --json":
        found = cli(f"analyze log.csv {offer} {flags}", table(scores))[1]
        assert found["means"] == cli(f"analyze log.csv {flags}", blank)[1]["means"]


@pytest.mark.parametrize("cell", ["-1", "-1,0", "-1,000", "\u22121"])
def test_a_failure_is_known_however_its_number_is_written(cli, cell):
    log = f"arm;reward\na;2,5\na;{cell}\nb;7\n"
    assert cli("analyze log.csv --bounds 1 10 --failed -1 --json", log)[1]["means"] == [2.5, 7]


def test_a_decimal_comma_does_not_make_a_score_a_failure(cli):
    log = "arm;reward\na;2,5\na;9999\nb;9,999\n"
    found = cli("analyze log.csv --bounds 1 10 --failed 9999 --json", log)[1]
    assert found["means"] == [2.5, 9.999]


def test_a_failure_in_a_frame_leaves_the_frame_alone():
    frame = pd.DataFrame({"arm": [*"aab"], "reward": [2.0, -1.0, 7.0]})
    assert toptwo.analyze(frame, bounds=(1, 10), failed=-1).means == [2, 7]
    assert frame["reward"].tolist() == [2, -1, 7]


def test_false_as_a_failure_is_not_a_score_of_zero():
    data = {"arm": [*"aaab"], "reward": [0, False, 1, 1]}
    assert toptwo.analyze(data, bounds=(0, 1), failed=False).means == [0.5, 1]


def test_each_metric_of_a_large_file_has_its_own_codes(tmp_path):
    rows = ["a,Y,4", "a,N,-1", "b,Y,6", "b,Y,8"] * 50_000
    (path := tmp_path / "log.csv").write_text("\n".join(["arm,bought,score", *rows]))
    metrics = {
        "score": {"reward": "score", "bounds": (1, 10), "failed": -1},
        "bought": {"reward": "bought", "success": "Y"},
        "four": {"reward": "score", "success": 4, "failed": -1},
    }
    groups = toptwo.analyze(path, metrics=metrics).to_dict()["groups"]
    assert [each["means"] for each in groups] == [[4, 7], [0.5, 1], [1, 0]]


def test_a_blank_count_of_successes_may_stand_for_none(cli):
    log = "arm,won,n\na,2,5\na,,5\nb,1,4\nb,,\n"
    flags = "--successes won --trials n --missing"
    assert cli(f"analyze log.csv {flags} 0 --json", log)[1]["means"] == [0.2, 0.25]
    assert "can only be 0" in refusal(cli, f"{flags} 1", log)
    assert "running totals" in refusal(cli, f"{flags} 0 --cumulative", log)


@pytest.mark.parametrize("label", ["__multiple__", "$multiple"])
def test_users_who_saw_several_variants_are_no_arm(cli, label):
    log = f"arm,won,n\nold,10,100\nnew,20,100\n{label},9,10\n"
    flags = "--successes won --trials n"
    remedy = refusal(cli, flags, log).split("To leave them out, give ")[1].rstrip(".\n")
    assert cli(f"analyze log.csv {flags} {remedy} --json", log)[1]["arms"] == ["old", "new"]
    lazy = pl.LazyFrame({"arm": ["old", "new", label], "reward": [0, 1, 1]})
    with pytest.raises(ValueError, match="saw several variants"):
        toptwo.analyze(lazy, bounds=(0, 1))


SEGMENTS = {
    "arm": ["a", "b"] * 4,
    "land": [*["de"] * 4, *["fr"] * 4],
    "device": ["phone", "phone", "desk", "desk"] * 2,
    "reward": range(8),
}


@pytest.mark.parametrize(
    ("shared", "own", "means"),
    [
        ({"land": "de"}, {"device": "desk"}, [2, 3]),
        ({"land": ["de", "fr"]}, {"Land": "FR"}, [5, 6]),
        ({"land": "de"}, {"land": ["de", "fr"]}, [1, 2]),
        ({"land": "de"}, None, [1, 2]),
    ],
)
def test_a_metrics_filter_adds_to_the_shared_one(shared, own, means):
    found = toptwo.analyze(SEGMENTS, bounds=(0, 9), where=shared, metrics={"m": {"where": own}})
    assert found.to_dict()["groups"][0]["means"] == means


def test_filters_that_no_row_can_pass_are_refused():
    metrics = {"m": {"where": {"land": "fr"}}}
    with pytest.raises(ValueError, match="'m': its `where` adds to the shared one"):
        toptwo.analyze(SEGMENTS, bounds=(0, 9), where={"land": "de"}, metrics=metrics)


@pytest.mark.parametrize("more", [{}, {"population": "finite"}, {"control": "a"}])
def test_a_group_of_blanks_is_undecided_with_balance(more, tmp_path):
    data = SEGMENTS | {"item": [1, 1, 2, 2] * 2, "reward": [1, 0, 1, 0, *[None] * 4]}
    keywords = {"paired_by": "item", "balance": "device", "report": tmp_path / "report.html"}
    found = toptwo.analyze(data, bounds=(0, 1), by="land", **keywords, **more)
    blank = found.to_dict()["groups"][1]
    assert (blank["n_samples"], blank["stopped"]) == (0, False)
