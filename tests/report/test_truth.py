"""What a report says holds for the true arms, at least as often as it says."""

import re

import numpy as np
import pytest

import toptwo
from toptwo import AssumptionWarning, PairedRace, SequentialTest, TopTwoIdentifier, load
from toptwo.envs import ExponentialArms, ScoreFunction, ScoreTable
from toptwo.families import Exponential, Gaussian, Quantile
from toptwo.goals import BeatControl, Cheapest

import reference
from contract import Case, every_pair
from helpers import private, run_to_cap
from truth import DESIGNS, LEVELS, beaten_arms, shares_of_false_claims


@pytest.mark.slow
@pytest.mark.parametrize("case", every_pair(DESIGNS, seed=8), ids=str)
def test_each_kind_of_claim_holds_in_its_share_of_runs(case):
    for kind, share in shares_of_false_claims(case, 0.1, 10).items():
        assert share <= 0.1 * LEVELS[kind], kind


def test_the_arms_that_are_not_good_enough_are_found_in_the_report():
    """If the wording changed, the test above would pass without checking these claims."""
    assert sorted(beaten_arms(Case(SequentialTest, "bernoulli", "cheapest").fit(9000))) == [
        "a",
        "c",
    ]


def test_exponential_arms_are_no_further_behind_than_they_are_said_to_be():
    env = ExponentialArms([10, 9, 1])
    for seed in range(40):
        frame = run_to_cap(TopTwoIdentifier(random_state=seed), env, 20).to_frame()
        assert not np.any(10 - env.means[frame.index] > frame["behind"])


@pytest.mark.parametrize("epsilon", [0.3, 3, 30])
def test_a_pool_of_exponential_arms_against_a_grid(epsilon):
    rng, samples, pool = np.random.default_rng(0), [[], [], []], []
    test = SequentialTest(family=Exponential(), delta=1e-30, epsilon=epsilon).start(3)
    for arm in [0, 1, 2] * 7:
        reward = rng.exponential([10, 9, 1][arm])
        pool += [(reward, 1)] * (arm == test.best_arm_)
        samples[arm].append(reward)
        test.tell(arm, reward)
    best = test.best_arm_
    expected = min(
        reference.pooled_statistic(Exponential(), samples[best], each, pool, 3, epsilon, 1, [1] * 3)
        for arm, each in enumerate(samples)
        if arm != best
    )
    assert expected - 1e-6 <= test.statistic_ <= expected + 1e-9


def test_one_pair_of_a_live_race_has_only_its_share_of_delta():
    scores = np.random.default_rng(0).random((60, 3))
    race = PairedRace(population="infinite", random_state=0).start(3, 1000)
    for row in scores:
        arms, items = zip(*race.ask(3), strict=True)
        race.tell(arms, items, row[list(arms)])
    bets, frame = private("race_bets")(1000), race.to_frame()
    arm = frame.index[-1]
    for rival in frame.index[:-1]:
        gaps = scores[:, arm] - scores[:, rival]
        shift = frame["behind"][arm]
        wealth = np.prod(1 + np.outer(bets.sizes, (gaps + shift) / (1 - shift)), axis=1)
        assert 0.2 * wealth @ bets.weights > 2 / 0.01


def test_cheapest_by_wins_is_refused():
    race = PairedRace(family=Quantile(), goal=Cheapest(0.1), prices={0: 1, 1: 2})
    with pytest.raises(ValueError, match="no proof"):
        race.start(2, 10)
    with pytest.raises(ValueError, match="no proof"):
        race.fit([0, 1], [1, 2], items=[0, 0])


@pytest.mark.parametrize(("population", "n_claims"), [("finite", 2), ("infinite", 9)])
def test_a_samples_mean_costs_are_estimated_prices(population, n_claims, tmp_path):
    table = ScoreTable(np.tile([0.1, 0.5, 0.9], (99, 1)), costs=np.tile([1, 2, 3], (99, 1)))
    race = PairedRace(goal=Cheapest(0.1), population=population).fit_stream(table)
    race.save(tmp_path / "race")
    for each in race, load(tmp_path / "race"):
        assert each.threshold_ == pytest.approx(np.log(n_claims / 0.01))


def test_estimates_use_every_known_score():
    known = {("b", item): 0.2 * (item % 2) for item in range(500)}
    env = ScoreFunction(lambda arm, item: 0.9, ["a", "b"], 500, known=known)
    race = PairedRace(random_state=0).fit_stream(env)
    arms, items = zip(*(race.scores_ | known), strict=True)
    design = np.hstack([np.equal.outer(arms, ["a", "b"]), np.equal.outer(items, range(500))])
    effects = np.linalg.lstsq(design * 1.0, [*(race.scores_ | known).values()], rcond=None)[0]
    assert race.n_samples_ < 100
    assert race.estimates_ == pytest.approx(effects[:2] + effects[2:].mean())
    assert race.estimates_[1] == pytest.approx(0.1)


def test_the_leader_follows_the_adjusted_estimates_when_plots_are_repeated():
    rows = [("a", 0, 10), *[("a", 1, 10)] * 4, ("b", 0, 14), *[("b", 1, 8)] * 4]
    arms, sites, yields = zip(*rows, strict=True)
    frame = PairedRace(family=Gaussian()).fit(arms, yields, items=sites).to_frame()
    assert frame["estimate"].is_monotonic_decreasing
    assert frame["status"].iloc[0] == "leading"


@pytest.mark.parametrize("is_live", [False, True])
def test_a_circle_of_wins_is_not_certified(is_live):
    scores = np.tile([[1, 3, 2], [2, 1, 3], [3, 2, 1]], (200, 1))
    race = PairedRace(family=Quantile(), random_state=0)
    arms, items = np.tile(range(3), 600), np.repeat(range(600), 3)
    if is_live:  # the first two arms to go out may leave too few items to show it
        races = [PairedRace(family=Quantile(), random_state=seed) for seed in range(20)]
        with pytest.warns(AssumptionWarning, match="circle"):
            races = [each.fit_stream(ScoreTable(scores)) for each in races]
        race = next(each for each in races if not each.stopped_)
    else:
        with pytest.warns(AssumptionWarning, match="circle"):
            race.fit(arms, scores.ravel(), items=items)
    assert (race.stopped_, race.accepted_, race.candidates_) == (False, [], [0, 1, 2])


def test_the_first_items_of_a_finite_log_are_no_sample():
    def fit(n_scored):
        arms, items = [0] * 200 + [1] * n_scored, [*range(200), *range(n_scored)]
        scores = [item % 5 < 3 for item in range(200)] + [1] * n_scored
        with pytest.warns(toptwo.AssumptionWarning, match="Each is taken to be the worst"):
            return PairedRace(population="finite").fit(arms, scores, items=items)

    assert [fit(n).stopped_ for n in (60, 120, 121)] == [False, False, True]
    assert fit(60).confidence_intervals()[1] == pytest.approx([0.3, 1])


@pytest.mark.parametrize(
    ("direction", "new", "is_within"),
    [("maximize", 81, 1), ("maximize", 79, 0), ("minimize", 119, 1), ("minimize", 121, 0)],
)
def test_a_relative_margin_is_a_share_of_the_control(direction, new, is_within):
    test = SequentialTest(family=Quantile(), goal=BeatControl("old", "20%"), direction=direction)
    test.fit(["old", "new"] * 40, np.tile([100, new], 40) + np.arange(80) / 1e4)
    assert (test.stopped_, test.answer_) == (True, ["new"] * is_within)
    assert re.search(r"(above -|below \+?)20(\.0+)?%", str(test.report()))


def test_an_interval_is_rounded_outwards():
    assert private("PERCENT").span(-0.17512, -0.17488) == "-17.6% to -17.4%"
