"""Making a race's calls. Inspect runs on the caller's thread, and the race runs on another."""

from __future__ import annotations

import copy
import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import inspect_ai
from inspect_ai.log import EvalLog

from toptwo._data.labels import Label
from toptwo._data.spending import Result
from toptwo._model.families.base import _Family
from toptwo._read.tables.tools.inspect_folders import RACE_MARK, RACE_SUFFIX

from .arms import Arm
from .budget import Meter
from .calls import Scores, keep
from .feed import Feed
from .recovery import close_run
from .samples import Samples

_CHOOSE_SAMPLES = "limit", "sample_id", "sample_shuffle"
_WARNING = (
    "This log holds only part of the task's samples, which a race chose for this arm. Other arms "
    "may have had other samples, so do not rank the arms by these scores. For the verdict, run "
    "toptwo analyze on this folder."
)


class Evaluation:
    """One run of `inspect_ai.eval`, with a task for each arm. It begins at the first call."""

    def __init__(
        self, arms: list[Arm], samples: Samples, scores: Scores, meter: Meter, family: _Family
    ) -> None:
        self.arms = {arm.label: arm for arm in arms}
        self.samples, self.scores, self.meter, self.family = samples, scores, meter, family
        self.ledger = ledger = scores.ledger
        self._has_news = threading.Event()
        self._feeds = {
            x.label: Feed(partial(keep, ledger, x, meter.prices[x.label]), self._has_news)
            for x in arms
        }
        self._first_call = threading.Lock()
        self._has_a_score = any(call.score is not None for call in ledger.calls)
        self._first_error: Exception | None = None

    @property
    def n_jobs(self) -> int:
        """The number of results to ask for at once.

        It is enough to keep two models busy, since two arms are in play for most of a race. Inspect
        holds each model to its own limit.
        """
        by_model = {id(x.model): x.n_connections / x.n_epochs for x in self.arms.values()}
        return max(int(sum(sorted(by_model.values())[-2:])), 2)

    def grade(self, label: Label, sample_id: Any) -> Result:
        """Return one arm's result on one sample.

        Until the folder has a score, only one result is requested at a time. A mistake in the
        set-up then wastes only the calls of that result.
        """
        with self._first_call:
            if self._first_error is not None:
                raise self._first_error
            if not self._has_a_score:
                try:
                    result = self._grade(label, sample_id)
                    if not self.family._accepts(result.score):
                        raise self.family._refusal(result.score, "The first score")
                except Exception as error:
                    self._first_error = error
                    raise
                self._has_a_score = True
                return result
        return self._grade(label, sample_id)

    def _grade(self, label: Label, sample_id: Any) -> Result:
        arm, sample = self.arms[label], self.samples.by_id[sample_id]
        epochs = self.scores.epochs_to_run(arm, sample_id)
        for future in [self._feeds[label].submit(sample, epoch) for epoch in epochs]:
            future.result()
        score = self.scores.result(arm, sample_id)
        if not self.meter.money and len(epochs) == arm.n_epochs:
            return Result(score)
        new = (call for call in self.scores.calls(arm, sample_id) if call.epoch in epochs)
        return Result(score, self.meter.charge(new))

    def serve(self, work: Callable[[], None], options: Mapping[str, Any]) -> None:
        """Run a function that calls `grade`, and run Inspect for as long as it does."""
        with ThreadPoolExecutor(1) as thread:
            run = thread.submit(work)
            run.add_done_callback(lambda _: self._end("The race has ended."))
            try:
                self._has_news.wait()
                if any(feed.was_asked for feed in self._feeds.values()):
                    self._evaluate(options)
            finally:
                self._end("Inspect was stopped. Run the same line again to go on.")
        run.result()

    def _end(self, reason: str) -> None:
        for feed in self._feeds.values():
            feed.end(RuntimeError(reason))

    async def _task_has_ended(self, log: EvalLog) -> None:
        cause = log.error.message if log.error else f"its status is {log.status!r}"
        self._end(
            f"Inspect ended the task of {self._arm_of(log).label}: {cause}. Run the same line "
            "again to go on."
        )

    def _arm_of(self, log: EvalLog) -> Arm:
        return self.arms[(log.eval.metadata or {})[RACE_MARK]["columns"]["arm"]]

    def _task_of(self, arm: Arm) -> inspect_ai.Task:
        """Return the arm's task, marked wherever Inspect's viewer shows its scores."""
        # If the arms are different tasks, their logs get one shared task name. Otherwise
        # toptwo.analyze would give each task a verdict of its own.
        are_alike = all(each.spec.task == arm.spec.task for each in self.arms.values())
        shared = arm.spec.task if are_alike else "the raced tasks"
        mark: dict[str, Any] = {"task": shared, "columns": {"arm": arm.label}, "warning": _WARNING}
        mark |= {"run": self.ledger.run, "price": self.meter.prices[arm.label]}
        return inspect_ai.task_with(
            copy.copy(arm.task),
            dataset=self._feeds[arm.label],
            name=arm.spec.task + RACE_SUFFIX,
            description=_WARNING,
            tags=[*(arm.task.tags or ()), "partial", "race"],
            metadata={**(arm.task.metadata or {}), RACE_MARK: mark},
        )

    def _evaluate(self, given: Mapping[str, Any]) -> None:
        options = {name: each for name, each in given.items() if name not in _CHOOSE_SAMPLES}
        # Inspect must not stop at a failed sample. The race decides what a failure means, and it
        # lets the samples in flight finish first.
        options |= {"max_tasks": len(self.arms), "fail_on_error": False}
        self.ledger.add("run", os.urandom(8).hex())
        tasks = list(map(self._task_of, self.arms.values()))
        source = inspect_ai.TaskSource.from_tasks(tasks, task_complete=self._task_has_ended)
        for log in inspect_ai.eval(source, tasks[0].model, log_dir=self.ledger.log_dir, **options):
            if not self._feeds[self._arm_of(log).label].was_asked and log.status != "error":
                os.remove(log.location)  # it is empty, since the arm was out before this run
        close_run(self.ledger, self.arms)
