"""Time this build against another: python tests/benchmarks/against.py OTHER DATA_FOLDER [WORD...].

OTHER is a folder that holds the other build's package. Each build runs in a process of its own,
and the two take turns.
"""

import os
import subprocess
import sys
import time

import numpy as np

import toptwo
from toptwo.envs import BernoulliArms

from instances import FIVE_COINS, Data, even_coins, graded_gaussians
from timing import ratio, rounds_between, seconds, whole_runs


def ask_and_tell(env, n_rounds=20_000):
    rng = np.random.default_rng(0)
    draws = {arm: [env.pull(arm, rng) for _ in range(500)] for arm in env.arms}

    def timing():
        live = toptwo.TopTwoIdentifier(family=env.family, delta=1e-300, random_state=0)
        live.start(env.arms)
        start = time.perf_counter()
        for turn in range(n_rounds):
            arm = live.ask()
            live.tell(arm, draws[arm][turn % 500])
        return (time.perf_counter() - start) / n_rounds

    return timing


def timings(data):
    maize, short = data.maize, BernoulliArms([0.8, 0.3])
    return {
        "default round": whole_runs(maize, 60),
        "default round, two coins": whole_runs(BernoulliArms([0.5, 0.45]), 30),
        "default round, five coins": whole_runs(FIVE_COINS, 100),
        "glr round": whole_runs(maize, 30, stopping="glr"),
        "IDS round": whole_runs(maize, 20, beta="ids"),
        "TS-TC round": whole_runs(maize, 15, leader="TS", challenger="TC"),
        "EB-RS round": whole_runs(maize, 60, challenger="RS"),
        "Track-and-Stop round": whole_runs(maize, 4, toptwo.TrackAndStopIdentifier),
        "LUCB round": whole_runs(maize, 2, toptwo.LUCBIdentifier),
        "DKM round": whole_runs(maize, 20, toptwo.DKMIdentifier),
        "uniform round": whole_runs(maize, 30, toptwo.UniformIdentifier),
        "round with 1,000 Gaussian arms": whole_runs(graded_gaussians(1000), 2),
        "TS round, 200 Bernoulli arms": rounds_between(even_coins(200), 0, 20_000, leader="TS"),
        "ask and tell": ask_and_tell(maize),
        "simulate, short runs": lambda: seconds(
            lambda: toptwo.simulate(toptwo.TopTwoIdentifier(), short, 2000, random_state=0)
        ),
    }


def serve(folder):
    works = timings(Data(folder))
    for name in sys.stdin:
        print(works[name.strip()](), flush=True)


def in_process(path, folder):
    """Return a function that has a build time one piece of work."""
    process = subprocess.Popen(
        [sys.executable, __file__, "--serve", folder],
        env=os.environ | {"PYTHONPATH": path},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )

    def timing(name):
        print(name, file=process.stdin, flush=True)
        return float(process.stdout.readline())

    return timing


def main(other, folder, *words):
    ours = in_process(os.path.dirname(toptwo.__path__[0]), folder)
    theirs = in_process(other, folder)
    print(f"{'work':35} this build's time / the other's")
    for name in timings(Data(folder)):
        if all(word in name for word in words):
            share, *_ = ratio(lambda n=name: ours(n), lambda n=name: theirs(n), 15)
            print(f"{name:35} {share:.2f}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    serve(sys.argv[2]) if sys.argv[1] == "--serve" else main(*sys.argv[1:])
