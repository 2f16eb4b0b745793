"""A race on shared items."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from toptwo._checks.source import Source
from toptwo._data.groups import Groups
from toptwo._data.items import check_items
from toptwo._data.labels import Label, as_labels, check_arms, index_of, is_label
from toptwo._data.spending import EstimatedPrices, check_costs
from toptwo._designs.shared_items.comparer import Place, SharedItems, check_settings
from toptwo._designs.shared_items.live import LiveRace
from toptwo._designs.shared_items.logged import LoggedRace
from toptwo._experiment.experiment import Experiment
from toptwo._model.entries import check_batch, check_lengths, to_indices
from toptwo._model.errors import ExperimentFinished, UndecidedWarning
from toptwo._model.families.registry import _check_family
from toptwo._model.parameters import document_shared_parameters
from toptwo._running.environment import _ScoredEnvironment, usual_prices
from toptwo._running.resume import check_same_environment
from toptwo._running.stream import run_table
from toptwo._utils.validation import (
    MAX_ASK,
    as_floats,
    check_integer,
    first_failure,
    is_number,
    show,
)

from .estimator import NOT_GIVEN, OF_AN_ESTIMATOR, either_name
from .sequential import arms_of_log
from .streaming import QuickRun, Streaming

_Race = Experiment[SharedItems]


@document_shared_parameters
@dataclass(eq=False, repr=False, kw_only=True)
class PairedRace(Streaming[SharedItems]):
    """Scores the arms on the same items, and stops scoring an arm once it is ruled out.

    The items may be questions, seasons, problem instances or folds of a data set. An item that is
    hard for every arm does not affect the differences between them, and a finite set of items
    cannot need more scores than it has. So a race often needs far fewer scores than independent
    results would. See :doc:`/model_races`.

    ``n_samples_`` counts every score received. Each entry of ``means_`` is the mean over the items
    on which that arm was scored, and these may differ between the arms.

    If you give a ``budget`` and look for the best arm or the top k, the race plans how to spend it.
    It pauses the weakest arms as the money runs down, and brings them back if some is left. A race
    with the family ``Quantile`` does not plan, and just ends when the money runs out.

    Parameters
    ----------
    population : {"auto", "finite", "infinite"}, default="auto"
        Which items the conclusion is about.

        With ``"finite"``, it is about the mean over exactly these items. If the race uses them all,
        the answer is exact, and arms that tie for best all stay in ``candidates_``.

        With ``"infinite"``, the items are a random sample, and the conclusion is about new items
        like them. If they run out before the race stops, it ends undecided.

        ``"auto"`` means ``"finite"`` for :meth:`start` and :meth:`fit_stream`, and ``"infinite"``
        for :meth:`fit`.
    {shared parameters}

    Examples
    --------
    >>> from toptwo import PairedRace
    >>> from toptwo.envs import ScoreFunction
    >>> def grade(model, question):
    ...     return question % 10 < {"small": 6, "large": 8, "tuned": 7}[model]
    >>> env = ScoreFunction(grade, arms=["small", "large", "tuned"], items=5000)
    >>> race = PairedRace(random_state=0).fit_stream(env)
    >>> race.best_arm_, race.stopped_, race.n_calls_ < 500
    ('large', True, True)
    """

    population: str = "auto"

    def _begin(self, labels: list[Label], items: Sequence[Label], env: object) -> _Race:
        family, prices = _check_family(self.family, env), usual_prices(env)
        if prices is not None and self.population == "infinite":
            prices = EstimatedPrices(prices)
        weights = getattr(env, "_weights", None)
        traits = OF_AN_ESTIMATOR if weights is None else {"weights", *OF_AN_ESTIMATOR}
        settings = check_settings(self._parameters(), labels, family, traits, len(items), prices)
        return Experiment(LiveRace.begin(settings, items, weights, self._limits().budget))

    def _begin_on(self, env: Any) -> _Race:
        env = _scored(env)
        return self._begin(env.arms, env._items, env)

    def _check_same_env(self, experiment: _Race, env: Any) -> None:
        check_same_environment(experiment, _scored(env), experiment.env)
        if (race := live_race(experiment)).items != env._items:
            raise ValueError("The items have changed since the race began. Start afresh.")
        if not np.array_equal(np.asarray(race.weights), np.asarray(env._weights)):
            raise ValueError("The weights have changed since the race began. Start afresh.")

    def _quick_run(self, experiment: _Race, env: Any, in_parallel: bool) -> QuickRun | None:
        race = live_race(experiment)
        if race.aside or race.asked or env.arms != race.labels or race.settings.family._clips:
            return None
        table, live = env._table_for(race.settings.family), cast(Experiment[LiveRace], experiment)
        return None if table is None else partial(run_table, live, table, env._costs)

    def _undecided(self, experiment: _Race) -> str:
        if not live_race(experiment).exhausted:
            return super()._undecided(experiment)
        margin = " A larger epsilon may be enough too." if experiment.may_raise_epsilon else ""
        return (
            "The items ran out undecided, so best_arm_ is not certified. Race on more items. Or, "
            "if you only need a conclusion about these very items, use "
            f"population='finite'.{margin}"
        )

    def start(self, arms: int | ArrayLike, items: int | ArrayLike) -> Self:
        """Begin a live race, forgetting any earlier one.

        Parameters
        ----------
        arms, items : sequence of str or int, or int
            The labels of the arms and of the items. An integer n stands for the labels 0 to n - 1.
            The race takes the items in a random order.

        Returns
        -------
        self
        """
        self._experiment = self._begin(check_arms(arms), check_items(items), None)
        return self

    @overload
    def ask(self, n: None = None) -> tuple[Label, Label]: ...

    @overload
    def ask(self, n: int) -> list[tuple[Label, Label]]: ...

    def ask(self, n: int | None = None) -> tuple[Label, Label] | list[tuple[Label, Label]]:
        """Choose which arm to score next, and on which item.

        Each pair of an arm and an item is pending until you report its score with :meth:`tell`, or
        give it up with :meth:`cancel`.

        After :meth:`fit`, the race first asks for the scores that are missing from the log. Then it
        asks for scores on any items that you have added with :meth:`add_items`.

        Parameters
        ----------
        n : int, default=None
            The largest number of pairs to return. None asks for one pair, and returns it alone.

        Returns
        -------
        (arm, item), or list of them
            The list is empty if every score that the race still needs is already pending.

        Raises
        ------
        ExperimentFinished
            If the race has stopped, has run out of items, or has reached ``max_samples`` or
            ``budget``, or if a doubt withholds its certificate.
        RuntimeError
            If ``n`` is None, and every score that the race still needs is already pending.
        """
        size = 1 if n is None else check_integer("n", n, 0, MAX_ASK)
        with self._locked() as experiment:
            race, (max_samples, budget) = experiment.comparer, self._limits()
            race.pace(budget)
            size = min(size, experiment.room(max_samples, len(race.asked)))
            pairs = list(map(race.name, race.ask(size, budget, experiment.in_play)))
            if size and not race.asked:
                raise ExperimentFinished(race.no_more_items)
        if n is None and not pairs:
            raise RuntimeError(
                "Every score that the race still needs is pending. Tell or cancel some of them, or "
                "call ask(1), which returns an empty list until there is more to do."
            )
        return pairs[0] if n is None else pairs

    def tell(
        self,
        arm: Label | ArrayLike,
        item: Label | ArrayLike,
        score: float | ArrayLike = NOT_GIVEN,
        *,
        reward: float | ArrayLike = NOT_GIVEN,
        cost: float | ArrayLike | None = None,
    ) -> None:
        """Record scores, in any order.

        A live race judges the items in its own order. It uses the scores on an item once it has
        finished the earlier items, and has this item's score for every arm that it is waiting for.

        If any entry is invalid, or repeats an arm and item that already have a score, the call
        raises an error and records nothing.

        Parameters
        ----------
        arm, item : label, or sequence of labels
            The arm and the item of each score. A single label applies to all the scores.
        score : float, or sequence of float
            The scores.
        reward : float, or sequence of float
            Another name for ``score``.
        cost : float, or sequence of float, default=None
            What each score really cost. None counts each at its arm's price.
        """
        score = either_name(reward, score)
        experiment = self._started()
        scores = as_floats("score", [score] if is_number(score) else score)
        costs = None if cost is None else check_costs(cost, len(scores))
        with experiment.lock:
            race, family = experiment.comparer, experiment.settings.family
            places, seen = _places(race, arm, item, len(scores)), set()
            if (bad := first_failure(family._accepts(scores))) is not None:
                raise family._refusal(scores[bad], f"The score of {race.describe(places[bad])}")
            for place in places:
                if place in seen or race.has(place):
                    raise ValueError(f"The score of {race.describe(place)} is told twice.")
                seen.add(place)
            if costs is not None:
                race.spending.add([index for _, index in places], costs)
            had_ended = experiment.has_ended
            needs_no_advice = race.asked.issuperset(places) or race.waiting()
            race.tell_all(places, scores.tolist(), costs)
            if not needs_no_advice and (message := race.waiting()):
                warnings.warn(message, UndecidedWarning, stacklevel=2)
            if experiment.has_ended and not had_ended:
                experiment.warn()

    def cancel(self, arm: Label | ArrayLike, item: Label | ArrayLike) -> None:
        """Give up pending pairs. :meth:`ask` returns them again if the race still needs them.

        Parameters
        ----------
        arm, item : label, or sequence of labels
            The arm and the item of each pair.
        """
        with self._locked() as experiment:
            race = experiment.comparer
            places = _places(race, arm, item, None)
            if others := set(places) - race.asked:
                raise ValueError(f"Cannot cancel {race.describe(min(others))}: it is not pending.")
            for place in places:
                race.release(place)

    def fit(
        self, X: ArrayLike, y: ArrayLike, *, items: ArrayLike, arms: int | ArrayLike | None = None
    ) -> Self:
        """Start afresh from scores that you already have, in any order, and judge them.

        The items are taken to be a random sample, unless you gave ``population="finite"``. Any two
        arms are compared on the items that both have. If an arm has several rows for one item, they
        are averaged.

        Missing scores may :doc:`withhold the certificate </trust>`, unless they are missing because
        their arm was dropped from the race.

        Parameters
        ----------
        X : sequence of labels
            The arm of each row.
        y : sequence of float
            The score of each row.
        items : sequence of labels
            The item of each row.
        arms : sequence of labels, or int, default=None
            All the arms, including any with no score yet. None takes those in ``X``.

        Returns
        -------
        self
        """
        rows, row_items = as_labels("X", X), as_labels("items", items)
        check_lengths(rows, items=row_items)
        labels, turns = arms_of_log(rows, arms, None), index_of(row_items)
        family = _check_family(self.family)
        settings = check_settings(self._parameters(), labels, family, OF_AN_ESTIMATOR)
        scores = check_batch(rows, y, None, index_of(labels), settings.family)
        scores = replace(scores, item=Groups(list(turns), to_indices(row_items, turns)))
        return self._fitted(Experiment(LoggedRace.of(scores, settings)), Source(scores), X, y)

    def add_items(self, items: ArrayLike) -> Self:
        """Add new items after :meth:`fit`, so that :meth:`ask` asks for scores on them.

        It asks only for scores of the arms that are still in play.

        Parameters
        ----------
        items : sequence of str or int
            The new items. They must come from the same source as those of the log, and must be
            chosen without looking at any arm's scores.

        Returns
        -------
        self
        """
        with self._locked() as experiment:
            experiment.comparer.add_items(as_labels("items", items))
        return self

    @property
    def scores_(self) -> dict[tuple[Label, Label], float]:
        """Every score so far, as a mapping from ``(arm, item)`` to the score.

        To use them again in a new race, pass this to a ``ScoreFunction`` as ``known``.
        """
        with self._locked() as experiment:
            return experiment.comparer.scores()

    @property
    def n_calls_(self) -> int:
        """The number of scores that had to be computed, leaving out those given as ``known``."""
        with self._locked() as experiment:
            return experiment.comparer.n_samples - experiment.comparer.n_known


def _scored(env: object) -> _ScoredEnvironment:
    if not isinstance(env, _ScoredEnvironment):
        raise TypeError(f"A PairedRace needs a ScoreFunction or a ScoreTable, got {show(env)}.")
    return env


def live_race(experiment: _Race) -> LiveRace:
    """Return the experiment's `LiveRace`, or raise an error if it was fitted to a log."""
    if not isinstance(race := experiment.comparer, LiveRace):
        raise ValueError(
            "A race that was fitted to a log cannot be resumed, because a log has no order of "
            "items to go on with. Call fit again with all the rows. Or begin a new race, and pass "
            "the scores that you have to its ScoreFunction, as known=race.scores_."
        )
    return race


def _places(race: SharedItems, arm: Any, item: Any, n_scores: int | None) -> list[Place]:
    arms, items = (
        as_labels(name, [each] if is_label(each) else each)
        for name, each in (("arm", arm), ("item", item))
    )
    size = n_scores if n_scores is not None else len(items if is_label(arm) else arms)
    arms, items = arms * (size if is_label(arm) else 1), items * (size if is_label(item) else 1)
    if not len(arms) == len(items) == size:
        scores = "" if n_scores is None else f" for {n_scores} scores"
        raise ValueError(
            f"The lengths must be equal, got {len(arms)} arms and {len(items)} items{scores}."
        )
    return list(map(race.place, arms, items))
