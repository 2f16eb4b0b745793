"""Arms compared by a quantile, and the paired race on signs."""

import numpy as np
import pytest
from scipy import stats

from toptwo import (
    LUCBIdentifier,
    PairedRace,
    PeriodRace,
    SequentialTest,
    TopTwoIdentifier,
    simulate,
)
from toptwo.envs import EmpiricalArms, ScoreTable
from toptwo.families import Quantile
from toptwo.goals import BeatControl

import reference
from hard_cases import QUANTILE_CASES, wrong_quantiles
from helpers import fit_columns

DRAWS = {
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "whole numbers": lambda rng, n: rng.poisson(3, n),
    "an atom": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.4),
}


@pytest.mark.thorough(quick=6)
@pytest.mark.parametrize("epsilon", [0, 1])
@pytest.mark.parametrize("q", [0.2, 0.5, 0.95])
@pytest.mark.parametrize("sizes", [(1, 1), (3, 150), (150, 3), (200, 260)])
@pytest.mark.parametrize("name", DRAWS)
def test_the_statistic_is_the_least_over_every_point(name, sizes, q, epsilon):
    rng = np.random.default_rng(0)
    columns = DRAWS[name](rng, sizes[0]) + 2.0, DRAWS[name](rng, sizes[1]) + 0.0
    for direction, sign in ("maximize", 1), ("minimize", -1):
        found = fit_columns(columns, family=Quantile(q), epsilon=epsilon, direction=direction)
        high, low = (columns[arm] for arm in (found.best_arm_, 1 - found.best_arm_)[::sign])
        expected = reference.quantile_statistic(high, low, q, epsilon)
        assert expected - 1e-7 <= found.statistic_ <= expected + 1e-11


@pytest.mark.parametrize("q", [0.1, 0.3, 0.5, 0.7, 0.99])
@pytest.mark.parametrize("name", DRAWS)
def test_estimates_are_numpys_quantiles_and_means_stay_means(name, q):
    columns = [DRAWS[name](np.random.default_rng(n), n) for n in (1, 10, 5000)]
    found = fit_columns(columns, family=Quantile(q))
    assert found.estimates_.tolist() == [np.quantile(x, q, method="inverted_cdf") for x in columns]
    assert found.means_ == pytest.approx([np.mean(each) for each in columns])


def test_a_relative_margin_is_an_absolute_one_on_logarithms():
    columns = np.random.default_rng(0).lognormal(5, 0.2, (2, 300))
    relative = fit_columns(columns, family=Quantile(), epsilon="8%")
    absolute = fit_columns(np.log(columns), family=Quantile(), epsilon=np.log(1.08))
    assert relative.statistic_ == pytest.approx(absolute.statistic_)
    assert relative.statistic_ > fit_columns(columns, family=Quantile()).statistic_


@pytest.mark.slow
@pytest.mark.parametrize("direction", ["maximize", "minimize"])
@pytest.mark.parametrize("name", QUANTILE_CASES)
def test_the_error_on_nearly_tied_quantiles(name, direction):
    assert wrong_quantiles(name, direction, 0.2, 60) <= 0.2


def test_the_median_decides_where_the_mean_would_not():
    env = EmpiricalArms({"steady": [2, 3, 4], "lottery": [0, 1, 100]}, (0, 100))
    runs = simulate(TopTwoIdentifier(family=Quantile()), env, 20, random_state=0)
    assert runs.correct.all()
    assert TopTwoIdentifier(family=Quantile(), random_state=0).fit_stream(env).best_arm_ == "steady"


def test_intervals_cover_the_quantile():
    rng, truth = np.random.default_rng(0), stats.cauchy.ppf(0.2)
    bounds = np.array([
        fit_columns(rng.standard_cauchy((2, 400)), family=Quantile(0.2)).confidence_intervals()
        for _ in range(30)
    ])  # fmt: skip
    assert np.all((bounds[..., 0] <= truth) & (truth <= bounds[..., 1]) & (bounds[..., 1] < 0))


def test_a_paired_race_counts_wins_and_not_their_sizes():
    rng = np.random.default_rng(0)
    level, wins = rng.lognormal(0, 3, 200), rng.random(200) < 0.75
    log = {"X": ["a"] * 200 + ["b"] * 200, "items": [*range(200)] * 2}
    small, large = (
        PairedRace(family=Quantile()).fit(y=[*level + np.where(wins, 1, -loss), *level], **log)
        for loss in (0.01, 1e6)
    )
    assert (large.stopped_, large.answer_, large.statistic_) == (True, ["a"], small.statistic_)


@pytest.mark.parametrize(("factor", "answer"), [(1.01, ["new"]), (1.06, [])])
def test_a_paired_race_within_a_percentage(factor, answer):
    old = np.random.default_rng(0).lognormal(0, 2, 60)
    goal = BeatControl("old", within="3%")
    race = PairedRace(family=Quantile(), goal=goal, direction="minimize", epsilon="1%")
    race.fit(["old"] * 60 + ["new"] * 60, [*old, *old * factor], items=[*range(60)] * 2)
    assert (race.stopped_, race.answer_) == (True, answer)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PeriodRace(family=Quantile()).partial_fit([0, 1], [1, 2]), "(?i)quantile"),
        (
            lambda: SequentialTest(family=Quantile()).fit_summary([0, 1], [1, 2], counts=[9, 9]),
            "(?i)quantile",
        ),
        (lambda: PairedRace(family=Quantile(0.9)).start(2, 5), "which arm wins"),
        (lambda: LUCBIdentifier(family=Quantile()).start(2), "LUCBIdentifier cannot use that rule"),
        (lambda: TopTwoIdentifier("TS", family=Quantile()).start(2), "EB"),
        (lambda: TopTwoIdentifier(epsilon="3%").start(2), "Quantile"),
        (lambda: fit_columns([[1], [0]], family=Quantile(), epsilon="3%"), "above 0|positive"),
    ],
)
def test_what_has_no_proof_is_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("bad", [0, -1])
def test_a_paired_race_with_a_relative_margin_refuses_a_score_that_is_not_positive(bad):
    race = PairedRace(family=Quantile(), epsilon="3%")
    with pytest.raises(ValueError, match="entry 1 is .* must be positive"):
        race.fit(["a", "b"], [1, bad], items=[0, 0])
    table = ScoreTable({"a": [1, 2], "b": [bad, 1]})
    PairedRace(family=Quantile()).fit_stream(table)  # which finds the table valid for its family
    with pytest.raises(ValueError, match="'b' on item 0 is .* must be positive"):
        race.fit_stream(table)


@pytest.mark.parametrize("family", ["--quantile 0.5", "--family quantile"])
@pytest.mark.parametrize("margin", ["--epsilon 3%", "--control a --within 3%"])
@pytest.mark.parametrize("design", ["analyze", "analyze --paired-by id", "run"])
def test_the_commands_do_so_too(cli, family, margin, design):
    command, _, flags = design.partition(" ")
    log = "id,arm,reward\n1,a,2\n1,b,3\n2,a,0\n2,b,1\n"
    status, _, err = cli(f"{command} log.csv {flags} {family} {margin}", log)
    assert status == 2
    assert "line 4: the reward of arm 'a' is 0.0, but must be positive" in err


def test_with_a_relative_margin_a_median_is_adjusted_by_a_factor():
    """Arm b met only the slowest item, where it took a tenth as long as arm a."""
    race = PairedRace(family=Quantile(), epsilon="3%")
    race.fit(["a", "a", "a", "b"], [100, 2, 1, 10], items=[0, 1, 2, 0])
    assert race.estimates_.tolist() == [2, 0.2]
