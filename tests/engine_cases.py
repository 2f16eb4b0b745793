"""What an engine must agree with the rows on. .ci/spark runs this on PySpark."""

import narwhals as nw
import numpy as np
import pandas as pd

from toptwo import analyze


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
    }
    return pd.DataFrame(columns)


_SPEND = {"arm": "variant", "reward": "spend", "bounds": (0, 150), "clip": True}
CASES = {
    "clipped": _SPEND,
    "control": _SPEND | {"arm": "number", "control": 0, "where": {"LAND": "UK"}},
    "groups": _SPEND | {"by": "land", "top": 2},
    "periods": _SPEND | {"period": "wave"},
    "units": _SPEND | {"unit": "buyer", "by": "land"},
    "repeats and costs": _SPEND | {"repeats": "tries", "cost": "usd"},
    "two columns": _SPEND | {"arm": ["variant", "land"], "beat": 15},
    "coins": {"arm": "variant", "reward": "won", "family": "bernoulli"},
    "rates of units": {"arm": "variant", "successes": "won", "trials": "tries", "unit": "buyer"},
    "far from zero": {"arm": "variant", "reward": "far", "family": "gaussian", "minimize": True},
    "medians, fetched": {"arm": "variant", "reward": "far", "quantile": 0.5, "minimize": True},
}


def check(lazy, rows, options):
    """Assert that the engine gives the rows' verdict, from no more evidence and not much less."""
    if "unit" not in options:  # the column would raise a doubt
        lazy, rows = nw.from_native(lazy).drop("buyer").to_native(), rows.drop(columns="buyer")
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
