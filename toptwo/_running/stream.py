"""Running an experiment in the compiled core, in slices short enough to respond to Ctrl-C."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from toptwo._designs.independent.draws import Draws
from toptwo._experiment.experiment import Experiment
from toptwo._model.parameters import Limits
from toptwo._running.environment import source_for
from toptwo._running.monitor import Monitor
from toptwo._utils.validation import Floats

if TYPE_CHECKING:
    from toptwo._designs.shared_items.live import LiveRace
    from toptwo._designs.votes import VoteRace

SLICE_SECONDS = 0.05


def run_stream(
    experiment: Experiment[Draws],
    env: Any,
    limits: Limits,
    monitor: Monitor,
    cancelled: Callable[[], bool],
) -> None:
    """Sample until the rule stops, a limit is reached, or `cancelled` returns True."""
    with experiment.lock:
        # Ctrl-C may have come between a sample and the test of whether to stop.
        experiment.comparer.goal.test_now()
    while not experiment.has_ended and experiment.comparer.n_samples < limits.max_samples:
        if cancelled():
            return
        with experiment.in_core() as draws:
            if draws.source is None or draws.source[0] is not env:
                draws.source = env, source_for(env, draws.env_rng, draws)
            loop, source = draws.loop, draws.source[1]
            loop.money = draws.money_left(limits.budget)
            try:
                loop.run(source, draws.env_rng, min(limits.max_samples, monitor.due), SLICE_SECONDS)
            finally:
                draws.n_clipped += loop.n_clipped
                loop.n_clipped = 0
            if loop.refused_arm >= 0:
                raise draws.refusal(loop.refused_arm, loop.refused_reward)
        with experiment.lock:
            monitor.update()
        if loop.held >= 0:
            return


def run_table(
    experiment: Experiment[LiveRace],
    table: Floats,
    costs: Floats | None,
    limits: Limits,
    monitor: Monitor,
    cancelled: Callable[[], bool],
) -> None:
    """Run a paired race until it ends, reaches a limit, or is cancelled.

    `table` has valid scores and `costs` has their costs. Both have the shape (items, arms).
    """
    while experiment.comparer.loop.n_in_step and not cancelled():
        with experiment.in_core() as race:
            race.loop.money, before = race.money_left(limits.budget), race.n_samples
            limit = min(limits.max_samples, monitor.due + race.loop.n_in_step - 1)
            race.run(table, costs, limit, SLICE_SECONDS)
        with experiment.lock:
            monitor.update()
        if race.n_samples == before:
            return


def run_votes(
    experiment: Experiment[VoteRace],
    wins: Floats,
    limits: Limits,
    monitor: Monitor,
    cancelled: Callable[[], bool],
) -> None:
    """Simulate votes until the race ends, reaches a limit, or is cancelled.

    `wins` has each arm's chance of beating each other arm.
    """
    while not experiment.has_ended and not cancelled():
        with experiment.in_core() as race:
            limit = min(limits.max_samples, race.n_samples + race.n_affordable(limits.budget))
            if race.n_samples >= limit:
                return
            try:
                race.loop.run(wins, race.env_rng, min(limit, monitor.due), SLICE_SECONDS)
            finally:
                race.check_for_circle()
        with experiment.lock:
            monitor.update()
