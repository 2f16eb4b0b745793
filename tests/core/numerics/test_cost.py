from functools import cache
from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy.special import rel_entr

from toptwo import TopTwoIdentifier, transportation_cost
from toptwo._core.families.bounded import BoundedStore
from toptwo.envs import FunctionArms
from toptwo.families import Bernoulli, Bounded, Gaussian

import reference
from helpers import AWKWARD, ENVS, draw, fit_columns, never, run_to_cap


@pytest.mark.parametrize("solver", ["newton", "brent"])
def test_known_values(solver):
    x, y = [0.1, 0.4, 0.6, 0.8, 0.9, 1], [0, 0.2, 0.3, 0.3, 0.7]
    costs = [transportation_cost(x, y, epsilon=epsilon, solver=solver) for epsilon in (0, 0.1, 0.5)]
    assert costs == pytest.approx([1.774197077354, 2.774027842906, 9.005048850279], abs=1e-10)
    assert transportation_cost([0.7], [0.3], solver=solver) == pytest.approx(2 * np.log(1.4))
    assert transportation_cost(y, x, solver=solver) == transportation_cost(x, x, solver=solver) == 0


@cache
def awkward_case(first, second, epsilon):
    (x, x_counts), (y, y_counts) = sorted(
        [AWKWARD[first], AWKWARD[second]], key=lambda arm: -np.average(arm[0], weights=arm[1])
    )
    return [x, y], [x_counts, y_counts], reference.cost(x, y, epsilon, x_counts, y_counts)


@pytest.mark.thorough(quick=2)
@pytest.mark.usefixtures("each_kernel")
@pytest.mark.parametrize(("solver", "tolerance"), [("newton", 1e-8), ("brent", 1e-6)])
@pytest.mark.parametrize("epsilon", [0, 0.02, 0.7])
def test_every_pair_of_awkward_samples(epsilon, solver, tolerance):
    for names in combinations_with_replacement(AWKWARD, 2):
        columns, counts, expected = awkward_case(*names, epsilon)
        found = fit_columns(columns, counts, stopping="glr", epsilon=epsilon, solver=solver)
        assert found.statistic_ == pytest.approx(expected, rel=tolerance, abs=tolerance), names
        assert found.statistic_ <= expected + 1e-10 * max(1, expected), "a stop could come early"


SHAPES = {
    "spread": lambda arm, rng: rng.beta(2 + arm / 2, 2),
    "mostly zeros": lambda arm, rng: rng.random() * (rng.random() < 0.01 * (1 + arm)),
    "narrow": lambda arm, rng: 0.5 + 0.01 * arm + 1e-5 * rng.normal(),
    "piled": lambda arm, rng: rng.beta(0.05 * (1 + arm), 0.1),
}


@pytest.mark.usefixtures("each_kernel")
@pytest.mark.parametrize("shape", SHAPES)
def test_warm_starts_during_a_run(shape):
    seen, errors = [[], [], []], []

    def pull(arm, rng):
        seen[arm].append(SHAPES[shape](arm, rng))
        return seen[arm][-1]

    identifier, env = TopTwoIdentifier(stopping=never, random_state=0), FunctionArms(pull, 3)
    for n in 3, 4, 10, 40, 41, 200, 201, 900:
        best = run_to_cap(identifier, env, n, resume=True).best_arm_
        expected = min(reference.cost(seen[best], seen[arm]) for arm in {0, 1, 2} - {best})
        errors.append(abs(identifier.statistic_ - expected) / max(1, expected))
    assert max(errors) < 1e-8


@pytest.mark.parametrize("seed", range(20))
def test_reflection_units_and_monotonicity(seed):
    rng = np.random.default_rng(seed)
    x, y = (rng.beta(shape, 1, rng.integers(1, 80)) for shape in (2, 0.7))
    epsilon, low, width = rng.choice([0, 0.1]), rng.normal(), 10 ** rng.uniform(-2, 200)
    cost = transportation_cost(x, y, epsilon=epsilon)
    assert transportation_cost(1 - y, 1 - x, epsilon=epsilon) == pytest.approx(cost, abs=1e-9)
    assert transportation_cost(
        low + width * x, low + width * y, family=Bounded(low, low + width), epsilon=epsilon * width
    ) == pytest.approx(cost, abs=1e-8)
    doubled = transportation_cost(np.tile(x, 2), np.tile(y, 2), epsilon=epsilon)
    assert doubled == pytest.approx(2 * cost, abs=1e-9)
    assert transportation_cost(x, y, epsilon=epsilon + 0.05) >= cost
    assert transportation_cost(np.sqrt(x), y, epsilon=epsilon) >= cost
    assert transportation_cost(np.tile(x, 2), y, epsilon=epsilon) >= cost


@pytest.mark.parametrize("seed", range(40))
def test_bernoulli_is_bounded_on_zeros_and_ones(seed):
    rng = np.random.default_rng(seed)
    x, y = (rng.random(rng.integers(1, 50)) < rng.choice([0, 0.1, 0.5, 1]) for _ in range(2))
    for epsilon in 0, 1e-9, 0.05, 0.6:
        closed_form = transportation_cost(x, y, family=Bernoulli(), epsilon=epsilon)
        assert closed_form == pytest.approx(transportation_cost(x, y, epsilon=epsilon), abs=1e-9)


@pytest.mark.parametrize("epsilon", [0, 0.1, 0.9])
@pytest.mark.parametrize("sizes", [(1, 1), (3, 400), (400, 3), (60, 60)])
@pytest.mark.parametrize("name", ["bernoulli", "gaussian", "poisson", "exponential"])
def test_parametric_families(name, sizes, epsilon):
    env, rng = ENVS[name], np.random.default_rng(0)
    family = Gaussian([1.5, 0.5]) if name == "gaussian" else env.family
    x, y = draw(env, "b", sizes[0], rng), draw(env, "c", sizes[1], rng)
    expected = reference.parametric_cost(family, x, y, epsilon, (1.5, 0.5))
    found = transportation_cost(x, y, family=family, epsilon=epsilon)
    assert found == pytest.approx(expected, rel=1e-9, abs=1e-9)


def test_epsilon_as_large_as_the_range_is_refused():
    with pytest.raises(ValueError, match="epsilon.*less than the range of the means, 1, got 1"):
        transportation_cost([1], [0], epsilon=1)


@pytest.mark.parametrize("n", [1e3, 1e9, 2.0**51])
def test_lopsided_weights_on_any_number_of_samples(n):
    """The first guess is then past the pole of the light arm's logarithm."""
    store = BoundedStore(2, False, 0, ((), ()), 0, 1, False)
    store.fill(
        np.array([0, 0, 1, 1], np.intp),
        np.array([0.0, 1, 0, 1]),
        n * np.array([0.9, 0.1, 0.8, 0.2]),
    )
    u = np.linspace(0.1, 0.9, 400_001)[1:]
    sums = 10 * (rel_entr(0.1, u + 0.08) + rel_entr(0.9, 0.92 - u))
    sums += 2500 * (rel_entr(0.2, u) + rel_entr(0.8, 1 - u))
    assert sum(store.cost_parts(0, 1, 10, 2500, 0.08)) == pytest.approx(sums.min(), rel=1e-6)
