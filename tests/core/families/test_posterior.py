"""The TS leader and the RS challenger have the law of plain sampling, done here with NumPy."""

import pickle

import numpy as np
import pytest
from scipy import stats

from toptwo import TopTwoIdentifier
from toptwo.envs import BernoulliArms, PoissonArms
from toptwo.families import Bernoulli, Bounded, Exponential, Gaussian, Poisson

from helpers import comparer_of, fit_columns, never, run_to_cap

N_DRAWS = 40_000


def spread_like(shape, n, mean):
    values = stats.beta.ppf((np.arange(n) + 0.5) / n, shape, shape)
    return values * mean / values.mean()


def coins(heads, n):
    return np.arange(n) < heads


# In each, the first arm is clearly best and the last clearly worst, so that both directions tilt.
STATES = {
    "bounded": (
        Bounded(),
        [spread_like(2, 260, 0.5), spread_like(3, 40, 0.425), spread_like(1, 220, 0.405),
         np.round(spread_like(2, 60, 0.41), 1), spread_like(4, 210, 0.345)],
    ),
    "bernoulli": (
        Bernoulli(), [coins(42, 55), coins(10, 20), coins(30, 58), coins(5, 11), coins(9, 60)]
    ),
    "gaussian": (
        Gaussian([1, 2, 1, 0.5, 1]), [[1.0] * 30, [0.1] * 25, [0.3] * 20, [0.2] * 3, [-0.7] * 30]
    ),
    "poisson": (Poisson(), [[6] * 20, [4] * 3, [4, 5] * 15, [3] * 4, [2] * 20]),
    "exponential": (Exponential(), [[2.0] * 50, [1.0] * 12, [1.2] * 40, [0.9] * 9, [0.4] * 40]),
}  # fmt: skip


def plain_draws(family, samples, sigma, size, rng):
    n, total = len(samples), np.sum(samples)
    match family:
        case Bounded():
            values, counts = np.unique([*samples, 0, 1], return_counts=True)
            weights = rng.standard_gamma(counts, (size, len(counts)), np.float32)
            return weights @ values / weights.sum(axis=1)
        case Bernoulli():
            return rng.beta(1 + total, 1 + n - total, size)
        case Gaussian():
            return rng.normal(total / n, sigma / n**0.5, size)
        case Poisson():
            return rng.gamma(1 + total, 1 / n, size)
        case Exponential():
            return 1 / rng.gamma(n, 1 / total, size)


@pytest.fixture(scope="module", params=STATES)
def state(request):
    family, columns = STATES[request.param]
    rng, sigmas = np.random.default_rng(0), getattr(family, "sigma", [None] * 5)
    size = 100_000 if request.param == "bounded" else 400_000
    draws = [plain_draws(family, *arm, size, rng) for arm in zip(columns, sigmas, strict=True)]
    return family, columns, np.array(draws)


def start(state, direction, **params):
    family, columns, draws = state
    identifier = fit_columns(
        columns, cls=TopTwoIdentifier, family=family, stopping=never, direction=direction,
        random_state=0, **params,
    )  # fmt: skip
    posterior = family._posterior(comparer_of(identifier).arms)
    assert posterior.miss_bound(identifier.best_arm_) < 1, "the tilted path must be the one to run"
    winners = draws.argmax(axis=0) if direction == "maximize" else draws.argmin(axis=0)
    return identifier, np.bincount(winners, minlength=5)


def assert_same_law(found, expected):
    table = np.array([found, expected])
    assert np.count_nonzero(table.min(axis=0) > 20) >= 2
    assert stats.chi2_contingency(table[:, table.sum(axis=0) > 10]).pvalue > 1e-3, table


@pytest.mark.thorough(quick=2)
@pytest.mark.parametrize("direction", ["maximize", "minimize"])
def test_thompson_leader(state, direction):
    identifier, expected = start(state, direction, leader="TS", beta=1 - 1e-15)
    assert_same_law(np.bincount(identifier.ask(5 * N_DRAWS), minlength=5), expected)


@pytest.mark.thorough(quick=4)
@pytest.mark.usefixtures("each_kernel")
@pytest.mark.parametrize("direction", ["maximize", "minimize"])
def test_resampled_challenger(state, direction):
    identifier, expected = start(state, direction, challenger="RS", beta=1e-15)
    expected[identifier.best_arm_] = 0
    assert_same_law(np.bincount(identifier.ask(N_DRAWS // 4), minlength=5), expected)


@pytest.mark.thorough(quick=0)
def test_plain_path_and_unsorted_samples():
    rng = np.random.default_rng(0)
    columns = [rng.permutation(spread_like(2, 250, mean)) for mean in (0.45, 0.44, 0.43)]
    identifier = TopTwoIdentifier("TS", beta=1 - 1e-15, random_state=0).start(3)
    for arm, samples in enumerate(columns):
        identifier.tell([arm] * 245, samples[:245])
    identifier.cancel(identifier.ask())  # sorts what is there, and leaves the rest unsorted
    for arm, samples in enumerate(columns):
        identifier.tell([arm] * 5, samples[245:])
    draws = np.array([plain_draws(Bounded(), samples, None, N_DRAWS, rng) for samples in columns])
    assert_same_law(np.bincount(identifier.ask(N_DRAWS)), np.bincount(draws.argmax(axis=0)))


@pytest.mark.thorough(quick=0)
def test_sample_means_has_the_plain_law(state):
    family, columns, draws = state
    found = []

    def leader(view, rng):
        found.append(view.sample_means(rng))
        return 0

    fit_columns(
        columns, cls=TopTwoIdentifier, family=family, leader=leader, stopping=never, random_state=0
    ).ask(60_000)
    for ours, plain in zip(np.transpose(found), draws, strict=True):
        assert stats.ks_2samp(ours, plain).pvalue > 1e-3


def test_resampling_where_plain_draws_would_never_end():
    # W is near 900, so plain re-sampling would need 10^390 draws. The two rivals are alike.
    identifier = fit_columns(
        [[1, 0]] * 3, [[9000, 1000], [6600, 3400], [6600, 3400]], cls=TopTwoIdentifier,
        challenger="RS", beta=1e-15, stopping=never, random_state=0,
    )  # fmt: skip
    assert identifier.statistic_ > 800
    assert np.bincount(identifier.ask(600)) == pytest.approx([0, 300, 300], abs=45)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_thompson_sample_among_many_normal_arms(sign):
    rng = np.random.default_rng(0)
    sigmas, counts = rng.uniform(0.5, 2, 150), rng.integers(1, 4, 150)
    means = np.append(3.0, rng.normal(0, 0.3, 149))
    direction = "maximize" if sign > 0 else "minimize"
    live = TopTwoIdentifier("TS", beta=1 - 1e-12, family=Gaussian(sigmas), direction=direction)
    live.set_params(random_state=0).start(150).tell(
        np.repeat(range(150), counts), np.repeat(sign * means, counts)
    )
    found = np.bincount(live.ask(40_000), minlength=150)
    draws = rng.normal(means, sigmas / np.sqrt(counts), (40_000, 150))
    table = np.array([found, np.bincount(draws.argmax(axis=1), minlength=150)])
    is_common = table.sum(axis=0) >= 20
    table = np.column_stack([table[:, is_common], table[:, ~is_common].sum(axis=1)])
    assert stats.chi2_contingency(table).pvalue > 1e-3


def kinds_of_arm(family, sign):
    """Return four lists of samples, each of which often has the best draw among its copies."""
    if isinstance(family, Poisson | Exponential):
        counts = [4, 12, 60, 200]
        means = [10, 34, 58, 68] if sign > 0 else [10, 6, 4.3, 3.7]
        if isinstance(family, Poisson):
            means = [10, 12, 13.7, 14.3] if sign > 0 else [10, 8.5, 7.3, 6.9]
        return [
            np.diff(np.round(mean * np.arange(n + 1)))
            for mean, n in zip(means, counts, strict=True)
        ]
    kinds = [coins(1, 2), coins(8, 12), coins(53, 60), coins(188, 200)]
    if isinstance(family, Bounded):
        kinds = [each * np.linspace(0.85, 1, len(each)) for each in kinds]
    return kinds if sign > 0 else [1 - each for each in kinds]


@pytest.mark.thorough(quick=1)
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("family", [Bernoulli(), Bounded(), Poisson(), Exponential()])
def test_a_thompson_sample_among_many_other_arms(family, sign):
    """With so many arms alike, some draws have no arm past the level, and those matter too."""
    kinds, sizes = kinds_of_arm(family, sign), [100, 80, 40, 20]
    rng, owners = np.random.default_rng(0), np.repeat(range(4), sizes)
    live = fit_columns(
        [kinds[kind] for kind in owners], cls=TopTwoIdentifier,
        leader="TS", beta=1 - 1e-15, family=family, stopping=never, random_state=0,
        direction="maximize" if sign > 0 else "minimize",
    )  # fmt: skip
    found = np.bincount(owners[live.ask(N_DRAWS // 2)], minlength=4)
    # The chance of each kind's having the best draw, from one arm's distribution of each kind.
    draws = np.sort([sign * plain_draws(family, each, None, 400_000, rng) for each in kinds])
    below = [np.array([np.searchsorted(d, own) for d in draws]) / 400_000 for own in draws]
    chances = [
        sizes[kind] * np.mean(np.prod(below[kind].T ** (sizes - np.eye(4)[kind]), axis=1))
        for kind in range(4)
    ]
    assert found / found.sum() == pytest.approx(chances, abs=0.02)
    assert np.sort(chances)[-2] > 0.1


@pytest.mark.parametrize("family", [Bernoulli(), Bounded(), Poisson()])
def test_a_copy_among_many_arms_goes_on_alike(family):
    means = np.linspace(0.3, 0.6, 150)
    env = PoissonArms(20 * means) if family == Poisson() else BernoulliArms(means)
    live = run_to_cap(TopTwoIdentifier("TS", family=family, random_state=0), env, 1500)
    copy = pickle.loads(pickle.dumps(live))
    found, expected = (run_to_cap(each, env, 3000, resume=True).counts_ for each in (copy, live))
    assert np.array_equal(found, expected)
