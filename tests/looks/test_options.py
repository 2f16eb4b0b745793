"""`final` and `planned_end` with each kind of question, source, check and report."""

import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import toptwo
from toptwo import analyze

from helpers import patch_private

pytestmark = pytest.mark.filterwarnings("ignore::toptwo.AssumptionWarning")

UNIT, LAST = {"bounds": (0, 1)}, {"final": True, "planned_end": True}
QUESTIONS = {
    "plain": UNIT,
    "lower is better": UNIT | {"minimize": True},
    "percent": UNIT | {"within": "2%"},
    "ratio": UNIT | {"per": "size", "max_per": 3},
    "covariate": UNIT | {"covariate": "before"},
    "covariate in percent": UNIT | {"covariate": "before", "within": "2%"},
    "paired": UNIT | {"paired_by": "item"},
    "paired in percent": UNIT | {"paired_by": "item", "within": "2%"},
    "paired ratio": UNIT | {"paired_by": "item", "per": "size"},
    "signs": {"paired_by": "item", "quantile": 0.5},
    "normal": {"family": "gaussian"},
    "blocks": {"family": "gaussian", "sigma": "common", "paired_by": "item"},
}


def scores(n_items=150, gains=(0, 0.06), seed=0):
    rng = np.random.default_rng(seed)
    items, arms = np.divmod(np.arange(n_items * len(gains)), len(gains))
    noises = rng.uniform(0, 0.5, (2, len(items)))
    columns = {"arm": arms, "item": items, "size": 1 + items % 3, "before": noises[0]}
    return pd.DataFrame(columns | {"reward": 0.7 * noises.sum(axis=0) + np.take(gains, arms)})


@pytest.mark.parametrize("look", [{"final": True}, LAST], ids=["only", "last"])
@pytest.mark.parametrize("name", QUESTIONS)
def test_the_verdict_the_p_value_and_the_interval_agree(name, look):
    def judged(delta):
        return analyze(scores(250), control=0, delta=delta, **QUESTIONS[name], **look)

    p_value = judged(0.01).p_value
    assert 0 < p_value < 0.9
    for delta, is_certified in (p_value * 1.02, True), (p_value / 1.02, False):
        found = judged(delta)
        assert (found.stopped, found.delta) == (is_certified, delta)
        assert found.p_value == pytest.approx(p_value, rel=1e-6)
        edge, (low, high) = (
            (-0.02, found.relative_margins[1]) if "percent" in name else (0, found.margins[1])
        )
        assert (low > edge) == is_certified
        assert low == pytest.approx(edge, abs=0.01 * (high - low)) or name == "signs"


@pytest.mark.parametrize("name", [name for name in QUESTIONS if name != "blocks"])
def test_a_planned_end_has_a_fifth_of_delta_early_and_the_rest_at_the_end(name):
    def judged(delta, **look):
        return analyze(scores(), control=0, delta=delta, **QUESTIONS[name], **look)

    running, once = judged(0.01), judged(0.04, final=True)
    early, last = judged(0.05, planned_end=True), judged(0.05, **LAST)
    assert [x.look for x in (running, early, last, once)] == ["any", "early", "last", "only"]
    assert early.p_value == pytest.approx(min(5 * running.p_value, 1))
    assert early.margins[1] == pytest.approx(running.margins[1])
    assert last.p_value == pytest.approx(min(5 * running.p_value, 1.25 * once.p_value))
    for key in "margins", "differences", "confidence_intervals":
        lows, highs = np.transpose([getattr(x, key)[1] for x in (running, once)])
        assert getattr(last, key)[1] == pytest.approx([lows.max(), highs.min()], abs=1e-4)


def test_the_last_look_keeps_a_claim_that_only_the_early_rule_makes():
    # A useless covariate only adds noise at the one slope that the test at one look has.
    rows = scores(2500, (0, 0.2)).assign(before=np.random.default_rng(1).integers(2, size=5000))
    rows["reward"] = 0.02 + rows.reward / 20
    options = {"covariate": "before", "control": 0, **UNIT}
    running, once, last = (analyze(rows, **options, **x) for x in ({}, {"final": True}, LAST))
    assert (last.stopped, once.stopped) == (True, False)
    assert last.p_value == pytest.approx(5 * running.p_value)
    assert last.margins[1][0] > 0 > once.margins[1][0]


@pytest.mark.parametrize(
    ("goal", "answer"),
    [
        ({}, [3]),
        ({"top": 2}, [2, 3]),
        ({"beat": 0.5}, [2, 3]),
        ({"control": 1}, [2, 3]),
        ({"cheapest": True, "within": 0.15, "prices": {0: 1, 1: 2, 2: 3, 3: 4}}, [2]),
    ],
)
def test_every_goal(goal, answer):
    found = analyze(scores(300, (0, 0.1, 0.2, 0.3)), final=True, **UNIT, **goal)
    assert (found.stopped, sorted(found.answer)) == (True, answer)
    assert found.ranks == [[4, 4], [3, 3], [2, 2], [1, 1]]


def test_the_evidence_of_several_rivals_is_never_added_up():
    two, copies = scores(), scores().query("arm == 1")
    many = pd.concat([two, copies.assign(arm=2), copies.assign(arm=3)])
    options = {"final": True, "paired_by": "item", **UNIT}
    p_value = analyze(two, **options).p_value
    assert analyze(many, delta=3.1 * p_value, **options).statuses[0] == "ruled out"
    assert analyze(many, delta=2.9 * p_value, **options).statuses[0] == "in play"


def test_f1_is_answered_at_a_single_look_alone():
    rng = np.random.default_rng(0)
    truth = rng.random(1500) < 0.3
    said = truth ^ (rng.random((2, 1500)) < [[0.15], [0.08]])
    rows = scores(1500).assign(
        reward=(2 * said * truth).T.ravel(), size=(1 * said + truth).T.ravel()
    )
    options = {"per": "size", "paired_by": "item", **UNIT}
    found = analyze(rows, final=True, **options)
    assert (found.stopped, found.answer) == (True, [1])
    assert found.means == pytest.approx(2 * (said * truth).sum(1) / (said.sum(1) + truth.sum()))
    for more in LAST, {"planned_end": True}, {"final": True, "population": "finite"}:
        with pytest.raises(ValueError, match="only at a single look"):
            analyze(rows, **options, **more)


@pytest.mark.parametrize(
    "options",
    [
        UNIT | {"period": "size"},
        UNIT | {"paired_by": "item", "balance": "size"},
        UNIT | {"paired_by": "item", "population": "finite"},
        UNIT | {"mean": "reward", "count": "size"},
        {"quantile": 0.5},
        {"family": "exponential"},
    ],
    ids=str,
)
def test_with_no_test_for_one_look_the_usual_rule_has_all_of_delta(options):
    usual = analyze(scores(), **options)
    for look in {"final": True}, {"planned_end": True}, LAST:
        found = analyze(scores(), **options, **look)
        assert (found.p_value, found.differences) == (usual.p_value, usual.differences)
        assert "gained nothing" in str(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (UNIT | {"final": True, "next": 10}, "do not depend on the results"),
        (UNIT | {"planned_end": True, "next": 10}, "do not depend on the results"),
        (UNIT | {"final": True, "sigma": "common"}, "goes with family='gaussian'"),
        ({"family": "gaussian", "sigma": "common"}, "add final=True"),
        ({"metrics": {"x": UNIT | {"final": True}}}, "for the whole analysis"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        analyze(scores(), **options)


def test_a_saved_experiment_is_refused(tmp_path):
    toptwo.SequentialTest().fit(["a", "b"], [0, 1]).save(path := tmp_path / "test.toptwo")
    with pytest.raises(ValueError, match="saved experiment chose its samples"):
        analyze(path, final=True)


@pytest.mark.parametrize("lazy", [lambda x: pl.from_pandas(x).lazy(), duckdb.from_df])
@pytest.mark.parametrize("more", [{}, {"by": "size"}, {"unit": "user"}, {"covariate": "before"}])
def test_an_engine_gives_almost_the_evidence_of_the_rows_and_never_more(lazy, more, monkeypatch):
    patch_private(monkeypatch, FETCHED_AS_ROWS=10)
    rows = scores(3000, (0, 0.02)).drop(columns="item")
    rows["user"] = rows.index // 4 * 2 + rows.arm
    rows.loc[::50, "reward"] = np.nan
    options = {"bounds": (0.1, 0.7), "clip": True, "control": 0, "final": True, **more}
    own, summed = (analyze(data, trust="gaps", **options) for data in (rows, lazy(rows)))
    for exact, rounded in zip(own.groups or [own], summed.groups or [summed], strict=True):
        assert exact.p_value * (1 - 1e-7) <= rounded.p_value <= exact.p_value * 1.01


def test_skewed_and_uneven_arms_are_judged_again_within_bounds():
    rng, options = np.random.default_rng(0), {"family": "gaussian", "control": 0, "delta": 0.025}
    arms, n_trusting, n_checked = np.repeat([0, 1], [10, 90]), 0, 0
    for _ in range(60):
        rows = {"arm": arms, "reward": rng.lognormal(0, 1.5, 100)}
        n_trusting += analyze(rows, final=True, trust="skewness", **options).accepted == [1]
        n_checked += analyze(rows, final=True, **options).accepted == [1]
    assert n_checked <= 1 < 6 <= n_trusting


def test_skewed_differences_raise_the_sign_and_normal_results_do_not():
    rng, rows = np.random.default_rng(0), scores(60)
    options = {"family": "gaussian", "paired_by": "item", "final": True}
    skewed = rows.assign(reward=rng.lognormal(0, 1, 120) * rows.arm)
    assert [each["kind"] for each in analyze(skewed, **options).warnings] == ["skewness"]
    for seed in range(20):
        normal = rows.assign(reward=np.random.default_rng(seed).normal(rows.item**2 + rows.arm))
        assert analyze(normal, sigma="common", **options).warnings == []


def test_unequal_spreads_take_away_the_common_variance():
    rng, arms = np.random.default_rng(0), np.repeat([0, 1], [60, 6])
    rows = {"arm": arms, "reward": rng.normal(3 * arms, 1 + 7 * arms)}
    options = {"family": "gaussian", "sigma": "common", "final": True}
    found = analyze(rows, trust="skewness", **options)
    assert not found.stopped
    assert "unequal_spreads" in [each["kind"] for each in found.warnings if each["withholds"]]
    assert analyze(rows, trust=["skewness", "unequal_spreads"], **options).stopped


def test_a_safe_reading_has_the_same_look():
    rows = scores(700, (0, 0.028)).drop(columns="item").assign(user_id=np.arange(1400))
    assert not analyze(rows, **UNIT).stopped
    found = analyze(rows.loc[rows.index.repeat(5)], final=True, **UNIT)
    assert found.stopped
    assert found.p_value == pytest.approx(analyze(rows, final=True, **UNIT).p_value)


@pytest.mark.parametrize(
    ("flags", "look", "said"),
    [
        ("--final", "only", "Only a larger test"),
        ("--planned-end", "early", "At the planned end, add --final"),
        ("--planned-end --final", "last", "never give --final again"),
    ],
)
def test_the_report_says_which_look_it_is(cli, flags, look, said):
    log = "arm,k,n\nold,30,100\nnew,35,100\n"
    command = f"analyze log.csv --successes k --trials n {flags}"
    text, found = cli(command, log)[1], cli(f"{command} --json", log)[1]
    assert f"{look} look" in text
    assert said in text
    assert found["look"] == look
    assert (found["forecast"] is None) == (look != "early") == ("it may take about" not in text)


@pytest.mark.parametrize("split", [{"by": "size"}, {"metrics": {"a": {}, "b": {"within": 0.1}}}])
def test_reports_of_several_verdicts_say_it_too(split):
    found = analyze(scores(20), control=0, final=True, **UNIT, **split)
    assert "This is the only look" in str(found)
    assert "more results it needs" not in str(found)
    json.dumps(found.to_dict(), allow_nan=False)
