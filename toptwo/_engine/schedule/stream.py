"""Runs an experiment against an environment, in slices short enough to answer Ctrl-C."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from toptwo._engine.designs.draws import Draws
from toptwo._engine.schedule.environment import source_for
from toptwo._engine.schedule.monitor import Monitor

SLICE_SECONDS = 0.05


def run_stream(
    experiment: Draws,
    env: Any,
    max_samples: int,
    monitor: Monitor,
    cancelled: Callable[[], bool],
) -> None:
    """Sample until the rule stops, the cap is reached, or `cancelled` returns True."""
    with experiment.lock:
        if experiment.source is None or experiment.source[0] is not env:
            experiment.source = env, source_for(env, experiment.labels, experiment.env_rng)
        loop, source = experiment.loop, experiment.source[1]
        experiment.goal.test_now()  # an interrupt may have come between a sample and its test
    while not experiment.stopped and experiment.n_samples < max_samples and not cancelled():
        with experiment.lock:
            loop.run(source, experiment.env_rng, min(max_samples, monitor.due), SLICE_SECONDS)
            if loop.refused_arm >= 0:
                raise experiment.refusal(loop.refused_arm, loop.refused_reward)
            monitor.update()
