"""Studies of many independent runs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from toptwo._engine import seeds
from toptwo._engine.environment import is_compiled, known_means
from toptwo._engine.labels import Label
from toptwo._identifiers.base import BaseIdentifier
from toptwo._identifiers.streaming import Streaming, fresh_run
from toptwo._utils.progress import progress_bar
from toptwo._utils.validation import check_integer, show

from .allocation import optimal_allocation
from .results import Comparison, Simulation
from .workers import dispatch

_MAX_RUNS = 10_000_000
_CHUNKS_A_WORKER = 16  # enough to even out the load and move the progress bar
_LARGEST_CHUNK = 250


class _Run(NamedTuple):
    counts: NDArray[np.int64]
    best_arm: Label | None
    answer: list[Label]
    stopped: bool
    correct: bool | None
    lower_bound: float
    seed: np.random.SeedSequence


def simulate(
    identifier: Streaming[Any],
    env: Any,
    n_runs: int,
    *,
    n_jobs: int | None = None,
    random_state: seeds.RandomState = None,
    progress: bool = False,
) -> Simulation:
    """Run an identifier many times, independently.

    The results depend on ``random_state`` alone, not on ``n_jobs`` or the joblib backend.

    Parameters
    ----------
    identifier : BaseIdentifier or PairedRace
        Only its parameters are used, not any results that it holds. Each run gets a seed of its
        own in place of ``random_state``, and a deep copy of each callable parameter.
    env : environment, or callable
        A callable ``rng -> environment`` draws a new instance for each run.
    n_runs : int
        The number of runs.
    n_jobs : int, default=None
        As in joblib: None is 1 unless a ``parallel_config`` says otherwise, and -1 is all cores.
        The workers are threads if the runs need no Python, and otherwise processes.
    random_state : int, SeedSequence or Generator, default=None
        Run i is seeded by child i of its ``SeedSequence``.
    progress : bool, default=False
        Whether to show a progress bar on standard error.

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
    return _study({"": identifier}, env, n_runs, n_jobs, random_state, progress)[""]


def compare(
    identifiers: Mapping[str, Streaming[Any]],
    env: Any,
    n_runs: int,
    *,
    n_jobs: int | None = None,
    random_state: seeds.RandomState = None,
    progress: bool = False,
) -> Comparison:
    """Simulate several identifiers, on the same seeds and the same instances.

    Parameters
    ----------
    identifiers : mapping from str to BaseIdentifier or PairedRace
        By the names that the summary should show.
    env, n_runs, n_jobs, random_state, progress
        As for :func:`simulate`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier, UniformIdentifier, compare
    >>> from toptwo.envs import BernoulliArms
    >>> rules = {"EB-TCI": TopTwoIdentifier(), "uniform": UniformIdentifier()}
    >>> env = BernoulliArms([0.7, 0.5, 0.2, 0.1])
    >>> summary = compare(rules, env, 100, random_state=0).summary()
    >>> summary["EB-TCI"]["mean"] < summary["uniform"]["mean"]
    True
    """
    message = f"identifiers must be a mapping from name to identifier, got {show(identifiers)}."
    if not isinstance(identifiers, Mapping):
        raise TypeError(message)
    if not identifiers:
        raise ValueError(message)
    return Comparison(_study(identifiers, env, n_runs, n_jobs, random_state, progress))


def _study(
    identifiers: Mapping[str, Streaming[Any]],
    env: Any,
    n_runs: int,
    n_jobs: int | None,
    random_state: seeds.RandomState,
    progress: bool,
) -> dict[str, Simulation]:
    import joblib

    n_runs = check_integer("n_runs", n_runs, 1, _MAX_RUNS)
    if n_jobs is not None and check_integer("n_jobs", n_jobs, -(10**6), 10**6) == 0:
        raise ValueError("n_jobs must be None, a number of workers, or -1 for all cores, got 0.")
    seed = seeds.seed_sequence(random_state)
    with _naming_run("", seed, 0) if _is_factory(env) else nullcontext():
        first_env = _instance(env, seeds.child(seed, 0))
    templates = {name: _template(each, first_env) for name, each in identifiers.items()}
    needs_gil = not is_compiled(first_env) or any(
        callable(value) for each in templates.values() for value in vars(each).values()
    )

    n_chunks = _CHUNKS_A_WORKER * joblib.effective_n_jobs(n_jobs)
    size = min(math.ceil(n_runs / n_chunks), _LARGEST_CHUNK)
    chunks = [
        (name, templates[name], env, seed, range(start, min(start + size, n_runs)))
        for name in templates
        for start in range(0, n_runs, size)
    ]
    runs: dict[str, list[_Run]] = {name: [] for name in templates}
    with (
        progress_bar(progress, total=n_runs * len(templates), unit=" runs") as bar,
        dispatch(_run_chunk, chunks, n_jobs, prefer_threads=not needs_gil) as results,
    ):
        for (name, *_), chunk in zip(chunks, results, strict=True):
            runs[name] += chunk
            if bar is not None:
                bar.update(len(chunk))
    return {name: _collect(runs[name], templates[name], env) for name in templates}


def _is_factory(env: Any) -> bool:
    return callable(env) and (isinstance(env, type) or not hasattr(env, "pull"))


def _instance(env: Any, seed: np.random.SeedSequence) -> Any:
    return env(seeds.stream(seed, seeds.INSTANCE)) if _is_factory(env) else env


def _template(identifier: object, env: Any) -> Streaming[Any]:
    """Return an unfitted copy, having checked its parameters before any worker starts."""
    if not isinstance(identifier, Streaming):
        raise TypeError(
            f"identifier must be one such as TopTwoIdentifier(), got {show(identifier)}."
        )
    template = identifier._clone(random_state=0)
    fresh_run(template, env, 0, cancelled=lambda: True)
    return template


@contextmanager
def _naming_run(name: str, seed: np.random.SeedSequence, number: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        kind = type(error) if type(error) in (ValueError, TypeError, MemoryError) else RuntimeError
        raise kind(
            f"Run {number}{f' of {show(name)}' if name else ''} failed with "
            f"{type(error).__name__}: {error}\nTo repeat this run alone, pass its seed, "
            f"random_state={seeds.as_code(seeds.child(seed, number))}."
        ) from error


def _run_chunk(
    name: str,
    template: Streaming[Any],
    env: Any,
    seed: np.random.SeedSequence,
    numbers: range,
    cancelled: Callable[[], bool],
) -> list[_Run]:
    runs = []
    for number in numbers:
        if cancelled():
            break
        with _naming_run(name, seed, number):
            runs.append(_run_once(template, env, seeds.child(seed, number), cancelled))
    return runs


def _run_once(
    template: Streaming[Any], env: Any, seed: np.random.SeedSequence, cancelled: Callable[[], bool]
) -> _Run:
    instance = _instance(env, seed)
    experiment = fresh_run(template, instance, seed, cancelled)

    best, means, correct = experiment.best(), known_means(instance, experiment.labels), None
    if means is not None and best is not None:
        settings, rounding = experiment.settings, 1e-14 * np.abs(means).max()
        answer, sign = experiment.evidence().answer, 1 if settings.maximize else -1
        correct = settings.aim._is_right(answer, means, sign, settings.epsilon + rounding)
    bound = _lower_bound(template, instance) if _is_factory(env) else math.nan
    return _Run(
        experiment.counts(), best, experiment.answer(), experiment.stopped, correct, bound, seed
    )


def _lower_bound(identifier: Streaming[Any], env: Any) -> float:
    if identifier.epsilon or not isinstance(identifier, BaseIdentifier):
        return math.nan
    try:
        allocation = optimal_allocation(
            env,
            family=identifier.family,
            direction=identifier.direction,
            goal=identifier.goal,
            random_state=0,
        )
    except ValueError:  # tied best arms, or unknown distributions
        return math.nan
    return allocation.lower_bound(identifier.delta)


def _collect(runs: Sequence[_Run], template: Streaming[Any], env: Any) -> Simulation:
    counts = np.zeros((len(runs), max(len(run.counts) for run in runs)), np.int64)
    for row, run in zip(counts, runs, strict=True):
        row[: len(run.counts)] = run.counts
    _, best_arms, answers, stopped, correct, bounds, run_seeds = zip(*runs, strict=True)
    return Simulation(
        n_samples=counts.sum(axis=1),
        best_arm=np.array(best_arms, None if set(map(type, best_arms)) == {int} else object),
        stopped=np.array(stopped),
        correct=None if None in correct else np.array(correct),
        counts=counts,
        seeds=list(run_seeds),
        answer=list(answers),
        lower_bound=float(np.mean(bounds)) if _is_factory(env) else _lower_bound(template, env),
    )
