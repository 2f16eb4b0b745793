"""`toptwo.analyze` does what the command does, on a file and on any frame."""

import datetime
import inspect
import json
import pickle
import shlex
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import toptwo
from toptwo import AssumptionWarning, SequentialTest, analyze
from toptwo.families import Bounded
from toptwo.goals import BeatControl

import exports
from helpers import private
from same_results import FRAMES, differences, keywords_of

ROOT = Path(__file__).parents[2]
TOOLS, EXAMPLES = ROOT / "tests/data/tools", ROOT / "tests/data/tables"
TABLES = exports.SOUND | exports.UNSOUND
COMMANDS = [
    f"{EXAMPLES}/synthetic_days.csv {exports.COUNTS} --control current --split current=1 short=1",
    f"{EXAMPLES}/synthetic_days.csv {exports.COUNTS} --period date --next 100",
    f"{EXAMPLES}/synthetic_yields.csv --bounds 0 10000 --top 2 --require late",
    f"{EXAMPLES}/synthetic_trial.csv --arm variety --reward yield --paired-by site year "
    "--quantile .5",
    f"{EXAMPLES}/synthetic_trial.csv --arm variety --reward yield --by year --family gaussian",
    f"{TOOLS}/cv_results.csv",
    f"{TOOLS}/go_old.txt {TOOLS}/go_new.txt",
    f"{TOOLS}/inspect_small.json {TOOLS}/inspect_large.eval",
    f"{TOOLS}/pyperf_old.json {TOOLS}/pyperf_new.json",
    *(f"{TOOLS}/{name}.json" for name in ("google_benchmark", "hyperfine", "pytest_benchmark")),
]


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    variants = rng.integers(2, size=4000)
    revenue = rng.gamma(2, 5 + variants).round(2)
    return pd.DataFrame(
        {"variant": variants, "revenue": revenue, "land": rng.integers(2, size=4000)}
    )


AB = {"arm": "variant", "reward": "revenue", "bounds": (0, 100), "control": 0}


@pytest.mark.thorough(quick=4)
@pytest.mark.parametrize("name", TABLES)
def test_the_json_is_the_same_from_a_path_and_from_each_frame(name, tmp_path):
    make, flags = TABLES[name]
    (path := tmp_path / "t.csv").write_text(make(np.random.default_rng(0)))
    assert differences([str(path), *shlex.split(flags)]) == []


@pytest.mark.thorough(quick=4)
@pytest.mark.parametrize("command", COMMANDS, ids=lambda each: Path(each.split()[0]).name)
def test_the_same_holds_of_the_manuals_files_and_the_tools(command):
    assert differences(shlex.split(command.replace("\\", "/"))) == []


@pytest.mark.parametrize("command", ["analyze", "plan"])
def test_each_flag_is_a_keyword_and_each_keyword_a_flag(command):
    flags = vars(private("make_parser")().parse_args([command])).keys() - {
        "command",
        "files",
        "json",
    }
    function = getattr(toptwo, command)
    assert flags == inspect.signature(function).parameters.keys() - {"data", "metrics"}
    assert all(f"{name} : " in function.__doc__ for name in flags)


@pytest.mark.parametrize("kind", FRAMES)
def test_labels_keep_their_type(kind, visits, tmp_path):
    visits.to_csv(tmp_path / "t.csv", index=False)
    frame = FRAMES[kind](tmp_path / "t.csv")
    found = analyze(frame, **AB, next=10)
    assert (found.stopped, found.answer, found.goal) == (True, [1], {"control": 0})
    assert list(found.to_frame().index) == [1, 0]
    grouped = analyze(frame, **AB, by="land")
    assert sorted(each.group["land"] for each in grouped.groups) == [0, 1]
    assert set(grouped.to_frame().index) == {(0, 0), (0, 1), (1, 0), (1, 1)}


def test_categories_nullable_types_times_and_a_named_index(visits):
    expected = analyze(visits.iloc[3:], **AB)
    awkward = visits.astype({"revenue": "Float64"})
    awkward["variant"] = pd.Categorical(visits.variant, [7, 1, 0])
    awkward.loc[:2, "revenue"] = pd.NA
    awkward["day"] = pd.Timestamp("2026-01-01", tz="UTC") + pd.to_timedelta(
        visits.index // 999, "D"
    )
    for frame in awkward.set_index(["variant", "day"]), pl.from_pandas(awkward), pa.table(awkward):
        found = analyze(frame, **AB)
        assert (found.skipped_rows, sorted(map(int, found.arms))) == (3, [0, 1])
        assert found.statistic == pytest.approx(expected.statistic)
        assert "each of 5 periods" in str(analyze(frame, **AB, period="day"))


def test_dates_and_booleans_as_arms():
    days = [datetime.date(2026, 5, 1), datetime.date(2026, 5, 9)]
    for early, late in days, [False, True]:
        data = {"arm": [early, late] * 50, "reward": [0.1, 0.9] * 50}
        found = analyze(data, bounds=(0, 1), control=early, next=4)
        assert found.answer == [late]
        assert type(found.best_arm) is type(late)
        assert json.loads(json.dumps(found.to_dict()))["stopped"]


def test_the_headline_names_the_metric_and_the_arms_and_an_estimator_says_the_same(visits):
    text = str(analyze(visits, **AB))
    assert text.startswith("Certified: variant 1 is better than 0. Its revenue is about ")
    test = SequentialTest(family=Bounded(0, 100), goal=BeatControl(0))
    own = str(test.fit(visits.variant, visits.revenue).report())
    assert own.split("\n\n")[:2] == text.split("\n\n")[:2]


def test_doubts_are_warnings_in_the_callers_words(tmp_path):
    (path := tmp_path / "t.csv").write_text(exports.page_views(np.random.default_rng(0)))
    with pytest.warns(AssumptionWarning, match="unit='user_id'") as caught:
        found = analyze(pd.read_csv(path), bounds=(0, 1))
    assert (caught[0].message.kind, caught[0].filename) == ("repeated_units", __file__)
    assert "--" not in str(found)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"bounds": None}, ValueError, "'revenue' is an amount, so it needs bounds"),
        ({"bounds": (0, 5)}, ValueError, "row 0: the reward of arm '1'.*clip=True"),
        ({"bounds": 5}, TypeError, "two numbers"),
        ({"pared_by": "land"}, TypeError, "Did you mean `paired_by`"),
        ({"reward": "spend"}, ValueError, "no column called 'spend'"),
        ({"clip": "no"}, TypeError, "True or False"),
        ({"sheet": "one"}, ValueError, "is for files"),
        ({"count": "land"}, ValueError, "repeats='land'.*mean='revenue', count='land'"),
    ],
)
def test_bad_input(visits, options, error, message):
    with pytest.raises(error, match=message):
        analyze(visits, **AB | options)


@pytest.mark.parametrize("data", [np.zeros((3, 2)), {"arm": [1], "reward": [1, 2]}, 7])
def test_bad_data(data):
    with pytest.raises((TypeError, ValueError), match="must be"):
        analyze(data, bounds=(0, 1))


def test_the_result_is_read_only_and_can_be_copied(visits, tmp_path):
    found = analyze(visits, **AB, require=1, report=tmp_path / "r.html", plot=tmp_path / "p.png")
    found.answer.append(5)
    with pytest.raises(AttributeError, match="read-only"):
        found.stopped = False
    assert (found.answer, found.exit_status, found.groups) == ([1], 0, None)
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()
    assert all(getattr(found, name) == value for name, value in found.to_dict().items())
    assert "<table" in found._repr_html_()
    assert {path.name for path in tmp_path.iterdir()} == {"r.html", "p.png"}


def test_a_plan_is_the_commands(cli):
    words = "--expect 0.1 0.2 --per-day 100 --control A --arms 3"
    expected = cli(f"plan {words} --json")[1]
    found = toptwo.plan(**keywords_of(["plan", *words.split()]) | {"arms": 3})
    assert found.to_dict() | {"command": ""} == expected | {"command": ""}
    data = {"arm": list("ABC"), "successes": [100, 200, 200], "trials": [1000] * 3}
    with warnings.catch_warnings(action="error"):
        assert eval(found.command, {"toptwo": toptwo, "data": data}).answer == ["B", "C"]


def test_a_search_is_judged_from_its_cv_results():
    search = GridSearchCV(LogisticRegression(), {"C": [1e-6, 1.0]}, cv=3)
    results = search.fit(*make_classification(random_state=0)).cv_results_
    for data in results, pd.DataFrame(results):
        found = toptwo.analyze(data)
        assert found.best_arm == str(search.best_params_)
        assert sorted(found.means) == pytest.approx(sorted(results["mean_test_score"]))


def test_a_wide_frame_with_a_column_of_items():
    wide = pd.DataFrame({"item": range(60), "a": [0.2, 0.4] * 30, "b": [0.7, 0.9] * 30, "note": 1})
    long = wide.melt("item", ["a", "b"], "arm", "reward")
    options = {"paired_by": "item", "bounds": (0, 1)}
    found = toptwo.analyze(wide, wide=True, arms=["a", "b"], **options)
    assert (found.answer, found.statistic) == (["b"], toptwo.analyze(long, **options).statistic)
