"""The table that carries results from a reader or an estimator to the stopping rule and checks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from toptwo._core.numerics.grouping import split_by_arm, tally_sorted, total_by_arm
from toptwo._utils.validation import Floats

from .groups import Codes, Groups, Selection, first_rows, numbered, of_cells


class Bins(NamedTuple):
    """A histogram. In each bin, `counts` results of `arm` lie from `least` to `most`."""

    arm: Codes
    least: Floats
    most: Floats
    counts: Floats


Combine: TypeAlias = Literal["mean", "sum", "max", "min"]


@dataclass(frozen=True, eq=False)
class Results:
    """Aligned columns, where None means absent. The columns that are present decide the design.

    A row stands for `count` results of one arm. They all equal `value`, unless the row is a
    summary: then `value` is their mean.
    """

    arm: Codes  # a place among the experiment's labels
    value: Floats
    count: Floats
    _: KW_ONLY

    # If the rows are summaries
    # An upper bound on the variance, with the divisor n. It is infinite if the variance is unknown.
    variance: Floats | None = None
    rounding: Floats | None = None  # how far the true mean may be from the one given
    are_rates: bool = False  # whether each is an exact count of successes, over its `count`

    # If the metric is not a plain mean
    weight: Floats | None = None  # from 0 to 1. On shared items, it is usually the item's own.
    stratum: Codes | None = None  # the item's stratum; all strata count equally
    covariate: Floats | None = None  # within the same bounds as the results
    covariate_variance: Floats | None = None  # these two are for summaries, with the divisor n
    covariance: Floats | None = None

    # If the results are not independent draws
    item: Groups | None = None
    period: Groups | None = None  # if read from a table, they are numbered from the earliest
    # If there is an opponent, the row is a vote, and `value` is its own arm's share of the win.
    opponent: Codes | None = None
    voter: Groups | None = None  # if one voter may have voted on several pairs

    # Each row's place among the rows that were read. None means that no row has moved.
    row: Codes | None = None

    @classmethod
    def of(cls, arm: Any, value: Any, **columns: Any) -> Results:
        """Return rows that are one result each."""
        arms = np.asarray(arm, np.intp)
        return cls(arms, np.asarray(value, float), np.ones(len(arms)), **columns)

    @classmethod
    def of_distributions(cls, distributions: list[tuple[Floats, Floats]]) -> Results:
        """Return the rows in which arm i has the ith pair of values and counts."""
        values, counts = zip(*distributions, strict=True)
        arms = np.repeat(np.arange(len(values), dtype=np.intp), [len(each) for each in values])
        return cls(arms, np.concatenate(values), np.concatenate(counts))

    def __len__(self) -> int:
        return len(self.arm)

    @property
    def are_summaries(self) -> bool:
        """Whether a row's results may differ from its value."""
        return self.variance is not None

    @property
    def groups(self) -> Groups | None:
        """Each row's item or period."""
        return self.item or self.period

    @property
    def has_weights_by_arm(self) -> bool:
        """Whether the arms give some shared item different weights, as they do in F1."""
        if self.item is None or self.weight is None:
            return False
        of_items = of_cells(self.item.codes, self.weight)[self.item.codes]
        return not np.allclose(of_items, self.weight, rtol=1e-8, atol=0)

    @property
    def variances(self) -> Floats:
        """The variance within each row, which is 0 unless it is a summary."""
        return np.broadcast_to(0.0, len(self)) if self.variance is None else self.variance

    @property
    def roundings(self) -> Floats:
        """How far each row's value may be off, which is 0 unless it is a summary."""
        return np.broadcast_to(0.0, len(self)) if self.rounding is None else self.rounding

    def counts_by_arm(self, n_arms: int) -> Floats:
        """Return each arm's number of results."""
        return total_by_arm(self.arm, self.count, n_arms)

    def take(self, rows: Selection) -> Results:
        """Return those rows alone. Items and periods keep all their labels."""
        if isinstance(rows, slice):  # a slice always means all the rows
            return self
        taken: dict[str, Any] = {"row": rows}
        for name, column in vars(self).items():
            if isinstance(column, Groups):
                taken[name] = Groups(column.labels, column.codes[rows])
            elif isinstance(column, np.ndarray):
                taken[name] = column[rows]
        return replace(self, **taken)

    def without_covariate(self) -> Results:
        """Return the same rows, with nothing left of any covariate."""
        return replace(self, covariate=None, covariate_variance=None, covariance=None)

    def followed_by(self, others: Results) -> Results:
        """Return the rows of both, whose labels must agree, with the columns that both have."""
        joined: dict[str, Any] = {"are_rates": self.are_rates and others.are_rates}
        for name, column in vars(self).items():
            if (more := getattr(others, name)) is None or name == "row":
                joined[name] = None
            elif isinstance(column, Groups):
                joined[name] = Groups(column.labels, np.append(column.codes, more.codes))
            elif isinstance(column, np.ndarray):
                joined[name] = np.append(column, more)
        return replace(self, **joined)

    def combined(self, by: Codes, how: Combine = "mean") -> Results:
        """Combine the rows of each arm and value of `by` into one result, as `how` says.

        The result's weight is the total of the rows' weights, which may be over 1. Its covariate is
        their mean, and its period is their earliest. Its item and its place are those of the first
        row.
        """
        cells = numbered(by, self.arm)
        sizes = self.count if self.weight is None else self.count * self.weight
        totals = np.bincount(cells, sizes).astype(float)
        kept = totals > 0

        def average(values: Floats) -> Floats:
            means = np.bincount(cells, sizes * values)[kept] / totals[kept]
            # Rounding must not take a mean past the bounds that its rows are within.
            return np.asarray(means.clip(values.min(initial=np.inf), values.max(initial=-np.inf)))

        def least(values: Any) -> Floats:
            np.minimum.at(
                found := np.full(len(totals), np.inf), cells[sizes > 0], values[sizes > 0]
            )
            return found[kept]

        ways: dict[Combine, Callable[[Floats], Any]] = {
            "mean": average,
            "sum": lambda values: np.bincount(cells, sizes * values)[kept],
            "max": lambda values: -least(-values),
            "min": least,
        }
        periods = self.period
        return replace(
            self.take(first_rows(cells)[kept]).as_single_results(),
            value=ways[how](self.value),
            count=np.ones(np.count_nonzero(kept)),
            weight=None if self.weight is None else totals[kept],
            covariate=None if self.covariate is None else average(self.covariate),
            period=periods and Groups(periods.labels, least(periods.codes).astype(np.intp)),
        )

    def as_single_results(self) -> Results:
        """Return the same rows, as if all the results of a row equalled its value."""
        return replace(
            self,
            variance=None,
            rounding=None,
            are_rates=False,
            covariate_variance=None,
            covariance=None,
        )

    def as_outcomes(self) -> Results:
        """Return rates as results of 1 and 0: first each row's successes, and then its failures."""
        successes = np.round(self.value * self.count)
        return replace(
            self.take(np.tile(np.arange(len(self)), 2)).as_single_results(),
            value=np.repeat([1.0, 0.0], len(self)),
            count=np.append(successes, self.count - successes),
        )

    def distributions(self, n_arms: int) -> list[tuple[Floats, Floats]]:
        """Return each arm's distinct values, increasing, and their counts."""
        if self.are_rates:
            return self.as_outcomes().distributions(n_arms)
        columns = split_by_arm(self.arm, self.value, n_arms)
        if np.all(self.count == 1):
            for values in columns:
                values.sort()
            return list(map(tally_sorted, columns))
        found, repeats = [], split_by_arm(self.arm, self.count, n_arms)
        for values, counts in zip(columns, repeats, strict=True):
            distinct, places = np.unique(values[counts > 0], return_inverse=True)
            found.append((distinct, np.bincount(places, counts[counts > 0]).astype(float)))
        return found


def balancing_weights(strata: Codes, n_strata: int) -> Floats:
    """Return weights of at most 1 that give each stratum the same total.

    If any stratum is empty, all the weights are 0.
    """
    sizes = np.bincount(strata, minlength=n_strata)
    return np.asarray(sizes.min() / sizes[strata])
