"""Gives the checks all that a source knows besides its results."""

from __future__ import annotations

import filecmp
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from toptwo._checks import drift, independence
from toptwo._checks.log import ALL, Failures, Log, Role, Selection, Sign, Values
from toptwo._checks.loop import apply_checks
from toptwo._data.moments import WeightedItems
from toptwo._estimators.checking import rereader
from toptwo._experiment.experiment import Experiment
from toptwo._model.doubt import Doubt
from toptwo._model.entries import Batch
from toptwo._model.summaries import Summaries
from toptwo._read.rows import before_the_last, results_of
from toptwo._read.table import Table
from toptwo._read.tables.cells import ListedCells, Sheet
from toptwo._read.tables.groups import LabelColumn
from toptwo._read.tables.roles import means_failure
from toptwo._read.tables.shapes import Rows, read_rows
from toptwo._read.tables.times import as_spans
from toptwo._utils.spelling import Placeholder, setting
from toptwo._utils.validation import Floats, show

from .design import family_of
from .estimators import DESIGNS
from .judge import judge
from .options.declared import Options
from .sources import Part, PartOfEngine, PartOfRows, Source

_FIRST_ROWS = 200_000  # of an engine's, in which identifiers are tested
_MOST_COMPARED = 100  # files, byte for byte
_ARE_BLANK = "are blank or failed"


@dataclass
class _Column:
    name: str
    role: Role
    cells: LabelColumn
    rows: Batch | Summaries

    def values(self, rows: Selection = ALL) -> Values:
        return self.cells.take(rows).groups()

    def spans(self, rows: Selection = ALL) -> tuple[Values, bool] | None:
        times = self.cells.take(rows).groups()
        if "" in times.labels and np.mean(times.codes == times.labels.index("")) > 0.01:
            return None  # such as the date of a purchase, which is a result
        return as_spans(self.name, times, self.rows.arms[rows], self.rows.counts[rows])


@dataclass
class _Checker:
    judged: Experiment
    source: Source
    options: Options

    def places_of(self, labels: Sequence[Any]) -> NDArray[np.intp]:
        """Return each label's arm, or -1."""
        return np.array([self.judged.index.get(label, -1) for label in labels], np.intp)

    def judge(self, table: Table, options: Options | None = None) -> Experiment:
        options = replace(options or self.options, split=None)
        found: Experiment = judge(table, options, family_of(options), self.judged.labels)._started()
        return found

    def log_of(self, table: Table, rows: Rows | None = None) -> Log:
        """Return the table as the checks see it, with the other columns of these rows."""
        request, places, groups = self.source.request, table.places, table.groups
        own: Batch | Summaries = table.results if table.summaries is None else table.summaries
        if table.votes is not None:
            own = cast(Batch, table.votes)
        elif table.rates is not None and not request.paired_by:
            own = table.rates
            groups = groups and groups._replace(codes=groups.codes[: len(own.arms)])
        elif table.rates is not None and places is not None and rows is not None:
            places = np.tile(np.arange(len(rows.arms))[places], 2)
        if table.labels != self.judged.labels:
            own = own._replace(arms=self.places_of(table.labels)[own.arms])
        log = Log(self.judged, own, rereader(self.judged, DESIGNS), groups, table.weights)
        log.ratios, log.blank_votes = table.ratios, table.blank_votes
        log.has_one_order = table.has_one_order
        if groups is not None and isinstance(items := groups.labels, WeightedItems):
            log.weights = items.weights_of(np.arange(len(items)))[groups.codes]
        if rows is None or places is None:
            return log
        is_plain = request.unit is None and not request.paired_by
        log.has_repeats = "repeats" in request.columns and request.unit is None
        log.is_in_order = is_plain and request.kind == "reward" and not log.has_repeats
        log.may_be_totals = is_plain and request.cumulative is None
        log.columns = [
            _Column(name, rows.roles[name], cells.take(places), own)
            for name, cells in rows.others.items()
        ]
        if len(request.paired_by) > 1 and request.balance is None:
            log.parts_of_items = [rows.groups[name].codes[places] for name in request.paired_by]
        if (sheets := rows.sheets()) is not None:
            log.files = list(map(str, sheets[0])), sheets[1][places]
            log.identical_files = _identical(sheets[0])
        return log

    def failures_in(self, rows: Rows, table: Table) -> Iterator[Failures]:
        """Yield the blank rows, and those that a column marks as failed."""
        request, is_a_tool = self.source.request, self.source.tool is not None
        if request.kind != "reward":
            return
        blanks = table.blanks
        if len(blanks) and request.paired_by and not is_a_tool:  # an arm may have been dropped
            blanks = before_the_last(rows, blanks)
        if len(blanks):
            yield self._failures(rows, blanks, _ARE_BLANK, _remedy_for_blanks())
        rewards = rows.numbers["reward"]
        for name in () if is_a_tool else (n for n in rows.others if rows.roles[n] is Role.STATUS):
            labels, codes = rows.others[name].groups()
            has_failed = np.array([means_failure(name, label) for label in labels])[codes]
            failed, others = (rewards[x & ~np.isnan(rewards)] for x in (has_failed, ~has_failed))
            # A failure that already counts against its arm needs no more.
            sign = self.judged.settings.sign
            if (
                request.per is None
                and len(failed)
                and len(others)
                and sign * (failed.mean() - others.mean()) >= 0
            ):
                fine = labels[codes[has_failed.argmin()]]
                remedy = (
                    "Give a failed call a bad result, or compare only the others, with "
                    f"{setting(where={name: fine})}."
                )
                what = f"failed, going by {show(name)},"
                yield self._failures(rows, np.flatnonzero(has_failed), what, remedy)

    def _failures(self, rows: Rows, lost: NDArray[np.intp], what: str, remedy: str) -> Failures:
        arms, n_arms = self.places_of(rows.labels)[rows.arms], len(self.judged.labels)
        lost = lost[arms[lost] >= 0]
        lost = lost[np.argsort(arms[lost], kind="stable")]
        weights = np.nan_to_num(rows.numbers.get("repeats", np.ones(len(arms))))
        counts = np.bincount(arms[lost], weights[lost], n_arms).astype(float)
        is_counted = (arms >= 0) & ~np.isnan(rows.numbers["reward"])
        is_counted[lost] = True

        def fill(wanted: Floats, values: Floats) -> Experiment:
            earlier = (
                np.cumsum(weights[lost]) - weights[lost] - (counts.cumsum() - counts)[arms[lost]]
            )
            rewards = rows.numbers["reward"].copy()
            rewards[lost] = np.where(earlier < wanted[arms[lost]], values[arms[lost]], np.nan)
            if "denominator" in rows.numbers:  # the values are ratios
                rewards[lost] *= rows.numbers["denominator"][lost]
            request = replace(self.source.request, cost=None, missing=None)
            filled = replace(rows, numbers=rows.numbers | {"reward": rewards})
            prices = self.judged.parameters["prices"]
            table = results_of(filled, request, self.source.family)
            return self.judge(table, replace(self.options, prices=prices))

        n_rows = np.bincount(arms[is_counted], weights[is_counted], n_arms).astype(float)
        return Failures(what, remedy, counts, n_rows, fill)

    def blanks_in_engine(self, log: Log, table: Table) -> Failures:
        """Return the blank rows that an engine has counted."""
        counts, own = np.zeros(log.n_arms), log.rows
        counts[self.places_of(table.labels)] = table.n_blank

        def fill(wanted: Floats, values: Floats) -> Experiment:
            if log.groups is not None:
                raise ValueError("The blank rows' periods are not at hand.")
            added = np.arange(log.n_arms), wanted, values, 0 * values, 0 * values
            return log.reread(Summaries._make(map(np.append, own, added)))

        n_rows = self.judged.counts() + counts
        return Failures(_ARE_BLANK, _remedy_for_blanks(), counts, n_rows, fill)

    def signs_in_engine(self, part: PartOfEngine) -> Iterator[Sign]:
        """Ask the engine for each day's sums, and for its first rows."""
        request, family, engine = self.source.request, self.source.family, part.aggregates.engine
        roles = engine.other_columns(request)
        for name in (n for n in roles if roles[n] is Role.TIME and request.period is None):
            try:
                days = part.table(replace(request, period=name, by_day=True, unit=None), family)
            except ValueError:  # such as the date of a purchase, which most rows lack
                continue
            log = self.log_of(days)
            assert days.groups is not None
            cells = ListedCells([days.groups.labels[code] for code in days.groups.codes])
            log.columns, log.groups = (
                [_Column(name, Role.TIME, LabelColumn([cells]), log.rows)],
                None,
            )
            yield from drift.periods(log)
        if request.unit is not None or not {Role.PERSON, Role.ITEM, Role.UNKNOWN} & {
            *roles.values()
        }:
            return
        chosen = replace(
            request, where={**request.where, **{n: [x] for n, x in part.group.items()}}
        )
        rows = read_rows([engine.fetch(chosen, _FIRST_ROWS)], chosen, family)
        table = results_of(rows, replace(chosen, may_have_totals=False), family)
        for sign in independence.identifiers(self.log_of(table, rows)):
            yield sign._replace(reread=partial(self._by_units, part, sign))

    def _by_units(self, part: PartOfEngine, sign: Sign) -> list[Experiment]:
        """Let the engine average each arm's rows for each value, whether or not arms share it."""
        options = replace(self.options, unit=sign.column)
        request = replace(self.source.request, unit=sign.column, may_share_units=True)
        return [self.judge(part.table(request, family_of(options)), options)]


def check_part(
    judged: Experiment, source: Source, part: Part, table: Table, options: Options
) -> None:
    """Note every doubt on the experiment that the table was judged by."""
    checker, tool = _Checker(judged, source, options), source.tool
    if isinstance(part, PartOfEngine):
        log = checker.log_of(table)
        log.failures = [checker.blanks_in_engine(log, table)] * (source.request.missing is None)
        apply_checks(log, checker.signs_in_engine(part))
    elif isinstance(part, PartOfRows) and part.rows is not None:
        log = checker.log_of(table, part.rows)
        log.failures = list(checker.failures_in(part.rows, table))
        if tool is not None:
            log.is_timed_in_blocks, log.is_cut_short = tool.is_timed, tool.is_cut_short
        apply_checks(log)
        may_pair = log.design == "draws" and log.sample is ALL and not judged.noted_doubts
        if may_pair and (name := independence.shared_items(log)) is not None:
            table.left_out.append(
                f"The arms share the values of {show(name)}. If those are the same items, add "
                f"{setting(paired_by=name)}, which usually needs fewer results."
            )
        if log.files and log.identical_files and "duplicate_file" not in judged.noted_doubts:
            first, second = (log.files[0][each] for each in log.identical_files)
            same = f"The files {first} and {second} are the same, byte for byte."
            judged.note(Doubt("duplicate_file", f"{same} Was one saved in place of the other?"))


def _remedy_for_blanks() -> str:
    return f"Say what such a row counts as, with {setting(missing=Placeholder('VALUE'))}."


def _identical(sheets: Sequence[Sheet]) -> tuple[int, int] | None:
    """Return the places of two files with the same bytes."""
    places = {sheet.path: at for at, sheet in enumerate(sheets) if os.path.isfile(sheet.path)}
    pairs = combinations(list(places)[:_MOST_COMPARED], 2)
    same = ((places[a], places[b]) for a, b in pairs if filecmp.cmp(a, b, shallow=False))
    return next(same, None)
