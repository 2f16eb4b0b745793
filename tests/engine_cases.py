"""What an engine must agree with the rows on. .ci/spark runs this on PySpark."""

import narwhals as nw
import numpy as np
import pandas as pd
import pytest

from toptwo import analyze

from helpers import patch_private


def make_rows(n_rows=30_000):
    rng = np.random.default_rng(0)
    users = rng.integers(n_rows // 2, size=n_rows)
    arms = users % 3
    spend = rng.exponential(30 + 15 * arms) * (rng.random(n_rows) < 0.4)
    columns = {
        "Variant": np.array(["old", "mid", "new"])[arms],
        "number": arms,
        "spend": np.where(np.arange(n_rows) % 100 == 0, np.nan, spend),
        "won": (rng.random(n_rows) < 0.1 + 0.05 * arms).astype(int),
        "tries": rng.integers(1, 4, n_rows),
        "far": 1e9 * (1 + (arms == 0)) + 0.1 * arms + rng.normal(size=n_rows),
        "buyer": users,
        "wave": users % 7,
        "land": np.array(["uk", "fr"])[users // 21 % 2],
        "usd": 1.5 + arms,
        "day": rng.integers(5, size=n_rows),
        "said": np.where(rng.random(n_rows) < 0.1 + 0.05 * arms, "Yes", "no"),
        "coded": np.where(rng.random(n_rows) < 0.05, -1, spend.clip(0, 150)),
    }
    return pd.DataFrame(columns)


_SPEND = {"arm": "variant", "reward": "spend", "bounds": (0, 150), "clip": True}
CASES = {
    "clipped": _SPEND,
    "control": _SPEND | {"arm": "number", "control": 0, "where": {"LAND": "UK"}},
    "groups": _SPEND | {"by": "land", "top": 2},
    "periods": _SPEND | {"period": "wave"},
    "units": _SPEND | {"unit": "buyer", "by": "land"},
    "units in periods": _SPEND | {"unit": "buyer", "period": "day"},
    "sums of units": _SPEND | {"unit": "buyer", "combine": "sum"},
    "greatest of units": _SPEND | {"unit": "buyer", "combine": "max"},
    "labels": {"arm": "variant", "reward": "said", "success": "yes"},
    "a code for failure": {"arm": "variant", "reward": "coded", "bounds": (0, 150), "failed": -1},
    "repeats and costs": _SPEND | {"repeats": "tries", "cost": "usd"},
    "two columns": _SPEND | {"arm": ["variant", "land"], "beat": 15},
    "coins": {"arm": "variant", "reward": "won", "family": "bernoulli"},
    "rates of units": {"arm": "variant", "successes": "won", "trials": "tries", "unit": "buyer"},
    "far from zero": {"arm": "variant", "reward": "far", "family": "gaussian", "minimize": True},
    "medians, fetched": {"arm": "variant", "reward": "far", "quantile": 0.5, "minimize": True},
}


def check(lazy, rows, options):
    """Assert that the engine gives the rows' verdict, from no more evidence and not much less."""
    # Each other column costs the engine a query, and the buyers would raise a doubt.
    named = repr(options).lower()
    kept = [name for name in rows if f"'{name.lower()}'" in named or name == "land"]
    lazy, rows = nw.from_native(lazy).select(kept).to_native(), rows[kept]
    with pytest.MonkeyPatch.context() as monkeypatch:
        most = len(rows) if "quantile" in options else len(rows) - 1
        patch_private(monkeypatch, FETCHED_AS_ROWS=100, MOST_FETCHED=most)
        whole, expected = analyze(lazy, **options), analyze(rows, **options)
    pairs = (sorted(x.groups or [x], key=lambda each: str(each.group)) for x in (whole, expected))
    for found, theirs in zip(*pairs, strict=True):
        assert (found.stopped, theirs.stopped, found.group) == (True, True, theirs.group)
        assert (set(found.answer), found.skipped_rows) == (set(theirs.answer), theirs.skipped_rows)
        assert 0.7 * theirs.statistic < found.statistic <= theirs.statistic * (1 + 1e-9)
        order = [found.arms.index(arm) for arm in theirs.arms]
        assert np.take(found.counts, order).tolist() == theirs.counts
        assert np.allclose(np.take(found.means, order), theirs.means, rtol=1e-12, atol=0)
        assert np.isclose(found.spent, theirs.spent)
