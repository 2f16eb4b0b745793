"""Environments whose arms meet in votes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from toptwo._data.labels import Label, arms_and_objects, check_arms
from toptwo._running.environment import _PreferenceEnvironment
from toptwo._utils.validation import Floats, first_failure, show


class PreferenceFunction(_PreferenceEnvironment):
    """Arms whose votes come from a function, such as a call to a judge.

    Parameters
    ----------
    function : callable
        ``function(first, second)`` takes the labels of two arms. It returns 1 if the first won, 0
        if it lost, and 0.5 for a tie. Any other number from 0 to 1 is the first arm's share of the
        win. To report what the call cost, return a :class:`Result`. The function may be ``async``.
        Each call must be a new, independent vote, for example on a question drawn at random.
    arms : sequence of str or int, int, or mapping
        As for :class:`ScoreFunction`.

    Examples
    --------
    >>> from toptwo import PreferenceRace
    >>> from toptwo.envs import PreferenceFunction
    >>> env = PreferenceFunction(lambda first, second: len(first) < len(second), ["ash", "birch"])
    >>> PreferenceRace(random_state=0).fit_stream(env).best_arm_
    'ash'
    """

    def __init__(
        self, function: Callable[[Any, Any], Any], arms: int | ArrayLike | Mapping[Any, Any]
    ) -> None:
        if not callable(function):
            raise TypeError(f"function must be callable, got {show(function)}.")
        labels, self._objects = arms_and_objects(arms)
        super().__init__(labels)
        self._function = function

    def _vote(self, first: Label, second: Label, rng: np.random.Generator) -> Any:
        return self._function(*(self._objects.get(arm, arm) for arm in (first, second)))


class PreferenceTable(_PreferenceEnvironment):
    """Arms whose votes are simulated from a table of their chances of beating each other.

    Parameters
    ----------
    wins : array of shape (n_arms, n_arms), or DataFrame
        ``wins[i, j]`` is the chance that arm i beats arm j. The chance of a tie is
        ``1 - wins[i, j] - wins[j, i]``. The diagonal is ignored. In a DataFrame, the labels of the
        rows and the columns name the arms.

    Examples
    --------
    >>> from toptwo import PreferenceRace
    >>> from toptwo.envs import PreferenceTable
    >>> env = PreferenceTable([[0, 0.3, 0.5], [0.6, 0, 0.7], [0.4, 0.2, 0]])
    >>> PreferenceRace(random_state=0).fit_stream(env).best_arm_
    1
    """

    _wins: Floats

    def __init__(self, wins: Any) -> None:
        is_frame = hasattr(wins, "iloc") and hasattr(wins, "columns")
        if is_frame and sorted(wins.index, key=str) != sorted(wins.columns, key=str):
            raise ValueError("The rows and the columns of wins must name the same arms.")
        table = np.asarray(wins.loc[wins.columns] if is_frame else wins)
        if table.ndim != 2 or len(table) != table.shape[1] or table.dtype.kind not in "biuf":
            raise ValueError(f"wins must be numbers of shape (n_arms, n_arms), got {show(wins)}.")
        super().__init__(check_arms(wins.columns if is_frame else len(table), "wins"))
        self._wins = table = np.array(table, float, order="C")
        np.fill_diagonal(table, 0)
        is_valid = (table >= 0) & (table + table.T <= 1 + 1e-12)
        if (bad := first_failure(is_valid.ravel())) is not None:
            i, j = divmod(bad, len(table))
            raise ValueError(
                f"The arms {show(self.arms[i])} and {show(self.arms[j])} beat each other with the "
                f"chances {table[i, j]:g} and {table[j, i]:g}. Those must be at least 0, and add "
                "up to at most 1."
            )

    def _vote(self, first: Label, second: Label, rng: np.random.Generator) -> float:
        i, j, luck = self._index[first], self._index[second], rng.random()
        return 1.0 if luck < self._wins[i, j] else 0.5 * float(luck < 1 - self._wins[j, i])
