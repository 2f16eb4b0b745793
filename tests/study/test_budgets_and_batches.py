import numpy as np
import pytest
from scipy import stats

from toptwo import (
    CustomIdentifier,
    LUCBIdentifier,
    PairedRace,
    PeriodRace,
    PreferenceRace,
    SequentialTest,
    TopTwoIdentifier,
    UniformIdentifier,
    compare,
    load,
    simulate,
)
from toptwo._core.batches import Run, advance_all
from toptwo._core.sources import CallableSource
from toptwo.envs import (
    BernoulliArms,
    EmpiricalArms,
    ExponentialArms,
    FunctionArms,
    GaussianArms,
    PoissonArms,
    PreferenceTable,
    ScoreTable,
)
from toptwo.families import Bounded, Gaussian, Quantile
from toptwo.goals import BeatValue, TopK

from helpers import comparer_of

COINS = BernoulliArms([0.6, 0.5, 0.45, 0.3])
SKEWED = EmpiricalArms([np.random.default_rng(a).beta(1 + a / 9, 3, 400) for a in range(3)])
TABLE = ScoreTable(np.random.default_rng(0).random((300, 3)) ** [1, 1.1, 1.2])
VOTES = PreferenceTable(0.45 + np.subtract.outer(range(3), range(3)) / 20)


@pytest.mark.parametrize("goal", [None, TopK(2), BeatValue(0.4)])
@pytest.mark.parametrize("family", [None, Gaussian(), Quantile()])
def test_with_no_stopping_rule_the_budget_is_spent_and_nothing_is_claimed(goal, family):
    env = EmpiricalArms([[0.9, 1, 0.95], [0.5, 0.6, 0.55], [0, 0.1, 0.05]])
    found = UniformIdentifier(stopping=None, max_samples=600, goal=goal, family=family)
    text = str(found.fit_stream(env).report())
    assert found.counts_.tolist() == [200] * 3
    assert (found.stopped_, found.candidates_, found.p_value_) == (False, [0, 1, 2], 1)
    assert found.best_arm_ == 0
    assert "nothing is certified" in text
    assert "at most behind" not in text
    assert "inf" not in text.replace("-inf to", "").replace("to inf", "")


def test_a_run_with_no_stopping_rule_is_saved(tmp_path):
    found = TopTwoIdentifier(stopping=None, max_samples=50, random_state=0).fit_stream(COINS)
    found.save(tmp_path / "x")
    assert load(tmp_path / "x").stopping is None
    with pytest.raises(ValueError, match="stops by its own rule"):
        LUCBIdentifier(stopping=None).start(2)


@pytest.mark.slow
def test_error_rates_and_regrets_of_uniform_sampling_are_those_of_normal_means():
    at, n_runs = np.array([2, 20, 100]), 4000
    runs = simulate(
        UniformIdentifier(stopping=None), GaussianArms([0, 0.3]), n_runs, at=at, random_state=0
    )
    exact = stats.norm.cdf(-0.3 * np.sqrt(at) / 2)
    assert np.all(np.abs(runs.error_rates - exact) < 3.5 * np.sqrt(exact / n_runs))
    np.testing.assert_allclose(runs.regrets, 0.3 * runs.error_rates)
    assert runs.n_samples.tolist() == [100] * n_runs
    summary = runs.summary()
    assert (summary["error_rate"], summary["capped_wrong"]) == (0, runs.error_rates[-1])
    assert "capped and wrong" in str(runs)


def by_the_budget(state, rng):
    return 0 if state.n_samples < state.max_samples / 2 else rng.integers(4)


@pytest.mark.parametrize(
    ("estimator", "env"),
    [
        (TopTwoIdentifier(stopping=None), COINS),
        (TopTwoIdentifier(delta=0.9, direction="minimize"), COINS),
        (TopTwoIdentifier(goal=TopK(2)), COINS),
        (TopTwoIdentifier(leader=lambda state, rng: state.means.argmax()), COINS),
        (CustomIdentifier(by_the_budget, stopping=None), COINS),
        (PairedRace(), TABLE),
        (PreferenceRace(), VOTES),
    ],
)
def test_the_points_of_at_agree_with_separate_runs(estimator, env):
    at = [12, 30, 90]
    together = simulate(estimator.set_params(max_samples=90), env, 40, at=at, random_state=1)
    alone = [simulate(estimator.set_params(max_samples=n), env, 40, random_state=1) for n in at]
    assert together.error_rates.tolist() == [np.mean(~each.correct) for each in alone]
    assert together.error_rates.any()
    np.testing.assert_array_equal(together.counts, alone[-1].counts)


def test_one_run_gives_every_point():
    calls = []

    class Counted(BernoulliArms):
        def pull(self, arm, rng):
            calls.append(arm)
            return super().pull(arm, rng)

    simulate(TopTwoIdentifier(stopping=None), Counted([0.6, 0.5]), 3, at=[10, 20, 40])
    assert len(calls) == 3 * 40


@pytest.mark.thorough(quick=0)
def test_a_period_race_has_error_rates_too():
    runs = simulate(PeriodRace(), COINS, 30, period_size=40, at=[40, 4000], random_state=0)
    assert runs.error_rates[0] > 0.1 > runs.error_rates[1]


def test_the_table_says_whether_a_uniform_baseline_drops_arms():
    rules = {"a": UniformIdentifier(), "b": UniformIdentifier(stopping="glr")}
    results = compare(rules | {"c": TopTwoIdentifier()}, COINS, 3, random_state=0)
    assert str(results).endswith("'a' drops the arms that are ruled out.\n'b' drops no arms.")
    assert (
        np.ptp(results["a"].counts, axis=1).min() > 1 >= np.ptp(results["b"].counts, axis=1).max()
    )


@pytest.mark.parametrize(
    ("estimator", "env", "options", "message"),
    [
        (TopTwoIdentifier(), COINS, {"at": [20, 10]}, "increasing"),
        (TopTwoIdentifier(), COINS, {"at": 10}, "a list"),
        (TopTwoIdentifier(), COINS, {"at": [0]}, "Each entry of at"),
        (TopTwoIdentifier(max_samples=5), COINS, {"at": [10]}, "past max_samples"),
        (TopTwoIdentifier(), FunctionArms(lambda a, rng: 0.5, 2), {"at": [10]}, "right answer"),
        (TopTwoIdentifier(), COINS, {"batch_size": "0%"}, "percentage"),
        (TopTwoIdentifier(), COINS, {"batch_size": "nan%"}, "percentage"),
        (TopTwoIdentifier(), COINS, {"batch_size": 0.01}, "integer"),
        (TopTwoIdentifier(budget=9), COINS, {"batch_size": 5}, "not by budget"),
        (PairedRace(), TABLE, {"batch_size": 5}, "for identifiers"),
        (TopTwoIdentifier(family=Bounded(0, 0.5)), COINS, {"batch_size": 5}, "reward of arm"),
        (TopTwoIdentifier(family=Bounded(0, 0.5)), SKEWED, {"batch_size": 50}, "reward of arm"),
    ],
)
def test_bad_schedules_are_refused(estimator, env, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        simulate(estimator, env, 2, random_state=0, **options)


@pytest.mark.parametrize(
    ("env", "family"),
    [
        (COINS, None),
        (COINS, Bounded(-1, 2)),
        (SKEWED, None),
        (SKEWED, Quantile()),
        (GaussianArms([1, 0.7, 0.6], sigma=[1, 2, 1]), None),
        (GaussianArms([1, 0.7, 0.6]), Gaussian()),
        (PoissonArms([5, 4.4, 4]), None),
        (ExponentialArms([1, 0.75, 0.7]), None),
    ],
)
@pytest.mark.slow
def test_small_batches_take_about_as_many_samples_as_single_ones(env, family):
    identifier = TopTwoIdentifier(family=family, delta=0.1, epsilon=0.02)
    single, batched = (
        simulate(identifier, env, 300, batch_size=size, random_state=0) for size in (1, "2%")
    )
    assert batched.stopped.all()
    assert batched.summary()["error_rate"] < 0.1
    assert 0.9 < batched.n_samples.mean() / single.n_samples.mean() < 1.2


def test_runs_end_with_a_batch_and_keep_to_beta():
    runs = simulate(TopTwoIdentifier(), COINS, 20, batch_size=70, random_state=0)
    assert not (runs.n_samples % 70).any()
    fixed = TopTwoIdentifier(beta=0.7, stopping=None, max_samples=50_001)
    runs = simulate(fixed, BernoulliArms([0.9, 0.2, 0.1]), 100, batch_size="5%", random_state=0)
    assert runs.counts.sum(axis=1).tolist() == [50_001] * 100
    assert runs.counts[:, 0].mean() / 50_001 == pytest.approx(0.7, abs=0.015)


@pytest.mark.parametrize("env", [BernoulliArms([0.501, 0.5, 0.4]), GaussianArms([1e-3, 0, 0])])
@pytest.mark.parametrize("batch_size", ["1%", 200])
@pytest.mark.slow
def test_batches_keep_the_guarantee_on_near_ties(env, batch_size):
    identifier = TopTwoIdentifier(delta=0.2, max_samples=20_000)
    runs = simulate(identifier, env, 600, batch_size=batch_size, random_state=0)
    assert 0 < runs.summary()["error_rate"] < 0.2


@pytest.mark.thorough(quick=1)
@pytest.mark.parametrize("direction", ["maximize", "minimize"])
@pytest.mark.parametrize("n_arms", [3, 40])
def test_a_batch_gives_the_evidence_of_its_rewards_told_together(direction, n_arms):
    told = []

    def pull(arm, rng):
        told.append((arm, 3 + 2 * rng.choice([0, 1, rng.random() ** (9 + arm % 3)])))
        return told[-1][1]

    params = {"family": Bounded(3, 5), "delta": 1e-30, "direction": direction, "random_state": 0}
    batched, replayed = (TopTwoIdentifier(**params).start(n_arms) for _ in range(2))
    draws, rng = comparer_of(batched), np.random.default_rng(0)
    run = Run(draws.loop, CallableSource(lambda arm: pull(arm, rng), n_arms), rng, 300)
    for limit in range(300, 9000, 300):
        advance_all([run], limit, 60)
        replayed.tell(*zip(*told[-300:], strict=True))
        assert batched.statistic_ == pytest.approx(replayed.statistic_, rel=1e-8, abs=1e-8)
    np.testing.assert_allclose(batched.means_, replayed.means_, rtol=1e-13)
    np.testing.assert_allclose(batched.confidence_intervals(), replayed.confidence_intervals())


def run_in_even_batches(env, size, limit, rng, **params):
    test = SequentialTest(**{"family": env.family, "delta": 1e-300} | params).start(env.arms)
    run = Run(comparer_of(test).loop, env._compiled, rng, size, 0, False, [0.5, 0.5])
    assert advance_all([run], limit, 60)
    return test


@pytest.mark.parametrize("size", [6, 60, 6000])
@pytest.mark.parametrize("weights", [[500, 1, 500], [1] * 40, [900, *range(1, 30)], [1, 2, 900]])
def test_a_batch_from_a_table_is_a_multinomial_draw(weights, size):
    values, chances = np.linspace(0, 1, len(weights)), np.divide(weights, sum(weights))
    env, rng = EmpiricalArms([np.repeat(values, weights)] * 2), np.random.default_rng(0)
    counts = np.zeros((1000, len(values)))
    for row in counts:
        seen, times = comparer_of(run_in_even_batches(env, 2 * size, 2 * size, rng)).samples()[0]
        row[np.searchsorted(values, seen)] = times
    assert np.all(counts.sum(axis=1) == size)
    assert stats.chisquare(counts.sum(axis=0), counts.sum() * chances).pvalue > 0.001
    # A count's variance would be off if the values were not drawn independently.
    for some in slice(0, None, 2), slice(0, len(values) // 2):
        law = stats.binom(size, chances[some].sum())
        error = law.var() * np.sqrt((2 + law.stats("k")) / len(counts))
        assert counts[:, some].sum(axis=1).var() == pytest.approx(law.var(), abs=4 * error)


@pytest.mark.parametrize("family", [Bounded(0, 1), Bounded(0, 0.8, clip=True), Quantile(0.4)])
def test_counted_rewards_give_the_evidence_of_single_ones(family):
    rng = np.random.default_rng(0)
    env = EmpiricalArms([np.round(rng.beta(a, 3, 300), 2) for a in (2, 2.1)])
    batched = run_in_even_batches(env, 1000, 5000, rng, family=family)
    replayed = SequentialTest(family=family, delta=1e-300).start(2)
    for arm, (values, counts) in enumerate(comparer_of(batched).samples()):
        replayed.tell([arm] * 2500, np.repeat(values, counts.astype(int)))
    assert batched.statistic_ == pytest.approx(replayed.statistic_, rel=1e-8)
    np.testing.assert_allclose(batched.means_, replayed.means_, rtol=1e-13)
    np.testing.assert_allclose(batched.confidence_intervals(), replayed.confidence_intervals())


def test_a_batch_of_a_trillion_rewards_needs_room_only_for_its_values():
    env = EmpiricalArms([np.linspace(0, 1, 101)] * 2)
    found = run_in_even_batches(env, 10**12, 10**12, np.random.default_rng(0))
    assert found.n_samples_ == 10**12
    np.testing.assert_allclose(found.means_, 0.5, atol=2e-6)


def test_gaussian_tallies_have_the_sums_and_the_scatter_of_real_draws():
    env, rng, found = GaussianArms([2, 0], sigma=3), np.random.default_rng(0), []
    for _ in range(1500):
        draws = comparer_of(SequentialTest(family=Gaussian()).start(2))
        advance_all([Run(draws.loop, env._compiled, rng, 14, 0, True, [0.5, 0.5])], 14, 60)
        found.append([draws.means()[0], draws.get_state()["scatters"][0]])
    means, scatters = np.transpose(found)
    assert stats.kstest(means, stats.norm(2, 3 / 7**0.5).cdf).pvalue > 0.01
    assert stats.kstest(scatters / 9, stats.chi2(6).cdf).pvalue > 0.01


@pytest.mark.parametrize("length", [10**12, 10**30])
def test_too_many_budgets_are_refused_before_they_are_listed(length):
    with pytest.raises(ValueError, match="the limit of"):
        simulate(TopTwoIdentifier(), COINS, 1, at=range(length))
