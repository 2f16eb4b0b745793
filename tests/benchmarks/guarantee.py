"""Print how often the guarantee fails on the hard cases: python tests/benchmarks/guarantee.py."""

import sys
from itertools import product
from pathlib import Path

from joblib import Parallel, delayed

from toptwo import PairedRace, PeriodRace, SequentialTest, TopTwoIdentifier

sys.path.append(str(Path(__file__).parents[1]))

import hard_cases
from hard_cases import CASES, interval_misses, lost_candidates, wrong_stops
from helpers import TIED

N_RUNS = 2000


def measurements(delta):
    for name in CASES:
        yield f"wrong stops: {name}", delayed(wrong_stops)(name, delta, N_RUNS, "mixture", 3000)
    for family, env in TIED.items():
        yield f"best arm ruled out: {family}", delayed(lost_candidates)(env, delta, N_RUNS, 60)
        yield f"an interval misses: {family}", delayed(interval_misses)(env, delta, N_RUNS, 60)


def options(delta, n_runs=300):
    for name, expect in product(hard_cases.EXPECTING, hard_cases.EXPECTATIONS):
        task = delayed(wrong_stops)(name, delta, n_runs, "mixture", 3000, expect=expect)
        yield f"expect={expect}: {name}", task
    for case in product(hard_cases.QUANTILE_CASES, ["maximize", "minimize"]):
        yield f"quantiles: {case}", delayed(hard_cases.wrong_quantiles)(*case, delta, n_runs)
    for name, cls in product(hard_cases.CHEAPEST_CASES, [PairedRace, TopTwoIdentifier]):
        task = delayed(hard_cases.wrong_cheapest)(name, cls, delta, n_runs)
        yield f"Cheapest, {cls.__name__}: {name}", task
    for cls in SequentialTest, PairedRace, PeriodRace:
        task = delayed(hard_cases.behind_bounds_fail)(cls, delta, n_runs)
        yield f"an arm is further behind than its bound: {cls.__name__}", task


if __name__ == "__main__":
    for part, delta in (measurements, 0.1), (measurements, 0.3), (options, 0.2):
        names, tasks = zip(*part(delta), strict=True)
        for name, rate in zip(names, Parallel(-1)(tasks), strict=True):
            print(f"delta = {delta}, {name}: {rate:.2%}", flush=True)
    error, _ = hard_cases.wrong_over_every_order(0.2)
    print(f"delta = 0.2, Cheapest, over every order of a tiny pool: {error:.2%}")
