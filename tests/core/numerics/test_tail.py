"""The compiled tail of the test at one look, against exact references."""

import math

import numpy as np
import pytest
from scipy import stats

from toptwo._core.numerics.tail import Block, log_tail

from reference import binomial_tail, exponential_race


def tail(values, counts, floor, **more):
    block = Block(np.array(values, float), np.array(counts, float))
    return math.exp(log_tail([(block, 1, 0)], floor, **more))


def assert_just_above(found, exact):
    assert exact <= found <= exact * (1 + 1e-8)


@pytest.mark.parametrize("trials", [1, 2, 5, 30, 1000, 10**6, 10**9])
@pytest.mark.parametrize("rate", [2.0**-27, 2.0**-10, 0.25, 0.5, 1 - 2.0**-7])
def test_results_of_0_and_1_give_the_binomial_tail(trials, rate):
    # The sum of a billion trials' terms is slow, so it starts only where they fall quickly.
    levels = [1e-30] if trials * rate * (1 - rate) > 1e6 else [0.9, 0.3, 0.01, 1e-8, 1e-30]
    mean, sd = trials * rate, math.sqrt(trials * rate * (1 - rate))
    for successes in {min(max(round(mean + sd * stats.norm.isf(x)), 1), trials) for x in levels}:
        found = tail([1 - rate, -rate], [successes, trials - successes], rate)
        assert_just_above(found, min(binomial_tail(successes, trials, rate), 1))


def awkward_terms(rng):
    size = int(rng.choice([1, 2, 3, 5, 12, 60, 300]))
    kind = rng.integers(4)
    if kind == 0:
        results = rng.random(size)
    elif kind == 1:
        results = rng.random(size) ** 12
    elif kind == 2:
        results = rng.choice([0, 1e-6, 0.01, 0.5, 1], size)
    else:
        results = 0.5 + 1e-4 * rng.standard_normal(size)
    bound = max(results.mean(), 1e-9) * rng.choice([1e-6, 0.1, 0.6, 0.9, 0.999, 1.1, 3])
    return results - bound, bound


def test_any_terms_agree_with_the_recursion():
    rng = np.random.default_rng(0)
    for _ in range(600):
        terms, floor = awkward_terms(rng)
        if (exact := exponential_race([*terms.tolist(), -floor])) > 1e-300:
            assert_just_above(tail(terms, np.ones(len(terms)), floor), min(exact, 1))


def test_two_blocks_are_scaled_and_moved():
    rng = np.random.default_rng(1)
    first, second = rng.random(200), rng.random(30) ** 3
    parts = [(Block(first, np.ones(200)), 1 / 200, 0.4), (Block(second, np.ones(30)), -1 / 30, 0.4)]
    terms = [*(first - 0.4) / 200, *(0.4 - second) / 30, -0.6 / 30]
    assert_just_above(math.exp(log_tail(parts, 0.6 / 30)), exponential_race(terms))


def test_power_sums_agree_with_the_binomial_tail_on_a_million_rows():
    results = np.repeat([0.0, 1.0], [747_000, 253_000])
    found = tail(results - 0.25, np.ones(len(results)), 0.25)
    assert_just_above(found, binomial_tail(253_000, 10**6, 0.25))


def test_a_bound_that_is_enough_is_still_above_the_tail():
    exact = binomial_tail(90, 100, 0.5)
    assert exact < tail([0.5, -0.5], [90, 10], 0.5, enough=-5) < math.exp(-5)


def test_the_edges():
    assert tail([0, -1], [3, 2], 1) == tail([0], [3], 0) == 1
    assert tail([1], [3], 0) < 1e-290
    assert tail([1], [1e9], 1) == 0
    with pytest.raises(ValueError, match="at least one value"):
        tail([], [], 1)
