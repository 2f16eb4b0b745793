"""Prices, budgets, and the cheapest arm that is good enough."""

import itertools
import math
import threading
import time
import warnings

import numpy as np
import pytest

import toptwo
from toptwo import PairedRace, SequentialTest, TopTwoIdentifier, UndecidedWarning, simulate
from toptwo.envs import BernoulliArms, GaussianArms, Result, ScoreFunction, ScoreTable
from toptwo.families import Bounded
from toptwo.goals import Cheapest

from calls import grade
from hard_cases import CHEAPEST_CASES, wrong_cheapest, wrong_over_every_order
from helpers import ENVS

PRICES = {"a": 1, "b": 7, "c": 0.5}
CLASSES = pytest.mark.parametrize("cls", [PairedRace, TopTwoIdentifier])


def env_of(function=grade):
    return ScoreFunction(function, list(PRICES), 5000)


def test_the_total_is_real_costs_then_prices_then_one_each(tmp_path):
    for prices, expected in (PRICES, 7 + 0.25 + 3), (None, 1 + 0.25 + 3):
        live = SequentialTest(prices=prices).start(list(PRICES))
        live.tell("b", 1)
        live.tell(["b", "c"], [0, 1], cost=[0.25, 3])
        live.save(tmp_path / "saved")
        assert live.spent_ == toptwo.load(tmp_path / "saved").spent_ == expected


def test_known_scores_cost_nothing():
    known = {("b", item): grade("b", item) for item in range(300)}
    race = PairedRace(prices=PRICES, random_state=0)
    race.fit_stream(ScoreFunction(grade, list(PRICES), 300, known=known))
    assert race.spent_ == race.counts_ @ [1, 0, 0.5] > 0


@pytest.mark.parametrize("bad", [-1, math.nan, math.inf])
def test_a_bad_cost_is_refused_and_loses_nothing(bad):
    live = TopTwoIdentifier().start(2)
    live.tell(0, 1, cost=2)
    with pytest.raises(ValueError, match="cost"):
        live.tell([0, 1], [1, 1], cost=[1, bad])
    assert (live.n_samples_, live.spent_) == (1, 2)
    count = itertools.count()
    env = env_of(lambda arm, item: Result(grade(arm, item), bad if next(count) == 9 else 2))
    with pytest.raises(ValueError, match="cost"):
        (race := PairedRace()).fit_stream(env)
    assert race.spent_ == 18
    assert race.fit_stream(env, resume=True).best_arm_ == "b"


def test_the_dear_arm_is_sampled_by_the_root_of_its_price():
    identifier = TopTwoIdentifier(prices={0: 1, 1: 100}, random_state=0)
    cheap, dear = identifier.fit_stream(GaussianArms([0.05, 0])).counts_
    assert cheap / dear == pytest.approx(10, rel=0.1)
    weights = toptwo.optimal_allocation(GaussianArms([0.05, 0]), prices={0: 1, 1: 100}).weights
    assert weights == pytest.approx([10 / 11, 1 / 11], rel=1e-4)


@pytest.mark.parametrize("workers", [{}, {"n_jobs": 16}])
@CLASSES
def test_the_budget_is_never_passed_and_can_be_raised(cls, workers):
    paid, lock = [], threading.Lock()

    def function(arm, item):
        with lock:
            paid.append(PRICES[arm])
        time.sleep(0.0005 * (item % 3))
        return grade(arm, item)

    live = cls(prices=PRICES, delta=1e-12, random_state=0)
    for budget in 100, 350.5:
        with pytest.warns(UndecidedWarning, match=f"budget={budget}"):
            live.set_params(budget=budget).fit_stream(env_of(function), resume=True, **workers)
        assert budget - 2 * sum(PRICES.values()) < sum(paid) == live.spent_ <= budget


def test_the_budget_holds_in_the_compiled_loop():
    identifier = TopTwoIdentifier(prices=PRICES, budget=90, delta=1e-9, random_state=0)
    runs = simulate(identifier, ENVS["bernoulli"], 20, random_state=0)
    assert np.all((runs.spent > 90 - 7) & (runs.spent <= 90))


@CLASSES
def test_the_budget_allows_for_calls_that_a_kill_cut_off(cls, tmp_path):
    """A copy of the checkpoint, taken with 16 calls in flight, is what a kill would leave."""
    paid, lock, copied = [], threading.Lock(), []

    def function(arm, item):
        with lock:
            paid.append(PRICES[arm])
            if len(paid) == 40:
                copied.extend([(tmp_path / "run").read_bytes(), sum(paid)])
        time.sleep(0.005)
        return grade(arm, item)

    def run(name):
        live = cls(prices=PRICES, budget=400, delta=1e-12, random_state=0)
        with warnings.catch_warnings(action="ignore", category=UndecidedWarning):
            return live.fit_stream(env_of(function), n_jobs=16, checkpoint=tmp_path / name)

    run("run")
    (tmp_path / "killed").write_bytes(copied[0])
    before = sum(paid)
    assert run("killed").spent_ <= copied[1] + sum(paid) - before <= 400


@pytest.mark.slow
@pytest.mark.parametrize("cls", [PairedRace, TopTwoIdentifier])
@pytest.mark.parametrize("name", CHEAPEST_CASES)
def test_the_error_with_arms_on_both_edges(name, cls):
    assert wrong_cheapest(name, cls, 0.2, 40) <= 0.2


@pytest.mark.slow
def test_the_error_over_every_order_of_a_tiny_pool():
    error, n_scores = wrong_over_every_order(0.2)
    assert error <= 0.2
    assert n_scores < 1  # or no order would stop early, and the check could not fail


def test_a_cheap_rival_puts_candidates_out_before_the_dear_arm_is_called():
    scores = np.random.default_rng(0).random((3000, 1)) < [0.2, 0.3, 0.78, 0.8]
    table = ScoreTable(scores * 1.0, costs=np.broadcast_to([1.0, 2, 3, 100], scores.shape))
    race = PairedRace(goal=Cheapest(0.1), epsilon=0.03, random_state=0).fit_stream(table)
    assert (race.answer_, race.stopped_) == ([2], True)
    assert race.spent_ == race.counts_ @ [1, 2, 3, 100]
    assert "0 is cheaper, but is ruled out, because 2 is too far ahead" in str(race.report())


def test_cheapest_needs_prices():
    with pytest.raises(ValueError, match="needs the price"):
        TopTwoIdentifier(goal=Cheapest(0.1)).fit_stream(BernoulliArms([0.2, 0.8]))


def test_costs_on_the_command_line(cli):
    rows = ("a,0,1\na,1,3\n" + "b,1,10\nb,0,10\n" + "c,0,0.5\nc,0,0.5\n") * 100
    command = "analyze log.csv --bounds 0 1 --cost usd --cheapest --within 0.05 --next 20"
    found = cli(f"{command} --json", f"arm,reward,usd\n{rows}")[1]
    assert (found["spent"], found["prices"], found["answer"]) == (2500, [2, 10, 0.5], ["a"])
    assert found["next"]["a"] > found["next"]["b"]
    assert found["forecast"]["cost"][1] > 2 * found["forecast"]["median"]


@pytest.mark.filterwarnings("ignore::toptwo.UndecidedWarning")
def test_a_study_whose_budget_pays_for_no_whole_item():
    race = PairedRace(budget=2, family=Bounded(clip=True))  # which has each score called for
    runs = simulate(race, ScoreTable(np.eye(3)), 2)
    assert (runs.spent.tolist(), runs.stopped.any(), runs.correct) == ([2, 2], False, None)
