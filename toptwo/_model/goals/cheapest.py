"""The cheapest arm that is good enough."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from toptwo._core.arms import Arms
from toptwo._core.evidence import Evidence
from toptwo._core.goals.goal import Goal
from toptwo._data.labels import label_ranks
from toptwo._model.margins import GivenMargin, as_shift, check_margin
from toptwo._utils.spelling import option
from toptwo._utils.validation import Floats

from .base import Contest, Question, Wording


@dataclass(frozen=True)
class Cheapest(Question):
    """The cheapest arm that is nearly as good as the best.

    The answer counts as wrong if it is worse than the best arm by more than ``within``. It also
    counts as wrong if a cheaper arm is worse than the best by at most ``within - epsilon``.

    This goal needs ``prices``, or a ``ScoreTable`` with costs. The prices are treated as exact. You
    can use it with :class:`~toptwo.PairedRace`, :class:`~toptwo.SequentialTest`,
    :class:`~toptwo.TopTwoIdentifier`, and the uniform, fixed and custom identifiers.

    Parameters
    ----------
    within : float or str
        How much worse than the best an arm may be and still be good enough. It must be at least
        ``epsilon``.

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier
    >>> from toptwo.envs import BernoulliArms
    >>> from toptwo.goals import Cheapest
    >>> env = BernoulliArms({"small": 0.5, "medium": 0.78, "large": 0.8})
    >>> prices = {"small": 1, "medium": 5, "large": 40}
    >>> found = TopTwoIdentifier(goal=Cheapest(0.1), epsilon=0.03, prices=prices, random_state=0)
    >>> found.fit_stream(env).answer_
    ['medium']
    """

    within: GivenMargin

    _contest: ClassVar[Contest]  # `_by_index` sets it
    _name = "cheapest"
    _takes_one_rival = True
    _ends_with_epsilon = False

    def __post_init__(self) -> None:
        as_shift("within", self.within)

    @property
    def _within(self) -> GivenMargin:
        return self.within

    def _by_index(self, contest: Contest) -> Question:
        super()._by_index(contest)
        if contest.prices is None:
            raise ValueError(
                f"Cheapest needs the price of each arm: give {option('prices')}, or a column of "
                f"{option('cost')}, or a ScoreTable with costs."
            )
        if (within := check_margin("within", self.within, contest.family)) < contest.epsilon:
            raise ValueError(
                "For Cheapest, epsilon must be at most within. An arm that is behind the best by "
                "between within - epsilon and within may count as good enough or not."
            )
        object.__setattr__(found := Cheapest(within), "_contest", contest)
        return found

    def _claim(self, words: Wording) -> str:
        words = words._replace(measure=words.measure or "record of wins")
        near = f"within {words.within} of the {words.best}" if words.within else f"the {words.best}"
        if not words.epsilon:
            return f"{words.names} is the cheapest arm whose {words.measure} is {near}"
        behind = f"more than {words.edge} behind" if words.edge else "behind"
        return (
            f"{words.names} is the cheapest good arm. Its {words.measure} is {near}, and any "
            f"cheaper arm is {behind}"
        )

    def _n_claims(self, n_arms: int, may_change: bool) -> int:
        # If the scores helped to set the prices, the cheapest good arm is not known beforehand.
        return n_arms**2 if may_change or self._contest.prices_are_estimated else n_arms - 1

    def _compile(self, evidence: Evidence, arms: Arms) -> Goal:
        from toptwo._core.goals.cheapest import CheapestGoal

        by_price = np.lexsort(np.vstack([label_ranks(self._contest.labels), self._prices]))
        return CheapestGoal(evidence, arms, float(self.within), by_price.tolist())

    @property
    def _prices(self) -> Floats:
        return np.asarray(self._contest.prices)

    def _is_right(self, answer: Sequence[int], means: Floats, sign: int, epsilon: float) -> bool:
        trails, within = (sign * means).max() - sign * means, float(self.within)
        cheaper = trails[self._prices < self._prices[answer[0]]]
        rounding = 1e-14 * np.abs(means).max()
        return bool(trails[answer[0]] <= within + rounding and np.all(cheaper > within - epsilon))
