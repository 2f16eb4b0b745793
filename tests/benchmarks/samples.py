"""Print how many samples the rules take: python tests/benchmarks/samples.py DATA_FOLDER."""

import itertools
import sys
import time
from functools import partial

import numpy as np

from toptwo import (
    LUCBIdentifier,
    TopTwoIdentifier,
    TrackAndStopIdentifier,
    UniformIdentifier,
    optimal_allocation,
    simulate,
)
from toptwo.envs import BernoulliArms, ExponentialArms, GaussianArms, PoissonArms

from instances import FIVE_COINS, Data, graded_gaussians


def samples(identifier, env, n_runs):
    runs = simulate(identifier, env, n_runs, n_jobs=-1, random_state=0)
    if not runs.stopped.all():
        raise RuntimeError("A run reached the cap.")
    return runs.n_samples


def mean(values):
    return f"{np.mean(values):,.0f} ({np.std(values, ddof=1) / len(values) ** 0.5:,.0f})"


def ratio(first, second):
    """Return the ratio of two means over the same seeds, with its standard error."""
    value = np.mean(first) / np.mean(second)
    error = np.std(first - value * second, ddof=1) / len(first) ** 0.5 / np.mean(second)
    return f"{value:.3f} ({error:.3f})"


RULES = {
    "glr": partial(TopTwoIdentifier, stopping="glr"),
    "uniform": UniformIdentifier,
    "default": TopTwoIdentifier,
}


def main_table(data, names=RULES):
    print("delta = 0.01: instance | runs", *names, sep=" | ")
    for name, env, n_runs, epsilon in [
        ("maize, 7 arms", data.maize, 1000, 0),
        ("maize, 4 arms", data.maize_4, 300, 0),
        ("spend", data.read("hillstrom_spend.csv", (0, 499), "count"), 200, 0),
        ("language models", data.read("alpaca_eval_2.csv", (0, 1)), 1000, 0),
        ("captions 509", data.shuffled_captions(509), 1000, 0),
        ("6,645 captions, epsilon 0.2", data.shuffled_captions(520), 20, 0.2),
        ("one coin at .6 and 19 at .5", BernoulliArms([0.6] + [0.5] * 19), 1000, 0),
        ("Bernoulli .7 .6 .5 .4 .3", FIVE_COINS, 2000, 0),
        ("Gaussian 1 .8 .75 .7", GaussianArms([1, 0.8, 0.75, 0.7]), 2000, 0),
        ("Poisson 5 4.55 4.45 4.35", PoissonArms([5, 4.55, 4.45, 4.35]), 2000, 0),
        ("Exponential 1 .82 .78 .74", ExponentialArms([1, 0.82, 0.78, 0.74]), 2000, 0),
    ]:
        found = (samples(RULES[each](epsilon=epsilon), env, n_runs) for each in names)
        print(name, n_runs, *map(mean, found), sep=" | ", flush=True)


def six_pairs(data):
    print(f"\nMaize, glr, T* = {optimal_allocation(data.maize).characteristic_time:.3f}, 40 runs")
    for leader in "EB", "TS":
        for challenger in "TCI", "TC", "RS":
            identifier = TopTwoIdentifier(leader, challenger, stopping="glr")
            runs = simulate(identifier, data.maize, 40, n_jobs=-1, random_state=0)
            right = np.sum(runs.stopped & (runs.best_arm == "day147"))
            print(f"{leader}-{challenger} | {mean(runs.n_samples)} | {right} stopped on day147")


def many_arms():
    print("\n1,000 graded Gaussian arms, 20 runs")
    for leader, challenger, beta in ("EB", "TCI", 0.5), ("EB", "TCI", "auto"), ("TS", "TC", "auto"):
        found = samples(TopTwoIdentifier(leader, challenger, beta=beta), graded_gaussians(1000), 20)
        print(f"{leader}-{challenger}, beta {beta} | {mean(found)}")


def published_baselines():
    print("\ngk16, delta = 0.1, 3000 runs: ours | Garivier and Kaufmann (2016)")
    for means, figures in [
        ([0.5, 0.45, 0.43, 0.4], (4052, 8437)),
        ([0.3, 0.21, 0.2, 0.19, 0.18], (1406, 2716)),
    ]:
        for identifier, figure in zip(
            [TrackAndStopIdentifier(), LUCBIdentifier("kl")], figures, strict=True
        ):
            found = samples(
                identifier.set_params(stopping="gk16", delta=0.1), BernoulliArms(means), 3000
            )
            print(means, type(identifier).__name__, mean(found), figure, sep=" | ")


def in_batches(env, seed, late):
    """Return the samples paid for: all that were asked for, whether they came in time or not."""
    rng = np.random.default_rng([seed, 1])
    live, waiting = TopTwoIdentifier(family=env.family, random_state=seed).start(env.arms), []
    while not live.stopped_:
        waiting.append(live.ask(100))
        if len(waiting) > late:
            batch = waiting.pop(0)
            live.tell(batch, [env.pull(arm, rng) for arm in batch])
    return live.n_samples_ + live.pending_.sum()


def batches(data, n_runs=1000):
    single = samples(TopTwoIdentifier(), data.maize, n_runs)
    print(f"\nMaize, {n_runs} runs: one at a time | {mean(single)}")
    for name, late, goal in ("batches of 100", 0, 1.15), ("each a batch late", 1, 1.25):
        found = np.array([in_batches(data.maize, seed, late) for seed in range(n_runs)])
        print(name, mean(found), ratio(found, single), goal, sep=" | ")


def studies_in_batches(data):
    print('\nbatch_size="1%": instance | samples, as a ratio | speed, as a ratio')
    for name, env, n_runs in [
        ("Bernoulli .03 .033 .03", BernoulliArms([0.03, 0.033, 0.03]), 3000),
        ("maize, 4 arms", data.maize_4, 6000),
        ("spend", data.read("hillstrom_spend.csv", (0, 499), "count"), 1500),
    ]:
        # The two take turns, so that a change in the machine's speed meets both.
        sizes, seconds = {1: [], "1%": []}, {1: 0.0, "1%": 0.0}
        for seed, size in itertools.product(range(30), sizes):
            start = time.process_time()
            runs = simulate(
                TopTwoIdentifier(), env, n_runs // 30, random_state=seed, batch_size=size
            )
            seconds[size] += time.process_time() - start
            sizes[size] += runs.n_samples.tolist()
        more = ratio(*(np.array(sizes[size]) for size in ("1%", 1)))
        print(name, more, f"{seconds[1] / seconds['1%']:.1f}", sep=" | ", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    data = Data(sys.argv[1])
    main_table(data)
    six_pairs(data)
    many_arms()
    published_baselines()
    batches(data)
    studies_in_batches(data)
