"""The base of all estimators, which shows the verdict and evidence, and saves and copies them."""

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
# The traits, as `_model/proofs.py` defines them, of any new experiment that an estimator begins.
OF_AN_ESTIMATOR = frozenset({"estimator", "new"})


class Estimator(SharedParameters, Parameters, Generic[_Comparer]):
    """An estimator holds only its parameters and, once it has started, an `Experiment`."""

    _experiment: Experiment[_Comparer] | None = None
    _sampler: ClassVar[type[Sampler]] = Sampler  # only estimators of independent draws use it

    def _restore(
        self, parameters: Mapping[str, Any], family: _Family, state: State
    ) -> Experiment[_Comparer]:
        """Return the experiment that had this state."""
        return restore(parameters, family, state, self._sampler.of(parameters))

    def _parameters(self) -> dict[str, Any]:
        """Return a copy of the parameters, including any that a subclass's constructor hides."""
        values = {name: getattr(self, name) for name in self._defaults()}
        return {
            name: copy.copy(value) if hasattr(value, "__setitem__") else value
            for name, value in values.items()
        }

    def _start_once(self, experiment: Experiment[_Comparer]) -> bool:
        """Keep this experiment unless another thread has started one. Return True if it is kept."""
        return vars(self).setdefault("_experiment", experiment) is experiment

    def _fitted(
        self, experiment: Experiment[_Comparer], source: Source, X: object, y: object
    ) -> Self:
        """Check an experiment that was fitted to X and y, keep it, and warn of any doubts."""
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

        An experiment that is under way keeps the parameters that it began with, because its
        guarantee depends on them. The exceptions are ``max_samples``, ``budget`` and a larger
        ``epsilon``, which also apply to it. If that experiment cannot take the new ``epsilon``, it
        keeps the old one.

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
                # If the running experiment refuses this epsilon, that is no error: the user may
                # have meant it for the next experiment.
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
        advice = f"Raise {name} and run again, with resume=True or with the same checkpoint."
        if experiment.may_raise_epsilon:
            advice += (
                " If the arms may be tied or nearly so, raise epsilon to the largest difference "
                "that does not matter."
            )
        advice = loose_bounds_note(experiment) or advice
        answer = "best_arm_" if self.goal is None else "answer_"
        return f"Reached {limit} undecided, so {answer} is not certified. {advice}"

    def confidence_intervals(self) -> Floats:
        """Return a confidence interval for each arm's mean.

        With probability at least 1 - delta, all the intervals contain their true means, however
        often you look and whichever stopping rule you use. With the family ``Quantile``, the
        intervals are for the quantiles.

        It takes fewer results to show that one arm beats another than to separate their intervals.
        So the intervals may still overlap when the answer is certified.

        Returns
        -------
        ndarray of shape (n_arms, 2)
            The lower and the upper end of each interval, in the rewards' units. The rows are in the
            order of ``arms_``.
        """
        with self._locked() as experiment:
            return experiment.intervals()

    def difference_intervals(
        self, reference: Label | None = None, *, relative: bool = False
    ) -> Floats:
        """Return a confidence interval for each arm's mean minus that of a reference arm.

        With probability at least 1 - delta, all the intervals contain their true differences,
        however often you look.

        If the reference is not the goal's control, the intervals are made wider, so that they hold
        even if you choose the reference after seeing the results. They may then still include 0
        when the answer is certified.

        Parameters
        ----------
        reference : label, default=None
            The arm to compare with. None means the goal's control if it has one, and otherwise
            ``best_arm_``.
        relative : bool, default=False
            Whether to give intervals for the lift, mean / reference - 1, in place of the
            difference. The means must be positive. If a race compares arms by their wins on items,
            the interval is for the median of the lifts on single items.

        Returns
        -------
        ndarray of shape (n_arms, 2)
            The lower and the upper end of each interval, in the order of ``arms_``. Both ends are 0
            for the reference itself.
        """
        with self._locked() as experiment:
            arm = experiment.reference(reference)
            return difference_intervals(experiment, arm, bool(relative))

    def rank_intervals(self) -> NDArray[np.int64]:
        """Return the best and the worst rank that each arm could have, where 1 is the best.

        With probability at least 1 - 2 delta, all the ranges contain their arms' true ranks,
        however often you look.

        If arms are compared by their wins on items or by votes, this raises a ``ValueError``. Such
        arms need not have ranks: A may beat B, B beat C, and C beat A.

        Returns
        -------
        ndarray of shape (n_arms, 2)
            The best and the worst rank of each arm, in the order of ``arms_``.
        """
        from toptwo._experiment.verdict.ranks import rank_intervals

        with self._locked() as experiment:
            if not experiment.comparer.has_ranks:
                raise ValueError(
                    "Wins and votes give no ranks, because they may go round in a circle: A may "
                    "beat B, B beat C, and C beat A. Use difference_intervals to compare each arm "
                    "with one reference arm."
                )
            return rank_intervals(experiment)

    def forecast(self) -> Forecast:
        """Estimate how many more samples are needed, if the present means are the true ones.

        The estimate has **no guarantee**. Asking for it does not change the experiment or its later
        random choices.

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
            Print it to see the same text as the command line shows. Its ``save(path)`` writes HTML,
            Markdown or CSV.
        """
        from toptwo._report.document import Origin
        from toptwo._report.report import report_on

        return report_on(verdict_of(self), Origin())

    def to_frame(self) -> Any:
        """Return the report's table as a pandas DataFrame. It needs pandas.

        Returns
        -------
        pandas.DataFrame
            It has a row for each arm, with the best first. The column ``estimate`` comes from
            ``estimates_``, and ``low`` and ``high`` come from :meth:`confidence_intervals`.
            :doc:`/reports` explains ``count``, ``status`` and the columns that depend on the goal.
        """
        import pandas as pd

        from toptwo._report.single import records

        return pd.DataFrame(records(verdict_of(self))).set_index("arm")

    def _repr_html_(self) -> str | None:
        return None if self._experiment is None else self.report()._repr_html_()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the experiment to a file that :func:`toptwo.load` opens.

        The file holds only data, and no code, so an estimator that has a function as a parameter
        cannot be saved. An older file at the same path is replaced in a single step, so a crash
        during saving leaves that file whole.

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
        self._limits()  # this checks the limits, since a file with invalid ones would not load
        limits = {name: getattr(self, name) for name in Limits._fields}
        parameters = {**experiment.settings.given, **limits}
        return Saved(name, parameters, experiment.settings.family, experiment.get_state())

    @property
    def arms_(self) -> list[Label]:
        """The arms' labels, in the order that you gave them, or in which they first appeared."""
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
        """The best guess at each arm's mean or quantile. It has **no guarantee**.

        In a race on items or periods, it is adjusted for which items or periods the arm was tried
        on, so that arms can be compared fairly. It is NaN for an arm with no result. It is also NaN
        for an arm that shares no items with the main group of arms, either directly or through
        other arms.
        """
        with self._locked() as experiment:
            return experiment.comparer.estimates()

    @property
    def pending_(self) -> NDArray[np.int64]:
        """Each arm's number of pulls that were asked for and are not yet reported or cancelled."""
        with self._locked() as experiment:
            return experiment.comparer.pending()

    @property
    def best_arm_(self) -> Label | None:
        """The arm that seems best so far, or None before the first result.

        It is certified to be the best only if ``stopped_`` is true and no ``goal`` was given.
        """
        with self._locked() as experiment:
            return experiment.best()

    @property
    def answer_(self) -> list[Label]:
        """The arms that seem to meet the ``goal``. The list may be empty.

        It is certified if ``stopped_`` is true, and until then it is a guess.
        """
        with self._locked() as experiment:
            return experiment.answer()

    @property
    def accepted_(self) -> list[Label]:
        """The arms that have already been shown, with the guarantee, to be in the answer."""
        with self._locked() as experiment:
            return [experiment.labels[arm] for arm in experiment.findings().accepted]

    @property
    def stopped_(self) -> bool:
        """Whether the answer is certified.

        That is so if the stopping rule has stopped, and no doubt withholds the certificate.
        """
        return self._started().stopped

    @property
    def n_samples_(self) -> int:
        """The number of samples seen."""
        experiment = self._started()
        with experiment.lock:
            return experiment.comparer.n_samples

    @property
    def spent_(self) -> float:
        """The total cost of the results so far.

        Each result counts at its real cost if you reported one, and otherwise at its arm's price.
        With no prices, it counts as 1.
        """
        with self._locked() as experiment:
            return experiment.spent()

    @property
    def statistic_(self) -> float:
        """The evidence for the weakest of the comparisons that the answer needs."""
        with self._locked() as experiment:
            return experiment.findings().statistic

    @property
    def threshold_(self) -> float:
        """The value that ``statistic_`` must exceed for the experiment to stop."""
        with self._locked() as experiment:
            return experiment.findings().threshold

    @property
    def p_value_(self) -> float:
        """The smallest ``delta`` at which the results so far would be enough to stop.

        It has no guarantee if the stopping rule has none, as with ``stopping="gk16"``.
        """
        with self._locked() as experiment:
            return experiment.findings().p_value

    @property
    def candidates_(self) -> list[Label]:
        """The arms that have not been ruled out of the answer.

        When you look for the best arm, it stays in this list with probability at least 1 - delta.
        If several arms tie for best, that holds for each of them, but not for all at once.
        """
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
    """Return an estimator's experiment. The layers above this one get at it only in this way."""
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
    """Return the result that `tell` was given, either as `reward` or as `score`."""
    if (reward is NOT_GIVEN) == (score is NOT_GIVEN):
        raise TypeError(
            "tell needs the result once: give it as `reward`, or as `score`, but not both."
        )
    return score if reward is NOT_GIVEN else reward
