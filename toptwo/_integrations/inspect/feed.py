"""Hands Inspect the samples that the race asks for, from the race's threads."""

from __future__ import annotations

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from inspect_ai import SampleSource, enqueue_sample
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSample


class Feed(SampleSource):
    """The dataset of one arm's task. Inspect calls it in that task's context.

    `keep` is called with every sample that finishes, even after the race has ended, since the
    sample has been paid for.
    """

    def __init__(self, keep: Callable[[EvalSample], None], has_news: threading.Event) -> None:
        self._keep = keep
        self._has_news = has_news  # set once there is work, or there will be none
        self._waiting: list[tuple[Sample, int]] = []  # with their epochs
        self._futures: dict[tuple[Any, int], Future[None]] = {}
        self._lock = threading.Lock()
        self._end: BaseException | None = None
        self.was_asked = False
        # These are set once the task has begun.
        self._loop: asyncio.AbstractEventLoop | None = None
        self._context = contextvars.Context()
        self._was_pushed = asyncio.Event()

    def submit(self, sample: Sample, epoch: int) -> Future[None]:
        """Have one epoch of a sample run. The future is done once the sample has been kept."""
        with self._lock:
            if self._end is not None:
                raise self._end
            future = self._futures[sample.id, epoch] = Future()
            self.was_asked = True
            self._waiting.append((sample, epoch))
            self._wake()
        self._has_news.set()
        return future

    def end(self, reason: BaseException) -> None:
        """Let the task finish. Any sample that is still awaited fails with this reason."""
        with self._lock:
            self._end = self._end or reason
            futures, self._futures = self._futures, {}
            self._waiting.clear()
            self._wake()
        for future in futures.values():
            future.set_exception(self._end)
        self._has_news.set()

    def _wake(self) -> None:
        if self._loop is not None and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._hand_over, context=self._context)

    def _hand_over(self) -> None:
        # Inspect asks for samples only when it has none in flight, so the rest are pushed to it.
        with self._lock:
            waiting, self._waiting = self._waiting, []
        for sample, epoch in waiting:
            enqueue_sample(sample, epoch=epoch)
        self._was_pushed.set()

    def _settle(self, sample_id: Any, epoch: int, error: BaseException | None) -> None:
        with self._lock:
            future = self._futures.pop((sample_id, epoch), None)
        if future is not None and error is not None:
            future.set_exception(error)
        elif future is not None:
            future.set_result(None)

    async def next_samples(self) -> list[Sample] | None:
        """Wait until samples have been pushed, or there will be no more."""
        if self._loop is None:
            with self._lock:
                self._loop, self._context = asyncio.get_running_loop(), contextvars.copy_context()
                self._wake()
        if self._end is None:
            await self._was_pushed.wait()
            self._was_pushed.clear()
        return [] if self._end is None else None

    async def sample_complete(self, sample: EvalSample) -> None:
        """Keep the sample, and tell the race. Any error is raised in the race, not in Inspect."""
        try:
            self._keep(sample)
        except Exception as error:
            self._settle(sample.id, sample.epoch, error)
        else:
            self._settle(sample.id, sample.epoch, None)

    async def sample_abandoned(self, sample: Sample, epoch: int) -> None:
        """Tell the race that the sample will not come."""
        self._settle(sample.id, epoch, RuntimeError("The sample was cancelled in Inspect."))
