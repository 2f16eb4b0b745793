"""What watches a run: its trace and its progress bar."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

import numpy as np

from toptwo._experiment.experiment import AnyExperiment
from toptwo._experiment.trace import Trace
from toptwo._utils.progress import progress_bar

_BAR_SECONDS = 0.25  # between updates, each of which works out the evidence
_TRACE_GROWTH = 1.03


class Monitor:
    """Records a run's trace and moves its progress bar.

    Call `update` often, with the experiment's lock held. If possible, also call it when the number
    of samples reaches `due`, which is when the trace needs its next point.
    """

    def __init__(self, experiment: AnyExperiment, trace: bool, bar: Any) -> None:
        self.experiment, self.bar, self.next_update = experiment, bar, 0.0
        self.points: list[tuple[Any, ...]] = []
        self.due = (
            max(len(experiment.labels), experiment.comparer.n_samples + 1) if trace else math.inf
        )
        if trace and experiment.trace is not None:
            columns = (getattr(experiment.trace, field.name) for field in fields(Trace))
            self.points = list(zip(*columns, strict=True))

    def update(self) -> None:
        """Add a point and move the bar, if either is due."""
        experiment = self.experiment
        if experiment.comparer.n_samples >= self.due:
            self._add_point()
        if self.bar is not None and time.monotonic() >= self.next_update:
            found = experiment.findings()
            status = f"{len(found.candidates):,} arms left"
            status += f", evidence {found.statistic:.1f} of {found.threshold:.1f}"
            if experiment.comparer.spending.is_money:
                status += f", spent {experiment.spent():,.2f}"
            self.bar.set_postfix_str(status, refresh=False)
            self.bar.update(experiment.comparer.n_samples - self.bar.n)
            self.next_update = time.monotonic() + _BAR_SECONDS

    def _add_point(self) -> None:
        experiment, n_samples = self.experiment, self.experiment.comparer.n_samples
        if not self.points or self.points[-1][0] < n_samples:
            found, comparer = experiment.findings(), experiment.comparer
            counts, means = comparer.counts(), comparer.means()
            self.points.append((n_samples, counts, means, found.statistic, found.threshold))
        self.due = int(n_samples * _TRACE_GROWTH) + 1

    def finish_trace(self) -> None:
        """Give the experiment its trace."""
        with self.experiment.lock:
            try:
                self._add_point()
            finally:
                if self.points:
                    self.experiment.trace = Trace(*map(np.array, zip(*self.points, strict=True)))


@contextmanager
def monitoring(
    experiment: AnyExperiment, progress: bool, trace: bool, unit: str
) -> Iterator[Monitor]:
    """Watch a run. The trace is kept however it ends."""
    with progress_bar(progress, unit=f" {unit}", leave=False) as bar:
        monitor = Monitor(experiment, trace, bar)
        try:
            yield monitor
        finally:
            if trace:
                monitor.finish_trace()
