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
    """What every identifier has: a stopping rule, and a way to choose the next sample.

    Run it against an environment with :meth:`fit_stream`, or drive a live experiment with
    :meth:`start`, :meth:`ask` and :meth:`tell`. Calls from several threads are safe.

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
        """What chooses its samples."""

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
        # The core knows prices, but not what a call really costs.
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
        """Choose what to sample next. The pulls are pending until told or cancelled.

        Pending pulls count as if they had reported, so a batch spreads over the arms that need
        it. While some arms have no result yet, the pulls are shared evenly, those arms first.

        Parameters
        ----------
        n : int, default=None
            The size of a batch, or None for one pull.

        Returns
        -------
        label, or list of labels
            The list is shorter than ``n`` only where ``max_samples`` or ``budget`` cuts it.

        Raises
        ------
        ExperimentFinished
            If the rule has stopped, or with the pending pulls has reached ``max_samples`` or
            ``budget``.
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
        """Release pending pulls that will never report.

        The guarantee needs the loss of a result to have nothing to do with its value: tell a
        failed harvest as a zero, and cancel only a plot that was never sown.

        Parameters
        ----------
        arm : label, or sequence of labels
            One entry for each pull.
        """
        with self._locked() as experiment:
            experiment.comparer.cancel(as_labels("arm", [arm] if is_label(arm) else arm))
