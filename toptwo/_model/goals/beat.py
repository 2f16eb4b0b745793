"""The arms that beat a control, or a value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from toptwo._core.arms import Arms
from toptwo._core.evidence import Evidence
from toptwo._core.goals.goal import Goal
from toptwo._data.labels import Label, as_labels
from toptwo._model.errors import NoProof
from toptwo._model.margins import GivenMargin, as_shift, check_margin
from toptwo._utils.validation import MAX_MAGNITUDE, Floats, check_real, show

from .base import VALUE, Contest, Mask, Question, Wording


class Beat(Question):
    """Compares each arm with one mark, which is a control or a value.

    An arm can be certified to beat the mark, or not to beat it. Only one of those two claims can be
    false, so each arm needs only one share of delta.
    """

    _has_mark = True

    @property
    def _mark(self) -> int:
        return VALUE if self._control is None else self._control

    def _claim(self, words: Wording) -> str:
        claims = [self._of_those_in(words)] if words.names else []
        if words.has_others or not claims:
            others = words.only_other or ("each other arm" if words.names else "each arm")
            claims.append(self._of_those_out(others, words))
        return ", and ".join(claims)

    def _of_those_in(self, words: Wording) -> str:
        if not words.measure:
            return words.wins(words.mark, words.within, may_tie=False)
        has = f"{words.names} {'have' if words.is_plural else 'has'}"
        if words.within:
            return f"{has} a {words.measure} within {words.within} of {words.mark}, or better"
        return f"{has} a {words.better} {words.measure} than {words.mark}"

    def _of_those_out(self, others: str, words: Wording) -> str:
        if not words.measure:
            claim = f"{others} loses to {words.mark} at least as often as it wins"
            if words.edge and words.is_edge_behind:
                return f"{claim}, even with a head start of {words.edge}"
            return f"{claim}, given a handicap of {words.edge}" if words.edge else claim
        size = "no better"
        if words.edge:
            size = "at least {} worse" if words.is_edge_behind else "at most {} better"
        return f"{others} has a {words.measure} that is {size.format(words.edge)} than {words.mark}"

    def _rank_limits(self, is_in: Mask, is_out: Mask, epsilon: float) -> NDArray[np.intp]:
        is_mark = np.arange(len(is_in)) == self._mark
        is_above, is_below = (
            is_in & (not self._within),
            is_out & ~is_mark & (epsilon <= self._within),
        )
        n_above = np.select([is_below, is_mark], [np.sum(is_above | is_mark), is_above.sum()])
        n_below = np.select([is_above, is_mark], [np.sum(is_below | is_mark), is_below.sum()])
        return np.column_stack([1 + n_above, len(is_in) - n_below])

    def _compile(self, evidence: Evidence, arms: Arms) -> Goal:
        from toptwo._core.goals.beat import BeatGoal

        for each in arms, evidence.arms:
            each.set_value(self._value)
        return BeatGoal(evidence, arms, self._mark, self._within)

    def _is_right(self, answer: Sequence[int], means: Floats, sign: int, epsilon: float) -> bool:
        leads = sign * (means - np.append(means, self._value)[self._mark]) + self._within
        return bool(np.all(leads[list(answer)] > 0) and np.all(np.delete(leads, answer) <= epsilon))


@dataclass(frozen=True)
class BeatControl(Beat):
    """The arms that are better than a control.

    The answer counts as wrong if it includes an arm that is no better than the control. It also
    counts as wrong if it leaves out an arm that is better by more than ``epsilon``. If an arm is
    tied with the control, the experiment needs an ``epsilon`` to stop.

    Parameters
    ----------
    control : label
        The arm that the others are compared with.
    within : float or str, default=0
        How much worse than the control an arm may be and still pass, as in a non-inferiority test.
        The answer then counts as wrong if it includes an arm that is worse by ``within`` or more,
        or leaves out an arm that is worse by less than ``within - epsilon``. A percentage, such as
        ``"3%"``, is a share of the control's value.

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier
    >>> from toptwo.envs import BernoulliArms
    >>> from toptwo.goals import BeatControl
    >>> env = BernoulliArms({"now": 0.5, "a": 0.7, "b": 0.3, "c": 0.6})
    >>> TopTwoIdentifier(goal=BeatControl("now"), random_state=0).fit_stream(env).answer_
    ['a', 'c']
    """

    control: Label
    within: GivenMargin = 0

    _name = "control"

    def __post_init__(self) -> None:
        object.__setattr__(self, "control", as_labels("The control", [self.control])[0])
        as_shift("within", self.within)

    def __repr__(self) -> str:
        within = f", within={self.within!r}" if self.within else ""
        return f"BeatControl(control={self.control!r}{within})"

    @property
    def _within(self) -> GivenMargin:
        return self.within

    @property
    def _control(self) -> int:
        return int(self.control)

    def _by_index(self, contest: Contest) -> Question:
        super()._by_index(contest)
        labels = contest.labels
        if self.control not in labels:
            raise ValueError(f"The control {show(self.control)} is not among {show(labels)}.")
        return BeatControl(
            labels.index(self.control), check_margin("within", self.within, contest.family)
        )

    def _n_claims(self, n_arms: int, may_change: bool) -> int:
        return n_arms - 1


@dataclass(frozen=True)
class BeatValue(Beat):
    """The arms whose means are better than a fixed value. This also works with a single arm.

    The answer counts as wrong if it includes an arm that is no better than the value. It also
    counts as wrong if it leaves out an arm that is better by more than ``epsilon``.

    Parameters
    ----------
    value : float
        The value to beat, in the rewards' units. If the rewards have bounds, it must lie strictly
        between them.

    Examples
    --------
    >>> from toptwo import SequentialTest
    >>> from toptwo.goals import BeatValue
    >>> test = SequentialTest(goal=BeatValue(0.9)).fit(["new"] * 2, [1, 0], repeats=[950, 50])
    >>> test.answer_, test.stopped_
    (['new'], True)
    """

    value: float

    _name = "beat"
    _n_sides = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", check_real("value", self.value))

    @property
    def _least_arms(self) -> int:
        return 1

    @property
    def _value(self) -> float:
        return self.value

    def _by_index(self, contest: Contest) -> Question:
        family = contest.family
        low, high = np.nan_to_num(family._mean_range(), posinf=MAX_MAGNITUDE, neginf=-MAX_MAGNITUDE)
        if not low < self.value < high:
            raise NoProof(
                f"The value to beat must be strictly between {low:g} and {high:g}, as the means "
                f"of {family!r} are, got {self.value:g}."
            )
        return self

    def _n_claims(self, n_arms: int, may_change: bool) -> int:
        return n_arms
