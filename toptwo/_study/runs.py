"""The runs of a study, one after another."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Callable, Iterator
from itertools import islice, starmap
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator

from toptwo._core.arms import Arms
from toptwo._core.batches import Run, advance_all
from toptwo._core.goals.goal import Goal
from toptwo._core.loop import Loop
from toptwo._data.labels import Label
from toptwo._designs.independent.draws import Draws
from toptwo._estimators.base import BaseIdentifier
from toptwo._estimators.streaming import Streaming
from toptwo._experiment.experiment import AnyExperiment
from toptwo._model import seeds
from toptwo._model.families.registry import _check_family
from toptwo._running.environment import is_compiled, source_for, usual_prices
from toptwo._running.stream import SLICE_SECONDS

from .allocation import optimal_allocation
from .batching import ONE_AT_A_TIME, BatchSize, may_tally
from .judging import Grade, grader
from .periods import PeriodsOfSize
from .streams import streams_of_runs

Runnable: TypeAlias = Streaming[Any] | PeriodsOfSize
Cancelled: TypeAlias = Callable[[], bool]


_GROUP_SECONDS, _LARGEST_GROUP = 0.005, 32


class Schedule(NamedTuple):
    """How often a run decides (`batch`), and at which sample counts its answer is noted (`at`)."""

    at: tuple[int, ...] = ()
    batch: BatchSize = ONE_AT_A_TIME

    def stops(self, template: Runnable) -> list[int]:
        """Return the numbers of samples at which a run pauses, followed by its `max_samples`."""
        return [*self.at, template._limits().max_samples]


class Record(NamedTuple):
    """What a study keeps of one run."""

    n_samples: float
    counts: list[float]
    best_arm: Label | None
    answer: list[Label]
    stopped: bool
    grades: list[Grade]  # one for each entry of `Schedule.stops`
    lower_bound: float
    spent: float


def is_factory(env: Any) -> bool:
    """Tell whether `env` is a function that makes a new environment for each run."""
    return callable(env) and (isinstance(env, type) or not hasattr(env, "pull"))


def instance_of(env: Any, seed: np.random.SeedSequence) -> Any:
    """Return one run's environment."""
    return env(seeds.stream(seed, seeds.INSTANCE)) if is_factory(env) else env


def needs_python(template: Runnable, env: Any) -> bool:
    """Tell whether a run calls back into Python for each sample."""
    is_plain = is_compiled(env) and isinstance(template, Streaming)
    return not is_plain or any(map(callable, vars(template).values()))


def stages_of_run(
    template: Runnable, env: Any, seed: Any, schedule: Schedule, cancelled: Cancelled
) -> Iterator[AnyExperiment]:
    """Run an experiment that shares nothing with the template, and yield it at each stop."""
    own = {name: value for name, value in vars(template).items() if callable(value)}
    # Copied together, so that a leader and a challenger that share an object still do.
    estimator = template._clone(**copy.deepcopy(own), random_state=seed)
    stops = schedule.stops(template)
    if schedule.batch == ONE_AT_A_TIME:
        yield from estimator._run_quietly(env, stops, cancelled)
        return
    assert isinstance(estimator, BaseIdentifier)
    draws = (experiment := estimator._begin_on(env)).comparer
    source = source_for(env, draws.env_rng, draws)
    by_tallies = may_tally(source, env, draws.settings.family)
    run = schedule.batch.run(draws.loop, source, draws.env_rng, by_tallies)
    for stop in stops:
        while not (cancelled() or advance_all([run], stop, SLICE_SECONDS)):
            pass
        if draws.loop.refused_arm >= 0:
            raise draws.refusal(draws.loop.refused_arm, draws.loop.refused_reward)
        yield experiment


def each_run(
    template: Runnable,
    env: Any,
    seed: np.random.SeedSequence,
    numbers: range,
    schedule: Schedule,
    cancelled: Cancelled,
) -> Iterator[Record]:
    """Yield the runs with these numbers."""
    if isinstance(template, BaseIdentifier) and not (
        needs_python(template, env)
        or template.budget is not None
        or usual_prices(env) is not None
        or _check_family(template.family, env)._clips
    ):
        yield from _compiled_runs(template, env, seed, numbers, schedule, cancelled)
        return
    for number in numbers:
        own_seed, grades = seeds.child(seed, number), []
        instance = instance_of(env, own_seed)
        for found in stages_of_run(template, instance, own_seed, schedule, cancelled):
            grades.append(_grade(found, instance))
        if isinstance(found.comparer, Draws) and found.comparer.horizon.was_read:
            # The user's rule has read `max_samples`, so its choices may depend on that limit. Each
            # entry of `at` therefore needs a run of its own, with that entry as the limit.
            for point, budget in enumerate(schedule.at):
                shorter, whole = template._clone(max_samples=budget), schedule._replace(at=())
                instance = instance_of(env, own_seed)
                (alone,) = stages_of_run(shorter, instance, own_seed, whole, cancelled)
                grades[point] = _grade(alone, instance)
        bound = lower_bound(template, instance) if is_factory(env) else math.nan
        sizes = found.comparer.n_samples, found.comparer.counts().tolist()
        yield Record(
            *sizes, found.best(), found.answer(), found.stopped, grades, bound, found.spent()
        )


def _grade(experiment: AnyExperiment, env: Any) -> Grade:
    if experiment.leader() is None:
        return Grade(None, math.nan)
    return grader(experiment, env)(tuple(experiment.findings().answer))


def _compiled_runs(
    template: BaseIdentifier,
    env: Any,
    seed: np.random.SeedSequence,
    numbers: range,
    schedule: Schedule,
    cancelled: Cancelled,
) -> Iterator[Record]:
    """Yield the same runs as `fit_stream` would give, but faster.

    The parameters are checked only once, and each run builds only the compiled objects.
    """
    first = (experiment := template._begin_on(env)).comparer
    labels, settings = first.labels, first.settings
    source, grade = source_for(env, first.env_rng, first), grader(experiment, env)
    by_tallies, stops = may_tally(source, env, settings.family), schedule.stops(template)

    def build(rng: Generator, env_rng: Generator) -> tuple[Run, Loop, Arms, Goal, list[Grade]]:
        goal, _, loop = first.assemble(arms := settings.make_arms(), arms, rng)
        rng.shuffle(precedence := list(range(len(labels))))
        arms.set_precedence(precedence)
        return schedule.batch.run(loop, source, env_rng, by_tallies), loop, arms, goal, []

    # Quick runs go in groups, so that threads seldom wait for each other to give up the GIL.
    group_size, runs = 1, starmap(build, streams_of_runs(seed, numbers))
    while numbers:
        start, group = time.perf_counter(), list(islice(runs, group_size))
        for stop in stops:
            while not advance_all([each[0] for each in group], stop, SLICE_SECONDS):
                if cancelled():
                    return
            for *_, goal, grades in group:
                grades.append(grade(tuple(goal.answer())))
        for _, loop, arms, goal, grades in group:
            if loop.refused_arm >= 0:
                raise first.refusal(loop.refused_arm, loop.refused_reward)
            best, names = labels[arms.best()], [labels[arm] for arm in goal.answer()]
            counts, prices = arms.get_counts(), settings.price_list
            spent = sum(counts) if prices is None else float(prices @ counts)
            yield Record(
                arms.n_samples, counts, best, names, goal.winner >= 0, grades, math.nan, spent
            )
        numbers = numbers[group_size:]
        seconds_a_run = (time.perf_counter() - start) / group_size
        group_size = min(math.ceil(_GROUP_SECONDS / (seconds_a_run + 1e-6)), _LARGEST_GROUP)


def lower_bound(identifier: Runnable, env: Any) -> float:
    """Return the fewest samples that any rule could take on average, or NaN if it is not known."""
    # With an epsilon there are several right answers, and T* is a bound only as delta goes to 0.
    if identifier.epsilon or identifier.prices or not isinstance(identifier, BaseIdentifier):
        return math.nan
    if identifier.stopping is None:
        return math.nan
    asked = {name: getattr(identifier, name) for name in ("family", "direction", "goal")}
    try:
        return optimal_allocation(env, **asked, random_state=0).lower_bound(identifier.delta)
    except ValueError:  # tied best arms, or unknown distributions
        return math.nan
