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

    The race puts the leader against each of the other arms in play, in turn. Its conclusion is that
    **if some arm is beaten by no other, that arm is the answer**. This does not assume that the
    votes follow a model such as Elo. See :doc:`/leaderboards`.

    ``n_samples_`` is the number of votes. In ``counts_`` and ``pending_``, each vote counts for
    both of its arms. ``estimates_`` are Bradley-Terry ratings on the Elo scale, which average 1,000
    and have no guarantee. ``means_`` are the arms' mean scores, which depend on which opponents
    they met. :meth:`difference_intervals` gives an interval for each arm's chance of beating the
    reference arm, minus 1/2.

    Parameters
    ----------
    delta : float, default=0.01
        The largest allowed probability of stopping on a wrong answer.
    epsilon : float, default=0.0
        How small an advantage you are willing to miss. An answer counts as right if the unbeaten
        arm beats it with a chance under 1/2 + ``epsilon``. If the best arms are tied, the race
        needs an ``epsilon`` above 0 to stop. You may raise it while the race runs.
    goal : BeatControl, default=None
        Give this to ask which arms beat a control. Like ``epsilon``, its ``within`` is measured
        from an even chance of winning, so 0.02 lets an arm pass if it wins over 48% of its votes
        against the control.
    max_samples : int, default=10000000
        The number of votes at which ``fit_stream`` and ``ask`` give up, undecided.
    budget : float, default=None
        The most that you want to spend. No vote is started if its expected cost would take
        ``spent_`` past this. With no ``goal``, the race pauses the weakest arms as the money runs
        down. To go on after it has run out, raise it and resume.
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

    # A vote itself says which arm is better, and all votes have the same price. So this class does
    # not take these three parameters.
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
            The labels of the arms. An integer n stands for the labels 0 to n - 1.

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
        """Choose the two arms that should meet in the next vote.

        Each pair is pending until you report its vote with :meth:`tell`, or give it up with
        :meth:`cancel`.

        Show the two arms to the voter in the order that is returned. That order is random, so a
        voter who prefers one position does not favour any arm.

        Parameters
        ----------
        n : int, default=None
            The number of pairs in the batch. None asks for one pair, and returns it alone.

        Returns
        -------
        (first, second), or list of them
            The list has fewer than ``n`` pairs only if ``max_samples`` or ``budget`` leaves no room
            for more.

        Raises
        ------
        ExperimentFinished
            If the race has stopped, if a doubt withholds its certificate, or if the votes and the
            pending votes together have reached ``max_samples`` or ``budget``.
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
        """Record votes, and then test whether to stop.

        You may report votes that :meth:`ask` did not ask for. If any entry is invalid, the call
        raises an error and records nothing. Votes that come after the race has stopped are added to
        ``counts_`` and ``means_``, but do not change the verdict or its evidence.

        Parameters
        ----------
        first, second : label, or sequence of labels
            The two arms of each vote. A single label applies to all the votes.
        score : float, or sequence of float
            1 if the first arm won, 0 if it lost, and 0.5 for a tie. Any other number from 0 to 1 is
            the first arm's share of the win.
        reward : float, or sequence of float
            Another name for ``score``.
        cost : float, or sequence of float, default=None
            What each vote cost. None counts each as 1.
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
        """Give up pending votes that will never come.

        The guarantee holds only if the reason for losing a vote has nothing to do with who would
        have won it.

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
        """Start afresh from independent votes that you already have, in any order, and judge them.

        You can then go on with :meth:`ask` and :meth:`tell`.

        Votes that come from the same voter or the same question are not independent. For those, use
        :func:`analyze` with ``unit``.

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
        """Raise an error, since votes give an arm no mean. Use :meth:`difference_intervals`."""
        raise ValueError(
            "Votes give an arm no mean of its own. Use difference_intervals, which gives an "
            "interval for each arm's chance of beating the leader (or an arm that you name), minus "
            "1/2."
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
