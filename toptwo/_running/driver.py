"""Keeping calls in flight until the experiment needs no more."""

from __future__ import annotations

import asyncio
import inspect
import logging
import math
import os
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import suppress
from functools import partial
from itertools import islice
from numbers import Integral
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, Self

from toptwo._model.parameters import Limits
from toptwo._utils.validation import check_integer, check_real, show

from . import runners
from .environment import is_async
from .journal import Event
from .monitor import Monitor
from .plan import Call, Plan

MOST_JOBS = 10_000
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 60.0  # seconds before a retry; it doubles
_POLL_SECONDS = 0.05  # so that Ctrl-C is noticed on every system
_GRACE_SECONDS = 0.4  # after Ctrl-C, for the calls that are nearly done
_CANCEL_SECONDS = 0.2  # then, for the awaited calls to end
_START_SECONDS = 10.0  # for a worker process to start
_WIDTH_IF_UNKNOWN = 8
# A call seems to hang once it has taken _HANG_FACTOR times as long as the slowest finished call,
# and at least _LEAST_HANG seconds. If no call has finished, the limit is _HANG_IF_UNKNOWN seconds.
_HANG_FACTOR, _LEAST_HANG, _HANG_IF_UNKNOWN = 10, 2.0, 600.0


class Workers(NamedTuple):
    """Where calls run, and how many at a time."""

    width: int = 1
    executor: Executor | None = None
    retries: int = 0
    timeout: float = math.inf
    loop: asyncio.AbstractEventLoop | None = None  # for awaited calls, if not our own

    @classmethod
    def check(
        cls, n_jobs: object, executor: object, retries: object, timeout: object = None
    ) -> Self:
        """Check the arguments of `fit_stream`."""
        if executor is not None and not isinstance(executor, Executor):
            raise TypeError(
                "executor must be a concurrent.futures.Executor, such as a Dask client's "
                f"get_executor(), got {show(executor)}."
            )
        if n_jobs is None:
            n_jobs = 1 if executor is None else getattr(executor, "_max_workers", _WIDTH_IF_UNKNOWN)
        if isinstance(n_jobs, Integral) and int(n_jobs) < 0:
            import joblib

            n_jobs = max(joblib.cpu_count() + 1 + int(n_jobs), 1)
        seconds = math.inf if timeout is None else timeout
        return cls(
            check_integer("n_jobs", n_jobs, 1, MOST_JOBS),
            executor,
            check_integer("retries", retries, 0, 1000),
            check_real("timeout", seconds, "a positive number of seconds", lambda x: x > 0),
        )


class _Attempt(NamedTuple):
    call: Call
    n_failures: int
    time: float  # when it began, or is due to


def _name_the_call(error: BaseException, description: str) -> None:
    """Add to an error's message which call it came from.

    The error keeps its type, since the caller may be catching that type.
    """
    remark = f"This error came from the call for {description}. Every other result is kept."
    if isinstance(error, BrokenExecutor):
        remark = (
            f"A worker died, during the call for {description} or another call that was running. "
            "It may have run out of memory, crashed, or been unable to import the function. Every "
            "finished result is kept: make a new executor, and go on with resume=True or the "
            "checkpoint."
        )
    if isinstance(error, Exception) and len(error.args) == 1 and str(error) == error.args[0]:
        error.args = (f"{error}\n{remark}",)
    if remark not in str(error):
        error.add_note(remark)


class Driver:
    """One run of slow calls.

    After a failure it starts no more calls. It waits for those in flight, keeps their results, and
    then raises the error.
    """

    def __init__(self, plan: Plan, workers: Workers, limits: Limits, monitor: Monitor) -> None:
        self.plan, self.workers, self.limits, self.monitor = plan, workers, limits, monitor
        self.lock = plan.experiment.lock
        self.in_flight: dict[Future[Any], _Attempt] = {}  # the oldest first
        self.retrying: list[_Attempt] = []
        self.finished: SimpleQueue[Future[Any]] = SimpleQueue()
        self.failure: BaseException | None = None
        self.slowest = math.nan  # of the calls that have finished, in seconds
        self.hang: tuple[Call | None, int] = None, 0  # a hung call, and how many calls may pass it
        self.running_since: tuple[Future[Any] | None, float] = None, 0.0  # the oldest call
        self.is_ending = False
        self.is_awaited = workers.executor is None and is_async(plan.env)
        is_alone = workers.width == 1 and workers.timeout == math.inf
        self.own = runners.Here() if is_alone else runners.Threads()

    def run(self, cancelled: Callable[[], bool]) -> None:
        """Make calls until the rule stops, a limit is reached, or `cancelled` returns True."""
        try:
            while not cancelled():
                try:
                    self._start_calls()
                    if self._is_done():
                        break
                    self._collect(self._seconds_to_wait())
                except Exception as error:  # our own error, such as a full disk, and not a call's
                    if self.failure is not None:
                        raise
                    self.failure = error
        finally:
            self._end()
        if self.failure is not None:
            raise self.failure

    @property
    def _wants_more(self) -> bool:
        return self.failure is None and not self.is_ending and not self.plan.experiment.has_ended

    def _seems_hung(self, attempt: _Attempt) -> bool:
        limit = (
            max(_LEAST_HANG, _HANG_FACTOR * self.slowest) if self.slowest >= 0 else _HANG_IF_UNKNOWN
        )
        return time.monotonic() - attempt.time > limit

    def _is_done(self) -> bool:
        if self._wants_more:
            return not (self.in_flight or self.retrying)
        if self.failure is not None and not isinstance(self.failure, Exception):
            return True
        return all(map(self._seems_hung, self.in_flight.values()))

    def _extra_calls(self) -> int:
        """Return how many more calls than usual may start while the oldest call hangs.

        That is as many as there were samples when the hang was noticed, and at least 100.
        """
        oldest = next(iter(self.in_flight.values()), None)
        if oldest is None or not self._seems_hung(oldest):
            return 0
        if self.hang[0] is not oldest.call:
            self.hang = oldest.call, max(self.plan.experiment.comparer.n_samples, 100)
            logging.getLogger("toptwo").warning(
                "The call for %s is taking far longer than the others, and the verdict waits for "
                "it. To give up on such calls, pass timeout.",
                self.plan.describe(oldest.call),
            )
        return self.hang[1]

    def _start_calls(self) -> None:
        for attempt in [each for each in self.retrying if each.time <= time.monotonic()]:
            self.retrying.remove(attempt)
            with self.lock:
                if not (
                    self._wants_more and self.plan.can_pay(attempt.call.arm, self.limits.budget)
                ):
                    self.plan.release(attempt.call)
                    continue
            self._submit(attempt.call, attempt.n_failures)
        while self._wants_more and len(self.in_flight) + len(self.retrying) < self.workers.width:
            with self.lock:
                call = self.plan.next_call(self.workers.width, self._extra_calls(), self.limits)
                self.monitor.update()
            if call is None:
                return
            self._submit(call, 0)

    def _submit(self, call: Call, n_failures: int) -> None:
        with self.lock:
            self.plan.note(Event.STARTED, call)
        attempt, executor = _Attempt(call, n_failures, time.monotonic()), self.workers.executor
        if self.is_awaited:
            future = self._await(partial(call.function, *call.arguments))
        elif executor is None:
            future = self.own.submit(call.function, *call.arguments)
        else:
            try:
                token = os.urandom(12).hex()
                future = executor.submit(
                    runners.call_elsewhere,
                    call.function,
                    call.arguments,
                    self.workers.timeout,
                    token,
                )
            except Exception as error:
                (future := Future()).set_exception(error)
        self._follow(future, attempt)

    def _await(self, make: Callable[[], Any]) -> Future[Any]:
        return runners.Awaited(self.workers.loop or runners.own_loop(), make)

    def _follow(self, future: Future[Any], attempt: _Attempt) -> None:
        self.in_flight[future] = attempt
        future.add_done_callback(self.finished.put)

    def _seconds_to_wait(self) -> float:
        times = [each.time for each in self.retrying]
        if self.workers.executor is None:
            oldest = islice(self.in_flight.values(), 1)
            times += [each.time + self.workers.timeout for each in oldest]
        return min(max(min(times, default=math.inf) - time.monotonic(), 0), _POLL_SECONDS)

    def _collect(self, seconds: float) -> None:
        with suppress(Empty):
            future = self.finished.get(timeout=seconds)
            if future in self.in_flight:  # otherwise it has already timed out
                self._receive(future)
        while self.in_flight:
            future, attempt = next(iter(self.in_flight.items()))
            if future.done() or not self._is_overdue(future, attempt):
                break
            del self.in_flight[future]
            future.cancel()
            self._time_out(attempt)

    def _is_overdue(self, future: Future[Any], attempt: _Attempt) -> bool:
        now, timeout = time.monotonic(), self.workers.timeout
        if self.workers.executor is None:
            return now - attempt.time >= timeout
        # The worker enforces the timeout itself, unless the call holds the worker's GIL. This is
        # the fallback for that case. It is generous, because a process pool reports a future as
        # running while it still waits behind one other, and the process may have yet to start.
        if not future.running() or self.running_since[0] is not future:
            self.running_since = future, now
        return now - self.running_since[1] >= 2 * timeout + _START_SECONDS

    def _time_out(self, attempt: _Attempt) -> None:
        message = f"No result came within timeout={self.workers.timeout:g} seconds."
        self._fail(attempt, TimeoutError(message), Event.TIMED_OUT)

    def _receive(self, future: Future[Any]) -> None:
        attempt = self.in_flight[future]
        if (error := CancelledError() if future.cancelled() else future.exception()) is not None:
            del self.in_flight[future]
            if isinstance(error, runners.TookTooLong):
                self._time_out(attempt)
            # A call that we cut off had begun, so it stays among those that may have been charged.
            elif not (self.is_ending and isinstance(error, asyncio.CancelledError)):
                self._fail(attempt, error, Event.FAILED)
        elif inspect.isawaitable(result := future.result()):
            del self.in_flight[future]
            self._follow(self._await(lambda: result), attempt)
        else:
            self.slowest = max(time.monotonic() - attempt.time, self.slowest)
            with self.lock:
                try:
                    details = self.plan.checked(attempt.call, result)
                except (TypeError, ValueError) as refusal:
                    self.failure = self.failure or refusal
                    self.plan.release(attempt.call)
                    details = None
                del self.in_flight[future]
                if details is not None:
                    self.plan.note(Event.FINISHED, attempt.call, False, *details)

    def _fail(self, attempt: _Attempt, error: BaseException, event: Event) -> None:
        call, n_failures, _ = attempt
        may_pass = isinstance(error, Exception) and not isinstance(error, BrokenExecutor)
        with self.lock:
            self.plan.note(event, call)
            if self._wants_more and may_pass and n_failures < self.workers.retries:
                pause = min(_FIRST_PAUSE * 2.0**n_failures, _LONGEST_PAUSE)
                self.retrying.append(_Attempt(call, n_failures + 1, time.monotonic() + pause))
                return
            self.plan.release(call)
        # An ordinary error is dropped if the call's result was no longer needed.
        if self._wants_more or not isinstance(error, Exception):
            _name_the_call(error, self.plan.describe(call))
            self.failure = self.failure or error

    def _collect_for(self, seconds: float, is_waiting: Callable[[], bool]) -> None:
        end = time.monotonic() + seconds
        while is_waiting() and (time.monotonic() < end or not self.finished.empty()):
            self._collect(_POLL_SECONDS)

    def _end(self) -> None:
        """Keep what has finished or is about to, and give up on the rest."""
        self.is_ending = True
        try:
            for future in list(self.in_flight):
                if future.done():  # Ctrl-C may have come between its report and its receipt
                    self._receive(future)
            self._collect_for(_GRACE_SECONDS, lambda: bool(self.in_flight))
            awaited = [each for each in self.in_flight if isinstance(each, runners.Awaited)]
            for future in list(self.in_flight):
                future.cancel()
            self._collect_for(
                _CANCEL_SECONDS, lambda: not self.in_flight.keys().isdisjoint(awaited)
            )
        finally:
            self.own.shutdown(wait=False)
            with self.lock:
                self.plan.settle()
