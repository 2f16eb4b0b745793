"""The first call that a newcomer makes either works, or says all that it needs."""

import inspect
import re

import duckdb
import numpy as np
import pandas as pd
import pytest

from toptwo import analyze

from helpers import patch_private


def make_users(n_users=6000):
    rng, arms = np.random.default_rng(0), np.arange(n_users) % 2
    converted = rng.random(n_users) < 0.2 + 0.1 * arms
    columns = {
        "variant": np.array(["A", "B"])[arms],
        "converted": converted.astype(int),
        "revenue": (converted * rng.uniform(5, 140, n_users)).round(2),
    }
    return pd.DataFrame(columns)


USERS = make_users()


@pytest.mark.parametrize("kind", [int, bool, float, "boolean"])
def test_results_of_0_and_1_need_no_bounds(kind):
    found = analyze(USERS.astype({"converted": kind}), "variant", "converted", control="A")
    expected = analyze(USERS, arm="variant", reward="converted", control="A", bounds=(0, 1))
    assert found.to_dict() == expected.to_dict()
    assert found.verdicts == ["control", "better"]


@pytest.mark.parametrize("is_lazy", [False, True])
@pytest.mark.parametrize("last", [0.5, 2, -0.25])
def test_any_other_value_is_refused_even_in_the_last_row(last, is_lazy, monkeypatch):
    patch_private(monkeypatch, FETCHED_AS_ROWS=10)
    rows = USERS.assign(converted=[*USERS.converted[:-1], last])
    with pytest.raises(ValueError, match="'converted' is an amount, so it needs bounds"):
        analyze(duckdb.from_df(rows) if is_lazy else rows, "variant", "converted")


def test_a_code_for_failure_among_results_of_0_and_1_is_offered_failed():
    rows = USERS.assign(converted=[*USERS.converted[:-1], -1])
    with pytest.raises(ValueError, match="give failed=-1"):
        analyze(rows, "variant", "converted")
    assert analyze(rows, "variant", "converted", failed=-1).skipped_rows == 1


def test_the_line_for_an_amount_works_when_it_is_pasted():
    with pytest.raises(ValueError, match="needs bounds") as refusal:
        analyze(USERS, "variant", "revenue", control="A")
    line = str(refusal.value).splitlines()[1].strip()
    assert line == "bounds=[0, 200], clip=True"
    assert analyze(USERS, "variant", "revenue", control="A", **eval(f"dict({line})")).stopped


def test_so_does_that_for_one_of_several_metrics():
    with pytest.raises(ValueError, match="In the metric 'sales'") as refusal:
        analyze(USERS, "variant", control="A", metrics={"sales": {"reward": "revenue"}})
    own = eval(f"{{'reward': 'revenue', {str(refusal.value).splitlines()[1]}}}")
    assert analyze(USERS, "variant", control="A", metrics={"sales": own}).stopped


def test_maximize_false_is_not_taken_to_mean_nothing():
    with pytest.raises(ValueError, match="give minimize=True"):
        analyze(USERS, "variant", "converted", maximize=False)


def test_the_limit_that_is_offered_for_totals_is_that_of_a_total():
    rows = {"arm": ["a", "b"] * 30, "user": [0, 1] * 30, "reward": 60 * [1]}
    with pytest.raises(ValueError, match=re.escape("bounds=[0, 50], clip=True")):
        analyze(rows, unit="user", combine="sum")


@pytest.mark.parametrize(
    ("theirs", "advice"),
    [
        ({"alpha": 0.05}, "Give delta=0.025 in its place.*95% confidence"),
        ({"confidence": 0.9}, "Give delta=0.05 in its place.*90% confidence"),
        ({"confidence_level": 99}, "Give delta=0.005 in its place"),
        ({"baseline": "A"}, "Give control='A' in its place"),
        ({"stopping": "gk16"}, "Only the estimators"),
        ({"json": True}, "to_dict"),
    ],
)
def test_a_keyword_from_elsewhere_is_refused_with_ours(theirs, advice):
    with pytest.raises(TypeError, match=advice):
        analyze(USERS, "variant", "converted", **theirs)


def test_so_is_a_flag(cli):
    status, _, error = cli("analyze log.csv --alpha=0.1 --variant Page")
    assert status == 2
    assert "Give --delta 0.05 in its place" in error
    assert "Give --arm Page in its place" in error


def test_all_that_is_wrong_is_said_at_once():
    with pytest.raises(TypeError, match="There are 5 things to change") as refusal:
        analyze(USERS, variant="variant", metric="revenue", control="a", minimize="no")
    for words in (
        "arm='variant'",
        "reward='revenue'",
        "True or False",
        "bounds=",
        "'a' is not among",
    ):
        assert words in str(refusal.value)
    with pytest.raises(ValueError, match="no column called 'page' or 'bought' or 'who'"):
        analyze(USERS, "page", "bought", unit="who")


def test_the_docstring_opens_with_the_few_keywords_that_most_jobs_need():
    first, rest = analyze.__doc__.split("Other Parameters")
    names = list(inspect.signature(analyze).parameters)
    assert re.findall(r"^ *(\w+) : ", first + rest, re.MULTILINE) == names
    assert len(re.findall(r"^ *\w+ : ", first, re.MULTILINE)) < 10
    assert len(names) - 1 <= 63
