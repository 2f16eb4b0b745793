"""The base of the identifiers: a stopping rule that also chooses its samples."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import partial
from typing import TYPE_CHECKING, Any, overload

from numpy.typing import ArrayLike

from toptwo._data.labels import Label, as_labels, is_label
from toptwo._designs.independent.draws import Draws
from toptwo._designs.independent.sampler import Sampler
from toptwo._experiment.experiment import Experiment
from toptwo._model.parameters import check_budget, check_max_samples, document_shared_parameters
from toptwo._running.environment import check_env, is_compiled
from toptwo._running.resume import check_same_environment
from toptwo._running.stream import run_stream
from toptwo._utils.validation import MAX_ASK, check_integer

from .sequential import Sequential
from .streaming import QuickRun, Streaming

if TYPE_CHECKING:
    from toptwo._running.plan import Plan


@document_shared_parameters
class BaseIdentifier(Sequential, Streaming[Draws], ABC):
    """The base class of the identifiers, which choose what to sample and say when to stop.

    To let an identifier draw its own results from an environment, call :meth:`fit_stream`. To run a
    live experiment, call :meth:`start`, and then :meth:`ask` and :meth:`tell` in a loop. It is safe
    to call these methods from several threads.

    Parameters
    ----------
    {shared parameters}

    Examples
    --------
    >>> from toptwo import BaseIdentifier, TopTwoIdentifier
    >>> trial = TopTwoIdentifier(random_state=0).start(["a", "b"])
    >>> isinstance(trial, BaseIdentifier)
    True
    >>> while not trial.stopped_:
    ...     arm = trial.ask()
    ...     trial.tell(arm, {"a": 0.3, "b": 0.8}[arm])
    >>> trial.best_arm_
    'b'
    """

    @property
    @abstractmethod
    def _sampler(self) -> type[Sampler]:  # type: ignore[override]
        """The class that builds this identifier's sampling rule."""

    def _begin_on(self, env: Any) -> Experiment[Draws]:
        return self._begin(check_env(env), env)

    def _check_same_env(self, experiment: Experiment[Draws], env: Any) -> None:
        check_same_environment(experiment, env, experiment.env)

    def _plan(self, experiment: Experiment[Draws], env: Any) -> Plan:
        experiment.comparer.horizon.max_samples = check_max_samples(self.max_samples)
        return super()._plan(experiment, env)

    def _quick_run(
        self, experiment: Experiment[Draws], env: Any, in_parallel: bool
    ) -> QuickRun | None:
        # The compiled loop makes one call at a time and knows only the arms' prices. So it cannot
        # serve a user's function if calls run in parallel, or if their real costs use up a budget.
        is_slow = not is_compiled(env) and (in_parallel or self.budget is not None)
        draws = experiment.comparer
        if is_slow or (draws.backlog and draws.backlog.arms):
            return None
        draws.horizon.max_samples = check_max_samples(self.max_samples)
        return partial(run_stream, experiment, env)

    @overload
    def ask(self, n: None = None) -> Label: ...

    @overload
    def ask(self, n: int) -> list[Label]: ...

    def ask(self, n: int | None = None) -> Label | list[Label]:
        """Choose the arm, or the batch of arms, to sample next.

        Each pull is pending until you report its result with :meth:`tell`, or give it up with
        :meth:`cancel`. The sampling rule counts pending pulls as samples, so a batch is spread over
        the arms that need it. While some arms have no result yet, the pulls are shared evenly,
        starting with those arms.

        Parameters
        ----------
        n : int, default=None
            The number of pulls in the batch. None asks for one pull, and returns its label alone.

        Returns
        -------
        label, or list of labels
            The arm of each pull. The list has fewer than ``n`` entries only if ``max_samples`` or
            ``budget`` leaves no room for more.

        Raises
        ------
        ExperimentFinished
            If the experiment has stopped, if a doubt withholds its certificate, or if the results
            and the pending pulls together have reached ``max_samples`` or ``budget``.
        """
        experiment, max_samples = self._experiment or self._started(), self.max_samples
        with experiment.lock:
            draws = experiment.comparer
            if max_samples is not draws.horizon.max_samples:
                draws.horizon.max_samples = check_max_samples(max_samples)
            if (
                n is None
                and self.budget is None
                and (arm := draws.loop.ask_within(max_samples)) >= 0
            ):
                return draws.labels[arm]
            size = 1 if n is None else check_integer("n", n, 0, MAX_ASK)
            room = experiment.room(max_samples, draws.arms.n_pending)
            asked = draws.ask_many(min(size, room), check_budget(self.budget))
        return asked[0] if n is None else asked

    def cancel(self, arm: Label | ArrayLike) -> None:
        """Give up pending pulls whose results will never come.

        The guarantee holds only if the reason for losing a result has nothing to do with its value.
        For example, you may cancel a plot that was never sown, but you must report a failed harvest
        as a zero.

        Parameters
        ----------
        arm : label, or sequence of labels
            The arm of each pull. To cancel two pulls of one arm, name that arm twice.
        """
        with self._locked() as experiment:
            experiment.comparer.cancel(as_labels("arm", [arm] if is_label(arm) else arm))
