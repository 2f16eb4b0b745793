"""Environments whose arms are scored on shared items."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from toptwo._core.sources import EmpiricalSource, Source
from toptwo._data.items import check_items
from toptwo._data.labels import Label, align, arms_and_objects, check_arms, is_label, split_labelled
from toptwo._data.spending import Result, check_costs
from toptwo._model.families.base import _Family
from toptwo._running.environment import _CompiledEnvironment, _Distributions, _ScoredEnvironment
from toptwo._utils.validation import Floats, as_floats, first_failure, is_mapping, show

from .independent import _bounded_family
from .known import known_scores


class ScoreFunction(_ScoredEnvironment):
    """Arms whose scores on shared items come from a function, such as a call to a model.

    Parameters
    ----------
    function : callable
        ``function(arm, item)`` takes the labels of an arm and an item, and returns the score. To
        report what the call cost, return a :class:`Result`. The function may be ``async``.
    arms : sequence of str or int, int, or mapping
        The labels of the arms. An integer n stands for the labels 0 to n - 1. You may also map each
        label to an object, such as a configuration. The function then gets that object in place of
        the label.
    items : sequence of str or int, or int
        The labels of the items, or the number of items.
    bounds : (float, float), default=(0, 1)
        Bounds on every possible score. A race's own ``family`` overrides them.
    known : mapping from (arm, item) to float, or DataFrame, default=None
        Scores that you already have. When the race needs one of them, it uses it without calling
        the function.

        A frame has a column for each arm, with NaN where a score is not known. The items are named
        by its pandas index, or by one more column. If it has neither, it must have a row for every
        item, in order.
    weights : sequence of float, or mapping from item to float, default=None
        A positive weight for each item. The race is then about the weighted mean.

    Examples
    --------
    >>> from toptwo import PairedRace
    >>> from toptwo.envs import ScoreFunction
    >>> env = ScoreFunction(lambda arm, item: arm * item / 10, 2, 3, known={(1, 2): 0.2})
    >>> race = PairedRace(random_state=0).fit_stream(env)
    >>> race.n_samples_, race.n_calls_
    (6, 5)
    """

    def __init__(
        self,
        function: Callable[[Any, Any], Any],
        arms: int | ArrayLike | Mapping[Any, Any],
        items: int | ArrayLike,
        *,
        bounds: tuple[float, float] = (0, 1),
        known: Any = None,
        weights: Any = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"function must be callable, got {show(function)}.")
        labels, self._objects = arms_and_objects(arms)
        super().__init__(labels, _bounded_family(bounds))
        self._function, self._items = function, check_items(items)
        self._weights = _item_weights(weights, self._items)
        self._known = {} if known is None else known_scores(known, labels, self._items)


class ScoreTable(_ScoredEnvironment, _CompiledEnvironment):
    """Arms whose scores on shared items are all in a table already.

    Run a race on it to see how many of the scores the race would have needed. To ask what the whole
    table shows about new items like these, use :meth:`PairedRace.fit <toptwo.PairedRace.fit>`
    instead.

    Parameters
    ----------
    scores : mapping from arm to scores, DataFrame, or array of shape (n_items, n_arms)
        The score of every arm on every item. None may be missing. A DataFrame has a column for each
        arm.
    bounds : (float, float), default=(0, 1)
        Bounds on every possible score. A race's own ``family`` overrides them.
    costs : as ``scores``, default=None
        What each score cost. If the race has no ``prices``, it uses each arm's mean cost.
    weights : sequence of float, or mapping from item to float, default=None
        A positive weight for each item. A race then compares weighted means, and the table's
        ``means`` are weighted too.

    Examples
    --------
    >>> from toptwo.envs import ScoreTable
    >>> ScoreTable({"small": [1, 0, 0, 1], "large": [1, 1, 0, 1]}).means
    array([0.5 , 0.75])
    """

    def __init__(
        self,
        scores: Any,
        *,
        bounds: tuple[float, float] = (0, 1),
        costs: Any = None,
        weights: Any = None,
    ) -> None:
        labels, self._table = _as_table(scores)
        if costs is not None:
            self._costs = _aligned_costs(costs, scores, labels, len(self._table))
        super().__init__(labels, _bounded_family(bounds))
        index: Any = getattr(scores, "index", None)
        is_named = getattr(index, "is_unique", False) and all(map(is_label, index))
        self._items = check_items(index if is_named else len(self._table))
        self._known, self._checked_for = {}, set[str]()
        if (bad := first_failure(np.isfinite(self._table).ravel())) is not None:
            raise ValueError(
                f"{self._describe(bad)} is {self._table.flat[bad]}. A ScoreTable needs every "
                "score. Drop the items that lack one, or use PairedRace.fit, which accepts missing "
                "scores."
            )
        self._weights = _item_weights(weights, self._items)
        self._means = np.average(self._table, axis=0, weights=self._weights)

    def _describe(self, place: int) -> str:
        item, arm = divmod(place, len(self._index))
        return f"The score of arm {show(self.arms[arm])} on item {show(self._items[item])}"

    @cached_property
    def _rows(self) -> dict[Label, int]:
        return {item: row for row, item in enumerate(self._items)}

    def _function(self, arm: Label, item: Label) -> float | Result:
        place = self._rows[item], self._index[arm]
        score = float(self._table[place])
        return score if self._costs is None else Result(score, float(self._costs[place]))

    def _table_for(self, family: _Family) -> Floats:
        if (support := family._support()) not in self._checked_for:
            if (bad := first_failure(family._accepts(self._table).ravel())) is not None:
                raise family._refusal(self._table.flat[bad], self._describe(bad))
            self._checked_for.add(support)
        return self._table

    def _distributions(self, rng: np.random.Generator | None = None) -> _Distributions:
        if self._weights is not None:
            raise ValueError(
                "A ScoreTable with weights is for a PairedRace. An identifier cannot use weights."
            )
        tallies = (np.unique(column, return_counts=True) for column in self._table.T)
        return [(values, counts.astype(float)) for values, counts in tallies]

    def _compile(self) -> Source:
        return EmpiricalSource(self._distributions())


def _item_weights(weights: Any, items: Sequence[Label]) -> Floats | None:
    """Return a weight for each item, scaled so that the largest is 1."""
    if weights is None:
        return None
    if is_mapping(weights):
        by_item = dict(weights.items())
        if (absent := next((item for item in items if item not in by_item), None)) is not None:
            raise ValueError(f"weights has nothing for the item {show(absent)}.")
        weights = [by_item[item] for item in items]
    found = as_floats("weights", weights)
    if len(found) != len(items):
        raise ValueError(f"There are {len(items):,} items, but {len(found):,} weights.")
    if (bad := first_failure(np.isfinite(found) & (found > 0))) is not None:
        raise ValueError(
            f"The weight of item {show(items[bad])} must be above 0, got {show(found[bad])}."
        )
    return np.asarray(found / found.max())


def _as_table(scores: Any) -> tuple[list[Label], Floats]:
    if hasattr(scores, "get_columns"):  # polars
        scores = {column.name: column for column in scores.get_columns()}
    return _by_label(scores) if is_mapping(scores) else _by_position(scores)


def _aligned_costs(costs: Any, scores: Any, labels: list[Label], n_items: int) -> Floats:
    if hasattr(costs, "iloc") and hasattr(scores, "iloc") and not costs.index.equals(scores.index):
        costs = costs.reindex(scores.index)
    names, table = _as_table(costs)
    if table.shape != (n_items, len(labels)):
        raise ValueError(f"costs has the shape {table.shape}, and scores {(n_items, len(labels))}.")
    if is_mapping(costs) or hasattr(costs, "get_columns"):
        table = table[:, align("costs", {name: at for at, name in enumerate(names)}, labels)]
    check_costs(table.ravel(), table.size, "An entry of costs")
    return np.ascontiguousarray(table)


def _by_label(scores: Any) -> tuple[list[Label], Floats]:
    labels, columns = split_labelled("scores", scores)
    series = [] if hasattr(scores, "iloc") else [each for each in columns if hasattr(each, "iloc")]
    if any(not each.index.equals(series[0].index) for each in series):
        raise ValueError("The arms' Series have different indexes. Put them in one DataFrame.")
    columns = [as_floats(f"Arm {show(a)}", each) for a, each in zip(labels, columns, strict=True)]
    if len(lengths := set(map(len, columns))) > 1:
        raise ValueError(f"Each arm needs a score on each item, got the lengths {sorted(lengths)}.")
    return labels, np.ascontiguousarray(np.column_stack(columns))


def _by_position(scores: Any) -> tuple[list[Label], Floats]:
    array: Any = np.ma.asarray(scores)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise ValueError(f"scores must be numbers of shape (n_items, n_arms), got {show(scores)}.")
    table = array.astype(float, order="C").filled(np.nan)
    return check_arms(array.shape[1], "scores"), table
