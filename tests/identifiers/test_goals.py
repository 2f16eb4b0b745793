import copy

import numpy as np
import pytest

import toptwo
from toptwo import PairedRace, PeriodRace, SequentialTest, TopTwoIdentifier, optimal_allocation
from toptwo.envs import BernoulliArms, EmpiricalArms, GaussianArms, ScoreFunction, ScoreTable
from toptwo.families import Bernoulli
from toptwo.goals import BeatControl, BeatValue, TopK

from drift import race_by_day
from helpers import ENVS, lower_threshold, make, observable, play, run_to_cap

LADDER = BernoulliArms([0.7, 0.2, 0.6, 0.45, 0.3, 0.8])
ANSWERS = {TopK(3): [0, 2, 5], BeatControl(3): [0, 2, 5], BeatValue(0.52): [0, 2, 5]}
GOALS = pytest.mark.parametrize("goal", ANSWERS, ids=repr)
SCORES = np.random.default_rng(0).random((3000, 6)) < LADDER.means


@pytest.mark.thorough(quick=2)
@GOALS
@pytest.mark.parametrize(("size", "stopping", "epsilon"), [(1, "mixture", 0), (40, "glr", 0.05)])
def test_arms_settle_for_good_and_saving_changes_nothing(goal, size, stopping, epsilon, tmp_path):
    live = TopTwoIdentifier(goal=goal, stopping=stopping, epsilon=epsilon, family=Bernoulli())
    twin = copy.deepcopy(live.set_params(random_state=0).start(6))
    rng, accepted, candidates, n_early = np.random.default_rng(0), set(), set(range(6)), 0
    while not live.stopped_:
        arms = live.ask(size)
        assert twin.ask(size) == arms
        assert set(arms) <= (candidates - accepted) | {3}
        rewards = [LADDER.pull(arm, rng) for arm in arms]
        for each in live, twin:
            each.tell(arms, rewards)
        assert (
            accepted
            <= set(live.accepted_)
            <= set(live.answer_)
            <= set(live.candidates_)
            <= candidates
        )
        assert live.stopped_ == (live.statistic_ > live.threshold_)
        accepted, candidates = set(live.accepted_), set(live.candidates_)
        n_early += bool(accepted)
        if live.n_samples_ % 200 == 0:
            twin.forecast()
            twin.save(tmp_path / "t")
            twin = toptwo.load(tmp_path / "t")
    assert (live.answer_, observable(twin), twin.goal) == (ANSWERS[goal], observable(live), goal)
    assert n_early > 1 or epsilon


@pytest.mark.slow
@pytest.mark.parametrize("goal", [TopK(2), BeatControl(2), BeatValue(0.5)], ids=repr)
@pytest.mark.parametrize("cls", [TopTwoIdentifier, PairedRace])
def test_arms_on_both_sides_of_the_edge(cls, goal, monkeypatch):
    means, rng = 0.5 + 0.005 * np.array([2, 1, 0, -1, -2]), np.random.default_rng(0)
    env = ScoreTable(np.transpose([rng.permutation(200) < round(200 * mean) for mean in means]))
    right = {0, 1}

    def error_rate():
        # An arm that is settled wrongly counts at once, since such runs seldom stop.
        runs = [run_to_cap(cls(goal=goal, delta=0.2, random_state=s), env, 600) for s in range(50)]
        return np.mean([not set(run.accepted_) <= right <= set(run.candidates_) for run in runs])

    assert error_rate() <= 0.2
    lower_threshold(monkeypatch, to=-0.3)
    assert error_rate() > 0.2


def test_the_optimal_allocation_matches_a_reference():
    env = GaussianArms([0.5, 0.4, 0.3, 0.2, 0.1])
    found = optimal_allocation(env, goal=TopK(2))
    assert round(found.characteristic_time, 2) == 937.81
    assert found.weights.round(4).tolist() == [0.0609, 0.4269, 0.4262, 0.0609, 0.0251]
    run = TopTwoIdentifier(goal=TopK(2), delta=1e-300, random_state=0).fit_stream(env)
    assert run.counts_ / run.n_samples_ == pytest.approx(found.weights, abs=0.015)
    assert optimal_allocation(env, goal=BeatValue(0)).characteristic_time == pytest.approx(
        np.sum(2 / env.means**2)
    )


@pytest.mark.parametrize("family", ENVS)
def test_beating_the_best_arm_is_as_hard_as_finding_it(family):
    best, control = (optimal_allocation(ENVS[family], goal=g) for g in (None, BeatControl("b")))
    assert control.weights == pytest.approx(best.weights, abs=1e-5)
    assert control.characteristic_time == pytest.approx(best.characteristic_time)


@GOALS
def test_paired_races(goal, tmp_path):
    race = PairedRace(goal=goal, random_state=0).fit_stream(ScoreTable(SCORES))
    assert (race.answer_, race.stopped_, race.counts_.min() < 200) == (ANSWERS[goal], True, True)
    env = ScoreFunction(lambda arm, item: SCORES[item, arm], 6, 3000)
    run_to_cap(slow := PairedRace(goal=goal, random_state=0), env, 400).save(tmp_path / "r")
    slow = toptwo.load(tmp_path / "r").set_params(max_samples=10**5).fit_stream(env, resume=True)
    assert observable(slow) == observable(race)
    items, arms = np.indices(SCORES.shape).reshape(2, -1)
    log = PairedRace(goal=goal).fit(arms, SCORES.ravel(), items=items)
    assert (log.answer_, log.stopped_) == (ANSWERS[goal], True)


def test_the_end_of_a_pool_is_exact():
    env = ScoreTable([[0.1, 0.3, 0.2, 0.9], [0.2, 0, 0.1001, 0]])
    for goal, answer in (BeatControl(0), [2, 3]), (BeatValue(0.15), [2, 3]), (TopK(2), [2, 3]):
        assert PairedRace(goal=goal).fit_stream(env).answer_ == answer
    assert PairedRace(goal=TopK(3)).fit_stream(env).candidates_ == [0, 1, 2, 3]


def test_a_period_race_stops_sampling_a_settled_arm():
    race = race_by_day(LADDER.means, "weekends", 300, 99, 0, goal=BeatControl(3))
    assert 4 * race.counts_[1] < 3 * race.counts_[3]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("spread", [0.1, 0.6, 0.9])
def test_bounding_each_arm_settles_the_same_as_comparing_each_pair(spread, sign):
    means = 0.5 + sign * spread * np.linspace(0.5, -0.5, 80)
    params = {"goal": TopK(40), "direction": "maximize" if sign > 0 else "minimize"}
    test = SequentialTest(**params).fit_summary(range(80), means, counts=[5000] * 80)

    def beats(first, second):
        pair = SequentialTest(delta=0.01 / 1600, direction=params["direction"])
        return pair.fit_summary([0, 1], means[[first, second]], counts=[5000] * 2).stopped_

    assert test.accepted_ == [arm for arm in range(40) if beats(arm, 40)]
    assert test.candidates_ == [arm for arm in range(80) if arm < 40 or not beats(39, arm)]


def test_a_top_k_with_too_many_pairs_to_list_claims_no_more_than_is_known():
    means = np.repeat([0.6, 0.4], 150)
    for count, stops in (300, False), (10**5, True):
        test = SequentialTest(goal=TopK(150)).fit_summary(range(300), means, counts=[count] * 300)
        assert (test.stopped_, test.p_value_) == (stops, pytest.approx(0.01 if stops else 1))


def test_one_arm_can_be_asked_to_beat_a_value():
    params = {"goal": BeatValue(0.9), "random_state": 0}
    assert TopTwoIdentifier(**params).fit_stream(BernoulliArms([0.97])).answer_ == [0]
    assert PairedRace(**params).fit_stream(ScoreTable(SCORES[:, :1])).answer_ == []
    assert play(TopTwoIdentifier(epsilon=0.1, **params).start(1), EmpiricalArms([[0.9]]), 9) == [0]


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (SequentialTest(goal=TopK(3)), "At least 4 arms"),
        (SequentialTest(goal=BeatControl("x")), "control 'x' is not among"),
        (SequentialTest(goal=BeatValue(90)), "strictly between 0 and 1"),
        (SequentialTest(goal="top"), "goal must be"),
        (PeriodRace(goal=BeatValue(0.5)), "no meaning"),
        (make("TS-TC", goal=TopK(2)), "its own pairs"),
        (make("kl-lucb", goal=TopK(2)), "only for the best arm"),
    ],
)
def test_refusals(estimator, message):
    with pytest.raises((ValueError, TypeError), match=message):
        estimator.start(3)
