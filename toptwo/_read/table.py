"""Results that have been checked, and are ready to judge."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from toptwo._data.groups import Codes, Groups, of_cells
from toptwo._data.labels import Label, index_of
from toptwo._data.results import Results
from toptwo._experiment.experiment import Headings
from toptwo._model.entries import to_indices
from toptwo._model.families.base import _Family
from toptwo._read.tables.request import Request
from toptwo._utils.validation import Floats

_ENOUGH_IF_TIED = 200  # ENOUGH_ANYWAY, in _core/numerics/variety.pxd


def headings_of(request: Request) -> Headings:
    """Return what the report calls the arms and their results."""
    arm = request.arm[0] if len(request.arm) == 1 else ""
    if request.per is not None:
        return Headings.of(arm, f"{request.columns['reward']} per {request.per}", True)
    if request.bounds_come_last and not request.wide:
        each = f" per {request.unit}" if request.unit else ""
        how = "total" if request.combine == "sum" else request.combine
        return Headings.of(arm, f"{how} {request.columns['reward']}{each}")
    if request.success is not None:
        name = f"{request.columns.get('reward', 'reward')} = {request.success}"
        return Headings.of(arm, name, True)
    is_rate = request.kind == "successes" or request.is_binary
    return Headings.of(arm, request.columns.get(request.kind, ""), is_rate)


@dataclass
class Table:
    """The checked results for one verdict, and what was noticed while they were read."""

    labels: list[Label] = field(default_factory=list)
    results: Results = field(default_factory=lambda: Results.of([], []))
    costs: Floats | None = None  # each arm's total
    # For the checks. `Source` explains `ratios`, `blank_votes` and `has_one_order`.
    # The places of the blank rows, among all the rows that were read.
    blanks: Codes = field(default_factory=lambda: np.empty(0, np.intp))
    # If an engine has tallied the results by another column, this holds that column's value for
    # each sum, and the number of rows or units in each sum.
    tallied_by: tuple[Groups, Floats] | None = None
    plain: dict[str, Results] = field(default_factory=dict)  # an engine's sums of other metrics
    n_blank: Floats | None = None  # by arm, if the rows stayed in an engine
    ratios: Floats | None = None
    blank_votes: Results | None = None
    has_one_order: NDArray[np.bool_] | None = None
    # For the report
    reading: str = ""  # one line on how the table was read
    headings: Headings = Headings()  # noqa: RUF009
    is_typed: bool = True  # whether summaries were read as written, and so may have been rounded
    n_skipped: int = 0
    skipped: str = ""  # a sentence on the rows that have no result
    remarks: list[str] = field(default_factory=list)  # sentences on any other change to the data
    n_clipped: float = 0  # results that were clipped before they were averaged

    @property
    def has_means(self) -> bool:
        """Whether the rows are means or sums, from which the single results cannot be recovered."""
        return self.results.are_summaries and not self.results.are_rates

    def counts(self) -> Floats:
        """Return each arm's number of results."""
        return self.results.counts_by_arm(len(self.labels))

    def distributions(self) -> list[tuple[Floats, Floats]]:
        """Return each arm's distinct results, increasing, and their counts."""
        return self.results.distributions(len(self.labels))

    def is_too_small_to_summarize(self, family: _Family) -> bool:
        """Tell whether an arm has so few results that a summary of them is not enough.

        A family that estimates the spread then needs the single results, to see if they are tied.
        """
        counts = self.counts()
        return family._is_scale_free and bool(np.any((counts > 0) & (counts < _ENOUGH_IF_TIED)))

    def with_arms(self, labels: Sequence[Label]) -> Table:
        """Return the same table with its arms numbered as in `labels`, which must have them all.

        If `labels` is empty, the table is returned as it is.
        """
        if not labels or list(labels) == self.labels:
            return self
        places = to_indices(self.labels, index_of(labels))
        table = replace(self, labels=list(labels))
        table.results = replace(self.results, arm=places[self.results.arm])
        table.plain = {name: replace(x, arm=places[x.arm]) for name, x in self.plain.items()}
        for name in "costs", "n_blank", "ratios":
            if (by_arm := getattr(self, name)) is not None:
                setattr(table, name, of_cells(places, by_arm, len(labels)))
        return table
