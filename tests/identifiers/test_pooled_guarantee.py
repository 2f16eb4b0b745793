"""Ruling out for good, and the pool, where they are most likely to go wrong."""

import pytest

from toptwo.envs import BernoulliArms, EmpiricalArms

from hard_cases import best_is_lost, lost_to_adversary
from helpers import lower_threshold

pytestmark = pytest.mark.slow

DELTA = 0.2
INSTANCES = {
    **{f"{n} nearly tied": BernoulliArms([0.5 + 1e-9] + [0.5] * (n - 1)) for n in (2, 5, 50)},
    "a lottery against constants": EmpiricalArms([[0] * 49 + [1]] + [[0.0199]] * 4),
    "lotteries": EmpiricalArms([[0] * 19 + [1]] + [[0] * 9 + [0.499]] * 9),
}


@pytest.mark.parametrize("name", INSTANCES)
def test_the_best_arm_is_kept(name):
    assert best_is_lost(INSTANCES[name], DELTA, 200) <= DELTA


@pytest.mark.parametrize("n_arms", [3, 50])
def test_against_an_adversary(n_arms):
    assert lost_to_adversary(n_arms, DELTA, 100) <= DELTA


def test_a_pool_that_picks_its_arm_after_seeing_the_result_fails():
    assert lost_to_adversary(50, DELTA, 20, peeks=True) > DELTA


@pytest.mark.parametrize("name", INSTANCES)
def test_a_lower_threshold_fails(name, monkeypatch):
    lower_threshold(monkeypatch, by=3)
    assert best_is_lost(INSTANCES[name], DELTA, 200) > DELTA
