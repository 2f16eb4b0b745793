"""Runs an experiment in the core, in slices short enough to answer Ctrl-C."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from toptwo._designs.independent.draws import Draws
from toptwo._model.parameters import Limits
from toptwo._running.environment import source_for
from toptwo._running.monitor import Monitor
from toptwo._utils.validation import Floats

if TYPE_CHECKING:
    from toptwo._designs.shared_items.live import LiveRace
    from toptwo._designs.votes import VoteRace

SLICE_SECONDS = 0.05


def run_stream(
    experiment: Draws, env: Any, limits: Limits, monitor: Monitor, cancelled: Callable[[], bool]
) -> None:
    """Sample until the rule stops, a limit is reached, or `cancelled` returns True."""
    with experiment.lock:
        if experiment.source is None or experiment.source[0] is not env:
            source = source_for(env, experiment.labels, experiment.env_rng, experiment)
            experiment.source = env, source
        loop, source = experiment.loop, experiment.source[1]
        experiment.goal.test_now()  # an interrupt may have come between a sample and its test
    while experiment.goal.winner < 0 and experiment.n_samples < limits.max_samples:
        if cancelled():
            return
        with experiment.lock:
            loop.money = experiment.money_left(limits.budget)
            try:
                loop.run(
                    source, experiment.env_rng, min(limits.max_samples, monitor.due), SLICE_SECONDS
                )
            finally:
                experiment.n_clipped += loop.n_clipped
                loop.n_clipped = 0
            if loop.refused_arm >= 0:
                raise experiment.refusal(loop.refused_arm, loop.refused_reward)
            monitor.update()
            if loop.held >= 0:
                return


def run_table(
    race: LiveRace,
    table: Floats,
    costs: Floats | None,
    limits: Limits,
    monitor: Monitor,
    cancelled: Callable[[], bool],
) -> None:
    """Do the same for a race, with arrays (items, arms) of valid scores and costs."""
    while race.loop.n_in_step and not cancelled():
        with race.lock:
            race.loop.money, before = race.money_left(limits.budget), race.n_samples
            limit = min(limits.max_samples, monitor.due + race.loop.n_in_step - 1)
            race.run(table, costs, limit, SLICE_SECONDS)
            monitor.update()
            if race.n_samples == before:
                return


def run_votes(
    race: VoteRace, wins: Floats, limits: Limits, monitor: Monitor, cancelled: Callable[[], bool]
) -> None:
    """Do the same for votes, with each arm's chance of beating each other."""
    while race.goal.winner < 0 and not cancelled():
        with race.lock:
            limit = min(limits.max_samples, race.n_samples + race.n_affordable(limits.budget))
            if race.n_samples >= limit:
                return
            try:
                race.loop.run(wins, race.env_rng, min(limit, monitor.due), SLICE_SECONDS)
            finally:
                race.check_for_circle()
            monitor.update()
