"""Print how time grows with the arms: python tests/benchmarks/scaling.py."""

import warnings

import numpy as np

from toptwo import LUCBIdentifier, TopTwoIdentifier, UniformIdentifier
from toptwo.envs import BernoulliArms, ExponentialArms

from instances import graded_gaussians
from timing import ratio, seconds


def a_round(identifier, env, n_rounds=100_000):
    identifier = identifier.set_params(delta=1e-300, max_samples=n_rounds, random_state=0)
    return lambda: seconds(lambda: identifier.fit_stream(env)) / identifier.n_samples_


def graded_waits(n_arms):
    return ExponentialArms(1 + graded_gaussians(n_arms).means)


def uniform_coins(n_arms):
    env = BernoulliArms(np.linspace(0.3, 0.7, n_arms))
    return seconds(lambda: UniformIdentifier(max_samples=3 * n_arms).fit_stream(env))


def first_batch(n_arms):
    live, rewards = TopTwoIdentifier(random_state=0), np.random.default_rng(0).random(5 * n_arms)
    live.start(n_arms).tell(np.tile(np.arange(n_arms), 5), rewards)
    return seconds(lambda: live.ask(1000))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name, identifier, make in [
        ("EB-TCI", TopTwoIdentifier(), graded_gaussians),
        ("TS-TC", TopTwoIdentifier("TS", "TC"), graded_gaussians),
        ("LUCB", LUCBIdentifier(), graded_gaussians),
        ("EB-TCI, exponential", TopTwoIdentifier(), graded_waits),
        ("TS-TC, exponential", TopTwoIdentifier("TS", "TC"), graded_waits),
    ]:
        growth, *_ = ratio(a_round(identifier, make(1000)), a_round(identifier, make(10)), 3)
        print(f"{name}: a round at 1,000 arms / 10: {growth:.1f}", flush=True)
    for work in uniform_coins, first_batch:
        growth, time, _ = ratio(lambda w=work: w(100_000), lambda w=work: w(10_000), 1)
        print(f"{work.__name__}: 100,000 arms / 10,000: {growth:.1f} ({time:.2f} s)", flush=True)
