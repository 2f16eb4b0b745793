"""A race by periods."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from toptwo._checks.loop import check_later_repeats
from toptwo._checks.source import Source
from toptwo._data.cumulative import increments
from toptwo._data.groups import Groups
from toptwo._data.labels import Label, as_labels, check_arms, index_of
from toptwo._designs.periods import Periods, check_settings
from toptwo._experiment.experiment import Experiment
from toptwo._model.entries import check_batch, check_lengths, to_indices
from toptwo._model.errors import UndecidedWarning
from toptwo._model.families.registry import _check_family
from toptwo._model.parameters import SplitParameters, document_shared_parameters
from toptwo._model.summaries import check_summaries
from toptwo._utils.validation import MAX_ROWS, Floats, check_length

from .estimator import OF_AN_ESTIMATOR, Estimator
from .sequential import arms_of_log

_MISSING = {"", "None", "nan", "NaT", "<NA>"}


@document_shared_parameters
@dataclass(eq=False, repr=False)
class PeriodRace(SplitParameters, Estimator[Periods]):
    """Compares the arms within each period, so that differences between days do not mislead.

    Within a period, units must be assigned to the arms at random, in shares that were fixed before
    the period began. From one period to the next, the arms' means may change in any way. If an arm
    is the best in every period, the chance that it is ruled out is at most ``delta``. See
    :ref:`periods`.

    The family must be ``Bounded`` or ``Bernoulli``. ``means_`` are taken over all the periods
    together, so they can mislead if the shares have changed. ``estimates_`` are adjusted for that.

    Parameters
    ----------
    {shared parameters}

    Examples
    --------
    B wins on both days, though A has the higher rate over both days together:

    >>> from toptwo import PeriodRace
    >>> race = PeriodRace().fit_summary(
    ...     ["A", "B", "A", "B"],
    ...     [0.10, 0.12, 0.02, 0.03],
    ...     counts=[90_000, 10_000, 50_000, 50_000],
    ...     periods=["Friday", "Friday", "Saturday", "Saturday"],
    ... )
    >>> race.best_arm_, race.stopped_, race.means_.round(3)
    ('B', True, array([0.071, 0.045]))
    """

    def _begin(self, labels: list[Label]) -> Experiment[Periods]:
        family = _check_family(self.family)
        settings = check_settings(self._parameters(), labels, family, OF_AN_ESTIMATOR)
        return Experiment(Periods(settings))

    def start(self, arms: int | ArrayLike) -> Self:
        """Begin a live race, forgetting any earlier one.

        Parameters
        ----------
        arms : sequence of str or int, or int
            The labels of all the arms. An integer n stands for the labels 0 to n - 1.

        Returns
        -------
        self
        """
        self._experiment = self._begin(check_arms(arms))
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        arms: int | ArrayLike | None = None,
        repeats: ArrayLike | None = None,
    ) -> Self:
        """Add all the results of one finished period, and test whether to stop.

        If the race is undecided and has reached ``max_samples`` or ``budget``, it still records the
        period, and gives an :class:`UndecidedWarning`.

        Parameters
        ----------
        X, y, arms, repeats
            As for :meth:`fit`. If you have not called :meth:`start`, the first call fixes the set
            of arms.

        Returns
        -------
        self
        """
        rows, (max_samples, budget) = as_labels("X", X), self._limits()
        experiment = self._experiment or self._begin(arms_of_log(rows, arms, None))
        if arms is not None:
            experiment.check_same_arms(check_arms(arms))
        results = check_batch(
            rows, y, repeats, experiment.comparer.index, experiment.settings.family
        )
        if not self._start_once(experiment):
            return self.partial_fit(X, y, arms=arms, repeats=repeats)
        with experiment.lock:
            experiment.comparer.tell_period(results)
            if repeats is not None:
                check_later_repeats(experiment, results)
            experiment.warn()
            is_over = experiment.comparer.n_samples >= max_samples or experiment.spent() >= budget
            if is_over and not experiment.stopped:
                warnings.warn(self._undecided(experiment), UndecidedWarning, stacklevel=2)
        return self

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        periods: ArrayLike,
        repeats: ArrayLike | None = None,
        arms: int | ArrayLike | None = None,
    ) -> Self:
        """Start afresh from the rows of finished periods, in any order, and test whether to stop.

        Parameters
        ----------
        X : sequence of labels
            The arm of each row.
        y : sequence of float
            The reward of each row.
        periods : sequence
            The period of each row, such as a date. Two rows are in the same period if their entries
            are the same as text.
        repeats : sequence of int, default=None
            How many times each row's exact result came up.
        arms : sequence of labels, or int, default=None
            All the arms, including any with no result yet. None takes those in ``X``.

        Returns
        -------
        self
        """
        rows = as_labels("X", X)
        experiment = self._begin(arms_of_log(rows, arms, None))
        race, groups = experiment.comparer, _check_periods(periods, rows)
        results = check_batch(rows, y, repeats, race.index, race.settings.family)
        race.tell(results := replace(results, period=groups))
        return self._fitted(experiment, Source(results, has_repeats=repeats is not None), X, y)

    def fit_summary(
        self,
        X: ArrayLike,
        means: ArrayLike,
        *,
        counts: ArrayLike,
        periods: ArrayLike,
        sds: ArrayLike | None = None,
        arms: int | ArrayLike | None = None,
        cumulative: bool | None = None,
    ) -> Self:
        """Start afresh from each arm's mean and count in each period, and test whether to stop.

        Parameters
        ----------
        X, means, counts, sds
            As for :meth:`BaseIdentifier.fit_summary`.
        periods, arms
            As for :meth:`fit`.
        cumulative : bool, default=None
            Whether the rows are running totals. If True, a period's results are the difference
            between its row and the arm's previous row. If False or None, each row covers only its
            own period. With None, rows that look like running totals may withhold the certificate.

        Returns
        -------
        self
        """
        rows = as_labels("X", X)
        experiment = self._begin(arms_of_log(rows, arms, None))
        race, groups = experiment.comparer, _check_periods(periods, rows)
        results = check_summaries(rows, means, counts, sds, race.index, race.settings.family)
        results = replace(results, period=groups)
        # These rows are exact, so each variance is also the least that its row could have. The
        # factor allows for floating-point rounding.
        if cumulative:
            least = np.nan_to_num(results.variances, posinf=0) * (1 - 1e-12)
            results = increments(results, least, (race.low, race.high), "Entry {}".format)[0]
        race.tell(results)
        source = Source(results, may_be_totals=cumulative is None, has_sds=sds is not None)
        return self._fitted(experiment, source, X, means)

    @property
    def allocation_(self) -> Floats:
        """The share of the next period's units that each arm should get, in the order of ``arms_``.

        An arm of which no more results are needed has the share 0.
        """
        with self._locked() as experiment:
            return experiment.allocation()


def _check_periods(periods: Any, rows: list[Label]) -> Groups:
    check_length("periods", periods, MAX_ROWS)
    check_lengths(rows, periods=periods)
    texts = list(map(str, periods))
    names = list(dict.fromkeys(texts))
    if missing := _MISSING.intersection(names):
        raise ValueError(f"periods is missing at entry {min(map(texts.index, missing))}.")
    return Groups(names, to_indices(texts, index_of(names)))
