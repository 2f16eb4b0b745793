import copy
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import toptwo
from toptwo import ExperimentFinished, PairedRace, TopTwoIdentifier, compare, plot, simulate
from toptwo.envs import BernoulliArms, ScoreFunction, ScoreTable
from toptwo.families import Bounded, Gaussian, Poisson

from budgets import share_lost_over_every_order
from helpers import observable, order_of_items, private

_rng = np.random.default_rng(0)
SCORES = (_rng.random((600, 1)) + _rng.normal(0, 0.1, (600, 4)) + [0, 0.06, -0.1, 0.03]).clip(0, 1)
TABLE = ScoreTable(SCORES)


def function_of(scores, **kwargs):
    n_items, n_arms = scores.shape
    return ScoreFunction(lambda arm, item: scores[item, arm], n_arms, n_items, **kwargs)


def wealth(differences, n_items, shift, is_finite):
    """Return one pair's evidence, in exact arithmetic."""
    total = 0
    for size, weight in zip(*private("race_bets")(n_items), strict=True):
        product, so_far = Fraction(weight), 0
        for t, difference in enumerate(map(Fraction, differences)):
            m = (-so_far - Fraction(shift) * n_items) / (n_items - t) if is_finite else -shift
            product *= 1 + Fraction(size) * (difference - Fraction(m)) / (1 + Fraction(m))
            so_far += difference
        total += product
    return float(total)


@pytest.mark.parametrize("epsilon", [0, 0.02])
@pytest.mark.parametrize("population", ["finite", "infinite"])
def test_the_statistic_matches_exact_arithmetic(population, epsilon):
    race = PairedRace(population=population, epsilon=epsilon, delta=1e-30, random_state=0)
    pairs = race.start(2, 600).ask(80)
    race.tell(*zip(*pairs, strict=True), [SCORES[item, arm] for arm, item in pairs])
    rows = SCORES[[item for _, item in pairs[::2]]]
    best = race.best_arm_
    expected = wealth(rows[:, best] - rows[:, 1 - best], 600, epsilon, population == "finite")
    assert math.log(expected) - 1e-9 <= race.statistic_ <= math.log(expected) + 1e-13


@pytest.mark.parametrize("epsilon", [0, 0.02])
def test_a_logs_statistic_matches_exact_arithmetic(epsilon):
    scores = SCORES[:40, :3].copy()
    scores[30:, 2] = np.nan
    arms, values, items = log_of(scores)
    race = PairedRace(epsilon=epsilon, delta=1e-30).fit(arms, values, items=items)

    def evidence(first, second, shift):
        gaps = scores[:, first] - scores[:, second]
        return wealth(gaps[~np.isnan(gaps)], 10**8, shift, False)

    expected = min(evidence(1, arm, epsilon) + evidence(2 - arm, arm, 0) for arm in (0, 2))
    assert race.statistic_ == pytest.approx(math.log(expected), abs=1e-10)


def test_every_way_to_run_gives_the_same_race():
    expected = PairedRace(random_state=3).fit_stream(TABLE)
    assert (expected.best_arm_, expected.stopped_, expected.candidates_) == (1, True, [1])
    assert observable(PairedRace(random_state=3).fit_stream(function_of(SCORES))) == (
        observable(expected)
    )
    live = PairedRace(random_state=3).start(4, 600)
    while not live.stopped_:
        arm, item = live.ask()
        live.tell(arm, item, SCORES[item, arm])
    assert live.scores_ == expected.scores_
    mirrored = PairedRace(random_state=3, direction="minimize", family=Bounded(-8, 0))
    assert mirrored.fit_stream(ScoreTable(-8 * SCORES)).n_samples_ == expected.n_samples_


def test_good_scores_that_come_back_first_change_nothing():
    expected, live = PairedRace(random_state=1).fit_stream(TABLE), PairedRace(random_state=1)
    for arm, item in sorted(live.start(4, 600).ask(2400), key=lambda p: -SCORES[p[::-1]] * p[0]):
        live.tell(arm, item, SCORES[item, arm])
    assert (live.statistic_, live.best_arm_) == (expected.statistic_, expected.best_arm_)


@pytest.mark.parametrize("delta", [0.2, 0.5, 0.9])
@pytest.mark.parametrize("rivals", [[[0, 1, 1, 1, 1, 0, 0]], [[0, 1, 1, 1, 0.9, 0, 0]] * 2])
def test_the_guarantee_is_exact_over_every_order(rivals, delta):
    scores = np.array([[1, 0, 0.05, 0, 1, 1, 1], *rivals]).T
    share = share_lost_over_every_order(scores, [None], delta)
    assert share <= delta
    assert share > 0 or delta == 0.2


def won_by_one_item(n_arms, is_sorted):
    rng, column = np.random.default_rng(0), np.arange(400) < 200
    scores = np.column_stack([rng.permutation(column) for _ in range(n_arms)])
    scores[np.argmin(scores[:, 0]), 0] = True
    return scores[np.lexsort(scores.T[::-1])] if is_sorted else scores


@pytest.mark.slow
@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("n_arms", [2, 5, 50])
def test_a_best_arm_that_wins_by_one_item(n_arms, is_sorted):
    table = ScoreTable(won_by_one_item(n_arms, is_sorted))
    runs = simulate(PairedRace(delta=0.2), table, 100, random_state=0)
    assert runs.stopped.all()
    assert runs.summary()["error_rate"] <= 0.2


def test_sorted_items_would_fool_a_race_that_kept_their_order():
    # The rows are placed so that the race with this seed meets them in sorted order.
    scores = won_by_one_item(2, True)[np.argsort(order_of_items(400, random_state=0))]
    assert PairedRace(delta=0.2, random_state=0).fit_stream(ScoreTable(scores)).best_arm_ == 1


def test_when_the_items_run_out():
    tied = ScoreTable({"a": [0.1, 0.2, 0.3], "b": [0.3, 0.3, 0], "c": [0.2, 0.2, 0.1999]})
    race = PairedRace().fit_stream(tied)
    assert (race.stopped_, race.candidates_, race.n_samples_) == (True, ["a", "b"], 9)
    assert race.confidence_intervals()[0] == pytest.approx([0.2, 0.2])
    with pytest.warns(UserWarning, match="items ran out"):
        race = PairedRace(population="infinite").fit_stream(tied)
    with pytest.raises(ExperimentFinished, match="run out"):
        race.ask()


@pytest.mark.parametrize("population", ["finite", "infinite"])
def test_a_log_without_rows_is_undecided(population):
    race = PairedRace(population=population, epsilon=0.05).fit([], [], items=[], arms=["a", "b"])
    assert not race.stopped_
    assert race.confidence_intervals().tolist() == [[0, 1], [0, 1]]


def test_epsilon_ends_a_tie_early():
    race = PairedRace(epsilon=0.05, random_state=0).fit_stream(ScoreTable(SCORES[:, [1, 1, 2]]))
    assert race.stopped_
    assert race.n_samples_ < 500


@pytest.mark.parametrize("population", ["finite", "infinite"])
def test_the_intervals_cover(population):
    races = [PairedRace(delta=0.2, population=population, random_state=s) for s in range(40)]
    bounds = np.array([race.fit_stream(TABLE).confidence_intervals() for race in races])
    covered = (bounds[..., 0] <= TABLE.means) & (bounds[..., 1] >= TABLE.means)
    assert covered.all(axis=1).mean() >= 0.8
    assert np.median(np.diff(bounds[:, 1])) < 0.2


def test_known_scores_cost_no_call():
    old = PairedRace(random_state=0).fit_stream(function_of(SCORES[:, :3]))
    new = PairedRace(random_state=0).fit_stream(function_of(SCORES, known=old.scores_))
    assert new.scores_ == PairedRace(random_state=0).fit_stream(TABLE).scores_
    assert new.n_calls_ == len(new.scores_.keys() - old.scores_.keys()) < new.n_samples_


def test_ask_tell_and_cancel():
    race = PairedRace(random_state=0).start(["a", "b"], ["x", "y"])
    pairs = race.ask(9)
    assert (len(set(pairs)), race.ask(1), race.pending_.tolist()) == (4, [], [2, 2])
    race.cancel(*pairs[2])
    assert race.ask(9) == [pairs[2]]
    race.tell("a", ["x", "y"], [1, 0])
    before = observable(race)
    for args, message in [
        ((["b", "a"], "x", [1, 1]), "arm 'a' on item 'x' is told twice"),
        (("b", ["y", "y"], [1, 1]), "told twice"),
        (("b", ["x", "y"], [1, np.nan]), "arm 'b' on item 'y' is nan"),
        (("b", "z", 1), "Unknown item 'z'"),
        (("c", "x", 1), "Unknown arm 'c'"),
        ((["b"], ["x", "y"], [1, 1]), "lengths must be equal"),
    ]:
        with pytest.raises(ValueError, match=message):
            race.tell(*args)
    with pytest.raises(ValueError, match="not pending"):
        race.cancel("a", "x")
    assert observable(race) == before


def test_a_saved_race_goes_on_as_it_would_have(tmp_path):
    plain = PairedRace(epsilon=0.005, random_state=0).start(4, 600)
    saved, late = copy.deepcopy(plain), []
    while not plain.stopped_:
        pairs = plain.ask(37)
        assert saved.ask(37) == pairs
        for race in plain, saved:
            for arm, item in late:
                race.tell(arm, item, SCORES[item, arm])
        saved.save(tmp_path / "race")
        saved, late = toptwo.load(tmp_path / "race"), pairs[::-1]
        assert observable(saved) == observable(plain)
    assert repr(clone(saved)) == "PairedRace(epsilon=0.005, random_state=0)"


def log_of(scores):
    items, arms = np.nonzero(~np.isnan(scores))
    return arms, scores[items, arms], items


def test_a_log_is_judged_in_any_order_with_repeats_averaged(tmp_path):
    arms, scores, items = log_of(SCORES)
    race = PairedRace().fit(arms, scores, items=items)
    assert (race.best_arm_, race.stopped_) == (1, True)
    rows = np.random.default_rng(0).permutation(np.tile(np.arange(len(arms)), 2))
    twice = PairedRace().fit(arms[rows], scores[rows], items=items[rows])
    assert (twice.statistic_, twice.n_samples_) == (pytest.approx(race.statistic_), 4800)
    twice.save(tmp_path / "log")
    assert observable(toptwo.load(tmp_path / "log")) == observable(twice)
    with pytest.raises(ValueError, match="no order of items"):
        race.fit_stream(TABLE, resume=True)


def test_gaps_are_warned_of_unless_an_arm_was_dropped():
    scores = SCORES.copy()
    scores[100:, 2] = np.nan
    arms, values, items = log_of(scores)
    PairedRace().fit(arms, values, items=items)
    scores[scores[:, 1] > 0.5, 0] = np.nan
    arms, values, items = log_of(scores)
    with pytest.warns(UserWarning, match="no score depends on the other arms' scores"):
        PairedRace().fit(arms, values, items=items)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: PairedRace(family=Poisson()).start(2, 9), "no proof"),
        (lambda: PairedRace(family=Gaussian(1)).start(2, 9), "no proof"),
        (lambda: PairedRace(population="all").start(2, 9), "population must be"),
        (lambda: PairedRace().start(2, ["x", "x"]), "duplicate label 'x'"),
        (lambda: PairedRace().start(2, 10**8), "10,000,000"),
        (lambda: PairedRace().fit_stream(BernoulliArms([0, 1])), "needs a ScoreFunction"),
        (lambda: PairedRace().fit_stream(ScoreTable([[0, 1], [2, 0]])), "arm 0 on item 1 is 2"),
        (lambda: ScoreTable([[0, 1], [0, np.nan]]), "arm 1 on item 1 is nan"),
        (lambda: ScoreTable({"a": [0, 1], "b": [1]}), "a score on each item"),
        (lambda: ScoreTable({a: pd.Series([0, 1], [a, 2]) for a in (0, 1)}), "different indexes"),
    ],
)
def test_bad_input(attempt, message):
    with pytest.raises((ValueError, TypeError), match=message):
        attempt()


def test_studies_and_plots_take_a_race():
    rules = {"paired": PairedRace(), "independent": TopTwoIdentifier()}
    summary = compare(rules, TABLE, 10, random_state=0).summary()
    assert 4 * summary["paired"]["mean"] < summary["independent"]["mean"]
    race = PairedRace(random_state=0).fit_stream(TABLE, trace=True)
    assert race.trace_.n_samples[-1] == race.n_samples_
    for chart in plot.intervals, plot.evidence, plot.allocation, plot.distributions:
        assert chart(race).has_data()
    pytest.importorskip("matplotlib.pyplot").close("all")
