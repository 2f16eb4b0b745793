"""Print how often the guarantee fails on the hard cases: python tests/benchmarks/guarantee.py."""

import sys
from pathlib import Path

from joblib import Parallel, delayed

sys.path.append(str(Path(__file__).parents[1]))

from hard_cases import CASES, interval_misses, lost_candidates, wrong_stops
from helpers import TIED

N_RUNS = 2000


def measurements(delta):
    for name in CASES:
        yield f"wrong stops: {name}", delayed(wrong_stops)(name, delta, N_RUNS, "mixture", 3000)
    for family, env in TIED.items():
        yield f"best arm ruled out: {family}", delayed(lost_candidates)(env, delta, N_RUNS, 60)
        yield f"an interval misses: {family}", delayed(interval_misses)(env, delta, N_RUNS, 60)


if __name__ == "__main__":
    for delta in 0.1, 0.3:
        names, tasks = zip(*measurements(delta), strict=True)
        for name, rate in zip(names, Parallel(-1)(tasks), strict=True):
            print(f"delta = {delta}, {N_RUNS} runs, {name}: {rate:.2%}", flush=True)
