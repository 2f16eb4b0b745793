"""Ratios, weights, covariates and margins in percent, against plain sums and the truth."""

import itertools

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import logsumexp

import toptwo
from toptwo import PairedRace, analyze
from toptwo._core.races.duels import WeightedDuel
from toptwo._data.groups import Groups
from toptwo._data.results import Results
from toptwo._designs.judge import judge
from toptwo._model.families.bets import race_bets
from toptwo.envs import ScoreFunction, ScoreTable
from toptwo.goals import BeatControl, BeatValue, TopK

import reference

UNIT = {"bounds": (0, 1)}
PER = UNIT | {"per": "n", "max_per": 20}


def ratios(rng, n, rates=(0.3, 0.42)):
    arms, sizes = np.arange(n) % 2, rng.geometric(0.1, n)
    clicks = rng.binomial(sizes, rng.beta(2, 2 / np.take(rates, arms) - 2))
    return pd.DataFrame({"arm": arms, "reward": clicks, "n": sizes})


@pytest.mark.parametrize("n", [90, 1200])
@pytest.mark.parametrize("minimize", [False, True])
def test_a_ratios_statistic_is_the_least_over_all_common_means(n, minimize):
    rows = ratios(np.random.default_rng(0), n, (0.2, 0.5) if n < 100 else (0.3, 0.42))
    x, w, is_b = (rows.reward / rows.n).values, rows.n.clip(0, 20).values / 20, rows.arm.values == 1
    expected = reference.ratio_statistic(x[is_b], x[~is_b], 1, weights=(w[is_b], w[~is_b]))
    found = analyze(rows, **PER, minimize=minimize)
    assert found.means == pytest.approx([np.average(x[k], weights=w[k]) for k in (~is_b, is_b)])
    assert (found.counts, found.best_arm) == ([n // 2] * 2, 0 if minimize else 1)
    assert 0.97 * expected < found.statistic <= expected + 1e-11


def spending(rng, n, lift=0.06):
    arms, before = np.arange(n) % 2, rng.beta(1, 3, n).round(2)
    after = (0.8 * before + 0.14 * rng.random(n) + lift * arms).round(2)
    return pd.DataFrame(
        {"arm": arms, "reward": after, "before": before, "day": np.arange(n) // 200}
    )


def test_a_covariates_statistic_averages_the_slopes_and_its_estimates_are_cupeds():
    rows = spending(np.random.default_rng(0), 400)
    a, b = (rows[rows.arm == arm] for arm in (0, 1))
    each = [
        reference.ratio_statistic(
            (b.reward - s * b.before).values, (a.reward - s * a.before).values, 1, bounds=(-s, 1)
        )
        for s in (0, 0.25, 0.5, 0.75, 1)
    ]
    found, expected = analyze(rows, **UNIT, covariate="before"), logsumexp(each) - np.log(5)
    assert 0.97 * expected < found.statistic <= expected
    slope = np.polyfit(rows.before, rows.reward, 1)[0]
    adjusted = rows.reward - slope * (rows.before - rows.before.mean())
    assert found.estimates == pytest.approx(adjusted.groupby(rows.arm).mean().tolist())
    assert found.means == pytest.approx([a.reward.mean(), b.reward.mean()])


@pytest.mark.parametrize("look", [{}, {"final": True}])
def test_the_report_says_what_a_covariate_really_saved(look):
    rows, options = spending(np.random.default_rng(0), 400), UNIT | {"control": 0} | look
    found, plain = (analyze(rows, **options, covariate=each) for each in ("before", None))
    ratio = np.ptp(found.margins[1]) / np.ptp(plain.margins[1])
    saved = f"{1 - ratio:.0%} narrower. Without it, that would take about {ratio**-2:.1f}"
    assert f"interval {saved}" in str(found)
    noise = rows.assign(before=np.random.default_rng(1).random(len(rows)))
    assert "The covariate saved nothing" in str(analyze(noise, **options, covariate="before"))


def test_a_percentage_multiplies_the_results_and_not_their_covariates():
    rows = spending(np.random.default_rng(0), 80, 0.1)  # too few for a grid, so it is exact
    a, b = (rows[rows.arm == arm] for arm in (0, 1))
    each = []
    for s in 0, 0.25, 0.5, 0.75, 1:
        x, y = (1.25 * b.reward - s * b.before).values, (a.reward - s * a.before).values
        # The first arm's results reach 1.25, so they are shrunk to share the other's bounds.
        ratio = (1.25 + s) / (1 + s)
        each.append(
            reference.ratio_statistic((x + s) / ratio - s, y, ratio, s * (ratio - 1), (-s, 1))
        )
    found = analyze(rows, **UNIT, covariate="before", control=0, within="20%")
    assert found.statistic == pytest.approx(logsumexp(each) - np.log(5), abs=1e-7)


@pytest.mark.parametrize("more", [{}, {"period": "day"}, {"within": "5%"}])
def test_a_covariate_helps_in_each_design_and_inside_an_engine(more):
    rows, options = spending(np.random.default_rng(0), 4000, 0.02), UNIT | {"control": 0} | more
    plain, found = analyze(rows, **options), analyze(rows, **options, covariate="before")
    lazy = analyze(duckdb.connect().from_arrow(pa.table(rows)), **options, covariate="before")
    assert found.stopped
    assert plain.statistic + 2 < lazy.statistic <= found.statistic * 1.01
    assert lazy.estimates == pytest.approx(found.estimates)


def test_a_covariate_that_the_arm_has_moved_is_left_out():
    rows = spending(np.random.default_rng(0), 4000, 0)
    rows["before"] = rows.before * (1 - 0.3 * rows.arm)
    assert analyze(rows, **UNIT, covariate="before", trust="covariate").stopped
    with pytest.warns(toptwo.AssumptionWarning, match="measured after"):
        assert not analyze(rows, **UNIT, covariate="before").stopped


@pytest.mark.parametrize("design", [{}, {"period": "day"}, {"paired_by": "item"}])
@pytest.mark.parametrize(
    ("minimize", "new", "is_within"), [(0, 0.46, 1), (0, 0.44, 0), (1, 0.54, 1), (1, 0.56, 0)]
)
def test_a_percentage_is_a_share_of_the_controls_mean(design, minimize, new, is_within):
    places = np.arange(8000)
    rows = {
        "arm": places % 2,
        "reward": np.where(places % 2, new, 0.5) + (places // 2 % 3 - 1) / 50,
    }
    rows |= (
        {"day": places // 1000} if "period" in design else {"item": places // 2} if design else {}
    )
    found = analyze(rows, **UNIT, **design, control=0, within="10%", minimize=bool(minimize))
    assert (found.stopped, found.answer) == (True, [1] * is_within)
    low, high = found.relative_margins[1]
    assert low < new / 0.5 - 1 < high < low + 0.03


@pytest.mark.parametrize("minimize", [False, True])
def test_no_margin_is_the_same_in_percent_as_in_the_rewards_units(minimize):
    arms = np.arange(12_000) % 30
    rows = {"arm": arms, "reward": np.random.default_rng(0).beta(2 + arms / 10, 4)}
    plain, percent = (
        analyze(rows, **UNIT, control=15, within=within, minimize=minimize) for within in (0, "0%")
    )
    assert (percent.stopped, percent.answer) == (plain.stopped, plain.answer)
    assert percent.statistic == pytest.approx(plain.statistic, abs=1e-9)
    assert percent.ranks == plain.ranks
    assert len(set(map(tuple, plain.ranks))) > 10


@pytest.mark.parametrize(("minimize", "ratio", "edge"), [(False, 1.25, 0.24), (True, 1.2, 0.36)])
def test_expect_aims_at_the_gap_from_the_edge_of_a_percentage(minimize, ratio, edge):
    x = 1.0 * (np.random.default_rng(0).permutation(2000) < 600)
    rows = {"arm": np.repeat([0, 1], 2000), "reward": np.tile(x, 2)}

    def statistic(expect):
        options = {"control": 0, "within": "20%", "minimize": minimize, "expect": expect}
        return analyze(rows, **UNIT, **options).statistic

    slope, sign = abs(0.3 - edge) / (0.3 * 0.7), -1 if minimize else 1
    expected = reference.ratio_statistic(x, x, ratio, sign=sign, slope=slope)
    assert statistic((0.3, 0.3)) == pytest.approx(expected, abs=1e-7)
    assert statistic((0.3, 0.3)) > statistic(None) + 0.5
    assert statistic(None) - np.log(4) <= statistic((0.3, edge + 0.001)) < statistic(None) - 1
    with pytest.raises(ValueError, match=r"level with the baseline 0\.3 less the margin"):
        statistic((0.3, edge))


def nearly_tied(case, rng, n=3000):
    """Return results in which the control, a, is better by a hair; and the goal."""
    arms = (rng.random(n) < (0.1 if case == "uneven" else 0.5)).astype(int)
    values, columns, within = 1.0 * (rng.random(n) < 0.3 - 1e-9 * arms), {}, 0
    if case in ("long tail", "uneven"):
        columns["weight"] = (rng.pareto(1, n) / 50).clip(0, 1)
    elif case == "tied to the ratio":  # b succeeds twice as often, with 2/7 of the weight
        values = 1.0 * (rng.random(n) < 0.3 + 0.3 * arms)
        columns["weight"] = np.where(arms * values, 2 / 7, 1)
    elif case == "percent":
        values, within = 1.0 * (rng.random(n) < 0.3 - 0.03 * arms), "10%"
    else:
        guesses = {"useless": rng.random(n), "constant": np.full(n, 0.3)}
        columns["covariate"] = guesses.get(case, values)
    if case == "periods":
        columns["period"] = Groups(list(map(str, range(300))), np.arange(n) // 10)
    return Results.of(arms, values, **columns), BeatControl("a", within)


def share_of_wrong_stops(case, n_runs):
    # The rule is called without the checks, which could only hide an error.
    def errs(results, goal):
        for n in 10 * np.unique(np.geomspace(2, 300, 16).astype(int)):
            test = judge(results.take(np.arange(n)), ["a", "b"], {"goal": goal, "delta": 0.2})
            if test.stopped:
                return test.answer() == ["b"]
        return False

    return np.mean([errs(*nearly_tied(case, np.random.default_rng(i))) for i in range(n_runs)])


TIES = [
    "long tail",
    "uneven",
    "tied to the ratio",
    "percent",
    "perfect",
    "useless",
    "constant",
    "periods",
]


@pytest.mark.slow
@pytest.mark.parametrize("case", TIES)
def test_the_error_over_all_looks_is_under_delta(case):
    assert share_of_wrong_stops(case, 25) <= 0.2


@pytest.mark.parametrize("shift", [0, 0.1, -0.1])
def test_a_weighted_finite_race_is_a_fair_game_over_every_order(shift):
    weights, differences = np.array([1, 0.2, 0.5, 0.05, 0.7]), np.array([-0.6, 0.8, 0.4, 0.8, 0.1])
    differences -= np.average(differences, weights=weights) + shift  # so the claim is just false
    orders = list(map(list, itertools.permutations(range(5))))
    for n_seen in range(1, 5):
        wealths = [
            WeightedDuel(race_bets(5), 5, 0, weights[o]).log_evidence(
                differences[o][:n_seen], shift
            )
            for o in orders
        ]
        assert np.mean(np.exp(wealths)) == pytest.approx(1)
        assert np.ptp(wealths) > 0.1


SCORES = {"plain": [1.0] * 900 + [0.0] * 100, "heavy": [0.6] * 900 + [1.0] * 100}
WEIGHTS = [1] * 900 + [9] * 100


@pytest.mark.parametrize("population", ["finite", "infinite"])
@pytest.mark.parametrize("goal", [None, TopK(1), BeatControl("plain", 0.1), BeatValue(0.65)])
def test_a_weighted_race_is_about_the_weighted_mean(goal, population):
    table = ScoreTable(SCORES, weights=WEIGHTS)
    race = PairedRace(goal=goal, population=population, random_state=0).fit_stream(table)
    assert (race.stopped_, race.answer_, table.means.tolist()) == (
        True,
        ["heavy"],
        pytest.approx([0.5, 0.8]),
    )
    low, high = race.confidence_intervals().T
    assert np.all((low <= table.means) & (table.means <= high))


def test_the_weights_are_saved_with_the_race(tmp_path):
    def env(weights):
        return ScoreFunction(
            lambda arm, item: SCORES[arm][item], list(SCORES), 1000, weights=weights
        )

    whole = PairedRace(random_state=0).fit_stream(env(WEIGHTS))
    with pytest.warns(toptwo.UndecidedWarning):
        PairedRace(random_state=0, max_samples=60).fit_stream(env(WEIGHTS)).save(tmp_path / "race")
    race = toptwo.load(tmp_path / "race").set_params(max_samples=9999)
    with pytest.raises(ValueError, match="weights have changed"):
        race.fit_stream(env(None), resume=True)
    race.fit_stream(env(dict(enumerate(WEIGHTS))), resume=True)
    assert (race.n_samples_, race.statistic_) == (whole.n_samples_, pytest.approx(whole.statistic_))


@pytest.mark.parametrize("population", ["finite", "infinite"])
def test_a_log_is_weighted_by_a_denominator_or_by_strata(population):
    rows = (
        pd.DataFrame(SCORES).assign(item=range(1000), n=WEIGHTS).melt(["item", "n"], var_name="arm")
    )
    rows["reward"], options = (
        rows.value * rows.n,
        UNIT | {"paired_by": "item", "population": population},
    )
    for metric in {"per": "n"}, {"reward": "value", "balance": "n"}:
        found = analyze(rows, **options, **metric)
        assert (found.stopped, found.answer, found.means) == (
            True,
            ["heavy"],
            pytest.approx([0.5, 0.8]),
        )
        assert found.differences[0][0] - 1e-9 <= -0.3 <= found.differences[0][1] + 1e-9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (UNIT | {"per": "n"}, "needs `max_per`"),
        (PER | {"bounds": (0, 0.5)}, "the ratio is .* outside the bounds"),
        (PER | {"covariate": "item"}, "does not go with `balance` or `covariate`"),
        ({"per": "n", "max_per": 9, "family": "gaussian"}, "only for means with bounds"),
        (UNIT | {"per": "n", "paired_by": "item"}, "the arms differ in 'n'"),
        ({"bounds": (0, 99), "covariate": "n", "beat": 1}, "does not go with `beat`"),
        (UNIT | {"balance": "n"}, "needs `paired_by`"),
        ({"bounds": (-1, 99), "control": 0, "within": "5%"}, "lower bound of at least 0"),
    ],
)
def test_what_has_no_proof_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        analyze(ratios(np.random.default_rng(0), 100).assign(item=np.arange(100) // 2), **options)
