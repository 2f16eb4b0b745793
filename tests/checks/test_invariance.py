"""A verdict depends on the values in a table, and not on their names, order, types or source."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from breaches import BREACHES, DAYS, ITEMS, PEOPLE, SOUND, TIMES, saved

from toptwo import analyze

from helpers import patch_private

pytestmark = pytest.mark.filterwarnings("ignore::toptwo.AssumptionWarning")
every_maker = pytest.mark.parametrize("make", [*BREACHES, *SOUND], ids=lambda make: make.__name__)

SEGMENTS = ["country", "plan", "browser", "region", "channel", "segment", "tier", "platform"]
# An identifier that occurs in every arm looks like a segment, and a status like any flag. So these
# names add a check that the values could not ask for.
TELLING = {*PEOPLE, *ITEMS, "participant", "subject", "rater", "success", "error"}
TOLD_BY_NAME = {"repeated_questions", "numbered_in_each_arm", "fast_failures", "a_row_a_user"}
LAZY = [
    lambda rows: duckdb.connect().from_arrow(pa.table(rows)),
    lambda x: pl.from_pandas(x).lazy(),
]
EFFECTS = 0, 0.15, 1


def table(make, seed):
    frames, options = saved(make, seed, EFFECTS[seed % 3])
    return pd.concat(frames, ignore_index=True), options


def verdict(data, options):
    found = analyze(data, **options)
    return found.stopped, sorted(found.answer) if found.stopped else None


def as_times(column):
    if pd.api.types.is_numeric_dtype(column):
        return pd.to_datetime(column, unit="s")
    is_iso = column.str.match(r"\d{4}-").all()
    return pd.to_datetime(column, dayfirst=not is_iso, utc=True).dt.tz_localize(None)


def retyped(column):
    """Yield a column of times as such, as text, as seconds, and if they are days, as 20240305."""
    times = as_times(column)
    yield from (times, times.astype(str), (times - pd.Timestamp(0)) // pd.Timedelta("1s"))
    if (times == times.dt.floor("D")).all():
        yield times.dt.strftime("%Y%m%d").astype(int)


def disguises(rows, options, keeps_names, rng):
    used = {"arm", "reward", *(each for each in options.values() if isinstance(each, str))}
    unused = [name for name in rows if name not in used and not (keeps_names and name in TELLING)]
    yield "segments", rows.rename(columns=dict(zip(unused, SEGMENTS, strict=False)))
    yield "meaningless", rows.rename(columns={name: f"q{at}z" for at, name in enumerate(unused)})
    yield "reordered", rows[rng.permutation(list(rows))]
    if "reward" in options or "reward" in rows:
        sizes = 2, 7, 300, 10**9
        unrelated = {f"w{at}_id": rng.integers(sizes[at % 4], size=len(rows)) for at in range(8)}
        yield "more columns", pd.concat([pd.DataFrame(unrelated), rows], axis=1)
    for name in set(rows).intersection([*DAYS, *TIMES]):
        for column in retyped(rows[name]):
            yield f"times as {column.dtype}", rows.assign(**{name: column})


@pytest.mark.thorough(quick=4)
@every_maker
def test_no_verdict_depends_on_the_names_order_or_types_of_columns(make):
    # A small effect is one that a breach would certify, and its safe reading would not.
    rows, options = table(make, seed := 2 if make in SOUND else 1)
    expected, rng = verdict(rows, options), np.random.default_rng(seed)
    for how, other in disguises(rows, options, make.__name__ in TOLD_BY_NAME, rng):
        assert verdict(other, options) == expected, how


@pytest.mark.thorough(quick=2)
@every_maker
def test_a_small_lazy_frame_gives_the_results_of_its_rows(make):
    for seed in range(2):
        rows, options = table(make, seed)
        expected = analyze(rows, **options).to_dict()
        np.testing.assert_equal(analyze(LAZY[seed % 2](rows), **options).to_dict(), expected)


@pytest.mark.thorough(quick=3)
@every_maker
def test_a_large_lazy_frame_certifies_nothing_that_its_rows_withhold(make, monkeypatch):
    for seed in 1, 2:
        patch_private(monkeypatch, FETCHED_AS_ROWS=1, MOST_TALLIED=(20_000, 100)[seed // 2 % 2])
        rows, options = table(make, seed)
        expected, found = analyze(rows, **options), analyze(LAZY[seed % 2](rows), **options)
        if found.stopped and any(each["withholds"] for each in expected.warnings):
            assert make.__name__ == "learning_curves", seed  # which only the rows' order shows
            assert "the checks on their order did not run" in str(found)
        if make in SOUND and seed < 2:
            assert found.warnings == [], seed
