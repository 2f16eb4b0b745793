import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize_scalar

from toptwo import TopTwoIdentifier, TrackAndStopIdentifier, optimal_allocation
from toptwo.envs import (
    BernoulliArms,
    DistributionArms,
    EmpiricalArms,
    ExponentialArms,
    FunctionArms,
    GaussianArms,
    PoissonArms,
)
from toptwo.families import Bernoulli, Bounded, Poisson
from toptwo.goals import Cheapest

import reference
from helpers import ENVS, make, never, run_to_cap


@pytest.mark.parametrize("family", [None, Bounded()], ids=repr)
@pytest.mark.parametrize(
    ("means", "time", "weights"),
    [
        ([0.5, 0.45, 0.43, 0.4], 989.7921, [0.416524, 0.390264, 0.136223, 0.056989]),
        (
            [0.3, 0.21, 0.2, 0.19, 0.18],
            326.6421,
            [0.335885, 0.251499, 0.176632, 0.132417, 0.103567],
        ),
    ],
)
def test_known_values(means, time, weights, family):
    found = optimal_allocation(BernoulliArms(means), family=family)
    assert found.characteristic_time == pytest.approx(time, abs=1e-4)
    assert found.weights == pytest.approx(weights, abs=1e-6)
    assert found.lower_bound(0.1) == pytest.approx(time * 0.8 * np.log(9))


# The empirical arms, to maximise and to minimise.
COLUMNS = {
    1: [[0.2, 0.7, 0.9], [0, 0.6, 1], [0.39, 0.4]],
    -1: [[0.1, 0.3], [0, 0.6, 1], [0.39, 0.4]],
}


def plain_costs(env, sign):
    """Return W for real weights, with the first arm as the best."""

    def costs(arm, best_weight, weight):
        pair = [(0, best_weight), (arm, weight)][::sign]
        if isinstance(env, EmpiricalArms):
            (x, x_counts), (y, y_counts) = (
                (np.array(values), np.full(len(values), each / len(values)))
                for index, each in pair
                for values in [COLUMNS[sign][index]]
            )
            return reference.cost(x, y, 0, x_counts, y_counts)
        sigmas = getattr(env.family, "sigma", [1] * 3)
        return reference.minimum(
            lambda u: sum(
                each * reference.divergence(env.family, env.means[index], u, sigmas[index])
                for index, each in pair
            ),
            *sorted(env.means[[0, arm]]),
        )

    return costs


@pytest.mark.thorough(quick=1)
@pytest.mark.parametrize(
    ("env", "direction"),
    [
        (EmpiricalArms(COLUMNS[1]), "maximize"),
        (EmpiricalArms(COLUMNS[-1]), "minimize"),
        (GaussianArms([1, 0.5, -1], [1, 2, 3]), "maximize"),
        (PoissonArms([1, 2, 2.5]), "minimize"),
        (ExponentialArms([9, 2, 1]), "maximize"),
    ],
)
def test_against_a_plain_search(env, direction):
    costs = plain_costs(env, 1 if direction == "maximize" else -1)
    for beta in None, 0.3:
        found = optimal_allocation(env, beta=beta, direction=direction)
        time, weights = reference.characteristic_time(costs, beta or reference.best_beta(costs))
        assert found.characteristic_time == pytest.approx(time, rel=1e-7)
        assert found.weights == pytest.approx(weights, abs=1e-5)


def test_degenerate_arms():
    found = optimal_allocation(BernoulliArms([1, 0]))
    assert (*found.weights, found.characteristic_time) == pytest.approx([0.5, 0.5, 1 / np.log(2)])
    # The cost is beta log(0.9 / beta) + (1 - beta) log(0.2 / (1 - beta)), at most log(1.1).
    found = optimal_allocation(EmpiricalArms([[0.9], [0.8]]))
    assert found.characteristic_time == pytest.approx(1 / np.log(1.1))


def test_scipy_distributions():
    coins = DistributionArms([stats.bernoulli(0.6), stats.bernoulli(0.4), stats.bernoulli(0.3)])
    expected = optimal_allocation(BernoulliArms([0.6, 0.4, 0.3])).weights
    assert optimal_allocation(coins).weights == pytest.approx(expected, abs=1e-7)
    assert optimal_allocation(coins, family=Bernoulli()).weights == pytest.approx(expected)

    betas = [stats.beta(3, 2), stats.beta(2, 2)]
    grid = (np.arange(10**5) + 0.5) / 10**5
    expected = optimal_allocation(EmpiricalArms([beta.ppf(grid) for beta in betas]))
    found = optimal_allocation(DistributionArms(betas), random_state=0)
    assert found.characteristic_time == pytest.approx(expected.characteristic_time, rel=1e-3)


@pytest.mark.parametrize(
    ("env", "params", "message"),
    [
        (BernoulliArms({"a": 0.5, "b": 0.1, "c": 0.5}), {}, r"\['a', 'c'\] are tied"),
        (EmpiricalArms([[0.1, 0.2], [0.15]]), {}, "tied"),
        (DistributionArms([stats.beta(2, 2), stats.beta(5, 5)]), {}, "tied"),
        (FunctionArms(lambda arm, rng: 0, 2), {}, "not known"),
        (GaussianArms([0.2, 0.4]), {"family": Bounded()}, "not known to be bounded"),
        (GaussianArms([-1, 1]), {"family": Poisson()}, "cannot have arm 0's mean"),
        (ENVS["bounded"], {"family": Bounded()}, "within the bounds"),
        (ENVS["bounded"], {"beta": 1}, "beta must be"),
    ],
)
def test_errors(env, params, message):
    with pytest.raises(ValueError, match=message):
        optimal_allocation(env, **params)


@pytest.mark.parametrize("family", ENVS)
@pytest.mark.parametrize(
    ("name", "beta"), [("EB-TCI", 0.3), ("TS-TC", 0.6), ("ids", None), ("dkm", None)]
)
def test_proportions_approach_the_optimal_ones(name, beta, family):
    identifier = make(name, stopping="gk16", delta=1e-300, **({"beta": beta} if beta else {}))
    found = run_to_cap(identifier, ENVS[family], 10**5)
    expected = optimal_allocation(ENVS[family], beta=beta).weights
    assert found.counts_ / found.n_samples_ == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("family", ENVS)
def test_track_and_stop_tracks_the_oracle_of_its_samples(family):
    env = ENVS[family]
    found = run_to_cap(TrackAndStopIdentifier(stopping=never, random_state=0), env, 8000)
    assert found.counts_ / 8000 == pytest.approx(optimal_allocation(env).weights, abs=0.04)


def test_forced_exploration():
    env = BernoulliArms([0.9, 0.85, 0.01])
    counts = [
        run_to_cap(
            TopTwoIdentifier(stopping="glr", forced_exploration=alpha, random_state=0), env, 900
        ).counts_[2]
        for alpha in (None, 0.5)
    ]
    assert counts[0] < 20 < 29 <= counts[1] <= 30


def test_an_arm_that_needs_next_to_no_samples_gets_next_to_none():
    """The cheap arm is within the margin of the upper bound, so no rival can be too far ahead."""
    env, prices = BernoulliArms([0.9, 0.95, 0.2, 0.6]), {0: 1, 1: 50, 2: 2, 3: 2}
    found = optimal_allocation(env, goal=Cheapest(0.2), prices=prices)
    alone = 1 / stats.entropy([0.9, 0.1], [0.8, 0.2])  # the samples that show it to be above 0.8
    assert found.weights[0] == pytest.approx(1, abs=1e-3)
    assert found.characteristic_time == pytest.approx(alone, rel=1e-2)


@pytest.mark.thorough(quick=0)
def test_cheapest_among_many_arms_at_very_different_prices():
    rng = np.random.default_rng(0)
    for _ in range(10):
        env, prices = BernoulliArms(rng.random(120)), rng.choice([1e-9, 1, 2, 50], 120)
        found = optimal_allocation(env, goal=Cheapest(0.2), prices=dict(enumerate(prices)))
        assert found.weights.sum() == pytest.approx(1)
        assert found.characteristic_cost == pytest.approx(
            found.characteristic_time * (found.weights @ prices)
        )


@pytest.mark.parametrize("direction", ["maximize", "minimize"])
@pytest.mark.parametrize("prices", [None, {0: 1, 1: 3, 2: 2}])
@pytest.mark.parametrize(
    ("means", "sigmas"),
    [([1, 0.9, 0], [1, 1, 1]), ([1, 1, 0.5], [1, 2, 1]), ([1, 0.99, 0.7], [3, 0.1, 3])],
)
def test_with_an_epsilon_it_is_for_the_cheapest_right_answer(means, sigmas, prices, direction):
    means, noises = np.array(means), np.square(sigmas)
    costs = np.array(list(prices.values()) if prices else [1, 1, 1])

    def least_cost(answer):
        rivals = np.arange(3) != answer
        room = (means[answer] - means[rivals] + 0.2) ** 2 / 2

        def cost(own):  # given the variance of the answer's mean
            return costs[answer] * noises[answer] / own + (costs * noises)[rivals] @ (
                1 / (room - own)
            )

        options = {"xatol": 1e-12}
        return minimize_scalar(cost, bounds=(0, room.min()), method="bounded", options=options).fun

    env = GaussianArms(means * (1 if direction == "maximize" else -1), sigma=sigmas)
    found = optimal_allocation(env, epsilon=0.2, prices=prices, direction=direction)
    expected = min(map(least_cost, np.flatnonzero(means > 0.8)))
    assert found.characteristic_cost == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("means", [[0.5, 0.5], [0.97, 0.95], [0.05, 0.01]])
def test_bounded_arms_with_an_epsilon_agree_with_coins(means):
    coins = optimal_allocation(BernoulliArms(means), epsilon=0.1)
    samples = [np.arange(100) < round(100 * mean) for mean in means]
    bounded = optimal_allocation(EmpiricalArms(np.multiply(samples, 10.0), (0, 10)), epsilon=1)
    assert bounded.characteristic_time == pytest.approx(coins.characteristic_time, rel=1e-6)
