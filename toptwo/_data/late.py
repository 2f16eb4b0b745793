"""Results that come after the experiment has stopped.

They are included in the counts and the means, but they are never used as evidence.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._core.support.state import require
from toptwo._utils.validation import Floats

from .groups import Groups
from .results import Results


class LateResults:
    """Keeps some columns of `Results`, row after row, as a saved file stores them."""

    def __init__(self, n_arms: int, *columns: str) -> None:
        self.n_arms, self.columns = n_arms, columns
        self.n_results = 0.0
        self._numbers = array("d")

    def __bool__(self) -> bool:
        return bool(self._numbers)

    def add(self, results: Results) -> None:
        """Keep these results too."""
        columns = (getattr(results, name) for name in self.columns)
        table = np.column_stack([x.codes if isinstance(x, Groups) else x for x in columns])
        self._numbers.frombytes(table[results.count > 0].astype(float).tobytes())
        self.n_results += results.count.sum()

    def results(self) -> Results:
        """Return all the late results. Any items have their codes, but not their labels."""
        table = np.array(self._numbers).reshape(-1, len(self.columns)).T.copy()
        found: dict[str, Any] = dict(zip(self.columns, table, strict=True))
        for name in found.keys() & {"arm", "opponent", "item"}:
            found[name] = found[name].astype(np.intp)
        if "item" in found:
            found["item"] = Groups((), found["item"])
        return Results(**found)

    def _by_arm(self) -> Results:
        """Return the late results, with each vote counted as a result of both its arms."""
        own = self.results()
        if own.opponent is None:
            return own
        return own.followed_by(Results(own.opponent, 1 - own.value, own.count))

    def added_to_counts(self, counts: Any) -> NDArray[np.int64]:
        """Return each arm's number of results: the late ones, plus the earlier `counts`."""
        if self:
            counts = self._by_arm().counts_by_arm(self.n_arms) + counts
        return np.array(counts, np.int64)

    def added_to_means(self, means: Any, counts: Any) -> Floats:
        """Return each arm's mean with the late results, given its earlier mean and count."""
        if not self:
            return np.array(means, float)
        late, totals = self._by_arm(), self.added_to_counts(counts)
        earlier = np.where(totals > 0, np.nan_to_num(means), np.nan)
        moves = (late.value - earlier[late.arm]) * late.count / totals[late.arm].clip(1)
        return np.asarray(earlier + np.bincount(late.arm, moves, self.n_arms))

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        return {"late": np.array(self._numbers)}

    def restore(self, saved: Any, accepts: Callable[[Floats], Any]) -> None:
        """Take what `get_state` returned, if `accepts` allows each of its values."""
        self._numbers = array("d", saved)
        late = self._by_arm()
        require("late", np.all((late.arm >= 0) & (late.arm < self.n_arms) & (late.count >= 0)))
        require("late", np.all(accepts(self.results().value)))
        self.n_results = self.results().count.sum()
