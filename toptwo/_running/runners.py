"""Where slow calls run: here, on threads, on an executor, or on an event loop."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import math
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, Future, wait
from contextlib import suppress
from functools import cache, partial
from queue import SimpleQueue
from typing import Any


def _fill(future: Future[Any], work: Callable[[], Any]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)


class Here(Executor):
    """Runs each call at once, on the caller's own thread."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **_: Any) -> Future[Any]:
        """See `Executor`."""
        _fill(future := Future[Any](), partial(function, *args))
        return future


class Threads(Executor):
    """A pool of threads. Unlike ThreadPoolExecutor, it lets Python exit while a call hangs."""

    def __init__(self) -> None:
        self.jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self.idle, self.n_threads = threading.Semaphore(0), 0

    def submit(self, function: Callable[..., Any], /, *args: Any, **_: Any) -> Future[Any]:
        """See `Executor`. The call begins at once."""
        (future := Future[Any]()).set_running_or_notify_cancel()
        if not self.idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="toptwo", daemon=True).start()
            self.n_threads += 1
        self.jobs.put((future, partial(function, *args)))
        return future

    def _serve(self) -> None:
        for future, work in iter(self.jobs.get, None):
            future.add_done_callback(lambda _: self.idle.release())
            _fill(future, work)

    def shutdown(self, wait: bool = False, *, cancel_futures: bool = False) -> None:
        """Let each thread end when its call does, without waiting for that."""
        for _ in range(self.n_threads):
            self.jobs.put(None)


@cache
def _loop_of_process(process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="toptwo-async", daemon=True).start()
    return loop


def own_loop() -> asyncio.AbstractEventLoop:
    """Return an event loop on a thread of its own.

    The loop lasts as long as the process, so a user's client can keep its connections open.
    """
    return _loop_of_process(os.getpid())


class Awaited(Future[Any]):
    """A call on an event loop. If it finishes before it is cancelled, its result is kept."""

    def __init__(self, loop: asyncio.AbstractEventLoop, make: Callable[[], Awaitable[Any]]) -> None:
        super().__init__()
        self.set_running_or_notify_cancel()
        self._loop = loop
        loop.call_soon_threadsafe(self._begin, make, context=contextvars.copy_context())

    def _begin(self, make: Callable[[], Awaitable[Any]]) -> None:
        async def deliver() -> None:
            try:
                self.set_result(await make())
            except BaseException as error:  # even Ctrl-C belongs to the run, not to the loop
                self.set_exception(error)

        self._task = self._loop.create_task(deliver())

    def cancel(self) -> bool:
        """Ask the call to end. It has begun, so it may have been paid for."""
        with suppress(RuntimeError):  # the loop has closed
            # By then the task has started, so that it reports its own cancellation.
            self._loop.call_soon_threadsafe(lambda: self._loop.call_soon(self._task.cancel))
        return False


def wait_for(awaitable: Awaitable[Any]) -> Any:
    """Return the result of something to await, from code that cannot await it."""
    future = Awaited(own_loop(), lambda: awaitable)
    try:
        return future.result()
    finally:
        future.cancel()


class TookTooLong(TimeoutError):
    """A call was still running at its timeout.

    This class tells such a call apart from one whose function raised a TimeoutError.
    """


def _finished(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    result = function(*arguments)
    return wait_for(result) if inspect.isawaitable(result) else result


def call_elsewhere(
    function: Callable[..., Any], arguments: tuple[Any, ...], timeout: float, token: str
) -> Any:
    """Make a call on a user's executor.

    The token is new for each call, which keeps Dask from reusing an earlier outcome. The timeout is
    enforced here, since only the worker knows when the call left the queue.
    """
    if timeout == math.inf:
        return _finished(function, arguments)
    threads = Threads()
    future = threads.submit(contextvars.copy_context().run, _finished, function, arguments)
    threads.shutdown()
    if not wait([future], min(timeout, threading.TIMEOUT_MAX)).done:
        raise TookTooLong
    return future.result()
