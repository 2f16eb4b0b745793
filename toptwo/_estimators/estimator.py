"""What every design shows: its verdict and evidence, and how it is saved and copied."""

from __future__ import annotations

import copy
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import fields
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from toptwo._checks.loop import apply_checks
from toptwo._checks.source import Source
from toptwo._core.support.state import State
from toptwo._data.labels import Label
from toptwo._designs.independent.sampler import Sampler
from toptwo._designs.judge import restore
from toptwo._experiment.comparer import Comparer
from toptwo._experiment.experiment import Experiment, Headings
from toptwo._experiment.verdict.bounds import difference_intervals
from toptwo._experiment.verdict.forecast import Forecast, forecast, loose_bounds_note
from toptwo._model.errors import NotStartedError
from toptwo._model.families.base import _Family
from toptwo._model.parameters import Limits, SharedParameters, check_budget, check_max_samples
from toptwo._utils.params import Parameters
from toptwo._utils.validation import Floats

if TYPE_CHECKING:
    from toptwo._experiment.saving.archive import Saved
    from toptwo._experiment.verdict.verdict import Verdict
    from toptwo._report.report import Report

_Comparer = TypeVar("_Comparer", bound=Comparer)


NOT_GIVEN: Any = ...
OF_AN_ESTIMATOR = frozenset({"estimator", "new"})  # see `proofs`


class Estimator(SharedParameters, Parameters, Generic[_Comparer]):
    """Holds only its parameters and, once started, an experiment."""

    _experiment: Experiment[_Comparer] | None = None
    _sampler: ClassVar[type[Sampler]] = Sampler  # for independent draws

    def _restore(
        self, parameters: Mapping[str, Any], family: _Family, state: State
    ) -> Experiment[_Comparer]:
        """Return the experiment that had this state."""
        return restore(parameters, family, state, self._sampler.of(parameters))

    def _parameters(self) -> dict[str, Any]:
        """Return a record of the parameters, including any that a subclass's constructor hides."""
        values = {name: getattr(self, name) for name in self._defaults()}
        return {
            name: copy.copy(value) if hasattr(value, "__setitem__") else value
            for name, value in values.items()
        }

    def _start_once(self, experiment: Experiment[_Comparer]) -> bool:
        """Take the experiment, unless another thread has just started one. Say which."""
        return vars(self).setdefault("_experiment", experiment) is experiment

    def _fitted(
        self, experiment: Experiment[_Comparer], source: Source, X: object, y: object
    ) -> Self:
        """Keep an experiment that was begun from these columns, check it, and warn of doubts."""
        apply_checks(experiment, source)
        experiment.headings = Headings.of(getattr(X, "name", ""), getattr(y, "name", ""))
        self._experiment = experiment
        experiment.warn(stacklevel=4)
        return self

    def _started(self) -> Experiment[_Comparer]:
        experiment = self._experiment
        if experiment is None:
            raise NotStartedError(
                f"This {type(self).__name__} has not started. Call start or fit first."
            )
        return experiment

    @contextmanager
    def _locked(self) -> Iterator[Experiment[_Comparer]]:
        experiment = self._started()
        with experiment.lock:
            yield experiment

    @classmethod
    @cache
    def _defaults(cls) -> Mapping[str, Any]:
        return {each.name: each.default for each in fields(cls)}

    def _limits(self) -> Limits:
        return Limits(check_max_samples(self.max_samples), check_budget(self.budget))

    def set_params(self, **params: Any) -> Self:
        """Set parameters for the next experiment.

        An experiment under way keeps the ones that it began with, as its guarantee requires.
        Only ``max_samples``, ``budget`` and a larger ``epsilon`` take effect at once.

        Parameters
        ----------
        **params
            New values, by name.

        Returns
        -------
        self
        """
        super().set_params(**params)
        experiment = self._experiment
        if "epsilon" in params and experiment and experiment.run_lock.acquire(blocking=False):
            try:
                # One that is refused may be meant for the next experiment.
                with experiment.lock, suppress(TypeError, ValueError):
                    experiment.raise_epsilon(self.epsilon)
            finally:
                experiment.run_lock.release()
        return self

    def _undecided(self, experiment: Experiment[_Comparer]) -> str:
        max_samples, budget = self._limits()
        limit, name = f"max_samples={max_samples:,}", "max_samples"
        if (
            budget < math.inf
            and experiment.comparer.n_samples + len(experiment.labels) <= max_samples
        ):
            limit, name = f"budget={budget:,g}", "budget"
        advice = f"Raise {name}, and go on with resume=True or from the checkpoint."
        if experiment.may_raise_epsilon:
            advice += (
                " If the arms may be tied or nearly so, raise epsilon to the largest difference "
                "that does not matter."
            )
        advice = loose_bounds_note(experiment) or advice
        answer = "best_arm_" if self.goal is None else "answer_"
        return f"Reached {limit} undecided, so {answer} is not certified. {advice}"

    def confidence_intervals(self) -> Floats:
        """Return bounds on all the means.

        With probability 1 - delta, every interval holds its mean at every time, whatever the
        stopping rule. They are wider than the rule needs, so they may overlap at a stop.

        Returns
        -------
        ndarray of shape (n_arms, 2)
            Lower and upper bounds, in the rewards' units, aligned with ``arms_``.
        """
        with self._locked() as experiment:
            return experiment.intervals()

    def difference_intervals(
        self, reference: Label | None = None, *, relative: bool = False
    ) -> Floats:
        """Return bounds on each mean less a reference's.

        With probability 1 - delta, all of them hold at every time. Against any arm but the goal's
        control they hold for every choice of reference, so they may still include 0 at a stop.

        Parameters
        ----------
        reference : label, default=None
            None is the goal's control, or else ``best_arm_``.
        relative : bool, default=False
            Whether to bound the lift, mean / reference - 1. The means must be positive. In a
            race by wins, it is the lift that half of the items reach.

        Returns
        -------
        ndarray of shape (n_arms, 2)
            Lower and upper bounds, aligned with ``arms_``. The reference's are 0.
        """
        with self._locked() as experiment:
            arm = experiment.reference(reference)
            return difference_intervals(experiment, arm, bool(relative))

    def rank_intervals(self) -> NDArray[np.int64]:
        """Return each arm's best and worst possible rank, from 1.

        With probability 1 - 2 delta, every range holds its arm's rank at every time. Arms that are
        compared by their wins or by votes have no ranks, since wins may go round in a circle.

        Returns
        -------
        ndarray of shape (n_arms, 2)
            Aligned with ``arms_``.
        """
        from toptwo._experiment.verdict.ranks import rank_intervals

        with self._locked() as experiment:
            if not experiment.comparer.has_ranks:
                raise ValueError(
                    "Wins and votes may go round in a circle, so they give no ranks. Compare each "
                    "arm with one other, by difference_intervals."
                )
            return rank_intervals(experiment)

    def forecast(self) -> Forecast:
        """Estimate how many more samples are needed, if the present means are the true ones.

        This has **no guarantee**. It changes neither the experiment nor its random numbers.

        Returns
        -------
        Forecast
        """
        with self._locked() as experiment:
            return forecast(experiment)[0]

    def report(self) -> Report:
        """Return the decision, any reason to distrust it, a ranked table, and what to do next.

        Returns
        -------
        Report
            Its ``str`` is the command line's text, and ``save(path)`` writes HTML, Markdown or CSV.
        """
        from toptwo._report.document import Origin
        from toptwo._report.report import report_on

        return report_on(verdict_of(self), Origin())

    def to_frame(self) -> Any:
        """Return the report's table as a pandas DataFrame. It needs pandas.

        Returns
        -------
        pandas.DataFrame
            Indexed by arm, best first. ``estimate`` is from ``estimates_``, and ``low`` and
            ``high`` from :meth:`confidence_intervals`. :doc:`/reports` explains ``count``,
            ``status`` and the columns that depend on the goal.
        """
        import pandas as pd

        from toptwo._report.single import records

        return pd.DataFrame(records(verdict_of(self))).set_index("arm")

    def _repr_html_(self) -> str | None:
        return None if self._experiment is None else self.report()._repr_html_()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the experiment to a file that :func:`toptwo.load` opens.

        The file holds data only. It replaces an older one in a single step, so a crash leaves
        that one whole. Callable parameters are refused.

        Parameters
        ----------
        path : str or path-like
            Where to write.
        """
        from toptwo._experiment.saving.archive import write_archive
        from toptwo._utils.files import replacing

        if not type(self).__module__.startswith("toptwo."):
            raise TypeError(
                f"Only toptwo's own classes can be saved, got {type(self).__name__}. Pickle it "
                "instead."
            )
        experiment = self._experiment
        # The lock is held to the end, so that an older state never replaces a newer one.
        with experiment.lock if experiment else nullcontext(), replacing(path) as file:
            write_archive(file, self._saved(experiment))

    def _saved(self, experiment: Experiment[_Comparer] | None) -> Saved:
        from toptwo._experiment.saving.archive import Saved

        name = type(self).__name__
        if experiment is None:
            return Saved(name, self.get_params(), None, None)
        self._limits()  # they are checked, or the file would not load
        limits = {name: getattr(self, name) for name in Limits._fields}
        parameters = {**experiment.settings.given, **limits}
        return Saved(name, parameters, experiment.settings.family, experiment.get_state())

    @property
    def arms_(self) -> list[Label]:
        """The labels, in the order given or first seen."""
        return list(self._started().labels)

    @property
    def counts_(self) -> NDArray[np.int64]:
        """Each arm's number of samples."""
        with self._locked() as experiment:
            return experiment.comparer.counts()

    @property
    def means_(self) -> Floats:
        """Each arm's mean, in the rewards' units. NaN for an arm with no samples."""
        with self._locked() as experiment:
            return experiment.comparer.means()

    @property
    def estimates_(self) -> Floats:
        """The best guess for each arm, on a common footing. It has **no guarantee**.

        That is the mean or the quantile, adjusted in a race for which items or periods the arm met.
        It is NaN for an arm with no result, or with no chain of shared items to the others.
        """
        with self._locked() as experiment:
            return experiment.comparer.estimates()

    @property
    def pending_(self) -> NDArray[np.int64]:
        """Each arm's pulls that were asked for and are neither told nor cancelled."""
        with self._locked() as experiment:
            return experiment.comparer.pending()

    @property
    def best_arm_(self) -> Label | None:
        """The leader, or None before any result. With no ``goal``, ``stopped_`` certifies it."""
        with self._locked() as experiment:
            return experiment.best()

    @property
    def answer_(self) -> list[Label]:
        """The present answer to the ``goal``, certified only if ``stopped_``. It may be empty."""
        with self._locked() as experiment:
            return experiment.answer()

    @property
    def accepted_(self) -> list[Label]:
        """The arms that are already certain to be in the answer."""
        with self._locked() as experiment:
            return [experiment.labels[arm] for arm in experiment.findings().accepted]

    @property
    def stopped_(self) -> bool:
        """Whether the answer is certified: the rule has stopped, and nothing withholds it."""
        return self._started().stopped

    @property
    def n_samples_(self) -> int:
        """The number of samples seen."""
        experiment = self._started()
        with experiment.lock:
            return experiment.comparer.n_samples

    @property
    def spent_(self) -> float:
        """What the results have cost: real costs where they were told, else prices, else 1 each."""
        with self._locked() as experiment:
            return experiment.spent()

    @property
    def statistic_(self) -> float:
        """The least evidence among the comparisons that the answer needs."""
        with self._locked() as experiment:
            return experiment.findings().statistic

    @property
    def threshold_(self) -> float:
        """What ``statistic_`` must exceed for the rule to stop."""
        with self._locked() as experiment:
            return experiment.findings().threshold

    @property
    def p_value_(self) -> float:
        """The least delta at which the rule would stop now. Heuristic if the threshold is."""
        with self._locked() as experiment:
            return experiment.findings().p_value

    @property
    def candidates_(self) -> list[Label]:
        """The arms not ruled out of the answer. The best stays with probability 1 - delta."""
        with self._locked() as experiment:
            return [experiment.labels[arm] for arm in experiment.findings().candidates]

    def __sklearn_is_fitted__(self) -> bool:
        return self._experiment is not None

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if (experiment := state.get("_experiment")) is not None:
            with experiment.lock:
                state["_experiment"] = (
                    experiment.settings.given,
                    experiment.settings.family,
                    experiment.get_state(),
                    experiment.trace,
                )
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if state.get("_experiment") is not None:
            parameters, family, saved, trace = state["_experiment"]
            self._experiment = self._restore(parameters, family, State(saved))
            self._experiment.trace = trace


def experiment_of(estimator: Estimator[_Comparer]) -> Experiment[_Comparer]:
    """Return the state behind an estimator: the way in for the layers above this one."""
    return estimator._started()


def verdict_of(estimator: Estimator[Any]) -> Verdict:
    """Return all that reports, plots and the command line show of an estimator."""
    from toptwo._experiment.verdict.verdict import verdict_on

    with estimator._locked() as experiment:
        (verdict := verdict_on(experiment)).complete()
    return verdict


def samples_of(estimator: Estimator[Any]) -> list[tuple[Floats, Floats]]:
    """Return each arm's results and how often each came up, if the experiment keeps them."""
    with estimator._locked() as experiment:
        found: list[tuple[Floats, Floats]] = experiment.comparer.samples()
    return found


def either_name(reward: Any, score: Any) -> Any:
    """Return the value that `tell` was given, under whichever of its two names."""
    if (reward is NOT_GIVEN) == (score is NOT_GIVEN):
        raise TypeError("tell needs the result once: as `reward`, or as `score`.")
    return score if reward is NOT_GIVEN else reward
