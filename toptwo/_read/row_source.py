"""Rows that are in memory, as a source for the stopping rule and the checks."""

from __future__ import annotations

import filecmp
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._checks.source import Failures, PlainMetric, Role, Source
from toptwo._data.groups import ALL, Codes, Groups, Selection
from toptwo._data.labels import index_of
from toptwo._data.results import Bins, Results
from toptwo._model.families.base import _Family
from toptwo._model.families.parametric import Gaussian
from toptwo._model.families.quantile import Quantile
from toptwo._utils.spelling import Placeholder, option, setting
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

_MOST_COMPARED = 100  # the most files that are compared byte for byte, to find duplicates
ARE_BLANK = "are blank or failed"


def remedy_for_blanks() -> str:
    """Return the sentence that ends a doubt about blank rows."""
    return f"Say what such a row counts as, with {setting(missing=Placeholder('VALUE'))}."


def failures_in(
    name: str, statuses: Groups, merits: Floats, counts: NDArray[Any]
) -> tuple[Codes, str, str] | None:
    """Return the rows that a column marks as failed, a phrase that describes them, and a remedy.

    `merits` are the results, with their sign turned so that higher is better. Return None if no row
    failed, if every row did, or if the failed rows have worse results on average than the others.
    """
    labels, codes = statuses
    has_failed = np.array([means_failure(name, label) for label in labels])[codes]
    sides = [np.flatnonzero(side & (counts > 0)) for side in (has_failed, ~has_failed)]
    if not all(map(len, sides)):
        return None
    failed, fine = (np.average(merits[side], weights=counts[side]) for side in sides)
    # The failures already count against their arms, so there is no doubt to raise.
    if failed < fine:
        return None
    others = setting(where={name: labels[codes[sides[1][0]]]})
    remedy = f"Give a failed call a bad result, or compare only the others, with {others}."
    return np.flatnonzero(has_failed), f"failed, going by {show(name)},", remedy


@dataclass
class OtherColumn:
    """See `Column`."""

    name: str
    role: Role
    read: Callable[[Selection], Groups]
    results: Results
    is_cut_down: bool = False
    # Several checks ask for the same sample of rows.
    _last: tuple[Selection, Groups] | None = None
    _last_spans: tuple[Selection, tuple[Groups, bool] | None] | None = None

    def values(self, rows: Selection = ALL) -> Groups:
        """See `Column`."""
        if isinstance(rows, slice):
            return self.read(rows)
        if self._last is None or self._last[0] is not rows:
            self._last = rows, self.read(rows)
        return self._last[1]

    def spans(self, rows: Selection = ALL) -> tuple[Groups, bool] | None:
        """See `Column`."""
        if isinstance(rows, slice):
            return self._spans(rows)
        if self._last_spans is None or self._last_spans[0] is not rows:
            self._last_spans = rows, self._spans(rows)
        return self._last_spans[1]

    def _spans(self, rows: Selection) -> tuple[Groups, bool] | None:
        times = self.values(rows)
        counts = self.results.count[rows]
        if (
            "" in times.labels
            and counts @ (times.codes == times.labels.index("")) > counts.sum() / 100
        ):
            # A time that is often blank, such as the date of a purchase, is itself an outcome.
            return None
        return as_spans(times, self.results.arm[rows], counts, self.is_cut_down)


class TableSource(Source):
    """A source that was read from a table. This base class has the results and nothing else."""

    def __init__(self, table: Table) -> None:
        super().__init__(table.results)
        self.table, self.ratios = table, table.ratios
        self.blank_votes, self.has_one_order = table.blank_votes, table.has_one_order

    @classmethod
    def with_no_results(cls, request: Request) -> TableSource:
        """Return an empty source, which is used to plan the first batch of an experiment."""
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
        """Return a histogram of the single results, if `results` has only their summaries.

        Return None if the source cannot make one.
        """
        return None


class RereadableSource(TableSource, ABC):
    """A source whose rows can be read again with other options, such as without clipping."""

    def __init__(self, table: Table, request: Request, family: _Family) -> None:
        super().__init__(table)
        self.request, self.family, self.has_units = request, family, request.unit is not None

    @abstractmethod
    def _plain(self, **changes: Any) -> Results:
        """Return the results with no clipping, and with these changes to the request."""

    def plain_metrics(self) -> Iterator[PlainMetric]:
        """See `Source`."""
        request, read = self.request, self._plain
        if request.kind != "reward":
            return
        keep = f"If you do want the present metric, give {setting(trust='weighting')}."
        if request.unit is not None and request.combine is None and request.per is None:
            each, as_now = show(request.unit), f"For the mean, give {setting(combine='mean')}."
            if isinstance(self.family, Quantile):
                remedy = (
                    f"toptwo cannot certify that quantile, since the rows of one {each} are not "
                    f"independent. {as_now}"
                )
                yield PlainMetric("the quantile of the rows", remedy, read(unit=None))
            remedy = f"To compare those sums, give {setting(combine='sum')}. {as_now}"
            yield PlainMetric(f"the sum for each {each}", remedy, read(combine="sum"), True)
        if request.max_per is not None:
            remedy = f"Give a higher {option('max_per')}. {keep}"
            yield PlainMetric("the ratio of the totals", remedy, read(max_per=None))
        elif self.family._clips:
            remedy = f"Give wider {option('bounds')}. {keep}"
            yield PlainMetric("the mean without clipping", remedy, read())


class RowSource(RereadableSource):
    """A source that holds all its rows, so the checks can look at any other column."""

    def __init__(
        self,
        rows: Rows,
        request: Request,
        family: _Family,
        tool: Tool | None = None,
    ) -> None:
        table = votes_of(rows, request) if request.versus else results_of(rows, request, family)
        super().__init__(table.with_arms(request.arms), request, family)
        self.rows, self.tool, self.has_sds = rows, tool, "sd" in request.columns
        if tool is not None:
            self.is_timed_in_blocks, self.is_cut_short = tool.is_timed, tool.is_cut_short
        if request.cumulative and request.period is None:
            # Only the last total of each series was kept, so the other columns no longer line up
            # with the results.
            return
        is_plain = request.unit is None and not request.paired_by
        self.has_repeats = "repeats" in request.columns and request.unit is None
        self.is_in_order = is_plain and request.kind == "reward" and not self.has_repeats
        self.may_be_totals = is_plain and request.cumulative is None
        places = ALL if self.results.row is None else self.results.row
        self.columns = [
            OtherColumn(
                name, rows.roles[name], partial(_labels_of, cells.take(places)), self.results
            )
            for name, cells in rows.others.items()
        ]
        if request.period is not None and request.unit is None and request.kind == "reward":
            # The times in this column may have been grouped into days. The results may still drift
            # within a day, so the checks get the original times too.
            times = rows.groups[request.period].of_rows(places)
            if self.results.period and len(times.labels) > len(self.results.period.labels):
                self.columns.append(
                    OtherColumn(request.period, Role.TIME, times.of_rows, self.results)
                )
        if len(request.paired_by) > 1 and request.balance is None:
            self.parts_of_items = [rows.groups[name].codes[places] for name in request.paired_by]
        if (sheets := rows.sheets()) is not None:
            self.files = Groups(list(map(str, sheets[0])), sheets[1][places])
            self.identical_files = _identical(sheets[0])

    def _plain(self, **changes: Any) -> Results:
        request = replace(self.request, covariate=None, cost=None, **changes)
        return results_of(self.rows, request, Gaussian()).with_arms(self.table.labels).results

    def failures(self, sign: int) -> list[Failures]:
        """See `Source`."""
        if self.request.versus or self.request.cumulative:
            return []
        blanks = self.table.blanks
        if (sizes := self._sizes()) is not None:  # a blank summary of 0 results is not a failure
            blanks = blanks[sizes[blanks] > 0]
        if len(blanks) and self.request.paired_by and self.tool is None:
            # Blanks after an arm's last result may only mean that the arm was dropped.
            blanks = before_the_last(self.rows, blanks)
        found = [self._failures(blanks, ARE_BLANK, remedy_for_blanks())] if len(blanks) else []
        if self.tool is None and self.request.per is None and sizes is None:
            found += self._marked_as_failed(sign)
        return found

    def _sizes(self) -> Floats | None:
        """Return each row's number of results, if the rows are summaries."""
        return self.rows.numbers.get("trials", self.rows.numbers.get("count"))

    def _marked_as_failed(self, sign: int) -> Iterator[Failures]:
        rows, rewards = self.rows, self.rows.numbers["reward"]
        for name in (name for name in rows.others if rows.roles[name] is Role.STATUS):
            statuses = rows.others[name].groups()
            if found := failures_in(name, statuses, sign * rewards, ~np.isnan(rewards)):
                yield self._failures(*found)

    def _failures(self, lost: Codes, what: str, remedy: str) -> Failures:
        rows, labels, kind = self.rows, self.table.labels, self.request.kind
        index, n_arms = index_of(labels), len(labels)
        arms = np.array([index.get(label, -1) for label in rows.labels], np.intp)[rows.arms]
        lost = lost[arms[lost] >= 0]
        lost = lost[np.argsort(arms[lost], kind="stable")]
        repeats = np.nan_to_num(rows.numbers.get("repeats", np.ones(len(arms))))
        counts = np.bincount(arms[lost], repeats[lost], n_arms).astype(float)
        is_counted = (arms >= 0) & ~np.isnan(rows.numbers[kind])
        is_counted[lost] = True

        def fill(wanted: Floats, values: Floats) -> Results | None:
            in_earlier_arms = (counts.cumsum() - counts)[arms[lost]]
            earlier = np.cumsum(repeats[lost]) - repeats[lost] - in_earlier_arms
            rewards = rows.numbers[kind].copy()
            rewards[lost] = np.where(earlier < wanted[arms[lost]], values[arms[lost]], np.nan)
            # A ratio's numerator, a count of successes and a sum grow with the size of their row.
            sizes = rows.numbers.get("denominator", None if kind == "mean" else self._sizes())
            if sizes is not None:
                rewards[lost] *= sizes[lost]
            filled = replace(rows, numbers=rows.numbers | {kind: rewards})
            try:
                table = results_of(
                    filled, replace(self.request, cost=None, missing=None), self.family
                )
            except ValueError:  # the failed rows lack something else too, such as their item
                return None
            return table.with_arms(labels).results

        n_rows = np.bincount(arms[is_counted], repeats[is_counted], n_arms).astype(float)
        return Failures(what, remedy, counts, n_rows, fill)


def _labels_of(cells: LabelColumn, rows: Selection) -> Groups:
    return cells.take(rows).groups()


def _identical(sheets: Sequence[Sheet]) -> tuple[int, int] | None:
    """Return the places of two files with the same bytes."""
    places = {sheet.path: at for at, sheet in enumerate(sheets) if os.path.isfile(sheet.path)}
    pairs = combinations(list(places)[:_MOST_COMPARED], 2)
    same = ((places[a], places[b]) for a, b in pairs if filecmp.cmp(a, b, shallow=False))
    return next(same, None)
