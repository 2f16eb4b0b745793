"""`fit_stream`, for every design that chooses its own samples."""

from __future__ import annotations

import os
import threading
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar, cast

import numpy as np

from toptwo._core.support.state import State
from toptwo._experiment.comparer import Comparer
from toptwo._experiment.experiment import Experiment
from toptwo._experiment.trace import Trace
from toptwo._model.errors import UndecidedWarning
from toptwo._model.parameters import Limits
from toptwo._running.monitor import Monitor, monitoring
from toptwo._running.resume import check_same_parameters

from .estimator import Estimator

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from toptwo._running.driver import Workers
    from toptwo._running.journal import Journal
    from toptwo._running.plan import Plan

# Runs an experiment in the compiled loop. It takes the limits, a monitor, and a function that
# returns True once the run is cancelled.
QuickRun: TypeAlias = Callable[[Limits, Monitor, Callable[[], bool]], None]

_Comparer = TypeVar("_Comparer", bound=Comparer)


class Streaming(Estimator[_Comparer]):
    """An estimator that can run against an environment."""

    @abstractmethod
    def _begin_on(self, env: Any) -> Experiment[_Comparer]: ...

    @abstractmethod
    def _check_same_env(self, experiment: Experiment[_Comparer], env: Any) -> None: ...

    def _plan(self, experiment: Experiment[_Comparer], env: Any) -> Plan:
        """Return the `Plan` that chooses the driver's slow calls, and records their results."""
        from toptwo._running.saved import plan_for

        return plan_for(experiment, env)

    @abstractmethod
    def _quick_run(
        self, experiment: Experiment[_Comparer], env: Any, in_parallel: bool
    ) -> QuickRun | None:
        """Return a function that runs the experiment in the compiled loop, or None if none can."""

    def fit_stream(
        self,
        env: Any,
        *,
        resume: bool = False,
        progress: bool = False,
        trace: bool = False,
        n_jobs: int | None = None,
        executor: Executor | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        retries: int = 0,
        timeout: float | None = None,
    ) -> Self:
        """Draw results from an environment until the answer is certified.

        If the run reaches ``max_samples`` or ``budget`` first, it ends undecided, with a warning.
        If you press Ctrl-C, or the environment raises an error, the estimator keeps every result so
        far.

        ``n_jobs``, ``executor``, ``checkpoint``, ``retries`` and ``timeout`` are for environments
        whose :ref:`calls are slow <slow-calls>`.

        Parameters
        ----------
        env : environment
            One from :mod:`toptwo.envs`. An identifier also takes any object that has ``arms`` and
            ``pull(arm, rng)``. A ``PairedRace`` needs a ``ScoreFunction`` or a ``ScoreTable``. A
            ``PreferenceRace`` needs a ``PreferenceFunction`` or a ``PreferenceTable``.
        resume : bool, default=False
            Whether to keep the results so far and go on from them. You may have changed
            ``max_samples`` or ``budget``, or raised ``epsilon``. Any other change to the parameters
            is refused.
        progress : bool, default=False
            Whether to show a progress bar on standard error.
        trace : bool, default=False
            Whether to record the run's history in ``trace_``. It is recorded at intervals, and not
            after every result.
        n_jobs : int, default=None
            How many calls may run at the same time. They run on the ``executor`` if you give one,
            and otherwise on threads. Calls of an ``async`` function are awaited together. As in
            joblib, -1 means all the cores, and -2 all but one.

            With no executor, None means 1. With an executor, None means its number of workers, or 8
            if that is not known.
        executor : concurrent.futures.Executor, default=None
            Where to run the calls, such as a ``ProcessPoolExecutor``, or what a Dask client's
            ``get_executor()`` returns.
        checkpoint : str or path-like, default=None
            A file in which every result is saved as it comes. If you run the same code again, it
            goes on from the results in the file. A file that belongs to another experiment is
            refused.
        retries : int, default=0
            How many more times to try a call that fails. The pause before the first retry is 0.1 s,
            and it doubles each time, up to a minute. If the call still fails, the run ends with an
            error, because skipping it could bias the verdict.
        timeout : float, default=None
            The number of seconds after which a call counts as failed. With ``retries``, slow calls
            are replaced by new ones, so the conclusion is only about results that come in time.

        Returns
        -------
        self
        """
        workers = None
        if n_jobs is not None or executor is not None or retries != 0 or timeout is not None:
            from toptwo._running.driver import Workers

            workers = Workers.check(n_jobs, executor, retries, timeout)
        self._report_end(
            self._run(env, resume, progress, trace, checkpoint, workers, lambda: False)
        )
        return self

    async def fit_stream_async(
        self,
        env: Any,
        *,
        resume: bool = False,
        progress: bool = False,
        trace: bool = False,
        n_jobs: int | None = None,
        executor: Executor | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        retries: int = 0,
        timeout: float | None = None,
    ) -> Self:
        """Run :meth:`fit_stream` from ``async`` code, awaiting the calls on your own event loop.

        Use it when the environment's ``async`` function needs something that belongs to your loop,
        such as an open HTTP client. If you cancel it, the estimator keeps every finished result.

        Parameters
        ----------
        env, resume, progress, trace, n_jobs, executor, checkpoint, retries, timeout
            As for :meth:`fit_stream`.

        Returns
        -------
        self
        """
        import asyncio

        from toptwo._running.driver import Workers

        workers = Workers.check(n_jobs, executor, retries, timeout)
        workers, cancelled = workers._replace(loop=asyncio.get_running_loop()), threading.Event()
        arguments = env, resume, progress, trace, checkpoint, workers, cancelled.is_set
        run = asyncio.ensure_future(asyncio.to_thread(self._run, *arguments))
        try:
            self._report_end(await asyncio.shield(run))
        finally:
            cancelled.set()
            await asyncio.wait([run])  # this lets the run store the results that have come
        return self

    def _run(
        self,
        env: Any,
        resume: bool,
        progress: bool,
        trace: bool,
        checkpoint: str | os.PathLike[str] | None,
        workers: Workers | None,
        cancelled: Callable[[], bool],
    ) -> Experiment[_Comparer]:
        refuse_overrides(self)
        limits, experiment = self._limits(), self._experiment if resume else None
        is_resumed = experiment is not None
        if experiment is not None:
            check_same_parameters(self._parameters(), experiment.settings.given)
            self._check_same_env(experiment, env)
            with experiment.run_lock, experiment.lock:
                experiment.raise_epsilon(self.epsilon)
        else:
            experiment = self._begin_on(env)
            if resume and checkpoint is None and not self._start_once(experiment):
                return self._run(env, resume, progress, trace, checkpoint, workers, cancelled)
        with ExitStack() as cleanup:
            cleanup.enter_context(experiment.run_lock)  # a second thread waits for the first
            plan = None
            if checkpoint is not None:
                from toptwo._running.checkpoint import open_checkpoint

                journal = cleanup.enter_context(open_checkpoint(checkpoint))
                plan = self._attach(journal, experiment, env, is_resumed)
                experiment = cast(Experiment[_Comparer], plan.experiment)
                cleanup.enter_context(experiment.run_lock)
            self._experiment, experiment.env = experiment, env
            with experiment.lock:
                experiment.comparer.pace(limits.budget)
            quick = None if plan else self._quick_run(experiment, env, workers is not None)
            unit = "samples" if quick else "calls"
            monitor = cleanup.enter_context(monitoring(experiment, progress, trace, unit))
            if quick:
                quick(limits, monitor, cancelled)
            else:
                _drive(plan or self._plan(experiment, env), workers, limits, monitor, cancelled)
        return experiment

    def _report_end(self, experiment: Experiment[_Comparer]) -> None:
        with experiment.lock:
            experiment.warn(stacklevel=4)
            if not (experiment.stopped or experiment.withheld) and experiment.settings.stopping:
                warnings.warn(self._undecided(experiment), UndecidedWarning, stacklevel=3)

    def _run_quietly(
        self, env: Any, stops: Sequence[int], cancelled: Callable[[], bool]
    ) -> Iterator[Experiment[_Comparer]]:
        """Run once for a simulation, with no warnings, and yield the experiment at each pause.

        `stops` are the numbers of samples at which to pause.
        """
        experiment, budget = self._begin_on(env), self._limits().budget
        monitor = Monitor(experiment, False, None)
        for stop in stops:
            if quick := self._quick_run(experiment, env, False):
                quick(Limits(stop, budget), monitor, cancelled)
            else:
                _drive(self._plan(experiment, env), None, Limits(stop, budget), monitor, cancelled)
            yield experiment

    def _attach(
        self, journal: Journal, experiment: Experiment[_Comparer], env: Any, is_resumed: bool
    ) -> Plan:
        """Join the run to a checkpoint, and return the plan of the experiment that goes on.

        That is the checkpoint's experiment if it has one and the estimator is not being resumed.
        Otherwise it is the experiment given.
        """
        from toptwo._experiment.saving.archive import explaining_damage

        plan, (theirs, earlier, entries, _) = self._plan(experiment, env), journal.contents
        stored = None
        if theirs is not None:
            theirs = theirs._replace(parameters={**self._defaults(), **theirs.parameters})
            if not (difference := self._saved(experiment).difference_from(theirs)):
                with explaining_damage(journal.name):
                    state = State(theirs.state or {})
                    kept = theirs.parameters.keys() & {"epsilon", "beta"}
                    begun = self._parameters() | {name: theirs.parameters[name] for name in kept}
                    restored = self._restore(begun, experiment.settings.family, state)
                    stored = self._plan(restored, env)
                    stored.replay(entries)
                if not is_resumed:
                    difference = "" if stored.experiment.labels == experiment.labels else "arms"
                    plan = stored
                elif stored.identity() != plan.identity():
                    difference = "random draws"
            if difference:
                raise ValueError(
                    f"The checkpoint {journal.name} is of another experiment, with other "
                    f"{difference}. Name another file, or delete this one to start afresh."
                )
        budget = self._limits().budget
        # The file's results were replayed above under the file's own budget. Only now do a new
        # budget and epsilon apply.
        if stored is plan and (
            plan.experiment.comparer.pace(budget) | plan.experiment.raise_epsilon(self.epsilon)
        ):
            experiment = cast(Experiment[_Comparer], plan.experiment)
            plan, stored = self._plan(experiment, env), None
        if stored is not plan:
            if stored is not None:
                plan.replay([*earlier, *entries], counts_calls=False)
                _check_nothing_is_lost(
                    experiment.comparer, stored.experiment.comparer, journal.name
                )
            experiment.comparer.pace(budget)
            # `tell` and `retire` change an experiment without leaving an entry in the journal, so
            # its whole state is written.
            journal.add_snapshot(self._saved(experiment))
        plan.record = journal.record
        return plan

    @property
    def trace_(self) -> Trace:
        """The history kept by ``fit_stream(env, trace=True)``, as a :class:`Trace`."""
        trace = self._started().trace
        if trace is None:
            raise AttributeError("trace_ is kept only by fit_stream(env, trace=True).")
        return trace


def refuse_overrides(estimator: object) -> None:
    """Refuse a user's subclass that overrides `ask` or `tell`, since a run never calls them."""
    for name in "ask", "tell":
        method = getattr(estimator, name, None)
        if method and not getattr(method, "__module__", "").startswith("toptwo."):
            raise TypeError(
                f"This {type(estimator).__name__} has its own {name}, which fit_stream and "
                "simulate never call. Give your sampling rule to CustomIdentifier, or drive the "
                "experiment in a loop of your own."
            )


def _check_nothing_is_lost(ours: Comparer, theirs: Comparer, name: str) -> None:
    counts = theirs.paid_counts()
    if np.any(ours.paid_counts()[: len(counts)] < counts):
        raise ValueError(
            f"The checkpoint {name} has results that this estimator cannot take in, because the "
            "two have gone on apart since they last agreed. Leave out resume=True to go on from "
            "the file, or name another file."
        )


def _drive(
    plan: Plan,
    workers: Workers | None,
    limits: Limits,
    monitor: Monitor,
    cancelled: Callable[[], bool],
) -> None:
    from toptwo._running.driver import Driver, Workers

    Driver(plan, workers or Workers(), limits, monitor).run(cancelled)
