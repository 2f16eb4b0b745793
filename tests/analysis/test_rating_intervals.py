"""The approximate intervals on ratings from votes. All the votes are synthetic."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm

import toptwo
from toptwo import PreferenceRace
from toptwo._data import rating_intervals

from ratings import DESIGNS, ELO, Design, coverage, logistic_fit, table_of
from votes import log_of

pytestmark = pytest.mark.filterwarnings("ignore::toptwo.AssumptionWarning")

ENDS = ["rating_low", "rating_high"]
SCORES = {"left": 1, "right": 0, "tie": 0.5}
LOG = pd.DataFrame(log_of([0, 1, 0.2, 0.4], 400))
LOG.loc[::7, "winner"] = "tie"


def ends(table, **options):
    return toptwo.analyze(table, **{"delta": 0.025} | options).to_frame()[ENDS].sort_index()


def with_votes(*rows):
    return pd.concat([LOG, pd.DataFrame(rows, columns=LOG.columns)], ignore_index=True)


@pytest.mark.parametrize("name", [name for name in DESIGNS if DESIGNS[name].n_arms >= 8])
def test_the_intervals_hold_the_truth_about_as_often_as_stated(name):
    share, n_intervals = coverage(DESIGNS[name], 600 // DESIGNS[name].n_arms)
    assert n_intervals > 550
    assert 0.9 <= share <= 0.99


@pytest.mark.parametrize("n_voters", [0, 400])
@pytest.mark.parametrize("delta", [0.025, 0.1])
def test_a_large_table_agrees_with_a_logistic_fit_and_its_sandwich(n_voters, delta):
    table = pd.DataFrame(table_of(Design(6, 8000, True, 0.3, n_voters), 0)[0])
    if n_voters:  # Each voter keeps one vote on a pair, so that none are averaged.
        pairs = np.sort(table[["left", "right"]], axis=1) @ [6, 1]
        table = table[~table.assign(pair=pairs).duplicated(["voter", "pair"])]
    first, second = table["left"].to_numpy(), table["right"].to_numpy()
    scores = table["winner"].map(SCORES).to_numpy()
    fitted = logistic_fit(first, second, scores, np.ones(len(table)), 6)
    design = np.eye(6)[first] - np.eye(6)[second]
    chances = expit(design @ fitted / ELO)
    bread = np.linalg.pinv(design.T * chances * (1 - chances) @ design, 1e-10)
    slopes = pd.DataFrame(design * (scores - chances)[:, None])
    if n_voters:
        slopes = slopes.groupby(table["voter"].to_numpy()).sum()
    errors = ELO * np.linalg.norm(slopes.to_numpy() @ bread, axis=0)

    low, high = ends(table, delta=delta, unit="voter" if n_voters else None).to_numpy().T
    np.testing.assert_allclose((low + high) / 2, fitted, atol=1e-3)
    np.testing.assert_allclose((high - low) / 2, norm.isf(delta) * errors, rtol=0.01)


def test_repeats_and_a_live_race_give_the_intervals_of_the_rows(tmp_path):
    counted = LOG.value_counts().rename("n").reset_index()
    np.testing.assert_allclose(ends(counted, repeats="n"), ends(LOG))
    race = PreferenceRace(delta=0.025).start([*"abcd"])
    race.tell(LOG["left"], LOG["right"], LOG["winner"].map(SCORES))
    race.save(tmp_path / "race.toptwo")
    for each in race, toptwo.load(tmp_path / "race.toptwo"):
        each.report().save(tmp_path / "race.csv")
        found = pd.read_csv(tmp_path / "race.csv", index_col="arm")[ENDS].sort_index()
        np.testing.assert_allclose(found, ends(LOG))


def test_a_voter_who_repeats_a_vote_adds_nothing(monkeypatch):
    table = LOG.assign(voter=LOG.index % 50)
    once = ends(table, unit="voter")
    np.testing.assert_allclose(ends(pd.concat([table] * 5), unit="voter"), once)
    monkeypatch.setattr(rating_intervals, "_MOST_DENSE_CELLS", 0)
    np.testing.assert_allclose(ends(table, unit="voter"), once)


def test_a_perfect_record_has_one_limit():
    table = with_votes(
        *[("top", "a", "left"), ("a", "top", "right")] * 5,
        *[("last", "a", "right"), ("a", "last", "left")] * 5,
    )
    found = toptwo.analyze(table, delta=0.025)
    frame = found.to_frame()
    assert frame.loc["top", "rating_high"] == np.inf == -frame.loc["last", "rating_low"]
    assert np.isfinite(frame[ENDS]).sum().tolist() == [5, 5]
    assert frame.loc["top", "estimate"] - frame.loc["top", "rating_low"] > 200
    assert found.rating_intervals[found.arms.index("top")][1] is None
    assert "has no limit" in str(found)


def test_few_votes_give_a_wide_interval_and_no_chain_gives_none():
    apart = [("x", "y", "left"), ("y", "x", "left")]
    table = with_votes(("new", "a", "tie"), ("a", "new", "tie"), *apart)
    widths = ends(table).diff(axis=1)["rating_high"]
    assert widths["new"] > 2 * widths[[*"abcd"]].max()
    assert widths.isna().tolist() == [arm in "xy" for arm in widths.index]
    by_voter = ends(table.assign(voter=table.index % 50), unit="voter")
    assert by_voter["rating_low"].isna().equals(widths.isna())


def test_one_voter_sets_no_limits():
    assert np.isinf(ends(LOG.assign(voter="ann"), unit="voter")).all(axis=None)


def test_a_doubt_that_withholds_leaves_no_interval():
    found = toptwo.analyze(log_of([2, 0, 0.2], 600, pairs=[(0, 1), (0, 2), (1, 2)]))
    assert any(each["withholds"] for each in found.warnings)
    assert found.to_frame()[ENDS].isna().all(axis=None)
    assert "approximate" not in str(found)


@pytest.mark.parametrize("unit", [None, "voter"])
def test_a_safe_reading_widens_the_intervals(unit):
    table = pd.DataFrame(log_of([0, 2, 0.2], 3000))
    table.loc[table.index[(table["left"] != "b") & (table["right"] != "b")][:60], "winner"] = None
    if unit:
        table[unit] = table.index // 2
    doubted, trusted = ends(table, unit=unit), ends(table, unit=unit, trust="gaps")
    assert (doubted["rating_low"] <= trusted["rating_low"]).all()
    assert (doubted["rating_high"] >= trusted["rating_high"]).all()
    assert not doubted.equals(trusted)


@pytest.mark.parametrize("look", [{"final": True}, {"planned_end": True}])
def test_the_kind_of_look_does_not_change_them(look):
    np.testing.assert_allclose(ends(LOG, control="a", **look), ends(LOG))


def test_every_format_shows_them_with_no_guarantee(tmp_path):
    found = pickle.loads(pickle.dumps(toptwo.analyze(LOG, delta=0.025)))
    frame = found.to_frame().loc[found.arms, ENDS]
    assert json.loads(json.dumps(found.to_dict()))["rating_intervals"] == frame.to_numpy().tolist()
    assert "approximate 95% interval" in str(found)
    assert "Ratings and their intervals have no guarantee" in str(found)
    for low, high in frame.to_numpy():
        assert f"{np.floor(low):,.0f} to {np.ceil(high):,.0f}" in str(found)
    found.report().save(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "rating and its approximate 95% interval, with no guarantee" in page


def test_the_plot_draws_them():
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    race = PreferenceRace(delta=0.025).fit(LOG["left"], LOG["right"], LOG["winner"].map(SCORES))
    toptwo.plot.intervals(race, axes)
    assert "approximate 95% interval, with no guarantee" in axes.get_xlabel()
    drawn = [line[:, 0] for each in axes.collections for line in each.get_segments()]
    np.testing.assert_allclose(sorted(map(tuple, drawn)), sorted(map(tuple, ends(LOG).to_numpy())))
