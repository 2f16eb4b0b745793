"""Whatever happens to a run or its checkpoint, no result that was paid for is lost."""

import itertools
import multiprocessing
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import toptwo
from toptwo import PairedRace, TopTwoIdentifier
from toptwo.envs import ScoreFunction

import calls
from calls import grade
from helpers import observable, run_to_cap

CLASSES = pytest.mark.parametrize("cls", [PairedRace, TopTwoIdentifier])
OLD_CHECKPOINT = Path(__file__).parents[1] / "data/format2/checkpoint.toptwo"


def env_of(function=grade):
    return ScoreFunction(function, ["a", "b", "c"], 2000)


def start_python(script, *arguments):
    return subprocess.Popen(
        [sys.executable, "-P", "-c", script, *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
    )


PEEKING = """
import itertools, shutil, sys, toptwo
from calls import grade

def function(arm, item):
    n = next(count)
    if n == 20:
        toptwo.load(sys.argv[1])
        shutil.copy(sys.argv[1], sys.argv[1] + ".copy")
    if n in (21, 199):
        print(flush=True)
        sys.stdin.readline()
    return grade(arm, item)

count = itertools.count()
env = toptwo.envs.ScoreFunction(function, ["a", "b", "c"], 2000)
toptwo.PairedRace(delta=1e-99, random_state=0).fit_stream(env, checkpoint=sys.argv[1])
"""


def test_reading_and_copying_in_the_writers_process_keeps_the_lock(tmp_path):
    path = tmp_path / "run"
    with start_python(PEEKING, path) as process:
        try:
            process.stdout.readline()
            assert toptwo.load(path).n_samples_ == 21
            with pytest.raises(RuntimeError, match="in use by another run"):
                PairedRace(delta=1e-99, random_state=0).fit_stream(env_of(), checkpoint=path)
            process.stdin.write(b"\n")
            process.stdin.flush()
            process.stdout.readline()
        finally:
            process.kill()
    assert toptwo.load(path).n_samples_ == 199


@CLASSES
def test_a_copy_of_the_one_file_has_every_result(cls, tmp_path):
    count = itertools.count()

    def function(arm, item):
        if next(count) == 30:
            shutil.copy(tmp_path / "run", tmp_path / "copy")
        return grade(arm, item)

    run_to_cap(cls(random_state=0), env_of(function), 40, checkpoint=tmp_path / "run")
    assert toptwo.load(tmp_path / "copy").n_samples_ == 30


def test_an_old_checkpoint_without_its_second_file_is_not_started_again(tmp_path):
    with closing(sqlite3.connect(tmp_path / "run")) as database:
        database.execute("PRAGMA journal_mode=WAL")
        database.execute("CREATE TABLE calls (number)")
        shutil.copy(tmp_path / "run", tmp_path / "copy")
    with pytest.raises(ValueError, match="copy-wal"):
        PairedRace(random_state=0).fit_stream(env_of(), checkpoint=tmp_path / "copy")


@pytest.mark.skipif(sys.platform == "win32", reason="a folder's mode is POSIX's")
@pytest.mark.parametrize("is_old", [False, True])
def test_a_checkpoint_in_a_read_only_folder_loads(is_old, tmp_path):
    if is_old:
        shutil.copy(OLD_CHECKPOINT, tmp_path / "run")
    else:
        run_to_cap(PairedRace(random_state=0), env_of(), 50, checkpoint=tmp_path / "run")
    expected = toptwo.load(tmp_path / "run").n_samples_  # which also imports all that it needs
    os.utime(tmp_path, (0, 0))
    (tmp_path / "run").chmod(0o444)
    tmp_path.chmod(0o555)
    try:
        assert toptwo.load(tmp_path / "run").n_samples_ == expected > 40
    finally:
        tmp_path.chmod(0o755)
    assert tmp_path.stat().st_mtime == 0  # nothing was made there, as root could have


def go_on_without(estimator):
    run_to_cap(estimator, env_of(), 60, resume=True)


def tell_by_hand(estimator):
    if isinstance(estimator, PairedRace):
        estimator.set_params(max_samples=100).tell(*(pair := estimator.ask()), grade(*pair))
    else:
        estimator.tell("a", 1)


@pytest.mark.parametrize(
    ("cls", "between"),
    [
        *itertools.product([PairedRace, TopTwoIdentifier], [go_on_without, tell_by_hand]),
        (partial(TopTwoIdentifier, arm_limit=3), lambda each: each.retire("c")),
    ],
)
def test_a_change_between_two_runs_leaves_a_file_that_goes_on(cls, between, tmp_path):
    path, make = tmp_path / "run", partial(cls, delta=1e-9, random_state=0)
    between(first := run_to_cap(make(), env_of(), 30, checkpoint=path))
    run_to_cap(first, env_of(), 90, checkpoint=path, resume=True)
    assert observable(toptwo.load(path)) == observable(first)
    paid = []
    found = make().fit_stream(env_of(lambda *x: paid.append(x) or grade(*x)), checkpoint=path)
    assert (found.best_arm_, len(paid)) == ("b", found.n_samples_ - first.n_samples_)


@pytest.mark.parametrize("n_bytes", [1, 20, 44])
def test_a_record_cut_short_by_a_kill_is_left_out(n_bytes, tmp_path):
    path = tmp_path / "run"
    run_to_cap(PairedRace(random_state=0), env_of(), 30, checkpoint=path)
    path.write_bytes(path.read_bytes()[:-n_bytes])
    assert toptwo.load(path).n_samples_ == 29
    found = PairedRace(random_state=0).fit_stream(env_of(), checkpoint=path)
    assert toptwo.load(path).n_samples_ == found.n_samples_ > 30


def test_a_damaged_record_is_never_misread(tmp_path):
    path = tmp_path / "run"
    run_to_cap(PairedRace(random_state=0), env_of(), 30, checkpoint=path)
    (content := bytearray(path.read_bytes()))[-200] ^= 1
    path.write_bytes(content)
    with pytest.raises(ValueError, match="fails its checksum"):
        toptwo.load(path)


def test_ctrl_c_stops_the_retries(interruptible):
    count, everyone = itertools.count(), threading.Barrier(4, timeout=60)

    def function(arm, item):
        if next(count) < 4 and everyone.wait() == 0:
            signal.raise_signal(signal.SIGINT)
        raise OSError("The server is down.")

    with pytest.raises(KeyboardInterrupt):
        PairedRace().fit_stream(env_of(function), n_jobs=4, retries=5)
    assert next(count) <= 8  # and not 24


HANGING = """
import itertools, signal, threading, toptwo
from calls import grade

def function(arm, item):
    n = next(count)
    if n == 5:
        threading.Event().wait()
    if n == 40:
        signal.raise_signal(signal.SIGINT)
    return grade(arm, item)

signal.signal(signal.SIGINT, signal.default_int_handler)
count, live = itertools.count(), toptwo.TopTwoIdentifier(delta=1e-99)
try:
    live.fit_stream(toptwo.envs.ScoreFunction(function, ["a", "b", "c"], 2000), n_jobs=4)
except KeyboardInterrupt:
    print("interrupted")
"""


def test_a_call_that_hangs_blocks_neither_the_others_nor_the_exit():
    with start_python(HANGING) as process:
        try:
            out, err = process.communicate(timeout=60)
        finally:
            process.kill()
    assert out.strip() == b"interrupted"
    assert b"taking far longer than the others" in err


@CLASSES
def test_two_threads_that_resume_count_each_call_once(cls):
    paid, live = [], cls(random_state=0)

    def function(arm, item):
        time.sleep(0.0005)
        paid.append((arm, item))
        return grade(arm, item)

    run_to_cap(live, env := env_of(function), 6).set_params(max_samples=10**6)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: live.fit_stream(env, resume=True, n_jobs=2), range(2)))
    alone = run_to_cap(cls(random_state=0), env_of(), 6).set_params(max_samples=10**6)
    assert live.statistic_ == alone.fit_stream(env_of(), resume=True, n_jobs=2).statistic_
    assert (live.n_samples_, live.pending_.sum()) == (len(paid), 0)


def test_a_broken_pool_says_what_happened_and_how_to_go_on():
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with pool, pytest.raises(BrokenExecutor, match="(?s)A worker died.*make a new executor"):
        PairedRace().fit_stream(env_of(calls.crash), executor=pool, retries=2)


@pytest.fixture
def dask_executor(client):
    """Keep every future, as a busy cluster may. Dask remembers a call's outcome until then."""
    executor, futures = client.get_executor(), []
    wrap = executor._wrap_future
    executor._wrap_future = lambda future: futures.append(future) or wrap(future)
    return executor


def test_dask_makes_a_retry_afresh(dask_executor, tmp_path):
    env = ScoreFunction(partial(calls.fail_once, tmp_path), ["a", "b"], 4)
    found = PairedRace(random_state=0).fit_stream(env, executor=dask_executor, retries=1)
    assert found.n_samples_ == len(list(tmp_path.iterdir())) > 0


def test_dask_makes_a_second_races_calls_afresh(dask_executor, tmp_path):
    env = ScoreFunction(partial(calls.leave_a_mark, tmp_path), ["a", "b"], 4)
    for _ in range(2):
        PairedRace(random_state=0).fit_stream(env, executor=dask_executor)
    assert len(list(tmp_path.iterdir())) == 16
