"""Print the figures of the tests at one look: python tests/benchmarks/one_look.py DATA [PART ...].

The parts are power, errors, planned_end, plans and speed. The real data are resampled, and the
lift of CDNOW's spend and the two classifiers are synthetic.
"""

import math
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import toptwo
from toptwo._data.groups import Groups
from toptwo._data.results import Results
from toptwo._designs.judge import judge
from toptwo.families import Bernoulli, Bounded, Gaussian
from toptwo.goals import BeatControl

FOLDER, N_RUNS, DELTA = Path(sys.argv[1]), 2000, 0.025
Z = stats.norm.isf(DELTA) + stats.norm.ppf(0.8)
MAIZE = [
    x.to_numpy(float) for _, x in pd.read_csv(FOLDER / "dssat_maize.csv").groupby("arm").reward
]
MAIL = {
    name: np.repeat(rows.reward.to_numpy(), rows["count"])
    for name, rows in pd.read_csv(FOLDER / "hillstrom_spend.csv").groupby("arm")
}
CUSTOMERS = pd.read_csv(FOLDER / "cdnow_customers.csv")
SPEND, BEFORE = CUSTOMERS.spend.to_numpy(), CUSTOMERS.spend_before.to_numpy().clip(0, 500)


def long(old, new, **more):
    arms = np.repeat([0, 1], [len(old), len(new)])
    return {"arm": arms, "reward": np.append(old, new), **more}


def welch(old, new):
    return stats.ttest_ind(new, old, equal_var=False, alternative="greater").pvalue


def rates(old, new, size):
    def draw(rng):
        wins = rng.binomial(size, [old, new])
        means = wins / size
        sds = np.sqrt(means * (1 - means) * size / (size - 1))
        both = means[1], sds[1], size, means[0], sds[0], size
        p = stats.ttest_ind_from_stats(*both, equal_var=False, alternative="greater").pvalue
        return {"arm": [0, 1], "wins": wins, "n": [size] * 2}, p

    return draw, {"successes": "wins", "trials": "n"}


def resampled(old, new, high, sizes=None):
    sizes = (
        sizes or [math.ceil(Z**2 * (old.var() + new.var()) / (new.mean() - old.mean()) ** 2)] * 2
    )

    def draw(rng):
        samples = rng.choice(old, sizes[0]), rng.choice(new, sizes[1])
        return long(*samples), welch(*samples)

    return draw, {"bounds": (0, high)}


def customers(has_covariate):
    def draw(rng):
        rows = rng.integers(len(SPEND), size=(2, 3500))
        spend, before = (SPEND[rows] * [[1], [1.15]]).clip(0, 500), BEFORE[rows]
        slope = np.polyfit(before.ravel(), spend.ravel(), 1)[0] if has_covariate else 0
        more = {"before": before.ravel()} if has_covariate else {}
        return long(*spend, **more), welch(*(spend - slope * before))

    return draw, {"bounds": (0, 500)} | ({"covariate": "before"} if has_covariate else {})


def gate(rng, size=1319):
    kinds = rng.choice(4, size, p=[0.02, 0.02, 0.78, 0.18])
    old, new = np.isin(kinds, [0, 2]) * 1.0, np.isin(kinds, [1, 2]) * 1.0
    p = stats.ttest_1samp(new - old, -0.02, alternative="greater").pvalue
    return long(old, new, item=np.tile(np.arange(size), 2)), p


def classifiers(rng, size=2000):
    """Three items in ten are positive. The F1 scores are 0.763 and 0.801."""
    truth = rng.random(size) < 0.3
    # Neither says yes, only the old one, only the new one, or both.
    if_positive = rng.choice(4, size, p=[0.13, 0.06, 0.11, 0.70])
    kinds = np.where(truth, if_positive, rng.choice(4, size, p=[0.86, 0.05, 0.04, 0.05]))
    said = np.array([kinds % 2, kinds // 2])
    hits, sizes = 2.0 * said * truth, said + 1.0 * truth
    scores = hits.sum(axis=1, keepdims=True) / sizes.sum(axis=1, keepdims=True)
    old, new = scores + (hits - scores * sizes) / sizes.mean(axis=1, keepdims=True)
    p = stats.ttest_rel(new, old, alternative="greater").pvalue  # the delta method
    return long(*hits, size=sizes.ravel(), item=np.tile(np.arange(size), 2)), p


def shares_found(draw, options, looks, n_runs=N_RUNS):
    """Return how often SciPy's test, and each look, finds the new arm better."""
    rng, options, found = np.random.default_rng(0), {"delta": DELTA, **options}, []
    for _ in range(n_runs):
        table, p = draw(rng)
        results = (toptwo.analyze(table, control=0, require=1, **options, **x) for x in looks)
        found.append([p <= options["delta"], *(each.exit_status == 0 for each in results)])
    return " | ".join(f"{share:.3f}" for share in np.mean(found, axis=0))


def power():
    paired = {"bounds": (0, 1), "paired_by": "item"}
    cases = {
        "rates .033 and .03": rates(0.03, 0.033, 53_000),
        "rates .6 and .5": rates(0.5, 0.6, 385),
        "rates .8 and .4": rates(0.4, 0.8, 20),
        "maize": resampled(*sorted([MAIZE[0], MAIZE[4]], key=np.mean), 10_000),
        "Hillstrom's spend": resampled(MAIL["No E-Mail"], MAIL["Mens E-Mail"], 499),
        "CDNOW's spend": customers(False),
        "CDNOW's spend, with the covariate": customers(True),
        "a paired gate": (gate, paired | {"within": 0.02, "delta": 0.01}),
    }
    print("power: SciPy | final | any look, used once")
    for name, case in cases.items():
        print(name, "|", shares_found(*case, [{"final": True}, {}]), flush=True)
    print("F1 |", shares_found(classifiers, paired | {"per": "size"}, [{"final": True}]))


def errors():
    print("false claims on equal arms: SciPy | final | final, with the Gaussian family")
    for name, pool in ("CDNOW", SPEND.clip(0, 500)), ("Hillstrom", MAIL["Mens E-Mail"]):
        for sizes in [10, 90], [90, 10], [200, 1800], [1000, 1000]:
            draw, bounds = resampled(pool, pool, 500, sizes)
            looks = [{"final": True, **bounds}, {"final": True, "family": "gaussian"}]
            print(name, sizes, "|", shares_found(draw, {}, looks), flush=True)


def follow(results_at, sizes, **parameters):
    """Look at each size, and at the last with `final`. Return whether arm 1 won, and the size."""
    parameters = {"delta": DELTA, "goal": BeatControl(0), "look": "early", **parameters}
    for size in sizes:
        if size == sizes[-1]:
            parameters["look"] = {"early": "last"}.get(parameters["look"], parameters["look"])
        found = judge(results_at(size), [0, 1], parameters)
        if found.stopped:
            break
    return found.stopped and found.answer() == [1], size


def growing_rates(rng, means, sizes):
    wins = rng.binomial(np.diff(sizes, prepend=0)[:, None] // 2, means).cumsum(axis=0)
    by_size = dict(zip(sizes, wins, strict=True))
    return lambda size: Results(
        np.array([0, 1, 0, 1]),
        np.array([1.0, 1, 0, 0]),
        np.append(by_size[size], size // 2 - by_size[size]).astype(float),
    )


def growing_rows(rng, pool, size, period):
    arms, values = np.arange(size) % period > 0, rng.choice(pool, size)
    return lambda size: Results.of(arms[:size], values[:size])


def planned_end():
    rng, sizes = np.random.default_rng(0), list(range(8868, 106_417, 8868))
    tuned = {"family": Bernoulli(), "expect": (0.03, 0.033)}
    for new, look in (0.033, "early"), (0.036, "early"), (0.033, "any"):
        runs = [
            follow(growing_rates(rng, [0.03, new], sizes), sizes, look=look, **tuned)
            for _ in range(N_RUNS)
        ]
        print(f"12 looks, .03 and {new}, {look}: found, and mean size:", np.mean(runs, axis=0))
    sizes, spend = list(range(40, 2001, 40)), SPEND.clip(0, 500)
    for period in 2, 10:
        runs = [
            follow(growing_rows(rng, spend, 2000, period), sizes, family=Bounded(0, 500))[0]
            for _ in range(N_RUNS // 2)
        ]
        print(f"50 looks, equal spend, 1 in {period} to the control: {np.mean(runs):.3f} false")


def plans():
    """Follow each plan with the real rule, and print the power that its three sizes have."""
    rng = np.random.default_rng(0)

    def coins(old, new):
        return lambda size: rng.random((size, 2)) < [old, new]

    def normal(gap):
        return lambda size: rng.normal([0, gap], 1, (size, 2))

    def questions(size):
        return np.reshape(gate(rng, size)[0]["reward"], (2, -1)).T

    gaussian, is_rate = {"family": "gaussian"}, {"family": Bernoulli()}
    cases = {
        "rates .1 and .13": ({"expect": (0.1, 0.13)}, coins(0.1, 0.13), is_rate),
        "rates .05 and .2": ({"expect": (0.05, 0.2)}, coins(0.05, 0.2), is_rate),
        "rates .4 and .8": ({"expect": (0.4, 0.8)}, coins(0.4, 0.8), is_rate),
        "normal": ({"expect": (0, 1, 1), **gaussian}, normal(1), {"family": Gaussian()}),
        "paired normal": (
            {"expect": (0, 1, 2**0.5), "paired": True, **gaussian},
            normal(1),
            {"family": Gaussian()},
        ),
        "a paired gate": (
            {"expect": (0.8, 0.8, 0.2), "paired": True, "within": 0.02},
            questions,
            {"family": Bernoulli(), "goal": BeatControl(0, 0.02)},
        ),
    }
    print("power at the planned size: any look | planned end | one look")
    for name, (asked, draw, parameters) in cases.items():
        is_paired, found = "paired" in asked, []
        if parameters is is_rate:
            parameters = {**parameters, "expect": asked["expect"]}
        for look in "any", "early", "only":
            unit = 1 if is_paired else 2
            planned = toptwo.plan(control="A", delta=DELTA, planned_end=look == "early", **asked)
            size = math.ceil((planned.fixed_size if look == "only" else planned.size) / unit)
            n_looks = {"any": 30, "early": 4, "only": 1}[look]
            sizes = sorted({math.ceil(size * (n + 1) / n_looks) for n in range(n_looks)})
            runs = (
                follow(_rows_of(draw(size), is_paired), sizes, look=look, **parameters)[0]
                for _ in range(N_RUNS // 2)
            )
            found.append(f"{np.mean(list(runs)):.3f} at {size * unit:,}")
        print(name, "|", " | ".join(found), flush=True)


def _rows_of(table, is_paired):
    def results_at(size):
        items = {"item": Groups(range(size), np.repeat(np.arange(size), 2))} if is_paired else {}
        return Results.of(np.tile([0, 1], size), table[:size].ravel(), **items)

    return results_at


def speed():
    rng = np.random.default_rng(0)

    def seconds(table, **options):
        times = []
        for _ in range(5):
            start = time.process_time()
            str(toptwo.analyze(table, bounds=(0, 1), **options))
            times.append(time.process_time() - start)
        return min(times)

    print("final with its report, over the rule for any look with its report")
    for n_arms, size in (2, 500_000), (100, 10_000), (100, 1000), (100, 100):
        means = 0.4 + 0.1 * (arms := np.arange(n_arms * size) % n_arms) / n_arms
        table = pd.DataFrame({"arm": arms, "reward": rng.beta(4 * means, 4 - 4 * means)})
        cases = {"the best arm": (table, {}), "a control": (table, {"control": 0})}
        if n_arms == 2:
            other = table.assign(x=rng.random(len(arms)))
            cases["a covariate"] = other, {"control": 0, "covariate": "x"}
            cases["a ratio"] = other.assign(x=other.x + 1), {"control": 0, "per": "x", "max_per": 2}
        for name, (rows, options) in cases.items():
            ratio = seconds(rows, final=True, **options) / seconds(rows, **options)
            print(f"{n_arms} arms of {size:,}, {name}: {ratio:.1f}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {each.__name__: each for each in (power, errors, planned_end, plans, speed)}
    for part in sys.argv[2:] or parts:
        parts[part]()
