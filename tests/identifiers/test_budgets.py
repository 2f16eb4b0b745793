"""A race that paces itself to its budget."""

import contextlib
import copy
import warnings
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest

import toptwo
from toptwo import ExperimentFinished, PairedRace, PreferenceRace, UndecidedWarning, simulate
from toptwo.envs import PreferenceTable, Result, ScoreFunction, ScoreTable
from toptwo.families import Gaussian
from toptwo.goals import TopK

import budgets
from budgets import with_raised_budgets
from helpers import comparer_of, lower_threshold, observable

_rng = np.random.default_rng(0)
SKILLS = _rng.permutation(np.linspace(-1, 1, 16))
SCORES = 1.0 * (_rng.logistic(size=(3000, 16)) + 2 * _rng.normal(size=(3000, 1)) < SKILLS)
TABLE, BEST = ScoreTable(SCORES), np.argsort(-SCORES.mean(axis=0))
FUNCTION = ScoreFunction(lambda arm, item: SCORES[item, arm], 16, 3000)
RULES = pytest.mark.parametrize(
    "params",
    [{}, {"epsilon": 0.03}, {"goal": TopK(3)}, {"goal": TopK(3), "epsilon": 0.03},
     {"family": Gaussian(), "direction": "minimize"}, {"population": "infinite", "epsilon": 0.05}],
    ids=str,
)  # fmt: skip


@pytest.mark.thorough(quick=1)
@pytest.mark.parametrize("goal", [None, TopK(2)])
def test_it_chooses_better_than_a_plain_limit(goal):
    paced, plain = (
        np.mean(~simulate(PairedRace(goal=goal, **x), TABLE, 150, random_state=0).correct)
        for x in ({"budget": 2400}, {"max_samples": 2400})
    )
    assert paced < 0.8 * plain


def test_so_do_votes():
    env = PreferenceTable([np.mean(SCORES[:, [arm]] > SCORES, axis=0) for arm in range(16)])
    paced, plain = (
        np.mean(~simulate(PreferenceRace(**x), env, 300, random_state=0).correct)
        for x in ({"budget": 600}, {"max_samples": 600})
    )
    assert paced < 0.8 * plain
    race = with_raised_budgets(PreferenceRace(random_state=0), env, [200])
    assert "The best guess is" in str(race.report()).splitlines()[0]
    assert with_raised_budgets(race, env, [10**6]).answer_ == [BEST[0]]


@RULES
def test_it_certifies_when_the_money_suffices(params):
    free = simulate(PairedRace(**params), TABLE, 12, random_state=0)
    paced = simulate(PairedRace(budget=3 * free.spent.mean(), **params), TABLE, 12, random_state=0)
    assert (paced.stopped.all(), paced.correct.all()) == (True, True)
    assert paced.n_samples.mean() < 1.15 * free.n_samples.mean()


@pytest.mark.thorough(quick=1)
@RULES
def test_every_way_to_run_it_gives_one_race(params, tmp_path):
    def fresh():
        return PairedRace(random_state=1, **params)

    steps, asked, path = [160, 640], fresh().start(16, 3000), tmp_path / "checkpoint"
    for budget in steps:
        with warnings.catch_warnings(action="ignore"):
            kept = fresh().set_params(budget=budget).fit_stream(FUNCTION, checkpoint=path)
        with pytest.raises(ExperimentFinished, match="budget"):  # noqa: PT012
            while True:
                arm, item = asked.set_params(budget=budget).ask()
                asked.tell(arm, item, SCORES[item, arm])
    called = with_raised_budgets(fresh(), FUNCTION, steps)
    called.save(tmp_path / "saved")
    races = [asked, kept, toptwo.load(path), toptwo.load(tmp_path / "saved"), copy.deepcopy(called)]
    assert len(set(called.counts_)) > 3
    assert [observable(each) for each in races] == [observable(called)] * 5
    expected = observable(with_raised_budgets(called, TABLE, [3000, None]))
    assert expected["stopped"]
    for each in races:
        assert observable(with_raised_budgets(each, TABLE, [3000, None])) == expected


def test_an_arm_that_returns_is_judged_against_the_arms_that_led_at_the_time():
    scores, race = SCORES[:600], PairedRace(budget=150, delta=1e-30, random_state=0).start(16, 600)
    live, leaders, has_returned = comparer_of(race), [], False
    table = scores[live.order]
    for budget in 150, 500, 900:
        live.pace(budget)
        while race.n_samples_ < budget:
            turn, step = live.loop.turn, live.loop.get_step()
            has_returned |= turn < len(leaders)
            if turn == len(leaders):
                leaders.append(sorted(step, key=lambda arm: -table[:turn, arm].sum())[:2])
            race.tell(step, int(live.order[turn]), table[turn, step])

    def wealth(arm, rivals):
        product, bets = np.array(live.settings.bets.weights), np.array(live.settings.bets.sizes)
        for t, rival in enumerate(rivals):
            leads = table[: t + 1, rival] - table[: t + 1, arm]
            most = -leads[:t].sum() / (600 - t)
            product *= 1 + bets * (leads[t] - most) / (1 + most)
        return product.sum()

    counts, found = race.counts_, []
    front = sorted(
        np.flatnonzero(counts == counts.max()), key=lambda x: -table[: counts.max(), x].sum()
    )
    for arm in set(range(16)) - {front[0]}:
        chased = wealth(arm, [pair[arm == pair[0]] for pair in leaders[: counts[arm]]])
        direct = sum(wealth(arm, [each] * counts[arm]) for each in front[:3] if each != arm)
        found.append(np.log(0.8 * 15 * chased + 0.2 * direct))
    assert has_returned
    assert race.statistic_ == pytest.approx(min(found))
    for arm, value in zip(sorted(set(range(16)) - {front[0]}), found, strict=True):
        probe = copy.deepcopy(race)
        for other in set(range(16)) - {front[0], arm}:
            comparer_of(probe).goal.retire(other)
        assert probe.statistic_ == pytest.approx(value)


@pytest.mark.parametrize("population", ["finite", "infinite"])
def test_no_arm_waits_for_a_look_while_others_catch_up(population):
    n_ruled_out = 0
    for seed in range(4):
        race = PairedRace(budget=2500, delta=0.3, population=population, random_state=seed)
        race.start(16, items=3000)
        goal = comparer_of(race).goal
        with contextlib.suppress(ExperimentFinished):
            while True:
                arm, item = race.ask()
                race.tell(arm, item, SCORES[item, arm])
                left = goal.wanted()
                goal.test_every_arm()
                assert goal.wanted() == left
        n_ruled_out += 16 - len(left)
    assert n_ruled_out > 4


def test_scores_and_costs_of_later_items_do_not_move_the_schedule():
    def schedule(later_score, later_cost):
        race = PairedRace(budget=400, random_state=0).start(16, 3000)
        live = comparer_of(race)
        race.tell(range(16), int(live.order[-1]), [later_score] * 16, cost=later_cost)
        while live.loop.turn < 30:
            step, item = live.loop.get_step(), int(live.order[live.loop.turn])
            race.tell(step, item, SCORES[item, step])
        return live.arms.get_counts()

    assert schedule(0, 0) == schedule(1, 9)


def test_it_paces_itself_in_money():
    priced = ScoreFunction(lambda arm, item: Result(SCORES[item, arm], 0.25), 16, 3000)
    races = [
        with_raised_budgets(PairedRace(random_state=0, **params), env, [budget])
        for params, env, budget in [
            ({}, FUNCTION, 800),
            ({}, priced, 200),
            ({"prices": [0.25] * 16}, FUNCTION, 200),
        ]
    ]
    assert [each.counts_.tolist() for each in races] == [races[0].counts_.tolist()] * 3


def test_a_budget_that_pays_for_every_score_sets_nothing_aside():
    env = ScoreTable(np.tile(SCORES[:30, :1], 6))
    assert PairedRace(budget=180).fit_stream(env).counts_.tolist() == [30] * 6


def test_the_report_leads_with_the_best_guess():
    race = with_raised_budgets(PairedRace(random_state=0), TABLE, [900])
    first, most = str(race.report()).splitlines()[0], race.to_frame()["behind"][race.best_arm_]
    assert first.startswith(f"Undecided after {race.n_samples_} samples, with the budget spent.")
    assert f"The best guess is {race.best_arm_}, which is at most " in first
    assert most <= float(first.split("at most ")[1].split()[0]) < 1.1 * most
    assert "certificate would take about" in first


@pytest.mark.slow
@pytest.mark.parametrize("population", ["finite", "infinite"])
def test_the_guarantee_on_near_ties(population, monkeypatch):
    assert budgets.share_lost_on_near_ties(200, population=population) <= 0.2
    lower_threshold(monkeypatch, to=1.5)
    assert budgets.share_lost_on_near_ties(60, population=population) > 0.2


@pytest.mark.slow
def test_the_guarantee_over_every_order_of_a_tiny_pool():
    assert 0 < budgets.share_lost_over_every_order(budgets.TINY, [10, 18, 27], 0.2) <= 0.2


@pytest.mark.parametrize(("epsilon", "share"), [(0, 0.8), (1e-6, 0.8), (0.025, 0.475), (0.5, 0.15)])
def test_the_leaders_share_falls_gradually_with_epsilon(epsilon, share):
    race = PairedRace(epsilon=epsilon).start(3, 9)
    assert comparer_of(race).leader_weight == pytest.approx(share, abs=0.002)


def test_known_scores_as_a_frame():
    wide = pd.DataFrame({"a": [0.1, np.nan, 0.3], "b": [0.4, 0.5, None]}, index=["x", "y", "z"])
    expected = {("a", "x"): 0.1, ("a", "z"): 0.3, ("b", "x"): 0.4, ("b", "y"): 0.5}
    named = wide.rename_axis("item").reset_index()[::-1].reset_index(drop=True).assign(old=0.5)
    for frame in wide, named, pl.from_pandas(named), pl.from_pandas(wide):
        env = ScoreFunction(lambda arm, item: 0.25, [*"abc"], [*"xyz"], known=frame)
        with pytest.warns(UserWarning, match="items ran out"):
            race = PairedRace(population="infinite").fit_stream(env)
        assert race.scores_ == dict.fromkeys(product("abc", "xyz"), 0.25) | expected
    assert PairedRace().fit_stream(env).n_calls_ <= 5
    for frame, message in (wide.T, "column for some arm"), (wide.reset_index(drop=True), "rows of"):
        with pytest.raises(ValueError, match=message):
            ScoreFunction(max, [*"abc"], [*"xyz"], known=frame)


def test_arms_that_stand_for_configurations():
    env = ScoreFunction(lambda config, item: config["p"], {"a": {"p": 0.1}, "b": {"p": 0.9}}, 500)
    for cls in PairedRace, toptwo.TopTwoIdentifier:
        assert cls().fit_stream(env).best_arm_ == "b"
    judge = toptwo.envs.PreferenceFunction(lambda x, y: x > y, {"a": 1.5, "b": 0.5})
    assert PreferenceRace().fit_stream(judge).best_arm_ == "a"


def test_scores_in_another_order_are_said_to_wait():
    race = PairedRace(random_state=0).start(["a", "b"], 3000)
    arm, item = copy.deepcopy(race).ask()
    with pytest.warns(UndecidedWarning, match=f"waits for arm '{arm}' on item {item}") as caught:  # noqa: PT031
        for n in range(80):
            race.tell(["a", "b"], n, [0, 1])
    assert len(caught) == 1
    assert "160 scores are not evidence yet" in str(race.report())


def test_new_items_after_a_log(tmp_path):
    arms, items = [*"abc"] * 40, np.repeat(range(40), 3)
    race = PairedRace().fit(arms, [0.9, 0.8, 0] * 40, items=items)
    with pytest.raises(ExperimentFinished, match="add_items"):
        race.ask()
    before = str(race.report())
    assert race.add_items(range(40, 500)).ask(3) == [("a", 40), ("b", 40), ("a", 41)]
    assert str(race.report()) == before
    race.cancel(["a", "b", "a"], [40, 40, 41])
    race.save(tmp_path / "log")
    race = toptwo.load(tmp_path / "log")
    while not race.stopped_:
        arms, items = zip(*race.ask(20), strict=True)
        race.tell(arms, items, [{"a": 0.9, "b": 0.8}[arm] for arm in arms])
    with pytest.raises(ValueError, match="duplicate label 3"):
        race.add_items([3])


@pytest.mark.parametrize("n_extra", range(1, 6))
def test_an_arm_that_always_scores_zero_is_reported_at_zero(n_extra):
    arms = ["good"] * (8 + n_extra) + ["bad"] * 8
    items = [*range(8 + n_extra), *range(8)]
    race = PairedRace().fit(arms, [float(x == "good") for x in arms], items=items)
    assert race.estimates_[list(race.arms_).index("bad")] == 0
    assert "e+1" not in str(race.report())
