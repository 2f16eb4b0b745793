"""Print the samples that two-arm tests take: python tests/benchmarks/ab_tests.py [RUNS].

With the package gbstats 0.8 installed, GrowthBook's sequential test is run beside them.
"""

import importlib.util
import sys

import numpy as np

from toptwo import (
    FixedAllocationIdentifier,
    PeriodRace,
    SequentialTest,
    UniformIdentifier,
    simulate,
)
from toptwo.envs import BernoulliArms, GaussianArms
from toptwo.families import Bernoulli

from samples import mean, samples

ROWS = [
    (BernoulliArms([0.03, 0.033]), 0.025),
    (BernoulliArms([0.19, 0.2]), 0.01),
    (BernoulliArms([0.5, 0.6]), 0.01),
    (GaussianArms([0, 0.1]), 0.01),
]


def even_splits(n_runs):
    print("means | delta | plain | expecting the effect | half of it | twice it")
    for env, delta in ROWS:
        a, b = env.means
        expectations = None, *((a, a + times * (b - a)) for times in (1, 0.5, 2))
        found = (
            mean(samples(UniformIdentifier(delta=delta, expect=each), env, n_runs))
            for each in expectations
        )
        print(env.means, delta, *found, sep=" | ", flush=True)


def looks(rates, shares, size, stops, seed):
    """Return the visitors up to the first look at which `stops(wins, counts)`, or infinity."""
    rng, wins, counts = np.random.default_rng(seed), np.zeros(2), np.zeros(2)
    for _ in range(400):
        counts += (new := rng.multinomial(size, shares))
        wins += rng.binomial(new, rates)
        if stops(wins, counts):
            return counts.sum()
    return np.inf


def ours(**params):
    test = SequentialTest(family=Bernoulli(), delta=0.025, **params)
    return lambda wins, counts: test.fit_summary([0, 1], wins / counts, counts=counts).stopped_


def growthbook(tuning):
    from gbstats.frequentist.tests import SequentialConfig, SequentialTwoSidedTTest
    from gbstats.models.statistics import ProportionStatistic

    # Two sides at 0.05 make one at 0.025.
    config = SequentialConfig(
        alpha=0.05, difference_type="absolute", sequential_tuning_parameter=tuning
    )

    def stops(wins, counts):
        a, b = (ProportionStatistic(n=int(n), sum=w) for w, n in zip(wins, counts, strict=True))
        low, high = SequentialTwoSidedTTest(a, b, config).compute_result().ci
        return low > 0 or high < 0

    return stops


def uneven_splits_and_periods(n_runs):
    (env, delta), n_runs = ROWS[0], n_runs // 5
    print(f"\nThe first row, {n_runs} runs")
    for name, split in ("undeclared", None), ("declared", {0: 9, 1: 1}):
        found = [looks(env.means, [0.9, 0.1], 10_000, ours(split=split), s) for s in range(n_runs)]
        print(f"90/10, {name}, a look every 10,000", mean(found), sep=" | ")
    fixed = FixedAllocationIdentifier([9, 1], delta=delta)
    print("90/10, FixedAllocationIdentifier", mean(samples(fixed, env, n_runs)), sep=" | ")
    for expect in None, (0.03, 0.033):
        race = PeriodRace(delta=delta, expect=expect)
        runs = simulate(race, env, 5 * n_runs, period_size=10_000, n_jobs=-1, random_state=0)
        print(f"PeriodRace, 10,000 a day, expect={expect}", mean(runs.n_samples), sep=" | ")


def beside_growthbook(n_runs):
    print("\nThe first row, a look every 5,000 | visitors | equal arms stopped by 2 million")
    tests = {"toptwo": ours(), "toptwo with expect": ours(expect=(0.03, 0.033))}
    tests |= {"gbstats": growthbook(5000), "gbstats, tuned to 100,000": growthbook(100_000)}
    for name, stops in tests.items():
        found, equal = (
            [looks(rates, [0.5, 0.5], 5000, stops, seed) for seed in range(n_runs // 5)]
            for rates in ([0.03, 0.033], [0.03, 0.03])
        )
        print(name, mean(found), f"{np.isfinite(equal).sum()} of {len(equal)}", sep=" | ")


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    even_splits(runs)
    uneven_splits_and_periods(runs)
    if importlib.util.find_spec("gbstats"):
        beside_growthbook(runs)
