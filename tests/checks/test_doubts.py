"""What a doubt does to a report, to an estimator, and inside an engine."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import toptwo
from toptwo import AssumptionWarning, PairedRace, SequentialTest, analyze
from toptwo.families import Poisson

from helpers import patch_private, private

pytestmark = pytest.mark.filterwarnings("ignore::toptwo.AssumptionWarning")
UNIT = {"bounds": (0, 1)}


def heavy_users(rates, n_rows=30):
    """Return users who each always or never buy. Arm k has rates[k] buyers in 20."""
    users = np.repeat(np.arange(40), n_rows)
    bought = users // 2 < np.take(rates, users % 2)
    return pd.DataFrame(
        {"user": users, "arm": np.take(["a", "b"], users % 2), "reward": 1 * bought}
    )


def test_a_withheld_report_opens_with_the_cause_and_promises_nothing():
    found = analyze(heavy_users([8, 12]), **UNIT, require="b")
    first, text = str(found).splitlines()[0], str(found)
    assert (found.stopped, found.accepted, found.exit_status) == (False, [], 3)
    assert [(x["kind"], x["withholds"]) for x in found.warnings] == [("repeated_units", True)]
    assert all(words in first for words in ("withheld", "0.6 for 'b'", "unit='user'"))
    assert not any(words in text for words in ("interval", "probability", "p-value", "epsilon"))
    assert found.confidence_intervals == found.differences == [[None, None]] * 2


def test_a_claim_that_survives_has_the_safe_readings_figures():
    rows = heavy_users([1, 19])
    found, safe = (
        analyze(rows, **UNIT, control="a"),
        analyze(rows, **UNIT, control="a", unit="user"),
    )
    assert (found.stopped, found.warnings[0]["withholds"]) == (True, False)
    for name in "confidence_intervals", "p_value", "differences":
        assert np.allclose(getattr(found, name), getattr(safe, name), rtol=1e-6)
    assert found.margins[1] == pytest.approx(safe.margins[1], rel=1e-3)


def test_trust_overrules_one_kind_and_the_report_says_so():
    rows = heavy_users([8, 12])
    found = analyze(rows, **UNIT, trust="repeated_units")
    assert found.stopped
    assert "overruled" in str(found)
    assert not analyze(rows, **UNIT, trust="gaps").stopped
    with pytest.raises(ValueError, match="must be .*'gaps'"):
        analyze(rows, **UNIT, trust="all")


def test_missing_gives_a_blank_its_result(monkeypatch):
    patch_private(monkeypatch, FETCHED_AS_ROWS=10)
    rows = {"arm": ["a", "b"] * 200, "reward": [1, 1, 1, None, 0, None, 1, 1] * 50}
    for data in rows, duckdb.connect().from_arrow(pa.table(rows)):
        assert [(x["kind"], x["withholds"]) for x in analyze(data, **UNIT).warnings] == [
            ("gaps", True)
        ]
        found = analyze(data, **UNIT, missing=0)
        assert (found.means, found.warnings, found.answer) == ([0.75, 0.5], [], ["a"])
    with pytest.raises(ValueError, match="`missing` is 2"):
        analyze(rows, **UNIT, missing=2)


def test_timestamps_as_periods_are_grouped_into_days(monkeypatch):
    patch_private(monkeypatch, FETCHED_AS_ROWS=10)
    times = pd.date_range("2026-03-01", periods=2880, freq="5min")
    rows = pd.DataFrame({"at": times, "arm": ["a", "b"] * 1440, "reward": [0, 1, 1, 1] * 720})
    expected = analyze(rows.assign(at=times.date), **UNIT, period="at").statistic
    for data in rows, rows.astype({"at": str}), duckdb.connect().from_arrow(pa.table(rows)):
        assert analyze(data, **UNIT, period="at").statistic == pytest.approx(expected, rel=1e-6)


def test_a_doubt_that_had_nothing_to_withhold_withholds_a_later_stop(tmp_path):
    def fitted(**params):
        return SequentialTest(family=Poisson(), **params).fit([0, 1] * 20, [50, 50, 150, 150] * 10)

    fitted().save(tmp_path / "saved")
    for test, stops in (toptwo.load(tmp_path / "saved"), False), (fitted(trust="family"), True):
        assert test.partial_fit([0, 1] * 10, [50, 150] * 10).stopped_ == stops
    with pytest.warns(AssumptionWarning, match="No certificate"):
        toptwo.load(tmp_path / "saved").partial_fit([0, 1] * 10, [50, 150] * 10)


def test_a_summary_without_its_spread_has_no_reading_as_normal_results():
    test = SequentialTest(family=Poisson())
    with pytest.warns(AssumptionWarning, match="standard deviation of 20"):
        test.fit_summary(["a", "b"], [5, 9], counts=[500, 500], sds=[20, np.nan])
    assert not test.stopped_


def test_the_gaps_of_a_finite_log_may_be_trusted_to_be_random():
    log = [0] * 200 + [1] * 60, [item % 2 for item in range(200)] + [1] * 60
    items = [*range(200), *range(60)]
    for trust, stops in ((), False), ("gaps", True):
        assert PairedRace(population="finite", trust=trust).fit(*log, items=items).stopped_ == stops


@pytest.mark.parametrize("within", [None, "3%"])
@pytest.mark.parametrize(("new", "stops"), [(98, False), (80, True), (130, True)])
def test_timings_in_blocks_need_a_tenth_to_spare(within, new, stops, tmp_path):
    for name, time in ("old", 100), ("new", new):
        lines = (f"BenchmarkSum-8\t1000\t{time + run * 7 % 20 / 100} ns/op\n" for run in range(20))
        (tmp_path / f"{name}.txt").write_text("goos: linux\n" + "".join(lines))
    paths, gate = sorted(tmp_path.iterdir()), {"control": "old", "within": within}
    assert analyze(paths, **gate).stopped == stops
    assert analyze(paths, **gate, trust="blocked_timings").stopped


def test_rates_that_the_totals_turn_round_are_withheld():
    rows = [("a", 1, 40), ("b", 8, 40), *[("a", 1, 4), ("b", 0, 4)] * 3] * 100
    table = pd.DataFrame(rows, columns=["arm", "errors", "words"]).assign(item=np.arange(800) // 2)
    options = {"successes": "errors", "trials": "words", "paired_by": "item", "minimize": True}
    assert [x["kind"] for x in analyze(table, **options).warnings if x["withholds"]] == [
        "weighting"
    ]
    assert analyze(table, **options, trust="weighting").answer == ["b"]


@pytest.mark.parametrize("size", [2, 50])
@pytest.mark.parametrize("law", ["normal", "rare", "long tail"])
def test_the_test_of_variation_keeps_its_level(law, size):
    rng, cells = np.random.default_rng(0), np.arange(1000) // size
    draws = {
        "normal": rng.normal(size=(400, 1000)),
        "rare": 1.0 * (rng.random((400, 1000)) < 0.02),
        "long tail": rng.lognormal(0, 2, (400, 1000)),
    }[law]
    residuals_of, chance_of_variation = private("Residuals").of, private("chance_of_variation")
    residuals = (residuals_of(cells % 2, np.ones(1000), each, np.zeros(1)) for each in draws)
    assert sum(chance_of_variation(each, cells) < 0.01 for each in residuals) <= 9


def test_whole_numbers_are_no_ties_if_one_arm_wins_in_every_block():
    leads = [2] * 12 + [1, 3, 3, 4, 1, 3]
    blocks = np.arange(len(leads))

    def trial(leads):
        rows = {"block": [*blocks] * 2, "arm": ["a"] * 18 + ["b"] * 18}
        return analyze(
            rows | {"reward": [*(blocks + leads), *blocks]}, family="gaussian", paired_by="block"
        )

    assert (trial(leads).stopped, trial(leads).warnings) == (True, [])
    assert [each["kind"] for each in trial(np.subtract(leads, 2)).warnings] == ["ties"]


def test_the_order_of_results_of_0_and_1_is_tested_too():
    rng = np.random.default_rng(0)
    runs = np.repeat(rng.beta(1, 3, 16), 200)
    rows = {"arm": np.repeat(["a", "b"], 1600), "reward": rng.random(3200) < runs}
    assert [each["kind"] for each in analyze(rows, **UNIT).warnings] == ["repeated_units"]


def test_an_exact_tie_is_called_a_tie_and_is_about_these_scores():
    def report(second):
        rows = {"item": [0, 1, 2] * 2, "arm": [*"aaabbb"], "reward": [1, 0, 1, *second]}
        return " ".join(str(analyze(rows, **UNIT, paired_by="item", population="finite")).split())

    assert "It is a tie: a has the same mean as b." in report([0, 1, 1])
    assert "tie" not in report([0, 0, 1])
    assert "about these scores on these 3 items" in report([0, 0, 1])


@pytest.mark.parametrize("n_rows", [6000, 60_000])
def test_cities_are_found_in_a_table_of_any_size(n_rows):
    rng = np.random.default_rng(1)
    cities = rng.integers(20, size=n_rows)
    noise = rng.random(n_rows)
    for spread, kinds in (0, []), (6 / n_rows**0.5, ["repeated_units"]):
        rates = 0.3 + spread * (cities // 2 % 2)
        rows = {"x": cities, "arm": cities % 2, "reward": noise < rates}
        assert [each["kind"] for each in analyze(rows, **UNIT).warnings] == kinds
