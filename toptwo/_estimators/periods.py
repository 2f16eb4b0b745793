"""A race by periods."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from toptwo._core.support.state import State
from toptwo._data.labels import Label, as_labels, check_arms
from toptwo._designs.periods import Periods
from toptwo._model.entries import Batch, check_batch, to_indices
from toptwo._model.errors import UndecidedWarning
from toptwo._model.expecting import aimed_at
from toptwo._model.families.base import _Family
from toptwo._model.families.bets import PERIOD_BETS
from toptwo._model.families.bounded import Bernoulli, Bounded
from toptwo._model.families.quantile import Quantile
from toptwo._model.families.registry import _check_family
from toptwo._model.goals.beat import BeatValue
from toptwo._model.goals.cheapest import Cheapest
from toptwo._model.parameters import SplitParameters, document_shared_parameters
from toptwo._model.settings import Settings
from toptwo._model.summaries import Summaries, check_summaries
from toptwo._utils.validation import MAX_ROWS, Floats, check_length, show

from .checking import Designs, as_new_results, check_log, doubt_later_repeats
from .estimator import Estimator
from .sequential import DRAWS, arms_of_log

_MISSING = {"", "None", "nan", "NaT", "<NA>"}


@document_shared_parameters
@dataclass(eq=False, repr=False)
class PeriodRace(SplitParameters, Estimator[Periods]):
    """Compares the arms within each period, so that days may differ.

    Within a period, units go to the arms at random, in shares fixed before it began. Between
    periods, the means may move at will. An arm that is best in every period is ruled out with
    probability at most ``delta``. See :ref:`periods`. The family is ``Bounded`` or ``Bernoulli``.
    ``means_`` are pooled over the periods, so they may mislead where the shares have moved.

    Parameters
    ----------
    {shared parameters}

    Examples
    --------
    B wins on both days, though A has the higher pooled rate:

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

    def _checked_settings(self, family: _Family, labels: list[Label]) -> Settings:
        if isinstance(family, Quantile):
            raise ValueError(
                "A PeriodRace keeps only each period's means, which have no quantile. Compare "
                "means, or make each period one item of a PairedRace."
            )
        if isinstance(self.goal, Cheapest):
            raise ValueError(
                "Cheapest has no proof when the means move from period to period. Use a "
                "PairedRace, or independent draws."
            )
        if not isinstance(family, Bounded | Bernoulli):
            raise ValueError(
                f"A PeriodRace has no proof for {show(family)}. Use Bounded(low, high) or "
                "Bernoulli(), or make each period's means one item of a PairedRace."
            )
        if isinstance(self.goal, BeatValue):
            raise ValueError(
                "BeatValue has no meaning when the means move from period to period. Use "
                "a control, or if they do not move, independent draws."
            )
        settings = Settings.check(self, family, PERIOD_BETS, labels)
        if settings.effect is not None:
            # Each result of the smaller arm is set against the mean of several of the larger's.
            shares = settings.split_shares
            balance = 1 if shares is None else shares.min() / shares.max()
            odds = settings.effect.slope(family) / (1 + balance)
            settings.bets = aimed_at(PERIOD_BETS, odds / (1 + odds))
        return settings

    def _begin(self, labels: list[Label]) -> Periods:
        settings = self._checked_settings(_check_family(self.family), labels)
        return Periods(self._parameters(), labels, settings)

    def _restore(self, family: _Family, state: State) -> Periods:
        settings = self._checked_settings(family, labels := check_arms(state["arms"]))
        settings.set_state(state, has_bounded_bets=True)
        race = Periods(self._parameters(), labels, settings)
        race.set_state(state)
        return race

    def start(self, arms: int | ArrayLike) -> Self:
        """Begin a live race, forgetting any earlier one.

        Parameters
        ----------
        arms : sequence of str or int, or int
            The labels of all the arms. An int n means 0 to n - 1.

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
        """Add one whole period, all of whose results are in, and test the rule.

        A race that has reached ``max_samples`` or ``budget`` undecided keeps the period, and warns.

        Parameters
        ----------
        X, y, arms, repeats
            As for :meth:`fit`. Without :meth:`start`, the first call fixes the arms.

        Returns
        -------
        self
        """
        rows, (max_samples, budget) = as_labels("X", X), self._limits()
        race = self._experiment or self._begin(arms_of_log(rows, arms, None))
        if arms is not None:
            race.check_same_arms(check_arms(arms))
        results = check_batch(rows, y, repeats, race.index, race.settings.family)
        if not self._start_once(race):
            return self.partial_fit(X, y, arms=arms, repeats=repeats)
        with race.lock:
            race.tell_results(results, np.zeros(len(rows), np.intp), [str(len(race.names) + 1)])
            if repeats is not None:
                doubt_later_repeats(race, results)
            race.warn()
            if not race.stopped and (race.n_samples >= max_samples or race.spent() >= budget):
                warnings.warn(self._undecided(race), UndecidedWarning, stacklevel=2)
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
        """Start afresh from a log of closed periods, in any order, and test the rule once.

        Parameters
        ----------
        X : sequence of labels
            The arm of each row.
        y : sequence of float
            The reward of each row.
        periods : sequence
            The period of each row, such as a date. They are compared as text.
        repeats : sequence of int, default=None
            How many times each row's exact result came up.
        arms : sequence of labels, or int, default=None
            All the arms, including any with no result yet. None takes those in ``X``.

        Returns
        -------
        self
        """
        rows = as_labels("X", X)
        race = self._begin(arms_of_log(rows, arms, None))
        places, names = _check_periods(periods, len(rows))
        batch = check_batch(rows, y, repeats, race.index, race.settings.family)
        race.tell_results(batch, places, names)
        check_log(race, batch, _DESIGNS, (names, places), has_repeats=repeats is not None)
        return self._fitted(race, X, y)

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
        """Start afresh from rows of means, and test the rule once.

        Parameters
        ----------
        X, means, counts, sds
            As for :meth:`BaseIdentifier.fit_summary`.
        periods, arms
            As for :meth:`fit`.
        cumulative : bool, default=None
            Whether the rows are running totals, so that each less the one before is a period. With
            None they are not, but rows that look like totals may withhold the certificate.

        Returns
        -------
        self
        """
        rows = as_labels("X", X)
        labels, (places, names) = arms_of_log(rows, arms, None), _check_periods(periods, len(rows))
        race = self._begin(labels)
        family = race.settings.family
        summaries = check_summaries(rows, means, counts, sds, race.index, family)
        summaries = as_new_results(summaries, places, family) if cumulative else summaries
        race.tell(summaries, places, names)
        check_log(race, summaries, _DESIGNS, (names, places), may_be_totals=cumulative is None)
        return self._fitted(race, X, means)

    def _judge_log(
        self, labels: list[Label], rows: Batch | Summaries, groups: Any = None
    ) -> Periods:
        race, (names, periods) = self._begin(labels), groups
        if isinstance(rows, Summaries):
            race.tell(rows, periods, names)
        else:
            race.tell_results(rows, periods, names)
        return race

    @property
    def allocation_(self) -> Floats:
        """The shares for the next period, aligned with ``arms_``. An arm that is out has 0."""
        with self._locked() as race:
            return race.allocation()


_DESIGNS: Designs = {**DRAWS, "periods": PeriodRace}


def _check_periods(periods: Any, n_rows: int) -> tuple[NDArray[np.intp], list[str]]:
    if check_length("periods", periods, MAX_ROWS) != n_rows:
        raise ValueError(
            f"The lengths must be equal, got {n_rows} arms and {len(periods)} periods."
        )
    texts = list(map(str, periods))
    names = list(dict.fromkeys(texts))
    if missing := _MISSING.intersection(names):
        raise ValueError(f"periods is missing at entry {min(map(texts.index, missing))}.")
    return to_indices(texts, {name: place for place, name in enumerate(names)}), names
