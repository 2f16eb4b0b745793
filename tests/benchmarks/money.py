"""Print what answers cost: python tests/benchmarks/money.py DATA_FOLDER."""

import asyncio
import sys
import threading
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from toptwo import PairedRace, TopTwoIdentifier, UndecidedWarning, simulate
from toptwo.envs import GaussianArms, Result, ScoreFunction, ScoreTable
from toptwo.goals import Cheapest

from samples import mean
from timing import seconds

MARGINS = (0.05, 0.02), (0.10, 0.03), (0.15, 0.05)


def swebench(folder):
    rows = pd.read_csv(Path(folder, "swebench_costs.csv"))
    return [rows.pivot(index="task", columns="model", values=name) for name in ("resolved", "cost")]


def cheapest(scores, costs, n_runs=200):
    print(f"All cells cost {costs.sum().sum():,.0f}\nwithin | epsilon | dollars | wrong")
    for within, epsilon in MARGINS:
        race = PairedRace(goal=Cheapest(within), epsilon=epsilon)
        runs = simulate(race, ScoreTable(scores, costs=costs), n_runs, n_jobs=-1, random_state=0)
        print(within, epsilon, mean(runs.spent), np.sum(~(runs.correct & runs.stopped)), sep=" | ")


def in_flight(scores, costs, n_runs=12):
    async def call(arm, item):
        await asyncio.sleep(0)
        return Result(scores.at[item, arm], costs.at[item, arm])

    env, spent = ScoreFunction(call, list(scores), list(scores.index)), {1: [], 16: []}
    for n_jobs, found in spent.items():
        for seed in range(n_runs):
            race = PairedRace(
                goal=Cheapest(0.1), epsilon=0.03, prices=costs.mean().to_dict(), random_state=seed
            )
            found.append(race.fit_stream(env, n_jobs=n_jobs).spent_)
    print(f"16 calls in flight cost {np.mean(spent[16]) / np.mean(spent[1]):.3f} of one's money")


def two_prices(n_runs=2000):
    env, prices = GaussianArms([0.2, 0]), np.array([1, 100])
    minded, ignored = (
        simulate(TopTwoIdentifier(prices=each), env, n_runs, random_state=0).counts @ prices
        for each in (dict(enumerate(prices)), None)
    )
    print(f"Two arms priced 1 and 100 cost {minded.mean() / ignored.mean():.3f} of an even split")


def awaited():
    n_threads = []

    async def call(arm, item):
        n_threads.append(threading.active_count())
        await asyncio.sleep(0.05)
        return item % 2

    def each_call(n_jobs, n_calls):
        race, env = PairedRace(max_samples=n_calls), ScoreFunction(call, 2, 100_000)
        with warnings.catch_warnings(action="ignore", category=UndecidedWarning):
            return seconds(lambda: race.fit_stream(env, n_jobs=n_jobs)) / n_calls

    speed = each_call(1, 40) / each_call(200, 8000)
    print(f"200 awaited calls are {speed:.0f} times as fast as one, on {max(n_threads)} threads")


if __name__ == "__main__":
    tables = swebench(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
    cheapest(*tables)
    two_prices()
    in_flight(*tables)
    awaited()
