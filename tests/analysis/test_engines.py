"""A lazy frame's rows stay in its engine, and give the verdict that they would in memory."""

import dask.dataframe as dd
import duckdb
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


@pytest.mark.thorough(quick=8)
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("engine", LAZY)
def test_the_verdict_is_that_of_the_rows(engine, name):
    check(LAZY[engine](ROWS), ROWS, CASES[name])


@pytest.mark.slow
def test_so_it_is_on_a_dask_cluster(client):
    for options in CASES.values():
        check(dd.from_pandas(ROWS, npartitions=3), ROWS, options)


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
        ({"reward": "land"}, "Cast it to a number"),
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
