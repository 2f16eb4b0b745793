"""Time whole jobs, each beside a peer: python tests/benchmarks/jobs.py DATA [WORD ...].

Only the jobs whose names have all the words are run. With --growth, each job is compared with
itself at ten times the size, which needs Linux. The tables of rows are synthetic or resampled.
"""

import argparse
import contextlib
import io
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from against import in_process
from scipy.stats import ttest_ind

import toptwo
from toptwo.__main__ import main as command_line
from toptwo.envs import BernoulliArms, PreferenceTable, ScoreTable

from instances import Data
from timing import ratio, seconds

THREE_METRICS = {
    "spend": {"reward": "spend", "bounds": (0, 500), "covariate": "spend_before"},
    "discs": {"reward": "discs", "per": "orders", "max_per": 20, "bounds": (0, 20)},
    "latency": {"reward": "latency", "bounds": (0, 1000), "minimize": True, "within": "5%"},
}


class Job(NamedTuple):
    """A job's goal, and functions of its input. `make` returns that input at some scale."""

    goal: float
    make: Callable
    ours: Callable
    peer: Callable | None  # None is the build of --old
    peer_scale: float = 1  # if it is less, the peer's time is scaled up to match
    may_grow: bool = True  # whether ten times its size is within the limits


def maize_study(data, scale):
    return data.maize_4, 100 * scale


def study(given, **options):
    env, n_runs = given
    toptwo.simulate(toptwo.TopTwoIdentifier(), env, n_runs, random_state=0, **options)


def scores(data, scale):
    rng, n_arms = np.random.default_rng(0), round(1000 * scale)
    chances = rng.permutation(np.linspace(0.3, 0.7, n_arms))
    return toptwo.PairedRace, ScoreTable(1.0 * (rng.random((2000, n_arms)) < chances))


def preferences(data, scale):
    strengths = np.random.default_rng(0).normal(size=round(1000 * scale))
    return toptwo.PreferenceRace, PreferenceTable(1 / (1 + np.exp(strengths - strengths[:, None])))


def race(given):
    cls, env = given
    for seed in range(5):
        cls(budget=30 * len(env.arms), random_state=seed).fit_stream(env)


def users(data, scale):
    rng, n_rows = np.random.default_rng(0), 10**6 * scale
    customers = pd.read_csv(data.folder / "cdnow_customers.csv")
    return customers.iloc[rng.integers(len(customers), size=n_rows)].assign(
        arm=rng.choice(["old", "new"], n_rows), latency=rng.gamma(9, 20, n_rows).round(1)
    )


def votes(data, scale):
    rng, n_rows = np.random.default_rng(0), 10**6 * scale
    first, strengths = rng.integers(300, size=n_rows), rng.normal(size=300)
    second = (first + rng.integers(1, 300, size=n_rows)) % 300
    won = rng.random(n_rows) < 1 / (1 + np.exp(strengths[second] - strengths[first]))
    names = [f"model-{n}" for n in range(300)]
    return pd.DataFrame(
        {
            "question_id": range(n_rows),
            "model_a": pd.Categorical.from_codes(first, names),
            "model_b": pd.Categorical.from_codes(second, names),
            "winner": pd.Categorical.from_codes(1 * won, ["model_b", "model_a"]),
        }
    )


def yields(data, scale):
    rows = pd.read_csv(data.folder / "dssat_maize.csv", dtype="category")
    return rows.iloc[np.random.default_rng(0).integers(len(rows), size=3 * 10**6 * scale)]


def distinct_values(data, scale):
    rng, n_rows = np.random.default_rng(0), 3 * 10**6 * scale
    arms = pd.Categorical.from_codes(rng.integers(3, size=n_rows), ["a", "b", "c"])
    return pd.DataFrame({"arm": arms, "reward": 1e4 * rng.random(n_rows)})


def questions(data, scale):
    rng, n_items = np.random.default_rng(0), 10**5 * scale
    items, arms = np.indices((n_items, 10)).reshape(2, -1)
    is_right = rng.random(10 * n_items) < 0.9 * rng.random(n_items)[items] + 0.002 * arms
    return pd.DataFrame({"arm": arms, "item": items, "reward": 1 * is_right})


def groups(data, scale):
    """Return 1,000 groups at scale 1, each with 500 users in each of two arms."""
    rng, n_rows = np.random.default_rng(0), 10**6 * scale
    group, arms = rng.permutation(n_rows) // 1000, rng.choice(["A", "B"], n_rows)
    return pd.DataFrame({"group": group, "arm": arms, "reward": 1 * (rng.random(n_rows) < 0.3)})


def t_tests(frame):
    for _, rows in frame.groupby("group"):
        ttest_ind(*(rows.reward[rows.arm == arm] for arm in "AB"), equal_var=False)


def report(data, **options):
    return str(toptwo.analyze(data, **options))


def command(path):
    with contextlib.redirect_stdout(io.StringIO()):
        command_line(["analyze", str(path), "--bounds", "0", "1e4"])


JOBS = {
    'maize study with batch_size="1%" / one at a time': Job(
        0.1, maize_study, partial(study, batch_size="1%"), study
    ),
    "call of a paired race on a budget, 1,000 arms / 100": Job(2, scores, race, race, 0.1),
    "call of a race of votes on a budget, 1,000 arms / 100": Job(
        2, preferences, race, race, 0.1, may_grow=False
    ),
    "study of 2,000 short runs / the old build": Job(
        0.7, lambda _, scale: (BernoulliArms([0.8, 0.3]), 2000 * scale), study, None
    ),
    "three metrics on a million users / read_csv": Job(
        4, users, partial(report, control="old", clip=True, metrics=THREE_METRICS), pd.read_csv
    ),
    "a million votes among 300 arms / read_csv": Job(4, votes, report, pd.read_csv),
    "3 million rows of maize yields / read_csv": Job(2, yields, command, pd.read_csv),
    "3 million distinct values / read_csv": Job(3, distinct_values, command, pd.read_csv),
    "10 arms on 100,000 shared items / read_csv": Job(
        np.inf, questions, partial(report, paired_by="item"), pd.read_csv
    ),
    "by over 1,000 groups / ttest_ind in a loop": Job(
        3, groups, partial(report, control="A", by="group"), t_tests
    ),
}


def input_of(job, data, scale, scratch):
    """Return the job's input. If its peer reads a file, write that unless it is there."""
    if job.peer is not pd.read_csv:
        return job.make(data, scale)
    if not (path := Path(scratch, f"{job.make.__name__}_{scale}.csv")).exists():
        job.make(data, scale).to_csv(path, index=False)
    return path


def beside_peer(job, data, old, scratch):
    if job.peer is None:  # each in a process of its own, so that neither has more garbage to search
        builds = Path(toptwo.__path__[0]).parent, old
        timings = [partial(in_process(str(x), data.folder), "simulate, short runs") for x in builds]
    else:
        given = input_of(job, data, 1, scratch)
        theirs = given if job.peer_scale == 1 else job.make(data, job.peer_scale)
        timings = [
            lambda: seconds(lambda: job.ours(given)),
            lambda: seconds(lambda: job.peer(theirs)) / job.peer_scale,
        ]
    figure, ours, others = ratio(*timings, 9)
    goal = f"<= {job.goal}" if job.goal < np.inf else ""
    missed = "  MISSED" if figure > job.goal else ""
    return f"{figure:6.2f}  {goal:7} {1000 * ours:.0f} ms / {1000 * others:.0f} ms{missed}"


def memory(key):
    return int(Path("/proc/self/status").read_text().split(f"{key}:")[1].split()[0])


def time_and_memory(job, data, scale, scratch):
    """Return the seconds of a job, and the kilobytes that it adds to a fresh process."""
    given = input_of(job, data, scale, scratch)
    Path("/proc/self/clear_refs").write_text("5")  # which resets the peak
    before = memory("VmRSS")
    job.ours(given)
    added = memory("VmHWM") - before
    return seconds(lambda: job.ours(given)), added


def growth(name, data, scratch):
    found = []
    for scale in 1, 10:
        if JOBS[name].peer is pd.read_csv:  # so that writing it leaves nothing in the child
            input_of(JOBS[name], data, scale, scratch)
        child = [sys.executable, __file__, data.folder, name, "--scratch", scratch]
        figures = subprocess.check_output([*child, "--at-scale", str(scale)], text=True)
        found.append(np.array(figures.split(), float))
    (time, size), (_, kilobytes) = found[1] / np.maximum(found[0], [0, 1000]), found[1]
    return f"time {time:5.1f}, memory {size:5.1f} ({kilobytes / 1000:,.0f} MB)"


def main(options, scratch):
    data = Data(options.data)
    if not (options.at_scale or options.growth):
        print(f"{'job':54} figure  goal    times")
    for name, job in JOBS.items():
        if not all(word in name for word in options.words):
            continue
        if options.at_scale:
            print(*time_and_memory(job, data, options.at_scale, scratch))
        elif options.growth:
            found = growth(name, data, scratch) if job.may_grow else "past the limit on arms"
            print(f"{name.split(' / ')[0]:48} {found}", flush=True)
        elif job.peer is not None or options.old:
            print(f"{name:54} {beside_peer(job, data, options.old, scratch)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("words", nargs="*")
    parser.add_argument("--old", help="a folder that holds the package as built at 44b0f0d")
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("--scratch", help="a folder in which to keep the tables for another run")
    parser.add_argument("--at-scale", type=int, help=argparse.SUPPRESS)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        main(arguments := parser.parse_args(), arguments.scratch or folder)
