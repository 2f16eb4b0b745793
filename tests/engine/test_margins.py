"""By how much, and how much longer."""

import copy
import math

import numpy as np
import pytest
from scipy.optimize import brentq, minimize_scalar
from scipy.special import logsumexp

from toptwo import PairedRace, PeriodRace, SequentialTest, TopTwoIdentifier
from toptwo.envs import BernoulliArms, EmpiricalArms, ScoreTable
from toptwo.families import Bernoulli, Bounded, Gaussian
from toptwo.goals import BeatControl, BeatValue, TopK

from drift import race_by_day
from helpers import (
    ENVS,
    comparer_of,
    draw,
    fit_columns,
    make,
    observable,
    play,
    private,
    run_to_cap,
)


def coins(*rows, **params):
    counts = [[wins, n - wins] for wins, n in rows]
    return fit_columns([[1, 0]] * len(rows), counts, family=Bernoulli(), **params)


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize(("goal", "n_claims"), [(None, 6), (BeatControl(0), 4)])
def test_an_interval_is_the_shifts_that_are_not_rejected(goal, n_claims, relative):
    rows = [(300, 9000), (90, 2000), (5, 100)]
    bets, weights = map(np.array, private("BOUNDED_BETS"))

    def log_e(wins, n, u):
        logs = wins * np.log1p(bets * (1 / u - 1)) + (n - wins) * np.log1p(-bets)
        return logsumexp(logs, b=weights)

    def excess(shift):
        def both(v):
            u = v * (1 + shift) if relative else v + shift
            return log_e(*rows[1], u) + log_e(9000 - 300, 9000, 1 - v)

        found = minimize_scalar(both, bounds=(0.025, 0.06), options={"xatol": 1e-10})
        return found.fun - math.log(n_claims / 0.01)

    expected = brentq(excess, *((-0.6, 0.35) if relative else (-0.02, 0.011)))
    bounds = coins(*rows, goal=goal).difference_intervals(0, relative=relative)
    assert expected - 0.015 * np.ptp(bounds[1]) < bounds[1, 0] <= expected
    assert bounds[0].tolist() == [0, 0]


def ever_misses(kind, seed, shrink):
    name = {"unknown": "gaussian", "paired": "bounded", "periods": "bounded"}.get(kind, kind)
    env, rng = ENVS[name], np.random.default_rng(seed)
    means = env.means + 9 * (name in ("bounded", "gaussian"))  # a lift needs positive ones
    family = (
        Gaussian() if kind == "unknown" else Bounded(6, 16) if name == "bounded" else env.family
    )
    params = {"family": family, "delta": 0.2, "goal": BeatControl("a"), "random_state": seed}
    live = {"paired": PairedRace(population="infinite", **params), "periods": PeriodRace(**params)}
    live = live.get(kind, SequentialTest(**params))
    live.start(env.arms, *[10**4] * (kind == "paired"))
    for look in range(1, 7):
        pairs = live.ask(30 * look) if kind == "paired" and not live.stopped_ else []
        arms = [arm for arm, _ in pairs] if kind == "paired" else env.arms * 10 * look
        rewards = [env.pull(arm, rng) + means[0] - env.means[0] for arm in arms]
        if kind == "paired":
            live.tell(arms, [item for _, item in pairs], rewards)
        else:
            live.partial_fit(arms, rewards)
        for relative, truth in (False, means - means[0]), (True, means / means[0] - 1):
            low, high = live.difference_intervals(relative=relative).T
            if np.any(abs(truth - (low + high) / 2) > shrink * (high - low) / 2):
                return True
    return False


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*ENVS, "unknown", "paired", "periods"])
def test_the_intervals_cover_at_every_look(kind):
    assert np.mean([ever_misses(kind, seed, 1) for seed in range(25)]) <= 0.2
    assert np.mean([ever_misses(kind, seed, 0.25) for seed in range(25)]) > 0.2


def test_arms_with_no_results_and_negative_means():
    assert SequentialTest().start(2).difference_intervals().tolist() == [[0, 0], [-1, 1]]
    test = fit_columns([[-1.0, 2], [-3.0], []], family=Gaussian(1))
    assert test.difference_intervals()[2].tolist() == [-math.inf, math.inf]
    assert math.isnan(test.forecast().median)
    with pytest.raises(ValueError, match="needs positive means"):
        test.difference_intervals(relative=True)


@pytest.mark.slow
@pytest.mark.parametrize("goal", [None, TopK(2), BeatControl("a"), BeatValue(0.6)], ids=repr)
@pytest.mark.parametrize("name", ["EB-TCI", "uniform", "paired"])
def test_the_forecast_is_near_what_runs_from_the_present_means_take(name, goal):
    env = BernoulliArms({"a": 0.5, "b": 0.55, "c": 0.45, "d": 0.3})
    scores = np.random.default_rng(0).random((30_000, 4)) < env.means
    live = PairedRace(goal=goal, random_state=0) if name == "paired" else make(name, goal=goal)
    table = ScoreTable(dict(zip(env.arms, scores.T, strict=True)))
    run_to_cap(live, table if name == "paired" else env, 2000)
    low, median, high = live.forecast()
    truth = BernoulliArms(dict(zip(env.arms, live.means_, strict=True)))
    # A median beyond this cap fails the test wherever it lies, so no run needs to go further.
    totals, cap = [], 2001 + math.ceil(1.8 * median)
    for seed in range(51):
        twin, source, rng = copy.deepcopy(live), truth, np.random.default_rng(seed)
        if name == "paired":
            drawn = rng.random(scores.shape) < truth.means
            source = ScoreTable(dict(zip(env.arms, drawn.T, strict=True)))
        else:
            comparer_of(twin).env_rng = rng
        totals.append(run_to_cap(twin, source, cap, resume=True).n_samples_ - 2000)
    assert low < np.median(totals) < high
    assert 0.55 < np.median(totals) / median < 1.8


@pytest.mark.parametrize("run", range(4))
def test_a_forecast_changes_nothing(run):
    env = ENVS["bounded"]
    plain, watched = (
        make("TS-TCI", family=env.family, random_state=run).start(env.arms) for _ in range(2)
    )
    for seed in range(5):
        assert play(plain, env, 30, seed) == play(watched, env, 30, seed)
        watched.forecast(), watched.difference_intervals()
    assert observable(watched) == observable(plain)


def test_stops_and_ties():
    assert coins((100, 999), (900, 999)).forecast() == (0, 0, 0)
    assert coins((100, 999), (100, 999)).forecast() == (math.inf,) * 3
    assert coins((100, 999), (100, 999), epsilon=0.01).forecast().high < 10**6
    race = run_to_cap(PairedRace(), ScoreTable(np.full((500, 2), 0.5)), 100)
    assert race.forecast() == (900, 900, 900)
    race = race_by_day([0.1, 0.11], "weekends", 2000, 7, 0)
    assert 10**4 < race.forecast().median < 10**6


@pytest.mark.parametrize("goal", [None, TopK(2), BeatControl(1), BeatValue(0.3)], ids=repr)
def test_the_epsilon_that_would_end_it(goal):
    rows = (300, 1000), (320, 1000), (140, 500)
    epsilon = coins(*rows, goal=goal).forecast().epsilon
    assert coins(*rows, goal=goal, epsilon=1.001 * epsilon).stopped_
    assert not coins(*rows, goal=goal, epsilon=0.999 * epsilon).stopped_


def test_loose_bounds_are_blamed_only_when_they_are_the_cause():
    timings = EmpiricalArms([[1e-6, 1.2e-6], [5e-6, 6e-6]])
    with pytest.warns(UserWarning, match=r"are loose.*Gaussian\(\)"):
        found = TopTwoIdentifier(max_samples=500, random_state=0).fit_stream(timings)
    assert "Gaussian()" in found.forecast().note
    near_tie = [draw(ENVS["bounded"], "a", 99, np.random.default_rng(s)) for s in (0, 1)]
    assert fit_columns(near_tie, family=ENVS["bounded"].family).forecast().note == ""
