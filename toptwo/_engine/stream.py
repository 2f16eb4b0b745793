"""Runs an experiment against an environment, in slices short enough to answer Ctrl-C."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import fields
from typing import Any

import numpy as np

from toptwo._utils.progress import progress_bar

from .environment import source_for
from .experiment import Experiment
from .trace import Trace

_SLICE_SECONDS = 0.05
_PROGRESS_SECONDS = 0.25  # longer, since each update works out the statistic
_TRACE_GROWTH = 1.03


class _Tracer:
    """Collects the points of a trace, after those that the experiment already has."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.points: list[tuple[Any, ...]] = []
        if experiment.trace is not None:
            columns = (getattr(experiment.trace, field.name) for field in fields(Trace))
            self.points = list(zip(*columns, strict=True))
        self.due = max(len(experiment.labels), int(experiment.arms.n_samples) + 1)

    def add_point(self) -> None:
        arms, evidence = self.experiment.arms, self.experiment.evidence()
        n_samples = int(arms.n_samples)
        if not self.points or self.points[-1][0] < n_samples:
            counts, means = np.array(arms.get_counts(), np.int64), np.array(arms.get_means())
            self.points.append((n_samples, counts, means, evidence.statistic, evidence.threshold))
        self.due = int(n_samples * _TRACE_GROWTH) + 1

    def finish(self) -> None:
        with self.experiment.lock:
            try:
                self.add_point()
            finally:
                if self.points:
                    self.experiment.trace = Trace(*map(np.array, zip(*self.points, strict=True)))


def run_stream(
    experiment: Experiment,
    env: Any,
    max_samples: int,
    progress: bool = False,
    trace: bool = False,
    cancelled: Callable[[], bool] = lambda: False,
) -> None:
    """Sample until the rule stops, the cap is reached, or `cancelled` returns True."""
    loop, arms = experiment.loop, experiment.arms
    with ExitStack() as cleanup:
        with experiment.lock:
            if experiment.source is None or experiment.source[0] is not env:
                experiment.source = env, source_for(env, experiment.labels, experiment.env_rng)
            source = experiment.source[1]
            loop.test_now()  # an interrupt may have come between a sample and its test
            tracer = _Tracer(experiment) if trace else None
        if tracer:
            cleanup.callback(tracer.finish)
        bar = cleanup.enter_context(
            progress_bar(progress, total=max_samples, unit=" samples", unit_scale=True, leave=False)
        )

        while not experiment.stopped and arms.n_samples < max_samples and not cancelled():
            with experiment.lock:
                limit = min(max_samples, tracer.due) if tracer else max_samples
                seconds = _PROGRESS_SECONDS if progress else _SLICE_SECONDS
                loop.run(source, experiment.env_rng, limit, seconds)
                if loop.refused_arm >= 0:
                    raise experiment.refusal(loop.refused_arm, loop.refused_reward)
                if tracer and arms.n_samples >= tracer.due:
                    tracer.add_point()
                if bar is not None:
                    evidence = experiment.evidence()
                    status = f"evidence {evidence.statistic:.1f} of {evidence.threshold:.1f}"
                    bar.set_postfix_str(status, refresh=False)
                    bar.update(int(arms.n_samples) - bar.n)
