"""The shortcuts change nothing: the same arms and the same stop as solving every pair."""

import numpy as np
import pytest

from toptwo import LUCBIdentifier, TopTwoIdentifier
from toptwo.envs import BernoulliArms, EmpiricalArms, ExponentialArms, GaussianArms, PoissonArms

from helpers import ENVS, play, run_to_cap

rng = np.random.default_rng(0)
INSTANCES = ENVS | {
    "many ratings": EmpiricalArms(
        [rng.binomial(2, p, 30) + 1 for p in np.append([0.9, 0.02], rng.uniform(0.2, 0.6, 68))],
        bounds=(1, 3),
    ),
    "many scores": EmpiricalArms([rng.beta(shape, 1, 99) for shape in np.geomspace(0.1, 9, 35)]),
    "constants": EmpiricalArms([[0.5], [0.3], [0.3], [0.0], [0.0], [0.7]]),
    "many coins": BernoulliArms([0.9, 0.05, *[0.5] * 40]),
    "many normals": GaussianArms(1e6 + np.append([2, -2], rng.uniform(-0.9, 0.9, 60))),
    "many counts": PoissonArms(np.append([6, 0.1], rng.uniform(1, 3, 40))),
    "many waits": ExponentialArms(np.append([9, 0.2], rng.uniform(1, 3, 33))),
}


class PlainTopTwo(TopTwoIdentifier):
    _exhaustive = True


class PlainLUCB(LUCBIdentifier):
    _exhaustive = True


@pytest.mark.thorough(quick=8)
@pytest.mark.parametrize(
    "params",
    [
        {"stopping": "glr"},
        {"stopping": "mixture"},
        {"stopping": "mixture", "direction": "minimize", "epsilon": 0.05},
        {"stopping": "gk16", "challenger": "TC", "direction": "minimize"},
        {"stopping": "gk16", "leader": "TS", "epsilon": 0.05},
        {"stopping": "gk16", "beta": "ids"},
    ],
    ids=lambda params: "-".join(map(str, params.values())),
)
@pytest.mark.parametrize("name", INSTANCES)
def test_same_arms_and_same_stop(name, params):
    env = INSTANCES[name]
    n_rounds = 600 if len(env.arms) > 10 and params["stopping"] == "mixture" else 3000
    fast, plain = (
        cls(family=env.family, delta=0.1, random_state=3, **params).start(env.arms)
        for cls in (TopTwoIdentifier, PlainTopTwo)
    )
    assert play(fast, env, n_rounds) == play(plain, env, n_rounds)
    assert fast.stopped_ == plain.stopped_


@pytest.mark.usefixtures("each_kernel")
@pytest.mark.parametrize("name", ["bounded", "many ratings", "many normals"])
def test_same_batches_with_pending_pulls(name):
    env, asked = INSTANCES[name], []
    for cls in TopTwoIdentifier, PlainTopTwo:
        identifier = cls(family=env.family, stopping="glr", delta=1e-99, random_state=0)
        identifier.start(env.arms)
        rng, batches = np.random.default_rng(0), [identifier.ask(80)]
        for _ in range(12):
            batches.append(identifier.ask(80))
            identifier.cancel(batches[-2][:5])
            identifier.tell(batches[-2][5:], [env.pull(arm, rng) for arm in batches[-2][5:]])
        asked.append(batches)
    assert asked[0] == asked[1]


@pytest.mark.parametrize("index", ["kinf", "kl"])
@pytest.mark.parametrize("name", ENVS)
def test_lucb_stops_at_the_same_round(name, index):
    fast, plain = (
        run_to_cap(cls(index, stopping="gk16", random_state=0), ENVS[name], 10**4)
        for cls in (LUCBIdentifier, PlainLUCB)
    )
    assert fast.stopped_
    assert fast.counts_.tolist() == plain.counts_.tolist()


@pytest.mark.thorough(quick=0)
def test_ties_are_broken_uniformly():
    # Arms 0 and 1 tie as leaders. Against them, so do arms 2 to 4, with the lowest count.
    rows, rewards = [0] * 50 + [1] * 50 + [2, 3, 4], [0.6] * 100 + [0.5] * 3
    rules = (TopTwoIdentifier(beta=0.5, random_state=seed) for seed in range(1200))
    asked = [rule.fit(rows, rewards).ask() for rule in rules]
    assert np.bincount(asked) == pytest.approx([300, 300, 200, 200, 200], abs=50)
