"""The part of an estimator that records independent results. It does not choose arms."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import ArrayLike

from toptwo._checks.loop import check_later_repeats
from toptwo._checks.source import Source
from toptwo._core.support.state import State
from toptwo._data.cumulative import last_rows
from toptwo._data.labels import Label, as_labels, check_arms, index_of, is_label, sort_key
from toptwo._data.spending import check_costs
from toptwo._designs.independent.draws import Draws
from toptwo._experiment.experiment import Experiment
from toptwo._model.entries import check_batch, to_indices
from toptwo._model.families.parametric import Gaussian
from toptwo._model.families.registry import _check_family
from toptwo._model.parameters import RuleParameters, SplitParameters, document_shared_parameters
from toptwo._model.settings import Settings
from toptwo._model.summaries import check_summaries
from toptwo._running.environment import usual_prices
from toptwo._utils.validation import is_number, show, to_float

from .estimator import NOT_GIVEN, OF_AN_ESTIMATOR, Estimator, either_name

_ENDED = 2  # what `Loop.tell_plainly` returns if this result made the rule stop


@dataclass(eq=False, repr=False)
class Sequential(RuleParameters, Estimator[Draws]):
    """The base of `SequentialTest` and `BaseIdentifier`."""

    def _settings(self, labels: list[Label], env: object = None) -> Settings:
        family, traits = _check_family(self.family, env), {"independent", *OF_AN_ESTIMATOR}
        given, prices = self._parameters(), usual_prices(env)
        return Settings.check(given, labels, family, family._bets, traits, prices)

    def _begin(self, labels: list[Label], env: object = None) -> Experiment[Draws]:
        settings = self._settings(labels, env)
        return Experiment(Draws.begin(settings, self._sampler.of(settings.given)))

    def start(self, arms: int | ArrayLike) -> Self:
        """Begin a live experiment, forgetting any earlier one.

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

    def tell(
        self,
        arm: Label | ArrayLike,
        reward: float | ArrayLike = NOT_GIVEN,
        *,
        score: float | ArrayLike = NOT_GIVEN,
        cost: float | ArrayLike | None = None,
    ) -> None:
        """Record results, and then test whether to stop.

        You may report results that were not asked for. If a result's arm has pending pulls, the
        result ends one of them. If any entry is invalid, the call raises an error and records
        nothing.

        Results that come after the experiment has stopped are added to ``counts_`` and ``means_``,
        but do not change the verdict or its evidence.

        Parameters
        ----------
        arm : label, or sequence of labels
            The arm of each result.
        reward : float, or sequence of float
            The rewards, in any order.
        score : float, or sequence of float
            Another name for ``reward``.
        cost : float, or sequence of float, default=None
            What each result really cost. None counts each at its arm's price.
        """
        if score is not NOT_GIVEN or reward is NOT_GIVEN:
            reward = either_name(reward, score)
        experiment = self._experiment or self._started()
        with experiment.lock:
            draws = experiment.comparer
            if cost is None and draws.split is None:
                outcome = draws.loop.tell_plainly(draws.index, arm, reward)
                if outcome:
                    if outcome == _ENDED:
                        experiment.warn()
                    return
            had_ended, rows = experiment.has_ended, _arms_told(arm, reward)
            costs = None if cost is None else check_costs(cost, len(rows))
            if is_label(arm):
                draws.tell_one(rows[0], to_float(reward))
            else:
                draws.tell(check_batch(rows, reward, None, draws.index, draws.settings.family))
            if costs is not None:
                draws.spending.add(to_indices(rows, draws.index), costs)
            if experiment.withheld or (experiment.has_ended and not had_ended):
                experiment.warn()

    def add_arms(self, labels: ArrayLike) -> Self:
        """Add arms to the experiment, up to ``arm_limit`` arms in all.

        You must have set ``arm_limit`` at the start. If the experiment had stopped, it is undecided
        again, because a new arm could change the answer.

        Parameters
        ----------
        labels : sequence of labels
            The new arms.

        Returns
        -------
        self
        """
        with self._locked() as experiment:
            if experiment.settings.arm_limit is None:
                raise ValueError(
                    "Arms can be added only if arm_limit was set at the start, since the "
                    "threshold depends on their number."
                )
            new = as_labels("labels", [labels] if isinstance(labels, str) else labels)
            changes = {"arms": [*experiment.labels, *new], "verdict": None}
            state = State(experiment.comparer.get_state() | changes, n_added=len(new))
            settings = experiment.settings
            experiment.rebuild(settings.given, settings.given["family"] or settings.family, state)
            experiment.comparer.test_afresh()
        return self

    def retire(self, arm: Label) -> Self:
        """Take an arm out of the experiment for good, so that the answer is about the others.

        To retire an arm that has results, you must have set ``arm_limit`` at the start. You cannot
        retire the control, or an arm without which too few would be left to answer the goal.

        Parameters
        ----------
        arm : label
            The arm to retire. Its pending pulls are cancelled.

        Returns
        -------
        self
        """
        with self._locked() as experiment:
            settings, index = experiment.settings, experiment.reference(as_labels("arm", [arm])[0])
            if index in experiment.comparer.retired:
                return self
            if experiment.comparer.counts()[index] and settings.arm_limit is None:
                raise ValueError(
                    f"Arm {show(arm)} has results, so it can be retired only if arm_limit was set "
                    "at the start. Otherwise, other arms may have been ruled out for losing to it."
                )
            n_left = experiment.comparer.arms.n_in_play - 1
            n_needed = max(settings.question._least_arms - 1, 1)
            if index == settings.question._control or n_left < n_needed:
                raise ValueError(f"Without arm {show(arm)} there would be no answer to give.")
            experiment.comparer.retire(index)
            experiment.forget_findings()
        return self

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        arms: int | ArrayLike | None = None,
        repeats: ArrayLike | None = None,
    ) -> Self:
        """Start afresh from results that you already have, and test once whether to stop.

        Parameters
        ----------
        X : sequence of labels
            The arm of each row.
        y : sequence of float
            The reward of each row.
        arms : sequence of labels, or int, default=None
            All the arms, including any with no result yet. None takes those in ``X``.
        repeats : sequence of int, default=None
            How many times each row's exact result came up. For means or rates, use
            :meth:`fit_summary`.

        Returns
        -------
        self
        """
        rows = as_labels("X", X)
        settings = self._settings(arms_of_log(rows, arms, self.family))
        results = check_batch(rows, y, repeats, index_of(settings.labels), settings.family)
        draws = Draws.of(results, settings, self._sampler.of(settings.given))
        source = Source(results, is_in_order=repeats is None, has_repeats=repeats is not None)
        return self._fitted(Experiment(draws), source, X, y)

    def fit_summary(
        self,
        X: ArrayLike,
        means: ArrayLike,
        *,
        counts: ArrayLike,
        sds: ArrayLike | None = None,
        arms: int | ArrayLike | None = None,
        cumulative: bool | None = None,
    ) -> Self:
        """Start afresh from means and counts, and test once whether to stop.

        The guarantee is the same as with single results. To keep it, toptwo assumes the least
        favourable results that could have given these summaries, so it may need somewhat more data.
        If an arm has several rows, they are combined. You can add more results later, with
        :meth:`tell`.

        Parameters
        ----------
        X : sequence of labels
            The arm of each row.
        means : sequence of float
            Each row's mean. It is taken as exact, so give ``successes / trials``, not a rate
            that was rounded for print.
        counts : sequence of int
            The number of results behind each row.
        sds : sequence of float, default=None
            The standard deviation of the results behind each row, computed with the divisor n - 1.
            Do not give standard errors. If one is missing or NaN, the largest that the bounds allow
            is assumed. ``Gaussian()`` with no sigma needs them.
        arms : sequence of labels, or int, default=None
            As for :meth:`fit`.
        cumulative : bool, default=None
            Whether the rows are running totals. If True, only each arm's last row is used. If False
            or None, an arm's rows are combined. With None, rows that look like running totals also
            bring a warning, and may :doc:`withhold the certificate </trust>`.

        Returns
        -------
        self
        """
        rows = as_labels("X", X)
        settings = self._settings(arms_of_log(rows, arms, self.family))
        index = index_of(settings.labels)
        results = check_summaries(rows, means, counts, sds, index, settings.family)
        results = last_rows(results) if cumulative else results
        draws = Draws.of(results, settings, self._sampler.of(settings.given))
        source = Source(results, may_be_totals=cumulative is None, has_sds=sds is not None)
        return self._fitted(Experiment(draws), source, X, means)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        arms: int | ArrayLike | None = None,
        repeats: ArrayLike | None = None,
    ) -> Self:
        """Add more results to those so far, and then test whether to stop.

        Parameters
        ----------
        X, y, arms, repeats
            As for :meth:`fit`. If the experiment has not started, the first call fixes the set of
            arms.

        Returns
        -------
        self
        """
        if self._experiment is None:
            first = self._clone().fit(X, y, arms=arms, repeats=repeats)
            if self._start_once(first._started()):
                return self
        with self._locked() as experiment:
            if arms is not None:
                experiment.check_same_arms(check_arms(arms))
            draws, rows = experiment.comparer, as_labels("X", X)
            draws.tell(results := check_batch(rows, y, repeats, draws.index, draws.settings.family))
            if repeats is not None:
                check_later_repeats(experiment, results)
            experiment.warn()
        return self


def _arms_told(arm: Any, reward: Any) -> list[Label]:
    if not is_label(arm):
        if is_number(arm):
            raise TypeError(f"arm must be a label (str or int), got {show(arm)}.")
        return as_labels("arm", arm)
    if not is_number(reward):
        raise TypeError(
            f"The reward of arm {show(arm)} must be a number, got {show(reward)}. "
            "For several results, pass two sequences of equal length."
        )
    return [arm]


def arms_of_log(rows: list[Label], arms: Any, family: object) -> list[Label]:
    """Return the arms that the user gave, or else those in the rows, in the order first seen."""
    if arms is not None:
        return check_arms(arms)
    labels = check_arms(list(dict.fromkeys(rows)), "X")
    # A sequence of sigmas is matched to the arms by position. If the order of the arms is only an
    # accident of the log, an arm could get the wrong sigma, which would void the guarantee.
    by_position = isinstance(family, Gaussian) and isinstance(family.sigma, tuple)
    if by_position and labels != sorted(labels, key=sort_key):
        raise ValueError(
            f"sigma is a sequence, and the arms first appear in the order {show(labels)}, so it "
            "is unclear which value is whose. Pass arms=, or give sigma as a mapping from label."
        )
    return labels


@document_shared_parameters
@dataclass(eq=False, repr=False)
class SequentialTest(SplitParameters, Sequential):
    """Tells you when to stop an experiment in which you choose the arms yourself.

    The guarantee holds however often you look, and even if you use earlier results to choose the
    next arm. This class never asks for samples, so ``max_samples`` and ``budget`` have no effect.

    Parameters
    ----------
    {shared parameters}

    Examples
    --------
    >>> from toptwo import SequentialTest
    >>> from toptwo.families import Bernoulli
    >>> test = SequentialTest(family=Bernoulli()).fit(
    ...     ["a", "a", "b", "b"], [1, 0, 1, 0], repeats=[300, 9700, 420, 9580]
    ... )
    >>> test.best_arm_, test.stopped_
    ('b', True)
    """
