"""Rows that stay in their engine, as a source for the rule and the checks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from toptwo._checks.source import Failures, Role, Source
from toptwo._data.results import Bins, Results
from toptwo._model.families.base import _Family
from toptwo._utils.validation import Floats

from .aggregates import Aggregates
from .row_source import ARE_BLANK, OtherColumn, RowSource, TableSource, remedy_for_blanks
from .table import Table
from .tables.cells import ListedCells
from .tables.groups import LabelColumn
from .tables.request import Request
from .tables.shapes import read_rows

_FIRST_ROWS = 200_000  # in which identifiers are tested


class EngineSource(TableSource):
    """The results are the engine's sums for one group. It is asked again for any other column."""

    def __init__(
        self, aggregates: Aggregates, group: Mapping[str, str], request: Request, family: _Family
    ) -> None:
        self.aggregates, self.group, self.request, self.family = aggregates, group, request, family
        super().__init__(self._summed(request).with_arms(request.arms))

    def _summed(self, request: Request) -> Table:
        return self.aggregates.tables(request, self.family)[tuple(self.group.values())]

    def bins(self) -> Bins | None:
        """See `TableSource`."""
        if not self.family._is_bounded or self.request.period is not None:
            return None
        group = list(self.group.values())
        return self.aggregates.bins(self.request, self.family, group, self.table.labels)

    def other_columns(self) -> Mapping[str, Role]:
        """See `Source`."""
        return self.aggregates.engine.other_columns(self.request)

    def tally(self, name: str) -> Source | None:
        """See `Source`. Times are summed up by day. For anything else, these are the first rows."""
        if self.other_columns()[name] is not Role.TIME:
            return self._first_rows if self.request.unit is None else None
        try:
            table = self._summed(replace(self.request, period=name, by_day=True, unit=None))
        except ValueError:  # such as the date of a purchase, which most rows lack
            return None
        by_day = table.with_arms(self.table.labels).results
        assert by_day.period is not None
        days = ListedCells([by_day.period.labels[code] for code in by_day.period.codes])
        results = replace(by_day, period=None)
        return Source(results, columns=[OtherColumn(name, Role.TIME, LabelColumn([days]), results)])

    @cached_property
    def _first_rows(self) -> Source:
        where = {**self.request.where, **{name: [x] for name, x in self.group.items()}}
        request = replace(self.request, where=where, may_have_totals=False)
        rows = read_rows([self.aggregates.engine.fetch(request, _FIRST_ROWS)], request, self.family)
        return RowSource(rows, request, self.family, labels=self.table.labels)

    def as_units(self, name: str) -> Results:
        """See `Source`. The engine cannot average a covariate as well."""
        request = replace(self.request, unit=name, may_share_units=True, covariate=None)
        return self._summed(request).with_arms(self.table.labels).results

    def failures(self, sign: int) -> list[Failures]:
        """See `Source`. They are the blank rows that the engine has counted."""
        if self.request.missing is not None or (counts := self.table.n_blank) is None:
            return []

        def fill(wanted: Floats, values: Floats) -> Results | None:
            if self.results.period is not None:  # the blank rows' periods are not at hand
                return None
            arms, zeros = np.arange(len(counts)), 0 * values
            added = Results(arms, values, wanted, variance=zeros, rounding=zeros)
            return self.results.followed_by(added)

        return [
            Failures(ARE_BLANK, remedy_for_blanks(), counts, self.table.counts() + counts, fill)
        ]
