"""With `clip`, each function gives what it gives for the clipped results."""

import numpy as np
import pytest

from toptwo import TopTwoIdentifier, kinf, optimal_allocation, simulate, transportation_cost
from toptwo._core.families.bounded import BoundedStore
from toptwo._core.families.quantile import QuantileStore
from toptwo.envs import EmpiricalArms
from toptwo.families import Bounded
from toptwo.goals import TopK

# The first arm's few large results make it the best, until they are clipped.
SAMPLES = [np.append(np.linspace(-0.2, 0.6, 40), [30] * 3), np.linspace(0, 1.5, 40), [0.1, 0.3]]


def as_env(samples):
    return EmpiricalArms(samples, bounds=(-1, 30))


@pytest.mark.parametrize(
    "function",
    [
        lambda samples, family: kinf(samples[0], 0.5, family=family),
        lambda samples, family: transportation_cost(samples[1], samples[0], family=family),
        lambda samples, family: optimal_allocation(as_env(samples), family=family).weights,
        lambda samples, family: (
            optimal_allocation(as_env(samples), family=family, goal=TopK(2)).weights
        ),
        lambda samples, family: (
            simulate(TopTwoIdentifier(family=family), as_env(samples), 2).lower_bound
        ),
    ],
)
def test_functions_of_samples(function):
    expected = function([np.clip(each, 0, 1) for each in SAMPLES], Bounded())
    assert np.all(expected > 0)
    assert function(SAMPLES, Bounded(clip=True)) == pytest.approx(expected)


@pytest.mark.parametrize(
    "store",
    [
        BoundedStore(1, True, 0, ((), ()), 0, 1, False),
        QuantileStore(1, True, 0, ((), ()), 0.5, True, 9),
    ],
)
def test_the_core_refuses_a_reward_that_its_caller_let_through(store):
    with pytest.raises(ValueError, match="outside what the family allows"):
        store.fill(np.zeros(1, np.intp), np.array([-1.0]), np.ones(1))
    assert store.get_counts() == [0]
