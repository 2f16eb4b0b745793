"""A search's splits and fits, which scikit-learn's base class sees one split at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.metadata_routing import get_routing_for_object

from toptwo._utils.validation import Floats


class OneSplit:
    """A splitter that wraps another splitter, and yields only its current split."""

    def __init__(self, cv: Any) -> None:
        self.cv, self.current = cv, 0
        self.splits: list[Any] = []

    def get_metadata_routing(self) -> Any:
        """Request the same metadata, such as `groups`, as the wrapped splitter does."""
        return get_routing_for_object(self.cv)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None, **params: Any) -> int:
        """Return 1. The first call draws all the splits, so every candidate gets the same ones."""
        if groups is not None:
            params["groups"] = groups
        self.splits = self.splits or list(self.cv.split(X, y, **params))
        if not self.splits:
            raise ValueError("No fits were performed, since cv has no splits.")
        return 1

    def split(self, *_: Any, **__: Any) -> Iterator[Any]:
        """Yield the current split."""
        yield self.splits[self.current]


class Fits:
    """The scores and the times of each candidate on each split."""

    def __init__(self, n_candidates: int, n_splits: int) -> None:
        self.done: NDArray[np.bool_] = np.zeros((n_candidates, n_splits), bool)
        self.failed = np.zeros_like(self.done)  # marked only where all of a split's fits failed
        self.measures: dict[str, Floats] = {}

    def add(self, candidates: Sequence[int], split: int, outcomes: Sequence[Any]) -> None:
        """Keep what scikit-learn reports of some fits."""
        for candidate, outcome in zip(candidates, outcomes, strict=True):
            scores = outcome["test_scores"]
            named = scores if isinstance(scores, dict) else {"score": scores}
            measures = {name: outcome[name] for name in ("fit_time", "score_time")}
            for name, value in (measures | {f"test_{k}": v for k, v in named.items()}).items():
                if name not in self.measures:
                    self.measures[name] = np.full(self.done.shape, np.nan)
                self.measures[name][candidate, split] = value
            self.done[candidate, split] = True

    def add_failures(self, candidates: Sequence[int], split: int) -> None:
        """Take note of fits of which scikit-learn reports nothing, since they all failed."""
        self.done[candidates, split] = self.failed[candidates, split] = True

    def scores(self, name: str, error_score: Any) -> Floats:
        """Return a table of one score or time, with the fits of `add_failures` filled in."""
        table = self.measures[name] if name else np.broadcast_to(np.nan, self.done.shape)
        if self.failed.any():
            table = np.where(self.failed, 0 if name.endswith("_time") else error_score, table)
        return table

    def results(self, in_play: Sequence[int], error_score: Any) -> dict[str, Any]:
        """Return the entries of `cv_results_`.

        The candidates in play rank first, by their means. The others rank by how many splits they
        lasted, and then by their means. A mean of NaN ranks last.
        """
        n_splits = self.done.sum(axis=1)
        found: dict[str, Any] = {"n_splits": n_splits}
        for name in self.measures:
            table = self.scores(name, error_score)
            with np.errstate(invalid="ignore"):
                means = found[f"mean_{name}"] = table.mean(axis=1, where=self.done)
                found[f"std_{name}"] = table.std(axis=1, where=self.done)
            if name.startswith("test_"):
                found |= {f"split{i}_{name}": column for i, column in enumerate(table.T)}
                is_out = ~np.isin(np.arange(len(table)), in_play)
                keys = [np.isnan(means), is_out, -n_splits * is_out, -np.nan_to_num(means)]
                _, places, sizes = np.unique(
                    np.column_stack(keys), axis=0, return_inverse=True, return_counts=True
                )
                ranks = (np.cumsum(sizes) - sizes + 1)[places.ravel()]
                found[f"rank_{name}"] = ranks.astype(np.int32)
        return found
