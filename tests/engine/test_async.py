"""Awaited calls, and calls that take too long."""

import asyncio
import itertools
import threading

import pytest

import toptwo
from toptwo import PairedRace, TopTwoIdentifier
from toptwo.envs import FunctionArms, ScoreFunction

from calls import grade

CLASSES = pytest.mark.parametrize("cls", [PairedRace, TopTwoIdentifier])


def env_of(function):
    return ScoreFunction(function, ["a", "b", "c"], 500)


async def uneven(arm, item):
    await asyncio.sleep(0.002 * grade(arm, item))  # bad scores come first
    return grade(arm, item)


@CLASSES
def test_the_evidence_does_not_depend_on_which_call_ends_first(cls):
    async def in_a_notebook():
        return cls(random_state=0).fit_stream(env_of(uneven), n_jobs=8)

    expected = cls(random_state=0).fit_stream(env_of(grade), n_jobs=8)
    for found in (
        cls(random_state=0).fit_stream(env_of(uneven), n_jobs=8),
        asyncio.run(in_a_notebook()),
        asyncio.run(cls(random_state=0).fit_stream_async(env_of(uneven), n_jobs=8)),
    ):
        assert (found.stopped_, found.statistic_) == (True, expected.statistic_)


def test_many_calls_are_awaited_at_once_on_the_callers_loop():
    async def main():
        count, everyone, n_threads = itertools.count(), asyncio.Barrier(200), []

        async def function(arm, item):
            assert asyncio.get_running_loop() is loop
            if next(count) < 200:
                await everyone.wait()
                n_threads.append(threading.active_count())
            return grade(arm, item)

        loop, before = asyncio.get_running_loop(), threading.active_count()
        await PairedRace().fit_stream_async(env_of(function), n_jobs=200, timeout=60)
        return max(n_threads) - before

    assert asyncio.run(main()) <= 2


def test_arms_that_are_async_functions():
    async def coin(arm, rng):
        return rng.random() < (0.9 if arm == "coin" else 0.1)

    env = FunctionArms(coin, ["coin", "other"])
    assert TopTwoIdentifier(random_state=0).fit_stream(env, n_jobs=3).best_arm_ == "coin"


@CLASSES
def test_cancelling_keeps_every_finished_result(cls, tmp_path):
    live, finished = cls(delta=1e-99, random_state=0), []

    async def main():
        count = itertools.count()

        async def function(arm, item):
            if (n := next(count)) == 33:
                task.cancel()
            if n in (30, 33):
                await asyncio.Event().wait()
            finished.append(arm)
            return grade(arm, item)

        run = live.fit_stream_async(env_of(function), n_jobs=8, checkpoint=tmp_path / "run")
        with pytest.raises(asyncio.CancelledError):
            await (task := asyncio.ensure_future(run))

    asyncio.run(main())
    assert live.spent_ == toptwo.load(tmp_path / "run").spent_ == len(finished) >= 32


@pytest.mark.parametrize("is_async", [False, True])
@CLASSES
def test_a_call_that_hangs_times_out_and_is_tried_again(cls, is_async):
    count, end = itertools.count(), threading.Event()

    def blocking(arm, item):
        return (next(count) == 7 and end.wait()) or grade(arm, item)

    async def awaited(arm, item):
        await asyncio.sleep(1000 * (next(count) == 7))
        return grade(arm, item)

    env, live = env_of(awaited if is_async else blocking), cls(random_state=0)
    try:
        live.fit_stream(env, n_jobs=4, timeout=1, retries=1)
        assert live.best_arm_ == "b"
        assert "1 call timed out" in str(live.report())
        count = itertools.count()
        with pytest.raises(TimeoutError, match="timeout=0.2"):
            cls(random_state=0).fit_stream(env, timeout=0.2)
    finally:
        end.set()
