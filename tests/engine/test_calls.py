"""Slow calls: in parallel, failing, killed and resumed."""

import itertools
import multiprocessing
import operator
import os
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

import toptwo
from toptwo import PairedRace, TopTwoIdentifier
from toptwo.envs import FunctionArms, Result, ScoreFunction

from calls import grade
from helpers import comparer_of, observable, patch_private

CLASSES = pytest.mark.parametrize("cls", [PairedRace, TopTwoIdentifier])


def env_of(function=grade, items=500):
    return ScoreFunction(function, ["a", "b", "c"], items)


class Counted:
    """Grades, but misbehaves on some calls."""

    def __init__(self, bad=(), fault=None):
        self.counter, self.bad, self.fault = itertools.count(), bad, fault
        self.finished = []

    def __call__(self, arm, item):
        if next(self.counter) in self.bad:
            if isinstance(self.fault, type):
                raise self.fault("No answer.")
            return self.fault
        self.finished.append((arm, item))
        return grade(arm, item)


@pytest.mark.thorough(quick=0)
@CLASSES
@pytest.mark.parametrize("workers", ["processes", "dask"])
def test_where_the_calls_run_changes_nothing(cls, workers, request):
    expected = cls(random_state=0).fit_stream(env_of(), n_jobs=4)
    with (
        request.getfixturevalue("client").get_executor()
        if workers == "dask"
        else ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
    ) as executor:
        found = cls(random_state=0).fit_stream(env_of(), n_jobs=4, executor=executor)
    assert (found.best_arm_, found.stopped_, found.statistic_) == ("b", True, expected.statistic_)
    assert not found.pending_.any()


def test_calls_are_in_flight_together():
    meeting, first = threading.Barrier(9, timeout=60), itertools.count()

    def function(arm, item):
        if next(first) < 9:
            meeting.wait()
        return grade(arm, item)

    assert PairedRace(random_state=0).fit_stream(env_of(function), n_jobs=9).stopped_


class SuccessesComeLate(Executor):
    """Runs each call at once, but holds back arm 0's successes until the driver waits."""

    def submit(self, function, *args):
        future, reward = Future(), function(*args)
        if reward and args[1][1] == 0:
            threading.Timer(0.002, future.set_result, [reward]).start()
        else:
            future.set_result(reward)
        return future


@pytest.mark.parametrize("seed", range(3))
def test_an_identifier_is_not_swayed_by_quick_results(seed):
    env = FunctionArms(lambda arm, rng: rng.random() < 0.7 - 0.2 * arm, 2)
    found, expected = (
        TopTwoIdentifier(delta=0.2, random_state=seed).fit_stream(env, n_jobs=32, executor=each)
        for each in (SuccessesComeLate(), None)
    )
    assert observable(found) == observable(expected)
    assert found.best_arm_ == 0


@pytest.mark.thorough(quick=10)
@CLASSES
@pytest.mark.parametrize("n_jobs", [1, 5])
@pytest.mark.parametrize("way", ["resume", "checkpoint", "save"])
@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (TimeoutError, TimeoutError),
        (KeyboardInterrupt, KeyboardInterrupt),
        (np.nan, ValueError),
        (1.5, ValueError),
        (None, TypeError),
    ],
)
def test_a_failure_keeps_every_other_result(cls, n_jobs, way, fault, error, tmp_path):
    function, found = Counted([40], fault), cls(random_state=0)
    options = {"n_jobs": n_jobs, "checkpoint": tmp_path / "run" if way == "checkpoint" else None}
    with pytest.raises(error, match="arm '.'" + r" on item \d+" * (cls is PairedRace)):
        found.fit_stream(env_of(function), **options)
    if way == "save":
        found.save(tmp_path / "run")
        found = toptwo.load(tmp_path / "run")
    found.fit_stream(env_of(function), resume=way != "checkpoint", **options)
    assert (found.best_arm_, found.stopped_) == ("b", True)
    assert found.n_samples_ == len(function.finished)
    if cls is PairedRace:
        assert found.statistic_ == cls(random_state=0).fit_stream(env_of()).statistic_


@CLASSES
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_retries(cls, n_jobs, monkeypatch):
    patch_private(monkeypatch, FIRST_PAUSE=0.001)
    failures = Counter()

    def function(arm, item):
        failures[arm, item] += 1
        if item % 50 == 0 and failures[arm, item] % 3:
            raise OSError("No answer.")
        return grade(arm, item)

    assert cls(random_state=0).fit_stream(env_of(function), retries=4, n_jobs=n_jobs).stopped_
    failures.clear()
    with pytest.raises(OSError, match="No answer"):
        cls(delta=1e-99, random_state=0).fit_stream(env_of(function), retries=1, n_jobs=n_jobs)


SCRIPT = """
import os, sys, toptwo
from calls import grade

def function(arm, item):
    print(flush=True)
    if next(count) == 60:
        print("halfway", file=sys.stderr, flush=True)
        sys.stdin.read()
    return grade(arm, item)

count = iter(range(10**6))
env = toptwo.envs.ScoreFunction(function, ["a", "b", "c"], 500)
getattr(toptwo, sys.argv[1])(random_state=0).fit_stream(env, checkpoint=sys.argv[2])
"""


@pytest.mark.thorough(quick=1)
@CLASSES
def test_a_checkpoint_has_one_owner_and_survives_a_kill(cls, tmp_path):
    path, function = tmp_path / "run", Counted()
    with subprocess.Popen(
        [sys.executable, "-P", "-c", SCRIPT, cls.__name__, path],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
    ) as process:
        assert process.stderr.readline().strip() == b"halfway"
        with pytest.raises(RuntimeError, match="in use by another run"):
            cls(random_state=0).fit_stream(env_of(), checkpoint=path)
        process.kill()
    assert toptwo.load(path).n_samples_ == 60
    found = cls(random_state=0).fit_stream(env_of(function), checkpoint=path)
    assert len(function.finished) == found.n_samples_ - 60
    expected = cls(random_state=0).fit_stream(env_of(), checkpoint=tmp_path / "other")
    assert observable(found) == observable(expected) == observable(toptwo.load(path))


@CLASSES
def test_a_finished_checkpoint_costs_nothing_even_with_no_seed(cls, tmp_path):
    first = cls().fit_stream(env_of(), checkpoint=tmp_path / "run", n_jobs=3)
    again = cls().fit_stream(env_of(Counted([0], OSError)), checkpoint=tmp_path / "run")
    assert observable(again) == observable(first)


def test_another_file_is_refused_and_left_as_it_is(tmp_path):
    PairedRace(random_state=0).fit_stream(env_of(), checkpoint=tmp_path / "run")
    (tmp_path / "text").write_text("notes " * 50)
    with closing(sqlite3.connect(tmp_path / "database")) as database:
        database.execute("CREATE TABLE customers (name)")
    for estimator, env, name, message in [
        (PairedRace(random_state=0, delta=0.1), env_of(), "run", "delta"),
        (PairedRace(random_state=1), env_of(), "run", "random_state"),
        (PairedRace(random_state=0), env_of(items=400), "run", "other items"),
        (TopTwoIdentifier(random_state=0), env_of(), "run", "other classes"),
        (PairedRace(), env_of(), "text", "not a checkpoint"),
        (PairedRace(), env_of(), "database", "another program"),
    ]:
        before = (tmp_path / name).read_bytes()
        with pytest.raises(ValueError, match=message):
            estimator.fit_stream(env, checkpoint=tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_the_bar_shows_calls_and_arms(capsys):
    def slow(arm, item):
        time.sleep(0.003)
        return grade(arm, item)

    PairedRace(random_state=0).fit_stream(env_of(slow), progress=True)
    assert " calls" in (shown := capsys.readouterr().err)
    assert "arms left" in shown


@pytest.mark.parametrize("bad", [{"n_jobs": 0}, {"retries": -1}, {"executor": 3}])
def test_bad_arguments(bad):
    with pytest.raises((ValueError, TypeError), match=next(iter(bad))):
        PairedRace().fit_stream(env_of(), **bad)


@pytest.mark.thorough(quick=0)
def test_a_timeout_does_not_count_the_wait_in_a_dask_queue(client):
    busy = client.map(time.sleep, [2.5, 2.6], pure=False)
    env = ScoreFunction(operator.mul, 2, 2)
    race = PairedRace().fit_stream(env, executor=client.get_executor(), n_jobs=4, timeout=1.5)
    assert (race.stopped_, len(client.gather(busy))) == (True, 2)


def test_a_call_on_an_executor_still_times_out():
    released = threading.Event()
    env = ScoreFunction(lambda arm, item: released.wait(30), 2, 2)
    with ThreadPoolExecutor(1) as pool, pytest.raises(TimeoutError, match="timeout=0.1"):
        PairedRace().fit_stream(env, executor=pool, timeout=0.1)
    released.set()


@pytest.mark.parametrize("cls", [PairedRace, TopTwoIdentifier])
@pytest.mark.parametrize("n_jobs", [None, 4])
def test_a_small_budget_with_no_prices_is_spent(cls, n_jobs):
    env = ScoreFunction(lambda arm, item: Result(0.5, cost=0.01), 2, 1000)
    with pytest.warns(UserWarning, match="budget"):
        found = cls(budget=0.5).fit_stream(env, n_jobs=n_jobs)
    assert 0.45 < found.spent_ <= 0.5


def test_a_run_that_has_stopped_does_not_make_its_unfinished_calls_again(tmp_path):
    numbers, calls = itertools.count(), []

    async def pull(arm, rng):
        calls.append(number := next(numbers))
        if number == n_needed:  # it fails, and the run stops before it is tried again
            raise OSError
        return float(arm)

    def run(**more):
        found = TopTwoIdentifier(random_state=0)
        return found.fit_stream(FunctionArms(pull, 2), n_jobs=4, retries=1, **more)

    n_needed = -1
    n_needed, numbers = comparer_of(run()).arms.n_samples, itertools.count()
    first, n_calls = run(checkpoint=tmp_path / "run"), len(calls)
    assert (run(checkpoint=tmp_path / "run").n_samples_, len(calls)) == (first.n_samples_, n_calls)
