"""No bound, status, sentence or mark contradicts the verdict."""

import re
from itertools import permutations

import numpy as np
import pytest
from matplotlib.figure import Figure

from toptwo import PairedRace, PeriodRace, SequentialTest, TopTwoIdentifier, plot
from toptwo.families import Gaussian
from toptwo.goals import BeatControl

from contract import ARMS, CASES, Case
from hard_cases import behind_bounds_fail
from helpers import private

DESIGNS = [case for case in CASES if case.cls in (TopTwoIdentifier, PairedRace, PeriodRace)]


def check_ranks(live, frame):
    best, worst, status = frame["best_rank"], frame["worst_rank"], frame["status"]
    assert np.array_equal(live.rank_intervals(), frame.loc[ARMS, ["best_rank", "worst_rank"]])
    # Some order of the arms fits all the ranges.
    assert any(np.all((best <= [*x]) & (worst >= [*x])) for x in permutations(range(1, 5)))
    if (k := 1 if live.goal is None else getattr(live.goal, "k", 0)) and not live.epsilon:
        assert np.all(worst[status == "certified"] <= k)
        assert np.all(best[status == "ruled out"] > k)
    if live.goal == BeatControl("a"):
        assert np.all(worst[status == "certified"] < worst["a"])


def check(live):
    text, frame = str(live.report()), live.to_frame()
    status, epsilon = frame["status"], live.epsilon
    assert text.startswith("Certified") == live.stopped_
    assert not re.search(r"\b(nan|inf|None)\b|-0(\.0*)?(?![.\d])|\b1 (sample|score|item)s", text)
    assert set(status.index[status == "certified"]) == set(live.accepted_)
    assert not set(status.index[status == "ruled out"]) & set(live.answer_) or not live.stopped_
    assert set(status.index[status.isin(["leading", "in play"])]) <= set(live.candidates_)
    if "behind" in frame:
        assert frame["behind"][status == "ruled out"].isna().all()
        if not np.isnan(leaders := frame["behind"].get(live.best_arm_, np.nan)):
            assert (leaders <= epsilon) == live.stopped_
    if "difference_low" in frame:
        sign = 1 if live.direction == "maximize" else -1
        low, high = np.sort(sign * frame[["difference_low", "difference_high"]].to_numpy()).T
        known, edge = ~np.isnan(low), -getattr(live.goal, "within", 0)
        assert np.array_equal((low > edge)[known], (status == "certified")[known])
        assert np.all(high[known & (status == "ruled out")] <= edge + epsilon) or live.stopped_
    if frame["best_rank"].notna().all():
        check_ranks(live, frame)
    check_charts(live, status)


def check_charts(live, status):
    verdict, charts = private("verdict_of")(live), private("charts")
    drawn = charts.estimate_chart, charts.margin_chart, charts.rank_chart
    for chart in filter(None, (each(verdict) for each in drawn)):
        assert [mark.status for mark in chart.marks] == [status[m.label] for m in chart.marks]
        assert not any(mark.centre < mark.low or mark.centre > mark.high for mark in chart.marks)


@pytest.mark.thorough(quick=10)
@pytest.mark.parametrize("case", DESIGNS, ids=str)
def test_at_every_stage_of_a_run(case):
    rng = np.random.default_rng(DESIGNS.index(case))
    params = {"direction": rng.choice(["maximize", "minimize"]), "epsilon": rng.choice([0, 0.04])}
    check(live := case.start(**params))
    for size in 4, 8, 60, 120, 10**4:
        if size < 10**4 and not live.stopped_:
            case.step(live, rng, size)
        check(live if size < 10**4 else case.finish(live, rng))
    check(case.fit(40, **params))


@pytest.mark.parametrize("goal", ["best", "top", "control"])
@pytest.mark.parametrize("n_rounds", [2, 800])
def test_the_plot_draws_what_the_table_says(goal, n_rounds):
    live = Case(SequentialTest, "normal", goal).fit(n_rounds)
    ax, frame = plot.intervals(live, Figure().subplots()), live.to_frame()
    assert ax.get_title().startswith("Certified") == live.stopped_ == (n_rounds > 2)
    for line in ax.lines:
        if line.get_label() in set(frame["status"]):
            rows = frame.iloc[line.get_ydata()]
            assert set(rows["status"]) == {line.get_label()}
            assert rows["estimate"].tolist() == line.get_xdata().tolist()
    arrows = sum(len(line.get_xdata()) for line in ax.lines if line.get_marker() in "<>")
    assert arrows == np.isinf(frame[["low", "high"]].to_numpy()).sum()
    assert arrows == 2 * len(ARMS) * (n_rounds == 2)


@pytest.mark.slow
@pytest.mark.parametrize("cls", [SequentialTest, PairedRace, PeriodRace])
def test_the_bounds_on_how_far_arms_are_behind_hold_together(cls):
    assert behind_bounds_fail(cls, 0.2, 40) <= 0.2
    assert behind_bounds_fail(cls, 0.2, 20, shrink=0.1) > 0.2


def test_adjusted_estimates_are_those_of_least_squares():
    rng = np.random.default_rng(0)
    arms, items = rng.integers(5, size=90), rng.integers(20, size=90)
    scores = arms + 3 * items + rng.normal(size=90)
    race = PairedRace(family=Gaussian()).fit(arms, scores, items=items, arms=5)
    cells, places = np.unique([arms, items], axis=1, return_inverse=True)
    (arms, items), scores = cells, np.bincount(places.ravel(), scores) / np.bincount(places.ravel())
    seen = np.unique(items)
    design = np.hstack([arms[:, None] == np.arange(5), items[:, None] == seen]) * 1.0
    effects = np.linalg.lstsq(design, scores, rcond=None)[0]
    assert race.estimates_ == pytest.approx(effects[:5] + effects[5:].mean())


def test_a_sparse_trial(cli):
    rows = [("Ash", year, 50 + 9 * year) for year in (0, 1, 2)]
    rows += [("Elm", 0, 55), ("Oak", 2, 69.5), ("Oak", 1, 61), ("Yew", 7, 99)]
    log = "arm,year,reward\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows)
    text = cli("analyze log.csv --paired-by year --family gaussian", log)[1]
    assert re.findall(r"^(\w+)  ", text, re.MULTILINE) == ["arm", "Elm", "Oak", "Ash", "Yew"]
    assert "Yew shares no item with the other arms" in text
    assert not re.search(r"\b(tie|level)\b", text)


@pytest.mark.parametrize("goal", [None, BeatControl("a")])
@pytest.mark.parametrize("arms", ["ab", "abc"])
def test_a_report_says_nothing_of_a_retired_arm(goal, arms):
    """The retired arm is the best by far, so any claim that covered it would be false."""
    means = {"a": 0.4, "b": 0.9, "c": 0.2}
    test = SequentialTest(goal=goal, arm_limit=3)
    test.fit_summary(list(arms), [means[arm] for arm in arms], counts=[500] * len(arms)).retire("b")
    frame, text = test.to_frame(), str(test.report())
    assert (frame.index[-1], frame.status["b"]) == ("b", "retired")
    assert frame.filter(regex="difference|behind").loc["b"].isna().all()
    assert ", leaving aside the retired arms." in text.splitlines()[0]
    assert ("nothing left to compare" in text) == (arms == "ab")
    assert not re.search(r"\binf\b|that b is|(above|below) b", text)
    assert "retired" in test._repr_html_()
