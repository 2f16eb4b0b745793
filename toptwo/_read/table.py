"""Results that have been checked, and are ready to judge."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from toptwo._core.numerics.grouping import split_by_arm, tally_sorted
from toptwo._data.labels import Label
from toptwo._data.moments import Covariates
from toptwo._data.votes import Votes
from toptwo._experiment.experiment import Headings
from toptwo._model.entries import Batch
from toptwo._model.families.base import _Family
from toptwo._model.summaries import Summaries
from toptwo._read.tables.groups import Groups
from toptwo._read.tables.request import Request
from toptwo._utils.validation import Floats

_ENOUGH_IF_TIED = 200  # ENOUGH_ANYWAY, in _core/numerics/variety.pxd


def headings_of(request: Request) -> Headings:
    """Return what the report calls the arms and their results."""
    arm = request.arm[0] if len(request.arm) == 1 else ""
    if request.per is not None:
        return Headings.of(arm, f"{request.columns['reward']} per {request.per}", True)
    return Headings.of(arm, request.columns.get(request.kind, ""), request.kind == "successes")


@dataclass
class Table:
    """Checked results, or else summaries. Arms go by their place in `labels`."""

    labels: list[Label] = field(default_factory=list)
    results: Batch = field(
        default_factory=lambda: Batch(np.empty(0, np.intp), np.empty(0), np.empty(0))
    )
    summaries: Summaries | None = None
    groups: Groups | None = None  # each result's or summary's item or period
    costs: Floats | None = None  # each arm's total
    weights: Floats | None = None  # of the results, if they are independent ratios
    covariates: Covariates | None = None  # of the results or summaries
    votes: Votes | None = None  # in place of results. Any groups are their units.
    # For the checks
    blank_votes: Votes | None = None
    has_one_order: NDArray[np.bool_] | None = None  # of each vote, if it is a unit's mean
    rates: Summaries | None = None  # the rows of successes, if the results stand for those
    places: NDArray[np.intp] | slice | None = None  # of each result or rate, among the rows read
    blanks: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))  # likewise
    n_blank: Floats | None = None  # by arm, if the rows stayed in an engine
    ratios: Floats | None = None  # each arm's successes over its trials, if its rates are averaged
    # For the report
    reading: str = ""  # one line on how the table was read
    headings: Headings = Headings()  # noqa: RUF009
    is_typed: bool = True  # whether any summaries have only the digits that someone wrote
    n_skipped: int = 0
    left_out: list[str] = field(default_factory=list)  # a sentence on those, and then any others
    n_clipped: float = 0  # results that were clipped before they were averaged
    segments: list[str] = field(default_factory=list)  # columns with their own running totals

    def counts(self) -> Floats:
        """Return each arm's number of results."""
        rows = self.results if self.summaries is None else self.summaries
        return np.bincount(rows.arms, rows.counts, len(self.labels)).astype(float)

    def is_too_small_to_summarize(self, family: _Family) -> bool:
        """Tell whether the family needs the single results, to see if they are all alike."""
        counts = self.counts()
        return family._is_scale_free and bool(np.any((counts > 0) & (counts < _ENOUGH_IF_TIED)))

    def distributions(self) -> list[tuple[Floats, Floats]]:
        """Return each arm's distinct rewards, increasing, and their counts."""
        arms, n_arms = self.results.arms.astype(np.int32, copy=False), len(self.labels)
        rewards = split_by_arm(arms, self.results.rewards, n_arms)
        if np.all(self.results.counts == 1):
            for values in rewards:
                values.sort()
            return list(map(tally_sorted, rewards))
        found, by_arm = [], split_by_arm(arms, self.results.counts, n_arms)
        for values, counts in zip(rewards, by_arm, strict=True):
            distinct, places = np.unique(values[counts > 0], return_inverse=True)
            found.append((distinct, np.bincount(places, counts[counts > 0]).astype(float)))
        return found
