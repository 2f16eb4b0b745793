"""What is particular to `PreferenceRace`. test_contract.py has the rest."""

import asyncio
import copy
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit, logsumexp

import toptwo
from toptwo import AssumptionWarning, ExperimentFinished, PreferenceRace, UndecidedWarning
from toptwo.envs import PreferenceFunction, PreferenceTable, Result
from toptwo.goals import BeatControl, BeatValue, Cheapest, TopK

import votes
from helpers import comparer_of, lower_threshold, observable, private, run_to_cap

WINS = 0.45 + np.subtract.outer(range(4), range(4)) / 10
TABLE = PreferenceTable(WINS)


def vote(first, second, rng):
    luck = rng.random()
    return 1.0 if luck < WINS[first, second] else 0.5 * (luck < 1 - WINS[second, first])


def random_log(n_arms, n_votes, scores=(0, 0.5, 1), seed=0):
    rng = np.random.default_rng(seed)
    first = rng.integers(n_arms, size=n_votes)
    second = (first + rng.integers(1, n_arms, size=n_votes)) % n_arms
    found = np.where(rng.random(n_votes) < 0.3, first > second, rng.choice(scores, n_votes))
    return first, second, found


def evidence_against(arm, log, n_arms, leader=None, epsilon=0.0):
    """Average over every set of opponents, vote by vote, as docs/races.rst defines it."""
    (first, second, scores), bets = log, private("VOTE_BETS")
    others, logs = [each for each in range(n_arms) if each != arm], []
    for other in others:
        own = [*scores[(first == arm) & (second == other)]]
        own += [*1 - scores[(second == arm) & (first == other)]]
        gains = 1 - np.array(own) / (0.5 + epsilon * (other == leader))
        logs.append(np.log1p(np.outer(bets.sizes, gains)).sum(axis=1))
    if n_arms == 2:
        return logsumexp(logs[0], b=bets.weights)
    terms, weights = [], []
    for is_in in map(np.array, product([False, True], repeat=len(others))):
        chances = [np.prod(np.where(is_in, q, 1 - q)) for q in (1, 0.3, 1 / len(others))]
        terms.append(np.array(logs)[is_in].sum(axis=0))
        weights.append(np.dot(chances, [0.6, 0.2, 0.2]) * np.array(bets.weights))
    return logsumexp(terms, b=weights)


@pytest.mark.parametrize(("n_arms", "n_votes"), [(2, 40), (3, 90), (6, 400), (4, 60_000)])
@pytest.mark.parametrize("epsilon", [0, 0.07])
def test_the_evidence_is_its_definition(n_arms, n_votes, epsilon):
    log = random_log(n_arms, n_votes)
    evidence = comparer_of(PreferenceRace().fit(*log, arms=n_arms)).evidence
    for arm in range(n_arms - 1):
        expected = evidence_against(arm, log, n_arms, n_arms - 1, epsilon)
        assert evidence.against(n_arms - 1, arm, epsilon) == pytest.approx(expected, abs=1e-8)


def test_shares_of_a_win_lose_little_evidence_and_gain_none():
    log = random_log(3, 600, np.random.default_rng(0).random(99))
    found = comparer_of(PreferenceRace().fit(*log, arms=3)).evidence.against(2, 0, 0)
    assert 0.98 * evidence_against(0, log, 3) < found < evidence_against(0, log, 3)


@pytest.mark.thorough(quick=1)
@pytest.mark.parametrize("epsilon", [0, 0.05])
def test_it_stops_at_the_first_vote_that_allows_it(epsilon):
    for seed in range(10):
        race, rng = PreferenceRace(epsilon=epsilon, random_state=seed), np.random.default_rng(seed)
        evidence = comparer_of(race.start(4)).evidence
        while not race.stopped_:
            race.tell(*(pair := race.ask()), vote(*pair, rng))
            if race.n_samples_ % 9 == 0:
                probe = copy.deepcopy(race)  # which has no remembered bounds
                comparer_of(probe).goal.test_now()
                assert (probe.stopped_, probe.candidates_) == (race.stopped_, race.candidates_)
        assert evidence.against(-1, race.best_arm_, 0) < race.threshold_


def test_the_ratings_are_the_likeliest():
    first, second, scores = random_log(5, 300)

    def loss(ratings):
        leads = ratings[first] - ratings[second]
        return -(scores @ log_expit(leads) + (1 - scores) @ log_expit(-leads))

    best = minimize(loss, np.zeros(5), tol=1e-10).x
    found = PreferenceRace().fit(first, second, scores, arms=5).estimates_
    assert found == pytest.approx(1000 + 400 / np.log(10) * (best - best.mean()), abs=0.01)


def test_ratings_of_perfect_records_are_finite_and_those_of_strangers_unknown():
    found = PreferenceRace().fit([*"aabx"], [*"bbcy"], [1, 1, 1, 1], arms=[*"abcxyz"]).estimates_
    assert 2000 > found[0] > found[1] > found[2] > 0
    assert np.isnan(found[3:]).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", votes.HARD)
def test_an_unbeaten_arm_is_seldom_ruled_out(name, monkeypatch):
    assert votes.share_lost(votes.HARD[name], 500, 1000) <= 0.2
    lower_threshold(monkeypatch, to=0.1)
    assert votes.share_lost(votes.HARD[name], 40) > 0.2


@pytest.mark.slow
def test_the_guarantee_against_an_adversary_and_with_an_epsilon():
    assert votes.share_lost_to_an_adversary(60) <= 0.2
    assert votes.share_wrong_with_epsilon(200) <= 0.2


def test_a_circle_is_withheld():
    with pytest.warns(AssumptionWarning, match="circle"):
        race = PreferenceRace(trust="position").fit([0, 1, 2] * 90, [1, 2, 0] * 90, np.ones(270))
    assert (race.stopped_, race.candidates_) == (False, [0, 1, 2])
    with pytest.raises(ExperimentFinished, match="circle"):
        race.ask()


def test_each_arm_is_first_about_half_of_the_time():
    pairs = PreferenceRace(random_state=0).start(2).ask(1000)
    assert 450 < pairs.count((0, 1)) < 550


def test_a_batch_spreads_over_the_arms():
    race = PreferenceRace(random_state=0).start(11)
    race.ask(100)
    assert sorted(race.pending_)[0] >= 9
    with pytest.raises(ValueError, match="Cannot cancel 99"):
        race.cancel([0] * 99, 1)


def judge(first, second):
    return Result(float(first > second), cost=0.25)


async def later(first, second):
    await asyncio.sleep(0.001 * first)
    return judge(first, second)


def test_slow_votes_do_not_depend_on_their_timing():
    def run(function, **more):
        race = PreferenceRace(random_state=0)
        return race.fit_stream(PreferenceFunction(function, 5), n_jobs=4, **more)

    with ThreadPoolExecutor(4) as executor:
        found = [run(judge), run(later), run(judge, executor=executor)]
    assert [observable(each) for each in found] == [observable(found[0])] * 3
    assert (found[0].best_arm_, found[0].spent_) == (4, found[0].n_samples_ / 4)


def test_a_budget_and_a_checkpoint(tmp_path):
    calls, path = [], tmp_path / "race"
    env = PreferenceFunction(lambda *pair: calls.append(pair) or judge(*pair), 5)
    with pytest.warns(UndecidedWarning, match="budget=3"):
        assert PreferenceRace(budget=3, random_state=0).fit_stream(env, checkpoint=path).spent_ == 3
    assert toptwo.load(path).n_samples_ == 12
    race = PreferenceRace(random_state=0).fit_stream(env, checkpoint=path)
    assert (race.stopped_, race.n_samples_) == (True, len(calls))
    assert observable(race) == observable(PreferenceRace(random_state=0).fit_stream(env))
    assert toptwo.analyze(path).answer == [4]


def test_a_budget_limits_simulated_and_asked_votes():
    with pytest.warns(UndecidedWarning):
        assert PreferenceRace(budget=7.5).fit_stream(TABLE).n_samples_ == 7
    race = PreferenceRace(budget=7.5).start(3)
    assert len(race.ask(20)) == 7
    with pytest.raises(ExperimentFinished, match="budget"):
        race.ask()


def test_a_study_counts_votes_and_knows_the_truth():
    runs = toptwo.simulate(PreferenceRace(), TABLE, 20, random_state=0)
    assert runs.correct.all()
    assert np.array_equal(2 * runs.n_samples, runs.counts.sum(axis=1))
    again = PreferenceRace(random_state=runs.seeds[3]).fit_stream(TABLE, trace=True)
    assert again.n_samples_ == runs.n_samples[3] == again.trace_.n_samples[-1]
    capped = toptwo.simulate(PreferenceRace(max_samples=3), TABLE, 20, random_state=0)
    assert np.array_equal(capped.correct, capped.best_arm == 3)


def test_the_forecast_is_usually_right_halfway():
    n_covered = 0
    for seed in range(40):
        whole = PreferenceRace(random_state=seed).fit_stream(TABLE).n_samples_
        ahead = run_to_cap(PreferenceRace(random_state=seed), TABLE, whole // 2).forecast()
        n_covered += ahead.low <= whole / 2 <= ahead.high
    assert n_covered >= 24


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PreferenceRace(goal=TopK(2)).start(3), "no proof"),
        (lambda: PreferenceRace(goal=BeatValue(0.5)).start(3), "no proof"),
        (lambda: PreferenceRace(goal=Cheapest(0.1)).start(3), "no proof"),
        (lambda: PreferenceRace(epsilon=0.5).start(3), "even chance"),
        (lambda: PreferenceRace(goal=BeatControl(0, "3%")).start(3), "even chance"),
        (lambda: PreferenceRace().start(2001), "limit of 2,000"),
        (lambda: PreferenceRace().start(2).tell(0, 0, 1), "both sides"),
        (lambda: PreferenceRace().start(2).tell(0, 1, 2), "from 0 to 1"),
        (lambda: PreferenceRace().start(2).tell([0], [1], [1, 1]), "lengths"),
        (lambda: PreferenceRace().start(2).rank_intervals(), "no ranks"),
        (lambda: PreferenceRace().start(2).confidence_intervals(), "no mean"),
        (lambda: PreferenceRace().fit_stream(PreferenceFunction(lambda *_: 2, 2)), "0 to 1"),
        (lambda: PreferenceRace().fit_stream(toptwo.envs.BernoulliArms([0, 1])), "needs a Pref"),
        (lambda: toptwo.TopTwoIdentifier().fit_stream(TABLE), "needs a PreferenceRace"),
        (lambda: PreferenceTable([[0, 0.7], [0.7, 0]]), "at most 1"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
