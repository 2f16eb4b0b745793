"""Keeps calls in flight until the experiment wants no more."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from numbers import Integral
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, Self

from toptwo._engine.schedule.monitor import Monitor
from toptwo._utils.validation import check_integer, show

from .plan import Call, Plan

MOST_JOBS = 10_000
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 60.0  # seconds before a retry; it doubles
_POLL_SECONDS = 0.1  # so that Ctrl-C is noticed on every system
_GRACE_SECONDS = 0.5  # after Ctrl-C, for the calls that are nearly done
_WIDTH_IF_UNKNOWN = 8


class Workers(NamedTuple):
    """Where calls run, and how many at a time."""

    width: int = 1
    executor: Executor | None = None
    retries: int = 0

    @classmethod
    def check(cls, n_jobs: object, executor: object, retries: object) -> Self:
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
        width = check_integer("n_jobs", n_jobs, 1, MOST_JOBS)
        return cls(width, executor, check_integer("retries", retries, 0, 1000))


def _attempt(function: Callable[..., Any], arguments: tuple[Any, ...], retries: int) -> Any:
    for attempt in range(retries):
        with suppress(Exception):
            return function(*arguments)
        time.sleep(min(_FIRST_PAUSE * 2.0**attempt, _LONGEST_PAUSE))
    return function(*arguments)


def _name_the_call(error: BaseException, description: str) -> None:
    """Add to the message, but keep the type, which the caller may be catching."""
    remark = f"It came from the call for {description}. Every other result is kept."
    if isinstance(error, Exception) and len(error.args) == 1 and str(error) == error.args[0]:
        error.args = (f"{error}\n{remark}",)
    if remark not in str(error):
        error.add_note(remark)


class Driver:
    """One run. After a failure it starts no more calls, keeps those in flight, and raises."""

    def __init__(self, plan: Plan, workers: Workers, max_samples: int, monitor: Monitor) -> None:
        self.plan, self.workers = plan, workers
        self.max_samples, self.monitor = max_samples, monitor
        self.lock = plan.experiment.lock
        self.in_flight: dict[Future[Any], Call] = {}
        self.finished: SimpleQueue[Future[Any]] = SimpleQueue()
        self.failure: BaseException | None = None

    def run(self, cancelled: Callable[[], bool]) -> None:
        """Make calls until the rule stops, the cap is reached, or `cancelled` returns True."""
        with ExitStack() as cleanup:
            cleanup.callback(self._settle)
            executor = self.workers.executor
            if executor is None and self.workers.width > 1:
                executor = ThreadPoolExecutor(self.workers.width, "toptwo")
                cleanup.callback(executor.shutdown, wait=False, cancel_futures=True)
            if executor is None:
                self._run_here(cancelled)
            else:
                self._run_on(executor, cancelled)
        if self.failure is not None:
            raise self.failure

    def _next_call(self) -> Call | None:
        with self.lock:
            call = self.plan.next_call(self.workers.width, self.max_samples)
            self.monitor.update()
        return call

    def _run_here(self, cancelled: Callable[[], bool]) -> None:
        while self.failure is None and not cancelled() and (call := self._next_call()):
            self._receive(
                call, partial(_attempt, call.function, call.arguments, self.workers.retries)
            )

    def _run_on(self, executor: Executor, cancelled: Callable[[], bool]) -> None:
        try:
            while True:
                while self.failure is None and len(self.in_flight) < self.workers.width:
                    if cancelled() or (call := self._next_call()) is None:
                        break
                    self._submit(executor, call)
                if not self.in_flight:
                    return
                self._collect(_POLL_SECONDS)
        except BaseException as error:
            end = time.monotonic() + (math.inf if isinstance(error, Exception) else _GRACE_SECONDS)
            while self.in_flight and time.monotonic() < end:
                self._collect(_POLL_SECONDS)
            raise

    def _submit(self, executor: Executor, call: Call) -> None:
        try:
            future = executor.submit(_attempt, call.function, call.arguments, self.workers.retries)
        except BaseException:
            with self.lock:
                self.plan.release(call)
            raise
        self.in_flight[future] = call
        future.add_done_callback(self.finished.put)

    def _collect(self, timeout: float) -> None:
        with suppress(Empty):
            future = self.finished.get(timeout=timeout)
            self._receive(self.in_flight.pop(future), future.result)

    def _receive(self, call: Call, result: Callable[[], object]) -> None:
        try:
            try:
                value = result()
            except BaseException as error:
                _name_the_call(error, self.plan.describe(call))
                raise
            with self.lock:
                self.plan.keep(call, self.plan.checked(call, value))
        except BaseException as error:
            self.failure = self.failure or error
            with self.lock:
                self.plan.release(call)

    def _settle(self) -> None:
        with self.lock:
            for future, call in self.in_flight.items():
                future.cancel()
                self.plan.release(call)
            self.plan.settle()
