"""Print the table of speed and memory: python tests/benchmarks/speed.py DATA_FOLDER [WORD ...].

Only the rows whose names have all the words are run. It needs Linux, for the memory rows.
"""

import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import minimize_scalar

from toptwo import TopTwoIdentifier, TrackAndStopIdentifier, kinf, simulate
from toptwo._core.support import kernels
from toptwo.envs import EmpiricalArms
from toptwo.families import Quantile

from instances import FIVE_COINS, Data, even_coins, graded_gaussians
from timing import ratio, rounds_between, seconds, whole_runs, yardstick

HERE = Path(__file__).parent
SCRATCH = tempfile.TemporaryDirectory()


def numpy_kinf(samples, u):
    """Return count * Kinf+ as a NumPy user would write it."""
    excess = (samples - u) / (1 - u)
    dual = minimize_scalar(
        lambda bet: -np.log1p(-bet * excess).sum(), bounds=(0, 1), method="bounded"
    )
    return -dual.fun


def maize_at(data, n_samples):
    """Return the rewards of each arm, best first, in EB-TCI's proportions after n samples."""
    identifier = TopTwoIdentifier(stopping=lambda n, *_: np.inf if n < n_samples else -1)
    counts = identifier.set_params(random_state=0).fit_stream(data.maize).counts_
    rng = np.random.default_rng(0)
    columns = [
        rng.choice(each, n) / 1e4 for each, n in zip(data.yields.values(), counts, strict=True)
    ]
    return sorted(columns, key=np.mean, reverse=True)


def numpy_round(data):
    leader, *others = maize_at(data, 10**4)

    def cost(other):
        return minimize_scalar(
            lambda u: numpy_kinf(1 - leader, 1 - u) + numpy_kinf(other, u),
            bounds=(other.mean(), leader.mean()),
            method="bounded",
        )

    return lambda: seconds(lambda: [cost(other) for other in others])


def brent_round(data):
    columns = maize_at(data, 10**4)
    labels = np.repeat(np.arange(len(columns)), [len(column) for column in columns])
    env = EmpiricalArms(columns)

    def timing():
        identifier = TopTwoIdentifier(stopping="glr", delta=1e-300, solver="brent", random_state=0)
        identifier.fit(labels, np.concatenate(columns))
        return seconds(lambda: ask_and_tell(identifier, env, 60)) / 60

    return timing


def ask_and_tell(identifier, env, n):
    rng = np.random.default_rng(0)
    for _ in range(n):
        arm = identifier.ask()
        identifier.tell(arm, env.pull(arm, rng))


def live_pair(data, n=2000):
    rng = np.random.default_rng(0)
    rewards = {arm: rng.choice(values, n).tolist() for arm, values in data.yields.items()}

    def timing():
        total = n_pairs = 0
        for seed in range(20):
            live = TopTwoIdentifier(family=data.maize.family, random_state=seed).start(
                list(rewards)
            )

            def work(live=live):
                for i in range(n):
                    arm = live.ask()
                    live.tell(arm, rewards[arm][i])
                    if live.stopped_:
                        return

            total += seconds(work)
            n_pairs += live.n_samples_
        return total / n_pairs

    return timing


def continuous_maize(data, arms):
    """Return these arms with their yields jittered into 4 million distinct values each."""
    rng = np.random.default_rng(0)
    columns = [list(data.yields.values())[arm] for arm in arms]
    return EmpiricalArms(
        [rng.choice(each, 4 * 10**6) + rng.random(4 * 10**6) for each in columns], (0, 10_000)
    )


def constant_cost(env, **params):
    # Whole doublings, so that each has its fair share of the buffers' merges.
    return ratio(
        rounds_between(env, 10**6, 2 * 10**6, **params),
        rounds_between(env, 10**4, 2 * 10**4, 30, **params),
    )


def peak_bytes(code, *arguments):
    """Return the peak resident memory of a new process."""
    report = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    return 1024 * int(python("-c", code + report, *arguments).split()[-1])


def python(*arguments, executable=sys.executable):
    return subprocess.check_output([executable, *map(str, arguments)], text=True)


def bytes_a_sample(reward):
    code = f"""
import sys, numpy as np, toptwo
live, rng = toptwo.SequentialTest(delta=1e-300).start(2), np.random.default_rng(0)
for _ in range(int(sys.argv[1]) // 1000):
    live.tell([0, 1] * 500, {reward})
"""
    base = peak_bytes(code, 1000)
    return (max((peak_bytes(code, n) - base) / n for n in (10**6, 2 * 10**6, 3 * 10**6, 10**7)),)


@cache
def maize_log(data, n_rows):
    path = Path(SCRATCH.name) / f"{n_rows}.csv"
    header, *rows = (data.folder / "dssat_maize.csv").read_text().splitlines(keepends=True)
    path.write_text(
        header + "".join(rows[i] for i in np.random.default_rng(0).integers(len(rows), size=n_rows))
    )
    return path


ANALYZE = """
import sys
from toptwo.__main__ import main
assert main(["analyze", sys.argv[1], "--bounds", "0", "1e4"]) == 0
"""


def analyze_memory(data):
    return (peak_bytes(ANALYZE, maize_log(data, 10**7)) / 1e9,)


def two_cores(data):
    def timing(n_jobs):
        identifier = TopTwoIdentifier(stopping="glr")
        return lambda: seconds(
            lambda: simulate(identifier, data.maize, 500, n_jobs=n_jobs, random_state=0)
        )

    return ratio(timing(1), timing(2))


def against_peer(data):
    folder = Path(SCRATCH.name) / "peer"
    python("-m", "venv", folder)
    peer = folder / "bin" / "python"
    python("-m", "pip", "install", "--quiet", "best-arm==0.1.1", executable=peer)
    return ratio(
        lambda: float(python(HERE / "peer_round.py", executable=peer).split()[-1]),
        whole_runs(FIVE_COINS, 200, stopping="glr"),
    )


def one_kinf(data):
    samples = np.random.default_rng(0).beta(2, 3, 10**5)

    def timing(function, repeats):
        points = [0.41, 0.45, 0.5, 0.6, 0.8] * repeats
        return lambda: seconds(lambda: [function(samples, u) for u in points]) / len(points)

    # Once it has freed a large block, the C library keeps SciPy's temporaries in memory.
    np.ones(3 * 10**6).sum()
    return ratio(timing(kinf, 20), timing(numpy_kinf, 2), 15)


def import_time(statement):
    # An installed package has its bytecode, as NumPy has.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    code = (
        "from time import perf_counter as now; start = now(); import numpy; middle = now(); "
        f"{statement}; print(now() - start, middle - start)"
    )
    times = np.array([python("-P", "-c", code).split() for _ in range(21)], float)
    return np.median(times[:, 0] / times[:, 1]), *np.median(times, axis=0)


def rows(data):
    """Return each row's name, goal and measurement."""
    glr = whole_runs(data.maize, 100, stopping="glr")
    at_10_000 = rounds_between(data.maize, 10_000, 15_000, 20)

    def against_glr(n_runs, **params):
        return lambda _: ratio(whole_runs(data.maize, n_runs, stopping="glr", **params), glr, 3)

    def whole_run(env, n_runs):
        return lambda _: ratio(
            whole_runs(env, n_runs, per="run"), whole_runs(env, n_runs, per="run", stopping="glr")
        )

    return [
        ('EB-TCI round, "glr" / yardstick', "<= 70", lambda _: ratio(glr, yardstick, 9)),
        ("EB-TCI round, default rule / yardstick", "<= 100",
         lambda _: ratio(whole_runs(data.maize, 200), yardstick, 9)),
        ('whole run, default rule / "glr"', "<= 1", whole_run(data.maize, 100)),
        ("the same on five Bernoulli arms", "<= 1", whole_run(FIVE_COINS, 300)),
        ("nested SciPy round / ours, at 10^4 samples", ">= 10000",
         lambda data: ratio(numpy_round(data), at_10_000)),
        ('round with solver="brent" / default, at 10^4 samples', "",
         lambda data: ratio(brent_round(data), at_10_000, 3)),
        ("round at 10^6 / at 10^4 continuous samples", "<= 1.5",
         lambda data: constant_cost(continuous_maize(data, range(4)))),
        ("peak bytes a continuous sample", "<= 40", lambda _: bytes_a_sample("rng.random(1000)")),
        ("peak bytes a sample of 100 distinct values", "<= 1",
         lambda _: bytes_a_sample("rng.integers(100, size=1000) / 99")),
        ("TS-TC round / EB-TCI", "<= 8", against_glr(30, leader="TS", challenger="TC")),
        ("TS-TC round / EB-TCI, four maize arms", "<= 10", lambda data: ratio(
            whole_runs(data.maize_4, 8, stopping="glr", leader="TS", challenger="TC"),
            whole_runs(data.maize_4, 8, stopping="glr"), 3)),
        ("EB-RS round / EB-TCI", "<= 300", against_glr(5, challenger="RS")),
        ("Track-and-Stop round / EB-TCI", "<= 100", against_glr(10, cls=TrackAndStopIdentifier)),
        ("best-arm 0.1.1 round / ours, five Bernoulli arms", ">= 500", against_peer),
        ("round with 1,000 Gaussian arms / 10", "<= 10", lambda _: ratio(
            whole_runs(graded_gaussians(1000), 5, stopping="glr"),
            whole_runs(graded_gaussians(10), 500, stopping="glr"))),
        ("TS round, 1,000 Bernoulli arms / 10", "<= 25", lambda _: ratio(
            *(rounds_between(even_coins(n), 0, 50_000, leader="TS") for n in (1000, 10)))),
        ("median round / default round", "<= 3", lambda data: ratio(
            whole_runs(data.maize, 30, family=Quantile()), whole_runs(data.maize, 50), 9)),
        ("median round at 10^6 / at 10^4 continuous samples", "<= 2",
         lambda data: constant_cost(continuous_maize(data, [0, 0, 0]), family=Quantile(),
                                    stopping="mixture")),
        ("round with 6,645 captions, over 10^6 samples / maize", "<= 20",
         lambda data: ratio(rounds_between(data.shuffled_captions(520), 0, 10**6), glr, 3)),
        ("kinf / SciPy's Brent, on 10^5 samples", "<= 0.1", one_kinf),
        ("ask and tell from Python / yardstick", "<= 500",
         lambda data: ratio(live_pair(data), yardstick)),
        ("analyze on 10^7 rows, peak gigabytes", "<= 1", analyze_memory),
        ("simulate, time on one core / two", ">= 1.7", two_cores),
        ("import toptwo / import numpy", "<= 1.3", lambda _: import_time("import toptwo")),
        ("the same with the default identifier loaded", "",
         lambda _: import_time("from toptwo import TopTwoIdentifier")),
    ]  # fmt: skip


def duration(value):
    unit, scale = next(
        each for each in [("s", 1), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9)] if value >= each[1]
    )
    return f"{value / scale:.3g} {unit}"


def main(folder, *words):
    data = Data(folder)
    print(f"{kernels.selected()} kernels; maize data unless a row says otherwise")
    print(f"{'measure':55} {'figure':>10}  {'goal':9} times")
    for name, goal, measure in rows(data):
        if all(word in name for word in words):
            figure, *times = measure(data)
            missed = goal and (figure - float(goal[3:])) * (1 if goal[0] == "<" else -1) > 0
            note = " / ".join(map(duration, times)) + "  MISSED" * bool(missed)
            print(f"{name:55} {figure:10,.2f}  {goal:9} {note}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
