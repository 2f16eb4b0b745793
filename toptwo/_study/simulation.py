"""Studies of many independent runs."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import pairwise, zip_longest
from typing import Any

import numpy as np

from toptwo._estimators.base import BaseIdentifier
from toptwo._estimators.baselines import FixedAllocationIdentifier, UniformIdentifier
from toptwo._estimators.periods import PeriodRace
from toptwo._estimators.streaming import Streaming, refuse_overrides
from toptwo._model import seeds
from toptwo._utils.progress import is_watched, progress_bar, status_line, step, update_step
from toptwo._utils.validation import MAX_ROWS, MAX_SAMPLES, check_integer, check_length, show

from .batching import ONE_AT_A_TIME, BatchSize
from .judging import grader
from .periods import PeriodsOfSize
from .results import Comparison, Simulation
from .runs import (
    Record,
    Runnable,
    Schedule,
    each_run,
    instance_of,
    is_factory,
    lower_bound,
    needs_python,
    stages_of_run,
)
from .workers import dispatch

_MAX_RUNS, _MAX_POINTS = 10_000_000, 10_000
_CHUNKS_FOR_BALANCE, _CHUNKS_FOR_PROGRESS = 16, 64  # for each worker
_LARGEST_CHUNK = 2000


def simulate(
    identifier: Streaming[Any] | PeriodRace,
    env: Any,
    n_runs: int,
    *,
    n_jobs: int | None = None,
    random_state: seeds.RandomState = None,
    progress: bool | None = None,
    period_size: int | None = None,
    at: Sequence[int] | None = None,
    batch_size: int | str = 1,
) -> Simulation:
    """Run an identifier many times, independently.

    The same ``random_state`` gives the same results, whatever ``n_jobs`` and the joblib backend
    are.

    Parameters
    ----------
    identifier : BaseIdentifier, PairedRace, PreferenceRace or PeriodRace
        Only its parameters are used, and not any results that it holds. Each run gets its own seed
        in place of the identifier's ``random_state``, and its own deep copy of any parameter that
        is a function.
    env : environment, or callable
        The environment of every run. You may instead give a function that takes a random generator
        and returns an environment. It is called for each run.
    n_runs : int
        The number of runs.
    n_jobs : int, default=None
        The number of workers. As in joblib, -1 means all the cores, and None means 1 unless a
        ``parallel_config`` says otherwise. The workers are threads if the runs stay in compiled
        code, and processes if they call Python for each sample.
    random_state : int, SeedSequence or Generator, default=None
        The seed of the whole study. Run i is seeded by child i of its ``SeedSequence``.
    progress : bool, default=None
        True shows a progress bar on standard error, and False shows nothing. By default, a terminal
        or a notebook shows a count of the runs once the study has taken two seconds.
    period_size : int, default=None
        The number of results in each period, over all the arms. A ``PeriodRace`` needs it, and no
        other estimator takes it.
    at : sequence of int, default=None
        Increasing numbers of samples at which to note each run's answer, for ``error_rates`` and
        ``regrets``. A run that has already stopped keeps its final answer.

        With ``stopping=None`` and the default ``max_samples``, the runs end at the last of these
        numbers. If your own sampling rule reads ``state.max_samples``, it is run again for each
        number, with that number as its ``max_samples``.
    batch_size : int or str, default=1
        How many samples an identifier takes between one decision and the next. Give a number, or a
        share of the samples so far, such as ``"1%"``. The stopping rule is tested after each batch,
        and at each entry of ``at``.

    Returns
    -------
    Simulation

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier, simulate
    >>> from toptwo.envs import BernoulliArms
    >>> runs = simulate(TopTwoIdentifier(), BernoulliArms([0.7, 0.4]), 100, random_state=0)
    >>> bool(runs.stopped.all()), bool(100 < runs.n_samples.mean() < 300)
    (True, True)
    """
    options = n_jobs, random_state, progress, period_size, _schedule(at, batch_size)
    return _study({"": identifier}, env, n_runs, *options)[""]


def compare(
    identifiers: Mapping[str, Streaming[Any] | PeriodRace],
    env: Any,
    n_runs: int,
    *,
    n_jobs: int | None = None,
    random_state: seeds.RandomState = None,
    progress: bool | None = None,
    period_size: int | None = None,
    at: Sequence[int] | None = None,
    batch_size: int | str = 1,
) -> Comparison:
    """Simulate several identifiers, on the same seeds and the same environments.

    Parameters
    ----------
    identifiers : mapping from str to identifier
        The identifiers, by the names that the summary should show.
    env, n_runs, n_jobs, random_state, progress, period_size, at, batch_size
        As for :func:`simulate`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier, compare
    >>> from toptwo.envs import BernoulliArms
    >>> rules = {"default": TopTwoIdentifier(), "paper": TopTwoIdentifier(stopping="glr")}
    >>> env = BernoulliArms([0.7, 0.5, 0.2, 0.1])
    >>> summary = compare(rules, env, 100, random_state=0).summary()
    >>> summary["default"]["mean"] < summary["paper"]["mean"]
    True
    """
    message = f"identifiers must be a mapping from name to identifier, got {show(identifiers)}."
    if not isinstance(identifiers, Mapping):
        raise TypeError(message)
    if not identifiers:
        raise ValueError(message)
    options = n_jobs, random_state, progress, period_size, _schedule(at, batch_size)
    return Comparison(_study(identifiers, env, n_runs, *options))


def _schedule(at: Any, batch_size: object) -> Schedule:
    points = () if at is None else at
    check_length("at", points, _MAX_POINTS)  # first, since NumPy would build the whole array
    if np.ndim(points) != 1:
        raise TypeError(f"at must be a sequence of numbers of samples, got {show(at)}.")
    budgets = tuple(check_integer("Each entry of at", each, 1, MAX_SAMPLES) for each in points)
    if any(later <= earlier for earlier, later in pairwise(budgets)):
        raise ValueError(f"at must be increasing, got {show(list(budgets))}.")
    return Schedule(budgets, BatchSize.check(batch_size))


def _study(
    identifiers: Mapping[str, Streaming[Any] | PeriodRace],
    env: Any,
    n_runs: int,
    n_jobs: int | None,
    random_state: seeds.RandomState,
    progress: bool | None,
    period_size: int | None,
    schedule: Schedule,
) -> dict[str, Simulation]:
    import joblib

    n_runs = check_integer("n_runs", n_runs, 1, _MAX_RUNS)
    if n_jobs is not None and check_integer("n_jobs", n_jobs, -(10**6), 10**6) == 0:
        raise ValueError("n_jobs must be None, a number of workers, or -1 for all cores, got 0.")
    if period_size is not None and not any(
        isinstance(each, PeriodRace) for each in identifiers.values()
    ):
        raise ValueError("period_size is for a PeriodRace, and none was given.")
    seed = seeds.seed_sequence(random_state)
    with _naming_run("", seed, lambda: 0) if is_factory(env) else nullcontext():
        first_env = instance_of(env, seeds.child(seed, 0))
    templates = {name: _template(each, period_size, schedule) for name, each in identifiers.items()}
    drops = {name: _try_out(each, first_env, schedule) for name, each in templates.items()}
    needs_gil = any(needs_python(each, first_env) for each in templates.values())
    n_workers = joblib.effective_n_jobs(n_jobs)
    is_shown = is_watched() if progress is None else progress
    n_chunks = _CHUNKS_FOR_BALANCE * n_workers if n_workers > 1 else 1
    if is_shown:
        n_chunks = _CHUNKS_FOR_PROGRESS * n_workers
    size = min(math.ceil(n_runs / n_chunks), _LARGEST_CHUNK)
    chunks = [
        (name, templates[name], env, seed, range(start, min(start + size, n_runs)), schedule)
        for name in templates
        for start in range(0, n_runs, size)
    ]
    runs: dict[str, list[Record]] = {name: [] for name in templates}
    n_done, total = 0, n_runs * len(templates)
    with (
        status_line("Simulating", progress is None),
        step(f"0 of {total:,} runs"),
        progress_bar(bool(progress), total=total, unit=" runs") as bar,
        dispatch(_run_chunk, chunks, n_jobs, prefer_threads=not needs_gil) as results,
    ):
        for (name, *_), chunk in zip(chunks, results, strict=True):
            runs[name] += chunk
            n_done += len(chunk)
            update_step(f"{n_done:,} of {total:,} runs")
            if bar is not None:
                bar.update(len(chunk))
    return {
        name: _collect(runs[name], each, env, seed, schedule.at, drops[name])
        for name, each in templates.items()
    }


def _template(identifier: object, period_size: int | None, schedule: Schedule) -> Runnable:
    """Return an unfitted copy of the estimator. Refuse one that cannot follow the schedule."""
    template: Runnable
    if isinstance(identifier, PeriodRace):
        if period_size is None:
            raise TypeError(
                "To simulate a PeriodRace, give period_size: the number of results in each period."
            )
        size = check_integer("period_size", period_size, 1, MAX_ROWS)
        refuse_overrides(identifier)
        template = PeriodsOfSize(**identifier.get_params(), period_size=size)
        template.random_state = 0
    elif isinstance(identifier, Streaming):
        template = identifier._clone(random_state=0)
    else:
        raise TypeError(
            f"identifier must be one such as TopTwoIdentifier(), got {show(identifier)}."
        )
    if schedule.batch != ONE_AT_A_TIME:
        if not isinstance(template, BaseIdentifier):
            raise ValueError(f"batch_size is for identifiers, not a {type(identifier).__name__}.")
        if template.budget is not None:
            raise ValueError("With batch_size, limit the runs by max_samples and not by budget.")
    if schedule.at:
        is_default = template.max_samples == template._defaults()["max_samples"]
        if is_default and getattr(template, "stopping", "") is None:
            template.max_samples = schedule.at[-1]
        if schedule.at[-1] > (limit := template._limits().max_samples):
            raise ValueError(f"at goes up to {schedule.at[-1]:,}, past max_samples={limit:,}.")
    return template


def _try_out(template: Runnable, env: Any, schedule: Schedule) -> bool | None:
    """Begin one run, so that bad parameters are refused before any worker starts.

    Return whether a uniform or fixed allocation drops arms that are ruled out, or None for any
    other estimator.
    """
    if isinstance(template, Streaming):
        refuse_overrides(template)
    begun = next(stages_of_run(template, env, 0, schedule, cancelled=lambda: True))
    if schedule.at and grader(begun, env)((0,)).correct is None:
        raise ValueError(
            f"at needs to know the right answer, and that of {type(env).__name__} is not known."
        )
    if not isinstance(template, UniformIdentifier | FixedAllocationIdentifier):
        return None
    return begun.settings.rules_out


@contextmanager
def _naming_run(
    name: str, seed: np.random.SeedSequence, current: Callable[[], int]
) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        number = current()
        kind = type(error) if type(error) in (ValueError, TypeError, MemoryError) else RuntimeError
        raise kind(
            f"Run {number}{f' of {show(name)}' if name else ''} failed with "
            f"{type(error).__name__}: {error}\nTo repeat this run alone, pass its seed, "
            f"random_state={seeds.as_code(seeds.child(seed, number))}."
        ) from error


def _run_chunk(
    name: str,
    template: Runnable,
    env: Any,
    seed: np.random.SeedSequence,
    numbers: range,
    schedule: Schedule,
    cancelled: Callable[[], bool],
) -> list[Record]:
    runs: list[Record] = []
    with _naming_run(name, seed, lambda: numbers[len(runs)]):
        for run in each_run(template, env, seed, numbers, schedule, cancelled):
            if cancelled():
                break
            runs.append(run)
    return runs


def _collect(
    runs: Sequence[Record],
    template: Runnable,
    env: Any,
    seed: np.random.SeedSequence,
    at: tuple[int, ...],
    drops_arms: bool | None,
) -> Simulation:
    sizes, rows, best_arms, answers, stopped, grades, bounds, spent = zip(*runs, strict=True)
    *points, last = zip(*grades, strict=True)
    correct = [grade.correct for grade in last]
    counts = np.array(list(zip_longest(*rows, fillvalue=0)), np.int64).T.copy()
    return Simulation(
        n_samples=np.array(sizes, np.int64),
        best_arm=np.array(best_arms, None if set(map(type, best_arms)) == {int} else object),
        stopped=np.array(stopped),
        correct=None if None in correct else np.array(correct),
        counts=counts,
        seeds=partial(copy.copy(seed).spawn, len(runs)),
        answer=list(answers),
        spent=np.array(spent, float),
        lower_bound=float(np.mean(bounds)) if is_factory(env) else lower_bound(template, env),
        at=np.array(at, np.int64),
        error_rates=np.array([np.mean([not x.correct for x in point]) for point in points]),
        regrets=np.array([np.mean([x.regret for x in point]) for point in points]),
        drops_arms=drops_arms,
    )
