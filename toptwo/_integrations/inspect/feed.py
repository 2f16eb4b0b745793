"""Hands Inspect the samples that the race asks for, from the race's threads."""

from __future__ import annotations

import asyncio
import contextvars
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from inspect_ai import SampleSource, enqueue_sample
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalLog, EvalSample
from inspect_ai.model import get_model


@dataclass
class _Lane:
    """One model's task."""

    waiting: list[tuple[Sample, int]] = field(default_factory=list)  # with their epochs
    # These are set once the task has begun.
    loop: asyncio.AbstractEventLoop | None = None
    context: contextvars.Context = field(default_factory=contextvars.Context)
    has_news: asyncio.Event = field(default_factory=asyncio.Event)


class Feed(SampleSource):
    """The dataset of every model's task. Inspect calls it in that model's context."""

    def __init__(self, models: dict[str, Any]) -> None:
        self._models = models  # by label: each a name or a Model
        self._lanes = {label: _Lane() for label in models}
        self._futures: dict[tuple[str, Any, int], Future[EvalSample]] = {}
        self._asked: set[str] = set()
        self._lock = threading.Lock()
        self._end: BaseException | None = None
        self.has_work_or_ended = threading.Event()

    @property
    def has_ended(self) -> bool:
        """Whether it takes no more samples."""
        return self._end is not None

    def was_asked(self, model_name: str) -> bool:
        """Tell whether any model of this name has had a sample."""
        return model_name in self._asked

    def submit(self, label: str, sample: Sample, epoch: int) -> Future[EvalSample]:
        """Have one model run one epoch of a sample."""
        with self._lock:
            if self._end is not None:
                raise self._end
            future = self._futures[label, sample.id, epoch] = Future()
            self._asked.add(str(self._models[label]))
            self._lanes[label].waiting.append((sample, epoch))
            self._wake(self._lanes[label])
        self.has_work_or_ended.set()
        return future

    def end(self, reason: BaseException) -> None:
        """Let the tasks finish, and fail any sample that has not."""
        with self._lock:
            self._end = self._end or reason
            futures, self._futures = self._futures, {}
            for lane in self._lanes.values():
                lane.waiting.clear()
                self._wake(lane)
        for future in futures.values():
            future.set_exception(self._end)
        self.has_work_or_ended.set()

    def _wake(self, lane: _Lane) -> None:
        if lane.loop is not None and not lane.loop.is_closed():
            lane.loop.call_soon_threadsafe(self._hand_over, lane, context=lane.context)

    def _hand_over(self, lane: _Lane) -> None:
        # Inspect asks for samples only when it has none in flight, so the rest are pushed to it.
        with self._lock:
            waiting, lane.waiting = lane.waiting, []
        for sample, epoch in waiting:
            enqueue_sample(sample, epoch=epoch)
        lane.has_news.set()

    def _label(self) -> str:
        model = get_model()
        same = (label for label, each in self._models.items() if each is model)
        alike = (label for label, each in self._models.items() if each == str(model))
        return next(same, None) or next(alike)

    def _settle(self, sample_id: Any, epoch: int, outcome: EvalSample | BaseException) -> None:
        with self._lock:
            future = self._futures.pop((self._label(), sample_id, epoch), None)
        if future is not None and isinstance(outcome, BaseException):
            future.set_exception(outcome)
        elif future is not None and isinstance(outcome, EvalSample):
            future.set_result(outcome)

    async def next_samples(self) -> list[Sample] | None:
        """Wait until samples have been pushed, or there will be no more."""
        lane = self._lanes[self._label()]
        if lane.loop is None:
            with self._lock:
                lane.loop, lane.context = asyncio.get_running_loop(), contextvars.copy_context()
                self._wake(lane)
        if not self.has_ended:
            await lane.has_news.wait()
            lane.has_news.clear()
        return None if self.has_ended else []

    async def sample_complete(self, sample: EvalSample) -> None:
        """Pass the sample on to the race."""
        self._settle(sample.id, sample.epoch, sample)

    async def sample_abandoned(self, sample: Sample, epoch: int) -> None:
        """Tell the race that the sample will not come."""
        self._settle(sample.id, epoch, RuntimeError("The sample was cancelled in Inspect."))

    async def task_complete(self, log: EvalLog) -> None:
        """End the race if a model's task has ended before it."""
        cause = log.error.message if log.error else f"its status is {log.status!r}"
        self.end(RuntimeError(f"Inspect ended the task of {log.eval.model}: {cause}."))
