"""The base of the identifiers: a stopping rule that also chooses its samples."""

from __future__ import annotations

import copy
import warnings
from abc import ABC, abstractmethod
from typing import Any, Self, overload

from numpy.typing import ArrayLike

from toptwo._core.sampling.rules import SamplingRule
from toptwo._engine.environment import check_env
from toptwo._engine.errors import UndecidedWarning
from toptwo._engine.experiment import Experiment, Parts
from toptwo._engine.labels import Label, as_labels, is_label
from toptwo._engine.resume import check_same_environment, check_same_parameters
from toptwo._engine.seeds import RandomState
from toptwo._engine.settings import check_max_samples, document_shared_parameters
from toptwo._engine.stream import run_stream
from toptwo._engine.trace import Trace
from toptwo._utils.validation import MAX_ASK, check_integer

from .sequential import Sequential


@document_shared_parameters
class BaseIdentifier(Sequential, ABC):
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

    @abstractmethod
    def _make_sampling(self, parts: Parts) -> SamplingRule: ...

    def fit_stream(
        self, env: Any, *, resume: bool = False, progress: bool = False, trace: bool = False
    ) -> Self:
        """Sample an environment until the rule stops.

        At ``max_samples`` it ends undecided, with a warning. After Ctrl-C or an error in the
        environment, every sample so far is kept.

        Parameters
        ----------
        env : environment
            One from :mod:`toptwo.envs`, or any object with ``arms`` and ``pull(arm, rng)``.
        resume : bool, default=False
            Whether to go on from the samples so far. Only ``max_samples`` may have changed:
            other parameters, another family or other known means are refused.
        progress : bool, default=False
            Whether to show a progress bar on standard error.
        trace : bool, default=False
            Whether to keep a thinned history in ``trace_``.

        Returns
        -------
        self
        """
        labels = check_env(env)
        max_samples = check_max_samples(self.max_samples)
        experiment = self._experiment
        if resume and experiment is not None:
            check_same_parameters(self._parameters(), experiment.parameters)
            check_same_environment(experiment, env)
        else:
            experiment = self._experiment = self._begin(labels, env)
        run_stream(experiment, env, max_samples, progress, trace)
        if not experiment.stopped:
            warnings.warn(
                f"Reached max_samples={max_samples:,} undecided, so best_arm_ is not certified. "
                "If the best arms may be tied or nearly so, set epsilon to the largest "
                "difference that does not matter; or raise max_samples and pass resume=True.",
                UndecidedWarning,
                stacklevel=2,
            )
        return self

    @overload
    def ask(self, n: None = None) -> Label: ...

    @overload
    def ask(self, n: int) -> list[Label]: ...

    def ask(self, n: int | None = None) -> Label | list[Label]:
        """Choose what to sample next. The pulls are pending until told or cancelled.

        Pending pulls count as if they had reported, so a batch spreads over the arms that need
        it. While some arms have no result yet, they share the pulls evenly.

        Parameters
        ----------
        n : int, default=None
            The size of a batch, or None for one pull.

        Returns
        -------
        label, or list of labels
            The list is shorter than ``n`` only where ``max_samples`` cuts it.

        Raises
        ------
        ExperimentFinished
            If the rule has stopped, or samples and pending pulls have reached ``max_samples``.
        """
        experiment = self._started()
        if n is not None:
            n = check_integer("n", n, 0, MAX_ASK)
        max_samples = self.max_samples
        if max_samples is not experiment.parameters["max_samples"]:
            check_max_samples(max_samples)
        with experiment.lock:
            room = experiment.room(max_samples)
            if n is None:
                return experiment.labels[experiment.loop.ask_one()]
            return experiment.ask_many(min(n, room))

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
            experiment.cancel(as_labels("arm", [arm] if is_label(arm) else arm))

    @property
    def trace_(self) -> Trace:
        """The history kept by ``fit_stream(env, trace=True)``, as a :class:`Trace`."""
        trace = self._started().trace
        if trace is None:
            raise AttributeError("trace_ is kept only by fit_stream(env, trace=True).")
        return trace


def fresh_run(template: BaseIdentifier, env: Any, seed: RandomState) -> Experiment:
    """Begin an experiment that shares nothing with the template, nor with its other runs."""
    own = {name: value for name, value in vars(template).items() if callable(value)}
    # Copied together, so that a leader and a challenger that share an object still do.
    return template._clone(**copy.deepcopy(own), random_state=seed)._begin(check_env(env), env)
