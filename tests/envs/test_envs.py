import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from toptwo import TopTwoIdentifier
from toptwo.envs import (
    BernoulliArms,
    DistributionArms,
    EmpiricalArms,
    ExponentialArms,
    FunctionArms,
    GaussianArms,
    PoissonArms,
)
from toptwo.families import Bounded

from helpers import ENVS, draw, make, run_to_cap


@pytest.mark.parametrize(
    ("env", "law"),
    [
        (BernoulliArms([0.9, 0.3]), stats.bernoulli(0.3)),
        (GaussianArms([0, 5], [1, 2]), stats.norm(5, 2)),
        (PoissonArms([1, 30]), stats.poisson(30)),
        (ExponentialArms([1, 4]), stats.expon(scale=4)),
        (DistributionArms([stats.beta(1, 1), stats.beta(2, 5)]), stats.beta(2, 5)),
        (EmpiricalArms([[1], [0] * 90 + [1] + [2] * 9], (0, 2)), stats.rv_discrete(
            values=([0, 1, 2], [0.9, 0.01, 0.09]))),
    ],
)  # fmt: skip
def test_draws_follow_their_law(env, law):
    draws = draw(pickle.loads(pickle.dumps(env)), 1, 5000, np.random.default_rng(0))
    points = np.unique(draws)
    assert np.abs(stats.ecdf(draws).cdf.evaluate(points) - law.cdf(points)).max() < 0.025
    assert env.means[1] == pytest.approx(law.mean())


@pytest.mark.parametrize("family", ENVS)
def test_no_random_state_is_held(family):
    first, second = (draw(ENVS[family], "a", 50, np.random.default_rng(1)) for _ in range(2))
    assert first.tolist() == second.tolist()
    assert pickle.loads(pickle.dumps(ENVS[family])).arms == ["a", "b", "c"]


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame])
def test_empirical_arms_from_columns(container):
    env = EmpiricalArms(container({"x": [1, 3], "y": [4, 4]}), bounds=(0, 5))
    assert (env.arms, env.means.tolist(), env.family.high) == (["x", "y"], [2, 4], 5)


def test_an_overridden_pull_is_used():
    class Flipped(BernoulliArms):
        def pull(self, arm, rng):
            return 1 - super().pull(arm, rng)

    assert TopTwoIdentifier(random_state=0).fit_stream(Flipped([0.9, 0.1])).best_arm_ == 1


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: EmpiricalArms({}), ValueError, "At least two arms"),
        (lambda: EmpiricalArms({"a": [0.5], "b": []}), ValueError, "Arm 'b' is empty"),
        (lambda: EmpiricalArms({"a": [0.5], "b": [0, 2]}), ValueError, "Arm 'b', entry 1, is 2"),
        (lambda: EmpiricalArms([[0.5], [np.nan]]), ValueError, "Arm 1, entry 0, is nan"),
        (
            lambda: EmpiricalArms(pd.DataFrame([[0, 1]], columns=["a", "a"])),
            ValueError,
            "duplicate",
        ),
        (lambda: EmpiricalArms([[0], [1]], bounds=1), TypeError, "pair"),
        (lambda: BernoulliArms([0.5, 1.5]), ValueError, "arm 1 must be .* got 1.5"),
        (lambda: ExponentialArms([1, 0]), ValueError, "arm 1"),
        (lambda: GaussianArms([0, 1], sigma=[1, 1, 1]), ValueError, "3 values for 2 arms"),
        (lambda: PoissonArms({1.5: 1, 2: 1}), TypeError, "labels"),
        (lambda: DistributionArms([0.5, 0.5]), TypeError, "frozen"),
        (lambda: FunctionArms(None, 2), TypeError, "callable"),
        (lambda: FunctionArms(max, ["a", "a"]), ValueError, "duplicate label 'a'"),
        (
            lambda: ENVS["poisson"].pull("z", np.random.default_rng(0)),
            ValueError,
            "Unknown arm 'z'",
        ),
        (lambda: TopTwoIdentifier().fit_stream([0.5, 0.4]), TypeError, "env must have"),
    ],
)
def test_bad_input(build, error, message):
    with pytest.raises(error, match=message):
        build()


@pytest.mark.parametrize(
    "frozen",
    [
        stats.bernoulli(0.3, loc=0.9),
        stats.binom(2, 0.2, -0.5),
        stats.rv_discrete(values=([0.25, 1.5], [0.5, 0.5]))(loc=0.1),
        stats.rv_discrete(values=([0.25, 1.5], [0.5, 0.5])),
    ],
)
def test_discrete_draws_are_not_cut_to_integers(frozen):
    env = DistributionArms([frozen, frozen], Bounded(-1, 2))
    found = run_to_cap(make("uniform"), env, 4000)
    assert found.means_ == pytest.approx(env.means, abs=0.05)
    assert draw(env, 0, 600, np.random.default_rng(0)).mean() == pytest.approx(
        env.means[0], abs=0.1
    )


def test_a_table_of_rewards_outside_its_bounds_is_told_of_its_own_keyword():
    with pytest.raises(ValueError, match=r"Give bounds=\(LOW, HIGH\) that hold"):
        EmpiricalArms({"a": [3, 4], "b": [5, 6]})
