"""A race by votes."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NoReturn, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from toptwo._checks.source import Source
from toptwo._data.labels import Label, as_labels, check_arms, index_of, is_label
from toptwo._data.results import Results
from toptwo._data.spending import check_costs
from toptwo._data.votes import opponents_of, pairs_of, refusal_of_score
from toptwo._designs.judge import judge
from toptwo._designs.votes import VoteRace, check_settings
from toptwo._experiment.experiment import Experiment
from toptwo._model.entries import to_indices
from toptwo._running.environment import _PreferenceEnvironment
from toptwo._running.stream import run_votes
from toptwo._utils.validation import (
    MAX_ASK,
    as_floats,
    check_integer,
    first_failure,
    is_number,
    show,
)

from .estimator import NOT_GIVEN, OF_AN_ESTIMATOR, either_name
from .streaming import QuickRun, Streaming


@dataclass(eq=False, repr=False, kw_only=True)
class PreferenceRace(Streaming[VoteRace]):
    """Finds the arm that no other beats, from votes between two arms at a time.

    Each arm in play meets the leader in turn. The claim is that **if some arm is beaten by no
    other, it is the answer**, and it assumes no model of ratings. See :doc:`/leaderboards`.

    ``n_samples_`` counts votes, and ``counts_`` and ``pending_`` count each for both of its arms.
    ``estimates_`` are Bradley-Terry ratings on the Elo scale, with a mean of 1,000 and no
    guarantee. ``means_`` are the arms' mean scores, which depend on whom they met.
    :meth:`difference_intervals` bounds each arm's chance of beating the reference, less 1/2.

    Parameters
    ----------
    delta : float, default=0.01
        The largest allowed probability of stopping on a wrong answer.
    epsilon : float, default=0.0
        An answer is right if the unbeaten arm's chance of beating it is under 1/2 + ``epsilon``.
        Tied arms never stop without it. It may be raised while the race runs.
    goal : BeatControl, default=None
        Asks instead which arms beat a control. Its ``within`` is also a distance from 1/2.
    max_samples : int, default=10000000
        The votes at which ``fit_stream`` and ``ask`` give up, undecided.
    budget : float, default=None
        No vote begins that would take ``spent_`` past this. With no ``goal``, the weakest arms are
        set aside as it runs down. Raise it and resume to go on.
    trust : str or sequence of str, default=()
        The :doc:`kinds of doubt </trust>` that you know do not apply.
    random_state : int, SeedSequence or Generator, default=None
        Seeds the order within each pair, and any simulated votes.

    Examples
    --------
    >>> from toptwo import PreferenceRace
    >>> race = PreferenceRace(random_state=0).start(["ash", "birch", "cedar"])
    >>> while not race.stopped_:
    ...     first, second = race.ask()
    ...     race.tell(first, second, first < second)
    >>> race.best_arm_
    'ash'
    """

    # A vote says which arm is better, and has one price, so these are no parameters here.
    family: ClassVar[None] = None  # type: ignore[misc]
    direction: ClassVar[str] = "maximize"  # type: ignore[misc]
    prices: ClassVar[None] = None  # type: ignore[misc]

    def _begin_on(self, env: Any) -> Experiment[VoteRace]:
        return self._begin(_with_votes(env).arms)

    def _begin(self, labels: list[Label]) -> Experiment[VoteRace]:
        settings = check_settings(self._parameters(), labels, OF_AN_ESTIMATOR)
        return Experiment(VoteRace.begin(settings, self._limits().budget))

    def _check_same_env(self, experiment: Experiment[VoteRace], env: Any) -> None:
        experiment.check_same_arms(_with_votes(env).arms)
        old, new = getattr(experiment.env, "_wins", None), env._wins
        if old is not None and new is not None and not np.array_equal(old, new):
            raise ValueError("The chances of winning have changed since the race began.")

    def _quick_run(
        self, experiment: Experiment[VoteRace], env: Any, in_parallel: bool
    ) -> QuickRun | None:
        backlog = experiment.comparer.backlog
        if env._wins is None or env.arms != experiment.labels or (backlog and backlog.arms):
            return None
        return partial(run_votes, experiment, env._wins)

    def start(self, arms: int | ArrayLike) -> Self:
        """Begin a live race, forgetting any earlier one.

        Parameters
        ----------
        arms : sequence of str or int, or int
            The labels. An int n means 0 to n - 1.

        Returns
        -------
        self
        """
        self._experiment = self._begin(check_arms(arms))
        return self

    @overload
    def ask(self, n: None = None) -> tuple[Label, Label]: ...

    @overload
    def ask(self, n: int) -> list[tuple[Label, Label]]: ...

    def ask(self, n: int | None = None) -> tuple[Label, Label] | list[tuple[Label, Label]]:
        """Choose what to put to the vote. Each pair is pending until told or cancelled.

        Show the two arms in the order given. It is random, so a liking for one position favours
        no arm.

        Parameters
        ----------
        n : int, default=None
            The size of a batch, or None for one pair.

        Returns
        -------
        (first, second), or list of them
            The list is shorter than ``n`` only where ``max_samples`` or ``budget`` cuts it.

        Raises
        ------
        ExperimentFinished
            If the race has stopped, or with the pending votes has reached a limit.
        """
        size = 1 if n is None else check_integer("n", n, 0, MAX_ASK)
        with self._locked() as experiment:
            race, (max_samples, budget) = experiment.comparer, self._limits()
            size = min(size, experiment.room(max_samples, race.arms.n_pending / 2))
            pairs = list(map(race.name, race.ask(size, budget)))
        return pairs[0] if n is None else pairs

    def tell(
        self,
        first: Label | ArrayLike,
        second: Label | ArrayLike,
        score: float | ArrayLike = NOT_GIVEN,
        *,
        reward: float | ArrayLike = NOT_GIVEN,
        cost: float | ArrayLike | None = None,
    ) -> None:
        """Record votes, asked for or not, and test the stopping rule once.

        A call with one bad entry is refused whole. After a stop, votes still reach ``counts_`` and
        ``means_``, but the verdict and its evidence stay as they were.

        Parameters
        ----------
        first, second : label, or sequence of labels
            The two arms of each vote. A single label stands for all of them.
        score : float, or sequence of float
            1 if the first arm won, 0 if it lost, 0.5 for a tie, or its share of the win.
        reward : float, or sequence of float
            Another name for ``score``.
        cost : float, or sequence of float, default=None
            What each vote cost, if not 1.
        """
        score = either_name(reward, score)
        with self._locked() as experiment:
            race, had_ended = experiment.comparer, experiment.has_ended
            votes = _checked(first, second, [score] if is_number(score) else score, race.index)
            costs = None if cost is None else check_costs(cost, len(votes))
            if len(votes) == 1:
                pair = votes.arm[0] * len(race.labels) + opponents_of(votes)[0]
                race.tell_one(pair, votes.value[0])
            else:
                race.tell(votes)
            if costs is not None:
                race.spending.add(0, costs.sum(), len(costs))
            if experiment.has_ended and not had_ended:
                experiment.warn()

    def cancel(self, first: Label | ArrayLike, second: Label | ArrayLike) -> None:
        """Release pending votes that will never come, for a reason that is not their result.

        Parameters
        ----------
        first, second : label, or sequence of labels
            The pairs, in either order.
        """
        sizes = [len(x) for x in (first, second) if not is_label(x)]  # type: ignore[arg-type]
        with self._locked() as experiment:
            race, n_arms = experiment.comparer, len(experiment.labels)
            votes = _checked(first, second, [0] * max(sizes, default=1), race.index)
            released = Counter(pairs_of(votes, n_arms).tolist())
            for pair, count in released.items():
                if count > (n_pending := race.arms.pending_between(*divmod(pair, n_arms))):
                    names = " and ".join(map(show, race.name(pair)))
                    raise ValueError(
                        f"Cannot cancel {count} of the votes between {names}, which have "
                        f"{n_pending} pending."
                    )
            for pair, count in released.items():
                race.loop.add_pending(pair, -count)

    def fit(
        self,
        first: ArrayLike,
        second: ArrayLike,
        scores: ArrayLike,
        *,
        arms: int | ArrayLike | None = None,
    ) -> Self:
        """Judge a log of independent votes, in any order. Asking and telling may go on from it.

        If several votes come from one voter or one question, use :func:`analyze` with ``unit``.

        Parameters
        ----------
        first, second : sequence of labels
            The two arms of each vote, in the order that they were shown.
        scores : sequence of float
            As for :meth:`tell`.
        arms : sequence of labels, or int, default=None
            All the arms, including any with no vote yet. None takes those in the log.

        Returns
        -------
        self
        """
        if arms is None:
            sides = as_labels("first", first), as_labels("second", second)
            arms = list(dict.fromkeys([*sides[0], *sides[1]]))
        labels = check_arms(arms)
        votes = _checked(first, second, scores, index_of(labels))
        experiment = judge(votes, labels, self._parameters(), traits=OF_AN_ESTIMATOR)
        return self._fitted(experiment, Source(votes), None, None)

    def confidence_intervals(self) -> NoReturn:
        """Refuse, since an arm has no mean of its own. Use :meth:`difference_intervals`."""
        raise ValueError(
            "Votes give an arm no mean of its own. difference_intervals bounds each arm's chance "
            "of beating the leader, or any other arm, less 1/2."
        )


def _with_votes(env: object) -> _PreferenceEnvironment:
    if not isinstance(env, _PreferenceEnvironment):
        raise TypeError(
            f"A PreferenceRace needs a PreferenceFunction or a PreferenceTable, got {show(env)}."
        )
    return env


def _checked(first: Any, second: Any, scores: Any, index: dict[Label, int]) -> Results:
    values = as_floats("score", scores)
    arms, opponents = (
        to_indices(as_labels(name, [each] * len(values) if is_label(each) else each), index)
        for name, each in (("first", first), ("second", second))
    )
    if not len(arms) == len(opponents) == len(values):
        raise ValueError(
            f"The lengths must be equal, got {len(arms)} first arms, {len(opponents)} second arms "
            f"and {len(values)} scores."
        )
    if (bad := first_failure(arms != opponents)) is not None:
        raise ValueError(f"Vote {bad} has the arm {show(list(index)[arms[bad]])} on both sides.")
    if (bad := first_failure((values >= 0) & (values <= 1))) is not None:
        raise refusal_of_score(values[bad], f"The score of vote {bad}")
    return Results.of(arms, values, opponent=opponents)
