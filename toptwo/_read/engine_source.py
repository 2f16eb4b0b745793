"""Rows that stay in their query engine, as a source for the stopping rule and the checks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from toptwo._checks.source import Failures, Role, Source
from toptwo._data.results import Bins, Results
from toptwo._utils.validation import Floats

from .aggregates import Aggregates, Grain
from .row_source import ARE_BLANK, OtherColumn, RereadableSource, failures_in, remedy_for_blanks
from .tables.times import LEAST_DAYS


class EngineSource(RereadableSource):
    """A source whose results are the engine's sums for one group.

    When a check needs another column, the engine is queried again.
    """

    def __init__(self, aggregates: Aggregates, group: tuple[str, ...]) -> None:
        self.aggregates, self.group, request = aggregates, group, aggregates.request
        super().__init__(
            aggregates.tables[group].with_arms(request.arms), request, aggregates.family
        )
        self.is_tally = True

    def _plain(self, **changes: Any) -> Results:
        return self.table.plain["total" if "combine" in changes else "unclipped"]

    def bins(self) -> Bins | None:
        """See `TableSource`."""
        if not self.family._is_bounded or self.request.period is not None:
            return None
        return self.aggregates.bins(self.group, self.table.labels)

    def other_columns(self) -> Mapping[str, Role]:
        """See `Source`."""
        return self.aggregates.other_columns

    def tally(self, name: str, is_whole: bool = False) -> Source | None:
        """See `Source`.

        If a column of times has too many values, they are cut down to days. They are cut down to
        minutes instead if there are few days, or if the column is the one that names the periods.
        """
        if not is_whole and self.other_columns()[name] is not Role.TIME:
            # A blank is not an identifier.
            return self._tally(name, "commonest", keeps_blanks=False)
        found = self._tally(name, "commonest")
        if found is not None and found.results.count.sum() == self.results.count.sum():
            return found
        if is_whole:
            return self._tally(name, "all")
        if (days := self._tally(name, "day")) is None:
            return self._tally(name, "all")
        are_enough = len(days.columns[0].values().labels) >= LEAST_DAYS
        return days if are_enough and name != self.request.period else self._tally(name, "minute")

    def _tally(self, name: str, grain: Grain, keeps_blanks: bool = True) -> Source | None:
        if (table := self.aggregates.tallies(name, grain).get(self.group)) is None:
            return None
        assert table.tallied_by is not None
        (values, sizes), results = table.tallied_by, table.with_arms(self.table.labels).results
        if not keeps_blanks and "" in values.labels:
            kept = np.flatnonzero(values.codes != values.labels.index(""))
            values, sizes, results = values.of_rows(kept), sizes[kept], results.take(kept)
        if not len(results):
            return None
        role, is_cut_down = self.other_columns()[name], grain in ("day", "minute")
        column = OtherColumn(name, role, values.of_rows, results, is_cut_down)
        return Source(
            results, columns=[column], has_units=self.has_units, is_tally=True, n_rows=sizes
        )

    def failures(self, sign: int) -> list[Failures]:
        """See `Source`."""
        blanks = self.table.n_blank
        assert blanks is not None
        n_rows, fill = self.table.counts() + blanks, partial(_filled, self.results)
        found = [Failures(ARE_BLANK, remedy_for_blanks(), blanks, n_rows, fill)]
        return [*found, *self._marked_as_failed(sign)]

    def _marked_as_failed(self, sign: int) -> Iterator[Failures]:
        for name in (name for name, role in self.other_columns().items() if role is Role.STATUS):
            if (source := self.tally(name, is_whole=True)) is None:
                continue
            cells = source.results
            if found := failures_in(
                name, source.columns[0].values(), sign * cells.value, cells.count
            ):
                lost, what, remedy = found
                counts = cells.take(lost).counts_by_arm(len(self.table.labels))
                others = cells.take(np.delete(np.arange(len(cells)), lost))
                yield Failures(what, remedy, counts, self.table.counts(), partial(_filled, others))


def _filled(results: Results, wanted: Floats, values: Floats) -> Results | None:
    if results.period is not None:  # we do not know the periods of the rows that failed
        return None
    zeros = 0 * values
    added = Results(np.arange(len(values)), values, wanted, variance=zeros, rounding=zeros)
    return results.followed_by(added)
