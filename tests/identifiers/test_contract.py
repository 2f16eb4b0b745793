"""The promises that every estimator keeps, with every goal and family that it allows."""

import copy
import pickle
import threading
from contextlib import suppress
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import toptwo
from toptwo import (
    AssumptionWarning,
    ExperimentFinished,
    NotStartedError,
    PairedRace,
    PeriodRace,
    PreferenceRace,
    SequentialTest,
    TopTwoIdentifier,
    UndecidedWarning,
)
from toptwo.envs import PreferenceTable, ScoreFunction
from toptwo.goals import BeatValue

from contract import ARMS, CASES, MEANS, N_ITEMS, every_pair
from helpers import lower_threshold, observable, private, run_to_cap, verdict

ASKING = [case for case in CASES if hasattr(case.cls, "ask")]
DIRECTED = [(case, direction) for case in CASES for direction in case.directions]


def in_pairs(cases, seed):
    return pytest.mark.parametrize("case", every_pair(cases, seed), ids=str)


def n_sides(case):
    """Return how many arms one result counts for."""
    return 2 if case.cls is PreferenceRace else 1


@pytest.mark.parametrize("seed", range(3))
def test_the_chosen_cases_have_every_pair_of_choices(seed):
    def pairs(rows):
        choices = [(case.cls, case.family, case.goal, direction) for case, direction in rows]
        return {pair for each in choices for pair in combinations(each, 2)}

    chosen = every_pair(DIRECTED, seed)
    assert pairs(chosen) == pairs(DIRECTED)
    assert len(chosen) < len(DIRECTED) / 4


@in_pairs(CASES, seed=1)
def test_parameters(case):
    made = case.make(delta=0.05)
    assert clone(made).get_params() == case.cls(**made.get_params()).get_params()
    assert "delta=0.05" in repr(made)
    with pytest.raises(NotStartedError):
        made.counts_  # noqa: B018
    for bad in {"delta": 1}, {"epsilon": -1}, {"direction": "up"}, {"max_samples": 0}:
        if bad.keys() <= made.get_params().keys():
            with pytest.raises(ValueError, match=next(iter(bad))):
                case.start(**bad)


@pytest.mark.parametrize(("case", "direction"), every_pair(DIRECTED, seed=0), ids=str)
def test_a_live_run_settles_arms_for_good(case, direction):
    live, rng = case.start(direction=direction), np.random.default_rng(1)
    assert (live.best_arm_, live.answer_, live.n_samples_) == (None, [], 0)
    accepted = set()
    while not live.stopped_:
        case.step(live, rng)
        assert accepted <= set(live.accepted_) <= set(live.answer_) <= set(live.candidates_)
        assert live.stopped_ == (live.statistic_ > live.threshold_) == (live.p_value_ <= 0.01)
        accepted = set(live.accepted_)
    assert live.answer_ == live.accepted_ == live.candidates_ == case.answer(direction)
    assert (live.pending_.sum(), n_sides(case) * live.n_samples_) == (0, live.counts_.sum())
    if case.cls is not PreferenceRace:
        low, high = live.confidence_intervals().T
        assert np.all((low < MEANS) & (high > MEANS))
    low, high = live.difference_intervals("a").T
    assert np.all((low <= case.leads(MEANS, 0)) & (case.leads(MEANS, 0) <= high))
    assert tuple(live.forecast()) == (0, 0, 0)


@pytest.mark.thorough(quick=12)
@in_pairs(CASES, seed=2)
def test_a_log_is_judged_in_any_order(case, tmp_path):
    n_rounds = 9000 if case.cls is toptwo.LUCBIdentifier or case.goal in NUDGES else 1500
    found = case.fit(n_rounds)
    assert (found.answer_, found.stopped_) == (case.answer(), True)
    shuffled = case.fit(n_rounds, np.random.default_rng(0).permutation(4 * n_rounds))
    assert shuffled.statistic_ == pytest.approx(found.statistic_)
    found.save(tmp_path / "log")
    assert observable(toptwo.load(tmp_path / "log")) == observable(found)
    early = case.fit(5, delta=1e-9)
    assert not early.stopped_
    assert 0 < early.forecast().low <= early.forecast().high


@pytest.mark.thorough(quick=12)
@in_pairs(CASES, seed=3)
def test_copies_go_on_as_the_original_does(case, tmp_path):
    live, rng = case.start(delta=1e-6), np.random.default_rng(0)
    for _ in range(2):
        case.step(live, rng)
    live.save(tmp_path / "saved")
    copies = toptwo.load(tmp_path / "saved"), pickle.loads(pickle.dumps(live)), copy.deepcopy(live)
    assert [observable(each) for each in copies] == [observable(live)] * 3
    live.forecast()
    expected = observable(case.finish(live, np.random.default_rng(1)))
    for each in copies:
        assert observable(case.finish(each, np.random.default_rng(1))) == expected


@pytest.mark.thorough(quick=20)
@in_pairs(CASES, seed=4)
def test_late_results_are_counted_and_change_no_evidence(case, tmp_path):
    live = case.finish(case.start(), np.random.default_rng(0))
    before, differences, n_samples = verdict(live), live.difference_intervals(), live.n_samples_
    contrary = case.draw(ARMS * 50, np.random.default_rng(0), 1 - np.array(MEANS))
    if case.cls is PairedRace:
        unused = sorted(set(range(N_ITEMS)) - {item for _, item in live.scores_})
        live.tell(ARMS * 50, np.repeat(unused[:50], 4), contrary)
    elif case.cls is PreferenceRace:
        live.tell(["a", "c"] * 100, "b", np.ones(200))
    else:
        live.partial_fit(ARMS * 50, contrary, arms=ARMS)
    live.save(tmp_path / "saved")
    for each in live, toptwo.load(tmp_path / "saved"):
        assert (verdict(each), each.n_samples_) == (before, n_samples + 200)
        assert each.difference_intervals() == pytest.approx(differences)


@pytest.mark.thorough(quick=20)
@in_pairs(ASKING, seed=5)
def test_a_stream_resumes_as_if_it_had_not_ended(case):
    table = case.draw(ARMS * N_ITEMS, np.random.default_rng(0)).reshape(-1, 4)
    env = ScoreFunction(lambda arm, item: table[item, ARMS.index(arm)], ARMS, N_ITEMS)
    if case.cls is PreferenceRace:
        chances = {arm: 0.5 + case.leads(MEANS, place) for place, arm in enumerate(ARMS)}
        env = PreferenceTable(pd.DataFrame(chances, ARMS))
    whole, capped = case.make().fit_stream(env), run_to_cap(case.make(), env, 16)
    assert (capped.n_samples_, capped.stopped_, whole.answer_) == (16, False, case.answer())
    with pytest.raises(ExperimentFinished, match="max_samples"):
        capped.ask()
    assert observable(run_to_cap(capped, env, 10**6, resume=True)) == observable(whole)
    with pytest.raises(ExperimentFinished, match="has stopped"):
        whole.ask()


@in_pairs(ASKING, seed=6)
def test_asking_and_telling_go_on_from_a_log(case):
    live = case.fit(5, slice(-1), delta=1e-9)
    asked = live.ask()
    assert live.pending_.sum() == n_sides(case)
    place = asked if isinstance(asked, tuple) else [asked]
    live.cancel(*place)
    for name in "reward", "score":
        twin = copy.deepcopy(live)
        twin.tell(*place, **{name: 1})
        assert twin.n_samples_ == 20
    for values in {}, {"reward": 1, "score": 1}:
        with pytest.raises(TypeError, match="as `reward`, or as `score`"):
            live.tell(*place, **values)


NUDGES = {"within": [1, 1, 0, 0.48], "cheapest": [0, 0.48, 0, 1]}


def error_rate(case, n_runs):
    """Return how often an arm is settled wrongly, when the means and the value nearly tie."""
    edges = {"within": [0.25, 0.25, 0.25, 0.6], "cheapest": [0.32, 0.65, 0.32, 0.32]}
    means = edges.get(case.goal, 0.48) + 1e-9 * np.array(
        NUDGES.get(case.goal, MEANS) - np.array(0.48)
    )
    n_wrong = 0
    params = {"delta": 0.2} | ({"population": "infinite"} if case.cls is PairedRace else {})
    for seed in range(n_runs):
        live, rng = case.start(**params, random_state=seed), np.random.default_rng(seed)
        for _ in range(12):
            with suppress(AssumptionWarning, ExperimentFinished):  # votes may seem to be a circle
                if not live.stopped_:
                    case.step(live, rng, 40, means)
        n_wrong += not set(live.accepted_) <= set(case.answer()) <= set(live.candidates_)
    return n_wrong / n_runs


@pytest.mark.slow
@in_pairs(CASES, seed=7)
def test_the_guarantee(case, monkeypatch):
    assert error_rate(case, 40) <= 0.2 or error_rate(case, 400) <= 0.2  # few runs are noisy
    # The same check must fail if the threshold is far too low.
    lower_threshold(monkeypatch, to=0 if (case.cls, case.goal) == (PreferenceRace, "best") else -3)
    assert error_rate(case, 20) > 0.2


def test_a_log_of_a_finite_population_is_exact():
    log = {"X": list("aaabbb"), "y": [0.5, 0.2, 0.3, 0.1, 0.2, 0.6], "items": [0, 1, 2] * 2}
    assert not PairedRace().fit(**log).stopped_
    exact = PairedRace(population="finite").fit(**log)
    assert (exact.stopped_, exact.candidates_) == (True, ["a"])
    assert PairedRace(population="finite", goal=BeatValue(0.3)).fit(**log).answer_ == ["a"]


def test_pending_pairs_are_not_the_end_of_a_race():
    race = PairedRace().start(2, 1)
    race.ask(2)
    with pytest.raises(RuntimeError, match="is pending") as caught:
        race.ask()
    assert not isinstance(caught.value, ExperimentFinished)


def test_a_period_race_says_when_it_reaches_max_samples():
    race = PeriodRace(max_samples=4).partial_fit([0, 1], [0, 1], arms=3)
    with pytest.warns(UndecidedWarning, match="max_samples=4"):
        race.partial_fit([0, 2], [0, 1])
    assert race.counts_.tolist() == [2, 1, 1]


@pytest.mark.parametrize("cls", [PeriodRace, SequentialTest])
def test_one_instances_first_call_does_not_hold_up_anothers(cls):
    class Waiting(list):
        def __array__(self, *_, **__):
            other = threading.Thread(target=cls().partial_fit, args=([0, 1], [0, 1]), daemon=True)
            other.start()
            other.join(30)
            assert not other.is_alive()
            return np.array([0, 1])

    assert cls().partial_fit([0, 1], Waiting([0, 1])).n_samples_ == 2


def test_negative_n_jobs_count_back_from_the_cores(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    assert [private("Workers").check(n, None, 0).width for n in (-1, -2, -99)] == [8, 7, 1]


def test_a_forecast_keeps_its_fields_when_replaced():
    ahead = TopTwoIdentifier().fit_summary([0, 1], [0.3, 0.35], counts=[900, 900]).forecast()
    assert repr(ahead._replace(low=7)) == repr(ahead).replace(f"low={ahead.low:_.0f}", "low=7")
