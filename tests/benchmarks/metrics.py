"""Print the customers that ratios and covariates need: python tests/benchmarks/metrics.py DATA.

CDNOW's customers are resampled, and one arm's spend gets a synthetic lift. It needs gbstats.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import toptwo
from toptwo._analysis.options.declared import Options, checked
from toptwo._data.results import Results
from toptwo._designs.judge import judge
from toptwo.families import Bounded

from timing import ratio

CUSTOMERS = pd.read_csv(Path(sys.argv[1], "cdnow_customers.csv"))
N_RUNS, MOST = 200, 150_000
LOOKS = np.unique(np.round(1000 * 1.08 ** np.arange(66)).astype(int) // 2 * 2)
SPEND = {"bounds": (0, 500)}
CASES = {
    "spend": (0.15, SPEND),
    "spend, with spend before": (0.15, SPEND | {"covariate": "c"}),
    "spend, with that shuffled": (0.15, SPEND | {"covariate": "c"}),
    "spend per order": (0.05, {"bounds": (0, 100), "per": "orders", "max_per": 20}),
}


def draw(name, lift, rng):
    """Return each customer's arm and result, and the weight or covariate."""
    pool = CUSTOMERS[CUSTOMERS.orders > 0] if "per" in name else CUSTOMERS
    rows, arms = pool.iloc[rng.integers(len(pool), size=MOST)], np.arange(MOST) % 2
    spend, orders = rows.spend.to_numpy() * (1 + lift * arms), rows.orders.to_numpy()
    if "per" in name:
        return arms, (spend / orders).clip(0, 100), orders.clip(0, 20) / 20
    before = rows.spend_before.to_numpy().clip(0, 500)
    return arms, spend.clip(0, 500), rng.permutation(before) if "shuffled" in name else before


def ours_stops(options, arms, results, other):
    columns = (
        {"weight": other} if options.per else {"covariate": other} if options.covariate else {}
    )
    rows = Results.of(arms, results, **columns)
    return judge(rows, ["a", "b"], {"family": Bounded(*options.bounds)}).stopped


def theirs(options, arms, results, other):
    from gbstats.frequentist.tests import SequentialConfig, SequentialTwoSidedTTest
    from gbstats.models import statistics as s

    def mean(x):
        return s.SampleMeanStatistic(n=len(x), sum=x.sum(), sum_squares=x @ x)

    found = []
    for x, y in ((results[arms == arm], other[arms == arm]) for arm in (0, 1)):
        if options.per:
            found.append(s.RatioStatistic(len(x), mean(x * y), mean(y), (x * y) @ y))
        elif options.covariate:
            found.append(s.RegressionAdjustedStatistic(len(x), mean(x), mean(y), x @ y, 0))
        else:
            found.append(mean(x))
    if options.covariate:
        found = [replace(each, theta=s.compute_theta(*found)) for each in found]
    config = SequentialConfig(difference_type="absolute", alpha=0.02)  # 0.01 on each side
    return SequentialTwoSidedTTest(*found, config).compute_result()


def theirs_stops(*arguments):
    low, high = theirs(*arguments).ci
    return not low <= 0 <= high


def first_stop(stops, name, lift, seed):
    options, columns = (
        Options(**checked(CASES[name][1])),
        draw(name, lift, np.random.default_rng(seed)),
    )
    looks = (n for n in LOOKS[LOOKS <= MOST] if stops(options, *(each[:n] for each in columns)))
    return next(looks, np.nan)


def row(name):
    cells = [name]
    for stops in ours_stops, theirs_stops:
        found = np.nan_to_num(
            [first_stop(stops, name, CASES[name][0], i) for i in range(N_RUNS)], nan=MOST
        )
        n_wrong = np.isfinite([first_stop(stops, name, 0, i) for i in range(N_RUNS // 2)]).sum()
        cells.append(f"{found.mean():,.0f} ({found.std() / N_RUNS**0.5:,.0f}) | {n_wrong}")
    options, columns = Options(**checked(CASES[name][1])), draw(name, 0.1, np.random.default_rng(0))
    arms, results, other = columns
    data = {"arm": arms, "reward": results * (20 * other if options.per else 1), "c": other}
    own = toptwo.analyze(data | {"orders": 20 * other}, **CASES[name][1]).estimates
    return (
        " | ".join(cells) + f" | {own[1] - own[0]:.6f} and {theirs(options, *columns).expected:.6f}"
    )


def margin_in_percent(n_arms):
    rng = np.random.default_rng(0)
    arms = np.arange(n := 60_000) % n_arms
    spend = rng.choice(CUSTOMERS.spend, n) * (1 + 0.5 * arms / n_arms)
    rows, options = {"arm": arms, "reward": spend}, SPEND | {"clip": True, "control": 0}

    def timing(within):
        start = time.process_time()
        str(toptwo.analyze(rows, **options, within=within))
        return time.process_time() - start

    found = ratio(lambda: timing("5%"), lambda: timing(0.05 * CUSTOMERS.spend.mean()))
    print(
        "A margin in percent / a plain one, {} arms: {:.2f} ({:.3f} s, {:.3f} s)".format(
            n_arms, *found
        )
    )


if __name__ == "__main__":
    for n_arms in 2, 30:
        margin_in_percent(n_arms)
    print("metric | toptwo, and its stops in 100 runs on equal arms | gbstats, and its | estimates")
    print(*Parallel(2, "multiprocessing")(delayed(row)(name) for name in CASES), sep="\n")
