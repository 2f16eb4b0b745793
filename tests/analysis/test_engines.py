"""A large lazy frame's rows stay in its engine, and give the verdict that they would in memory."""

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from toptwo import analyze

from engine_cases import CASES, check, make_rows
from helpers import patch_private

ROWS = make_rows()
LAZY = {
    "duckdb": lambda rows: duckdb.connect().from_arrow(pa.table(rows)),
    "polars": lambda rows: pl.from_pandas(rows, nan_to_null=False).lazy(),
}


@pytest.fixture(autouse=True)
def _as_if_large(monkeypatch):
    patch_private(monkeypatch, FETCHED_AS_ROWS=10, MOST_FETCHED=25_000)


@pytest.mark.thorough(quick=8)
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("engine", LAZY)
def test_the_verdict_is_that_of_the_rows(engine, name):
    check(LAZY[engine](ROWS), ROWS, CASES[name])


@pytest.mark.slow
def test_so_it_is_on_a_dask_cluster(client):
    for name in "control", "units in periods", "labels", "far from zero", "medians, fetched":
        check(dd.from_pandas(ROWS, npartitions=2), ROWS, CASES[name])


def test_only_what_needs_single_rows_is_fetched_and_under_a_limit(monkeypatch):
    patch_private(monkeypatch, MOST_FETCHED=2000)
    found = analyze(lazy := LAZY["duckdb"](ROWS), **CASES["clipped"])
    assert found.stopped
    assert "did not run" in str(found)
    with pytest.raises(ValueError, match="needs single rows.*limit of 2,000"):
        analyze(lazy, **CASES["medians, fetched"])


@pytest.mark.parametrize("engine", LAZY)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clip": False}, "must be within the bounds"),
        ({"reward": "land"}, "the results are labels"),
        ({"reward": "said", "success": "ja"}, "No result is 'ja'"),
        ({"reward": "coded", "clip": False}, "looks like a code for a failure"),
        ({"unit": "buyer", "combine": "sum", "clip": False}, "must be within the bounds"),
        ({"reward": "none"}, "no column called 'none'"),
        ({"unit": "wave"}, "in two arms"),
        ({"repeats": "usd"}, "not a whole number"),
        ({"where": {"land": "de"}}, "No row has 'de'"),
        ({"arms": ["old", "new"]}, "has the arm 'mid'"),
        ({"family": "poisson", "bounds": None, "clip": False}, "not a whole number"),
    ],
)
def test_what_the_rows_would_be_refused_for(engine, options, message):
    with pytest.raises(ValueError, match=message):
        analyze(LAZY[engine](ROWS), **CASES["clipped"] | options)


def test_a_few_equal_results_are_no_evidence_in_an_engine_either():
    lazy = pl.LazyFrame({"arm": ["a", "b"] * 20, "reward": [12.0, 13.0] * 19 + [12.1, 13.1]})
    with pytest.warns(match="are equal"):
        assert not analyze(lazy, family="gaussian").stopped


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("engine", LAZY)
def test_odd_frames_are_read_or_refused_as_rows_are(engine, is_large, monkeypatch):
    patch_private(monkeypatch, FETCHED_AS_ROWS=10 if is_large else 1000)
    rows = pd.DataFrame({"arm": ["a", "b"] * 200, "reward": np.float32([0, 0.1] * 200)})

    def analyzed(rows, **options):
        return analyze(LAZY[engine](rows), bounds=(0, 0.1), **options)

    assert analyzed(rows).answer == analyzed(rows.assign(seen=[[1, 2]] * 400)).answer == ["b"]
    with pytest.raises(ValueError, match="At least two arms"):
        analyzed(rows[:0].astype({"arm": "string"}))
    with pytest.raises(ValueError, match="to the limit of"):
        analyzed(rows.assign(n=1e30, who=range(400)), repeats="n", unit="who")
    with pytest.raises(ValueError, match="looks like a totals row"):
        analyzed(rows.assign(arm=["a", "b"] * 199 + ["a", "Total"]))
    if is_large:
        with pytest.raises(ValueError, match=r"cannot pick out the column '\*'"):
            analyzed(rows.rename(columns={"reward": "*"}), reward="*")
    else:
        assert analyzed(rows.rename(columns={"reward": "*"}), reward="*").answer == ["b"]
