"""`fit_stream`, for every design that chooses its own samples."""

from __future__ import annotations

import os
import warnings
from abc import abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar

from toptwo._core.support.state import State
from toptwo._engine.designs.experiment import Experiment
from toptwo._engine.errors import UndecidedWarning
from toptwo._engine.schedule.monitor import Monitor, monitoring
from toptwo._engine.schedule.plan import Plan
from toptwo._engine.schedule.resume import check_same_parameters
from toptwo._engine.settings import check_max_samples
from toptwo._engine.trace import Trace

from .estimator import Estimator

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from toptwo._engine.schedule.checkpoint import Checkpoint

# Takes the cap, a monitor, and a function that says when to give up.
QuickRun: TypeAlias = Callable[[int, Monitor, Callable[[], bool]], None]

_Experiment = TypeVar("_Experiment", bound=Experiment)


class Streaming(Estimator[_Experiment]):
    """An estimator that can run against an environment."""

    @abstractmethod
    def _begin_on(self, env: Any) -> _Experiment: ...

    @abstractmethod
    def _check_same_env(self, experiment: _Experiment, env: Any) -> None: ...

    @abstractmethod
    def _plan(self, experiment: _Experiment, env: Any) -> Plan:
        """Return the experiment's side of a run by slow calls."""

    @abstractmethod
    def _quick_run(self, experiment: _Experiment, env: Any, in_parallel: bool) -> QuickRun | None:
        """Return a way to run in the core, if there is one."""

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
    ) -> Self:
        """Sample an environment until the rule stops.

        At ``max_samples`` it ends undecided, with a warning. After Ctrl-C or an error in the
        environment, every result so far is kept. The last four arguments are for
        :ref:`slow calls <slow-calls>`.

        Parameters
        ----------
        env : environment
            One from :mod:`toptwo.envs`. An identifier takes any object with ``arms`` and
            ``pull(arm, rng)``, and a race needs a ``ScoreFunction`` or a ``ScoreTable``.
        resume : bool, default=False
            Whether to go on from the samples so far. Only ``max_samples`` may have changed:
            other parameters, another family or other known means are refused.
        progress : bool, default=False
            Whether to show a progress bar on standard error.
        trace : bool, default=False
            Whether to keep a thinned history in ``trace_``.
        n_jobs : int, default=None
            The number of calls in flight, on threads unless there is an ``executor``. None is 1,
            or the executor's number of workers if it has one, and otherwise 8.
        executor : concurrent.futures.Executor, default=None
            Where to run the calls: processes, or a Dask client's ``get_executor()``.
        checkpoint : str or path-like, default=None
            A file that keeps every result as it comes. The same line, run again, goes on from
            there. A file of another experiment is refused.
        retries : int, default=0
            How often a call that raises is tried again, after a pause that doubles from 0.1 s.
            A call that still fails ends the run: skipping it would bias the verdict.

        Returns
        -------
        self
        """
        max_samples = check_max_samples(self.max_samples)
        workers = None
        if n_jobs is not None or executor is not None or retries != 0:
            from toptwo._engine.schedule.driver import Workers

            workers = Workers.check(n_jobs, executor, retries)
        if is_resumed := resume and self._experiment is not None:
            experiment = self._started()
            check_same_parameters(self._parameters(), experiment.parameters)
            self._check_same_env(experiment, env)
        else:
            experiment = self._begin_on(env)
        with ExitStack() as cleanup:
            plan = None
            if checkpoint is not None:
                from toptwo._engine.schedule.checkpoint import Checkpoint

                file = cleanup.enter_context(Checkpoint(checkpoint))
                experiment, plan = self._attach(file, experiment, env, is_resumed)
            self._experiment, experiment.env = experiment, env
            quick = None if plan else self._quick_run(experiment, env, workers is not None)
            unit = "samples" if quick else "calls"
            monitor = cleanup.enter_context(monitoring(experiment, progress, trace, unit))
            if quick:
                quick(max_samples, monitor, lambda: False)
            else:
                _drive(plan or self._plan(experiment, env), workers, max_samples, monitor)
        if not experiment.stopped:
            warnings.warn(self._undecided(experiment, max_samples), UndecidedWarning, stacklevel=2)
        return self

    def _run_quietly(self, env: Any, cancelled: Callable[[], bool]) -> _Experiment:
        """Run once, for a study: with no warning, and without keeping the experiment."""
        experiment = self._begin_on(env)
        monitor, cap = Monitor(experiment, False, None), experiment.settings.max_samples
        if quick := self._quick_run(experiment, env, False):
            quick(cap, monitor, cancelled)
        else:
            _drive(self._plan(experiment, env), None, cap, monitor, cancelled)
        return experiment

    def _attach(
        self, file: Checkpoint, experiment: _Experiment, env: Any, is_resumed: bool
    ) -> tuple[_Experiment, Plan]:
        """Return the experiment that a checkpoint has, or else begin it with the one given."""
        from toptwo._engine.archive import explaining_damage

        plan = self._plan(experiment, env)
        ours = self._saved(experiment)
        if file.is_new:
            file.begin(ours)
        else:
            theirs = file.beginning()
            if not (
                difference := ours.difference_from(
                    theirs, type(self).__dict__ | {"population": "finite"}
                )
            ):
                with explaining_damage(file.name):
                    earlier = self._restore(experiment.settings.family, State(theirs.state or {}))
                if not is_resumed:
                    experiment, plan = earlier, self._plan(earlier, env)
                elif self._plan(earlier, env).identity() != plan.identity():
                    difference = "random draws"
            if difference:
                raise ValueError(
                    f"The checkpoint {file.name} is of another experiment, with other "
                    f"{difference}. Name another file, or delete this one to start afresh."
                )
            with explaining_damage(file.name):
                plan.replay(file.entries())
        plan.record = file.record
        return experiment, plan

    @property
    def trace_(self) -> Trace:
        """The history kept by ``fit_stream(env, trace=True)``, as a :class:`Trace`."""
        trace = self._started().trace
        if trace is None:
            raise AttributeError("trace_ is kept only by fit_stream(env, trace=True).")
        return trace


def _drive(
    plan: Plan,
    workers: Any,
    max_samples: int,
    monitor: Monitor,
    cancelled: Callable[[], bool] = lambda: False,
) -> None:
    from toptwo._engine.schedule.driver import Driver, Workers

    Driver(plan, workers or Workers(), max_samples, monitor).run(cancelled)
