import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit

from toptwo._core.families.bounded import BoundedStore
from toptwo._core.families.weighted import WeightedArms
from toptwo._core.stopping.matching import Matching
from toptwo._core.stopping.mixture import MixtureRule, RatioRule
from toptwo._core.thresholds import LogThreshold
from toptwo._model.families.bets import BOUNDED_BETS, RATIO_BETS
from toptwo.families import Bernoulli, Bounded, Exponential, Gaussian, Poisson

import reference
from helpers import AWKWARD, ENVS, draw, fit_columns

SIGMAS = 1.5, 0.5


def unit_samples(name, sizes, seed=0):
    """Return a family and two arms' samples, the higher mean first."""
    env, rng = ENVS[name], np.random.default_rng(seed)
    x, y = draw(env, "b", sizes[0], rng), draw(env, "a", sizes[1], rng)
    x, y = sorted([x, y], key=lambda samples: (samples.mean(), len(samples)), reverse=True)
    if name == "bounded":
        return Bounded(), (x + 3) / 10, (y + 3) / 10
    return Gaussian(SIGMAS) if name == "gaussian" else env.family, x, y


@pytest.mark.thorough(quick=6)
@pytest.mark.parametrize("epsilon", [0, 0.15])
@pytest.mark.parametrize("sizes", [(1, 1), (2, 300), (300, 2), (20, 20), (400, 400)])
@pytest.mark.parametrize("name", ENVS)
def test_statistic_matches_plain_numpy(name, sizes, epsilon):
    family, x, y = unit_samples(name, sizes)
    for sign, direction in (1, "maximize"), (-1, "minimize"):
        expected = reference.mixture_statistic(family, x, y, epsilon, SIGMAS, sign)
        found = fit_columns([x, y], family=family, epsilon=epsilon, direction=direction)
        assert found.statistic_ == pytest.approx(expected, abs=1e-7)
        assert found.statistic_ <= expected + 1e-11, "the minimum must be certified from below"
        assert found.p_value_ == pytest.approx(min(1, np.exp(-expected)), rel=1e-6)


@pytest.mark.parametrize(
    ("split", "expect"),
    [
        ((1, 1), None),
        ((9, 1), None),
        ((2, 3), (0.3, 0.36)),
        ((1, 1), (0.001, 0.00101)),
        ((9, 1), (0.01, 0.99)),
    ],
)
@pytest.mark.parametrize("rung", [-9, 0, 0.5, 3])
def test_the_minimum_at_a_join_between_pieces(rung, split, expect):
    u, odds = expit(rung * np.log(1.5) - np.log(split[1] / split[0])), split[1] / split[0]
    sizes = 6000 * np.array(split) // sum(split)
    gaps = 3 * np.sqrt(u * (1 - u) * sizes.prod() / 6000) * np.array([1, -1])
    x, y = (np.arange(n) < round(n * u + gap) for n, gap in zip(sizes, gaps, strict=True))
    slope = expect and (expect[1] - expect[0]) / (np.mean(expect) * (1 - np.mean(expect)))
    expected = reference.mixture_statistic(Bernoulli(), x, y, odds=odds, slope=slope)
    found = fit_columns([x, y], family=Bernoulli(), split=dict(enumerate(split)), expect=expect)
    assert expected - 1e-7 <= found.statistic_ <= expected + 1e-11


@pytest.mark.usefixtures("each_kernel")
@pytest.mark.parametrize("name", [name for name in AWKWARD if "huge" not in name])
@pytest.mark.thorough(quick=2)
def test_statistic_on_awkward_samples(name):
    for other in "all zero", "all one", "spread", "99% zeros", name:
        columns = [np.repeat(AWKWARD[n][0], np.array(AWKWARD[n][1], int)) for n in (name, other)]
        x, y = sorted(columns, key=np.mean, reverse=True)
        expected = reference.mixture_statistic(Bounded(), x, y)
        assert fit_columns([x, y]).statistic_ == pytest.approx(expected, abs=1e-7), other


def rule_on(arms, matched=0.8, cls=MixtureRule, level=np.inf):
    return cls(arms, LogThreshold(level), Matching(arms, matched, 0, 0, True, 1, None, None, 0))


def bounded_arms(x, y, bounds, sign=1):
    arms = BoundedStore(2, sign > 0, 0, BOUNDED_BETS, *bounds, False)
    arms.fill(np.repeat([0, 1], [len(x), len(y)]), np.append(x, y), np.ones(len(x) + len(y)))
    return arms


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("sizes", [(1, 1), (3, 200), (150, 100)])
@pytest.mark.parametrize(
    ("ratio", "shift", "bounds"),
    [(1.1, 0, (0, 1)), (0.7, 0, (2, 9)), (1.5, -2, (2, 9)), (0.01, 0, (0, 5)), (300, 0, (0, 5))],
)
def test_the_minimum_along_a_line_of_any_slope(ratio, shift, bounds, sizes, sign):
    rng = np.random.default_rng(0)
    x, y = (
        np.interp(rng.beta(a, 2, n), (0, 1), bounds) for a, n in zip((3, 1), sizes, strict=True)
    )
    expected = reference.ratio_statistic(x, y, ratio, shift, bounds, sign)
    found = rule_on(bounded_arms(x, y, bounds, sign)).log_evidence(*(0, 1)[::sign], shift, ratio)
    assert expected - 1e-7 * max(1, expected) <= found <= expected + 1e-10


def test_the_bounds_alone_decide_a_ratio_that_no_two_means_could_have():
    rule = rule_on(bounded_arms([2.0], [4.0], (2, 4)))
    assert rule.log_evidence(0, 1, ratio=2.01) == np.inf
    assert rule.log_evidence(0, 1, ratio=2) == rule.log_evidence(1, 0, ratio=0.5) == -np.inf


@pytest.mark.parametrize("sign", [1, -1])
def test_a_rule_for_ratios_takes_margins_as_their_logarithms(sign):
    rng, pair = np.random.default_rng(0), (0, 1)[::sign]
    x, y = rng.uniform(2, 9, (2, 200))
    expected = reference.ratio_statistic(x, y, 1.2, 0, (2, 9), sign)
    for level in expected - 1e-6, expected + 1e-9:
        rule = rule_on(bounded_arms(x, y, (2, 9), sign), cls=RatioRule, level=level)
        assert rule.certifies(*pair, np.log(1.2)) == (level < expected)
    assert rule.lead_in(*pair, np.log(1.2)) == pytest.approx((1.2 * x.mean() - y.mean()) / 7)


@pytest.mark.usefixtures("each_kernel")
@pytest.mark.parametrize(("ratio", "shift"), [(1, 0), (1, -0.1), (1.3, 0.05)])
@pytest.mark.parametrize("n", [2, 150])
def test_weighted_results_with_repeats(n, ratio, shift):
    rng = np.random.default_rng(0)
    results, counts = rng.beta([[3], [1]], 2, (2, n)), rng.integers(1, 4, (2, n))
    weights = rng.random((2, n)).round(1)
    arms = WeightedArms(list(zip(results, weights, counts, strict=True)), RATIO_BETS)
    x, y, *repeated = map(np.repeat, [*results, *weights], [*counts, *counts])
    expected = reference.ratio_statistic(x, y, ratio, shift, weights=repeated)
    found = rule_on(arms, 0.9).log_evidence(0, 1, shift, ratio)
    assert expected - 1e-7 <= found <= expected + 1e-10


@pytest.mark.parametrize("counts", [([0], [0]), ([3, 0], [0] * 9), ([0] * 9, [0])])
def test_poisson_arms_with_no_events(counts):
    expected = reference.mixture_statistic(Poisson(), *counts)
    assert fit_columns(counts, family=Poisson()).statistic_ == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("name", ENVS)
def test_intervals_invert_the_one_sided_mixtures(name):
    family, x, y = unit_samples(name, (60, 25))
    found = fit_columns([x, y], family=family, delta=0.05).confidence_intervals()
    ends = {"gaussian": (-99, 99), "poisson": (1e-9, 99), "exponential": (1e-9, 99)}
    for samples, sigma, interval in zip([x, y], SIGMAS, found, strict=True):
        for sign, end, bound in zip(
            [1, -1], ends.get(name, (1e-9, 1 - 1e-9)), interval, strict=True
        ):

            def excess(u, samples=samples, sign=sign, sigma=sigma):
                return reference.log_mixture(family, samples, u, sign, sigma) - np.log(2 * 2 / 0.05)

            assert bound == pytest.approx(brentq(excess, end, samples.mean()), abs=1e-8)
            assert excess(bound) >= -1e-12, "rounding must widen an interval"


def test_intervals_of_arms_at_a_bound_or_unseen():
    found = fit_columns([[5.0] * 9, [2.0] * 9, []], family=Bounded(2, 5)).confidence_intervals()
    assert (found[0, 1], found[1, 0], *found[2]) == (5, 2, 2, 5)
    assert found[0, 0] - 2 == pytest.approx(5 - found[1, 1])
    unseen = fit_columns([[1.0], []], family=Gaussian(1)).confidence_intervals()[1]
    assert unseen.tolist() == [-np.inf, np.inf]


def extreme_cases():
    """Yield families with two arms' values and counts, from faint evidence to overwhelming."""
    for excess in np.geomspace(0.01, 30, 40):
        for n, m in (10**8, 10**8), (10**10, 10**6), (10**6, 10**10):
            hits = [round(n * 1e-4 * (1 + excess)), round(m * 1e-4)]
            counts = [[hits[0], n - hits[0]], [hits[1], m - hits[1]]]
            for family in Bernoulli(), Bounded(), Poisson():
                yield family, [[1, 0], [1, 0]], counts
        for n, m in (1, 1), (3, 3), (10**8, 10**8), (10**9, 2), (2, 10**9):
            z, counts = 4 * excess * (1 / n + 1 / m) ** 0.5, [[n], [m]]
            yield Poisson(), [[round(1e6 + 1e3 * z)], [1e6]], counts
            yield Poisson(), [[round(1e12 + 1e6 * z)], [1e12]], counts
            yield Exponential(), [[np.exp(min(z, 100))], [1]], counts
            for sigmas in (1, 1), (1e-4, 1e3), (1e3, 1e-4):
                gap = 4 * excess * np.hypot(sigmas[0] / n**0.5, sigmas[1] / m**0.5)
                yield Gaussian(sigmas), [[gap], [0]], counts
        yield Poisson(), [[round(excess)], [1, 0]], [[1], [1, 10**14]]


def test_stops_wherever_glr_stops_with_room_to_spare():
    n_checked = 0
    for family, columns, counts in extreme_cases():
        glr = fit_columns(columns, counts, family=family, stopping="glr")
        if glr.statistic_ > 1.25 * glr.threshold_:
            n_checked += 1
            assert fit_columns(columns, counts, family=family).stopped_, (family, columns, counts)
    assert n_checked > 400
