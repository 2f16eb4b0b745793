import copy

import numpy as np
import pytest

import toptwo
from toptwo import SequentialTest, TopTwoIdentifier
from toptwo.envs import BernoulliArms, EmpiricalArms
from toptwo.families import Bernoulli

import reference
from helpers import ENVS, IDENTIFIERS, comparer_of, make, observable, play

MANY = BernoulliArms(np.linspace(0.05, 0.7, 12))
COARSE = EmpiricalArms({"a": [0, 0.4, 0.9], "b": [0.3, 0.6, 1], "c": np.linspace(0, 0.6, 19)})


@pytest.mark.slow
@pytest.mark.parametrize(("epsilon", "sign"), [(0, 1), (0.05, -1)])
@pytest.mark.parametrize("name", ENVS)
def test_the_statistic_matches_a_high_precision_reference(name, epsilon, sign):
    env, rng = COARSE if name == "bounded" else ENVS[name], np.random.default_rng(1)
    sigmas = env.family.sigma if name == "gaussian" else dict.fromkeys("abc", 1)
    direction = "maximize" if sign > 0 else "minimize"
    test = SequentialTest(
        family=env.family, delta=1e-30, epsilon=epsilon, direction=direction, random_state=0
    )
    samples, pool = {arm: [] for arm in test.start(env.arms).arms_}, []
    for size in [1] * 20 + [9] * 6:
        arms, leader = rng.choice(env.arms, size).tolist(), test.best_arm_
        rewards = [np.ceil(4 * env.pull(arm, rng)) / 4 for arm in arms]
        if name == "bounded":
            rewards = [env.pull(arm, rng) for arm in arms]
        test.tell(arms, rewards)
        for arm, reward in zip(arms, rewards, strict=True):
            samples[arm].append(reward)
            pool += [(reward, sigmas[arm])] * (arm == leader)
    best = test.best_arm_
    expected = min(
        reference.pooled_statistic(
            env.family, samples[best], samples[arm], pool, 3, epsilon, sign,
            (sigmas[best], sigmas[arm], min(sigmas.values())),
        )
        for arm in samples.keys() - {best}
    )  # fmt: skip
    assert expected - 1e-7 <= test.statistic_ <= expected + 1e-12


@pytest.mark.thorough(quick=1)
@pytest.mark.parametrize("epsilon", [0, 0.03])
@pytest.mark.parametrize("size", [1, 5, 60])
def test_all_that_is_reported_agrees_with_the_verdict(size, epsilon):
    live = TopTwoIdentifier(delta=0.1, epsilon=epsilon, random_state=0).start(MANY.arms)
    rng, candidates, late = np.random.default_rng(0), set(MANY.arms), [0]
    while not live.stopped_:
        asked = live.ask(size)
        assert set(asked) <= candidates
        live.tell(late, [MANY.pull(arm, rng) for arm in late])
        assert live.best_arm_ in set(live.candidates_) <= candidates
        assert live.stopped_ == (live.statistic_ > live.threshold_) == (live.p_value_ <= 0.1)
        candidates, late = set(live.candidates_), asked
    assert len(candidates) == 1 or epsilon


@pytest.mark.parametrize("name", [name for name in IDENTIFIERS if "lucb" not in name])
def test_an_arm_that_is_out_stays_out(name):
    live = make(name).start(list("abc"))
    live.tell(list("abc") * 40, [0.5, 0.52, 0] * 40)
    live.tell(["c"] * 400, [1] * 400)
    assert (live.candidates_, live.best_arm_, live.counts_[2]) == (["a", "b"], "b", 440)
    assert "c" not in live.ask(50)


def test_a_callable_cannot_bring_an_arm_back():
    live = TopTwoIdentifier(lambda state, rng: 2, lambda state, leader, rng: 2, random_state=0)
    live.start(3).tell([0, 1, 2] * 40, [0.5, 0.52, 0] * 40)
    assert set(live.ask(50)) == {0, 1}


def test_looking_and_saving_change_nothing(tmp_path):
    plain = TopTwoIdentifier(random_state=0).start(MANY.arms)
    watched = copy.deepcopy(plain)
    for seed in range(16):
        assert play(plain, MANY, 150, seed) == play(watched, MANY, 150, seed)
        observable(watched)
        watched.save(tmp_path / "t")
        watched = toptwo.load(tmp_path / "t")
    assert observable(watched) == observable(plain)
    assert 1 < len(plain.candidates_) < 12


def test_a_log_and_two_arms_have_no_pool():
    for found in SequentialTest().fit([0, 1, 2], [0, 1, 1]), SequentialTest().start(2):
        assert comparer_of(found).weighting.pool == 0


@pytest.mark.thorough(quick=1)
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("n_own", [100, 400])
def test_the_default_rule_with_many_arms_against_a_grid(sign, n_own):
    coin, direction = Bernoulli(), "maximize" if sign > 0 else "minimize"
    own, rival = (np.arange(n) < share * n for n, share in [(n_own, 0.7), (100, 0.4)])
    own, rival = (each if sign > 0 else ~each for each in (own, rival))
    live = TopTwoIdentifier(family=coin, delta=1e-300, direction=direction).start(12)
    live.tell(range(12), [own[0]] + [rival[-1]] * 11)
    arms = np.repeat(np.arange(12), [n_own - 1] + [99] * 11)
    live.tell(arms, np.concatenate([own[1:], *[rival[:-1]] * 11]) * 1.0)

    priors, matched = reference.bets(coin)[1], 0.8 / 11**0.1

    def evidence(u):
        leader, pool, other = (
            np.exp(reference.log_wealths(coin, x * 1.0, u, role, 1))
            for x, role in [(own, sign), (own[1:], sign), (rival, -sign)]
        )
        high, low = (0.05 * leader + 0.95 * 11 * pool, other)[::sign]
        k = np.floor(np.log(u / (1 - u) / 1.15**sign) / np.log(1.5))
        bands = map(reference.one_band, (k - 2, k + 1) if sign > 0 else (k, k + 3))
        return np.log(
            high @ ((1 - matched) * np.outer(priors, priors) + matched * sum(bands) / 2) @ low
        )

    expected = min(map(evidence, np.linspace(0.3, 0.7, 2001)))
    assert expected - 5e-3 <= live.statistic_ <= expected + 1e-9
