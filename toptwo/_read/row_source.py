"""Rows that are in memory, as a source for the rule and the checks."""

from __future__ import annotations

import filecmp
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from toptwo._checks.source import Failures, Role, Source
from toptwo._data.groups import ALL, Codes, Groups, Selection
from toptwo._data.labels import Label, index_of
from toptwo._data.results import Bins, Results
from toptwo._model.families.base import _Family
from toptwo._utils.spelling import Placeholder, setting
from toptwo._utils.validation import Floats, show

from .rows import before_the_last, results_of
from .table import Table
from .tables.cells import Sheet
from .tables.groups import LabelColumn
from .tables.request import Request
from .tables.roles import means_failure
from .tables.shapes import Rows
from .tables.times import as_spans
from .tables.tools.defaults import Tool
from .votes import votes_of

_MOST_COMPARED = 100  # files, byte for byte
ARE_BLANK = "are blank or failed"


def remedy_for_blanks() -> str:
    """Return the sentence that ends a doubt about blank rows."""
    return f"Say what such a row counts as, with {setting(missing=Placeholder('VALUE'))}."


@dataclass
class OtherColumn:
    """See `Column`."""

    name: str
    role: Role
    cells: LabelColumn
    results: Results

    def values(self, rows: Selection = ALL) -> Groups:
        """See `Column`."""
        return self.cells.take(rows).groups()

    def spans(self, rows: Selection = ALL) -> tuple[Groups, bool] | None:
        """See `Column`."""
        times = self.values(rows)
        if "" in times.labels and np.mean(times.codes == times.labels.index("")) > 0.01:
            return None  # such as the date of a purchase, which is a result
        return as_spans(self.name, times, self.results.arm[rows], self.results.count[rows])


class TableSource(Source):
    """A source that was read from a table. This one has nothing besides its results."""

    def __init__(self, table: Table) -> None:
        super().__init__(table.results)
        self.table, self.ratios = table, table.ratios
        self.blank_votes, self.has_one_order = table.blank_votes, table.has_one_order

    @classmethod
    def with_no_results(cls, request: Request) -> TableSource:
        """Return the source for the plan of a first batch."""
        nothing = Groups([""], np.empty(0, np.intp))
        results = Results.of(
            [],
            [],
            opponent=nothing.codes if request.versus else None,
            item=nothing if request.paired_by else None,
            period=None if request.period is None else nothing,
        )
        return TableSource(Table(list(request.arms), results))

    def bins(self) -> Bins | None:
        """Return a tally of the single results, if the source has them but gave only summaries."""
        return None


class RowSource(TableSource):
    """Every other column is at hand. The arms are those given, or else those of the request."""

    def __init__(
        self,
        rows: Rows,
        request: Request,
        family: _Family,
        tool: Tool | None = None,
        labels: Sequence[Label] = (),
    ) -> None:
        table = votes_of(rows, request) if request.versus else results_of(rows, request, family)
        super().__init__(table.with_arms(labels or request.arms))
        self.rows, self.request, self.family, self.tool = rows, request, family, tool
        if tool is not None:
            self.is_timed_in_blocks, self.is_cut_short = tool.is_timed, tool.is_cut_short
        if request.cumulative and request.period is None:
            return  # only the last rows are left, and the other columns are about them all
        is_plain = request.unit is None and not request.paired_by
        self.has_repeats = "repeats" in request.columns and request.unit is None
        self.is_in_order = is_plain and request.kind == "reward" and not self.has_repeats
        self.may_be_totals = is_plain and request.cumulative is None
        places = ALL if self.results.row is None else self.results.row
        self.columns = [
            OtherColumn(name, rows.roles[name], cells.take(places), self.results)
            for name, cells in rows.others.items()
        ]
        if len(request.paired_by) > 1 and request.balance is None:
            self.parts_of_items = [rows.groups[name].codes[places] for name in request.paired_by]
        if (sheets := rows.sheets()) is not None:
            self.files = Groups(list(map(str, sheets[0])), sheets[1][places])
            self.identical_files = _identical(sheets[0])

    def failures(self, sign: int) -> list[Failures]:
        """See `Source`."""
        if self.request.kind != "reward":
            return []
        blanks = self.table.blanks
        if len(blanks) and self.request.paired_by and self.tool is None:
            blanks = before_the_last(self.rows, blanks)  # an arm may have been dropped
        found = [self._failures(blanks, ARE_BLANK, remedy_for_blanks())] if len(blanks) else []
        if self.tool is None and self.request.per is None:
            found += self._marked_as_failed(sign)
        return found

    def _marked_as_failed(self, sign: int) -> Iterator[Failures]:
        rows, rewards = self.rows, self.rows.numbers["reward"]
        for name in (name for name in rows.others if rows.roles[name] is Role.STATUS):
            labels, codes = rows.others[name].groups()
            has_failed = np.array([means_failure(name, label) for label in labels])[codes]
            failed, others = (rewards[x & ~np.isnan(rewards)] for x in (has_failed, ~has_failed))
            # A failure that already counts against its arm needs no more.
            if len(failed) and len(others) and sign * (failed.mean() - others.mean()) >= 0:
                fine = labels[codes[has_failed.argmin()]]
                remedy = (
                    "Give a failed call a bad result, or compare only the others, with "
                    f"{setting(where={name: fine})}."
                )
                what = f"failed, going by {show(name)},"
                yield self._failures(np.flatnonzero(has_failed), what, remedy)

    def _failures(self, lost: Codes, what: str, remedy: str) -> Failures:
        rows, labels = self.rows, self.table.labels
        index, n_arms = index_of(labels), len(labels)
        arms = np.array([index.get(label, -1) for label in rows.labels], np.intp)[rows.arms]
        lost = lost[arms[lost] >= 0]
        lost = lost[np.argsort(arms[lost], kind="stable")]
        repeats = np.nan_to_num(rows.numbers.get("repeats", np.ones(len(arms))))
        counts = np.bincount(arms[lost], repeats[lost], n_arms).astype(float)
        is_counted = (arms >= 0) & ~np.isnan(rows.numbers["reward"])
        is_counted[lost] = True

        def fill(wanted: Floats, values: Floats) -> Results | None:
            in_earlier_arms = (counts.cumsum() - counts)[arms[lost]]
            earlier = np.cumsum(repeats[lost]) - repeats[lost] - in_earlier_arms
            rewards = rows.numbers["reward"].copy()
            rewards[lost] = np.where(earlier < wanted[arms[lost]], values[arms[lost]], np.nan)
            if "denominator" in rows.numbers:  # the values are ratios
                rewards[lost] *= rows.numbers["denominator"][lost]
            filled = replace(rows, numbers=rows.numbers | {"reward": rewards})
            try:
                table = results_of(
                    filled, replace(self.request, cost=None, missing=None), self.family
                )
            except ValueError:  # the failed rows lack something else too, such as their item
                return None
            return table.with_arms(labels).results

        n_rows = np.bincount(arms[is_counted], repeats[is_counted], n_arms).astype(float)
        return Failures(what, remedy, counts, n_rows, fill)


def _identical(sheets: Sequence[Sheet]) -> tuple[int, int] | None:
    """Return the places of two files with the same bytes."""
    places = {sheet.path: at for at, sheet in enumerate(sheets) if os.path.isfile(sheet.path)}
    pairs = combinations(list(places)[:_MOST_COMPARED], 2)
    same = ((places[a], places[b]) for a, b in pairs if filecmp.cmp(a, b, shallow=False))
    return next(same, None)
