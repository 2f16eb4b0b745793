"""Results that a query engine sums up, so that the rows never have to be fetched.

The engine returns a count, a mean and a variance for each arm, group and period. Each such
combination is called a cell.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Literal, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np

from toptwo._checks.source import Role
from toptwo._data.groups import Groups
from toptwo._data.labels import Label, index_of
from toptwo._data.results import Bins, Results
from toptwo._model.families.base import _Family
from toptwo._model.families.parametric import Gaussian
from toptwo._model.families.quantile import Quantile
from toptwo._read.engines import Engine
from toptwo._read.frames import FrameSheet
from toptwo._read.tables.groups import LabelColumn, name_arms
from toptwo._read.tables.request import Request
from toptwo._read.tables.shapes import Rows, split_by
from toptwo._utils.text import counted
from toptwo._utils.validation import MAX_SAMPLES, Floats, first_failure, show

from .engine_query import LEAST, MOST, Query
from .engines import TooManyRows
from .rows import check_labels, how_combined, refusal_of_result, results_of, taken_for_granted
from .table import Table, headings_of
from .tables.hints import refusal_without_bounds

# The rounding error that we allow for in an engine's sum, as a share of the sizes of its terms. The
# error is always taken in the direction that makes a conclusion harder to certify.
_SUM_ERROR = 1e-10
MOST_TALLIED = 20_000  # the most values of another column that the checks look at

# The key has a group's values in the columns of `by`.
Tables: TypeAlias = dict[tuple[str, ...], Table]
# How to tally another column: by its commonest values, by all of them, or by day or minute.
Grain: TypeAlias = Literal["commonest", "all", "day", "minute"]


def needs_rows(engine: Engine, request: Request, family: _Family) -> bool:
    """Tell whether the analysis needs the rows themselves, and not only the engine's sums.

    Rows that are already summaries are usually fetched too, since there are few of them.
    """
    is_of_units = request.kind == "successes" and request.unit is not None
    is_plain = request.kind == "reward" and not request.wide
    has_no_sums = request.per is not None or bool(request.covariate and request.unit)
    is_unordered = bool(request.unit and request.period and not engine.is_in_order(request.period))
    return (
        has_no_sums
        or is_unordered
        or bool(request.paired_by)
        or isinstance(family, Quantile)
        or not (is_plain or is_of_units)
    )


class Aggregates:
    """Asks an engine for the tables of all the groups at once, and keeps its answers."""

    def __init__(self, engine: Engine, request: Request, family: _Family) -> None:
        self.engine, self.request, self.family = engine, request, family
        self.other_columns = engine.other_columns(request)
        self._query = query = Query(engine, request, family)
        if request.unit is not None:
            query.check_units()
        sheet, sums = query.run()
        self.values = sheet.values_of_labels(request)  # the originals of labels that are not text
        self.tables = _as_tables(sheet, sums, request, family)
        has_days = Role.TIME in self.other_columns.values() or request.period is not None
        for table in self.tables.values():
            table.reading += taken_for_granted(request, has_days)
            table.remarks += [] if query.outcomes is None else [query.outcomes.describe()]
        if request.period and not request.unit and engine.times(request.period, "day") is not None:
            self.other_columns[request.period] = Role.TIME  # the results may drift within a day
        self._tallies: dict[tuple[str, Grain], Tables] = {}

    @cached_property
    def _bins(self) -> tuple[FrameSheet, list[Floats]]:
        return self._query.bins()

    def bins(self, group: Sequence[str], labels: Sequence[Label]) -> Bins:
        """Return a fine histogram of one group's bounded results, with the arms as in `labels`."""
        (sheet, (least, most, counts)), n_names = self._bins, len(self.request.arm)
        keys = [LabelColumn([sheet.cells(place)]).groups() for place in range(len(sheet.names))]
        (names, codes), index = name_arms(keys[:n_names]), index_of(labels)
        arms = np.array([index.get(name, -1) for name in names], np.intp)[codes]
        kept = (arms >= 0) & (counts > 0)
        for (values, codes), wanted in zip(keys[n_names:], group, strict=True):
            kept &= np.array([value == wanted for value in values])[codes]
        return Bins(arms[kept], least[kept], most[kept], counts[kept])

    def tallies(self, name: str, grain: Grain) -> Tables:
        """Return the tables with a row for each value of another column.

        Return no tables if the column has too many values, or cannot be cut to days or minutes.
        """
        if (name, grain) not in self._tallies:
            column = nw.col(self.engine.name(name))
            other = self.engine.times(name, grain) if grain in ("day", "minute") else column
            self._tallies[name, grain] = {}
            if other is not None:
                query = Query(self.engine, self.request, self.family, other)
                with suppress(TooManyRows):
                    cells = self._commonest(query, name) if grain == "commonest" else query.run()
                    self._tallies[name, grain] = _as_tables(*cells, self.request, self.family)
        return self._tallies[name, grain]

    def _commonest(self, query: Query, name: str) -> tuple[FrameSheet, dict[str, Floats]]:
        """Return the sums for the commonest values of another column.

        Finding the commonest values takes extra work. So if the first rows suggest that there are
        few values, first try to take them all.
        """
        if 2 * len(set(labels := self.engine.first_labels(name))) <= len(labels):
            with suppress(TooManyRows):
                return query.run(most_cells=MOST_TALLIED)
        return query.run(n_values=MOST_TALLIED)


def _check(sums: dict[str, Floats], arms: Groups, request: Request, family: _Family) -> None:
    """Raise the errors that bad rows would raise if they were read one by one."""
    extremes = np.append(sums[LEAST], sums[MOST])
    if request.is_binary and (sums["bad_reward"].any() or np.any((extremes < 0) | (extremes > 1))):
        raise refusal_without_bounds(extremes, request)
    for role, name in request.number_columns.items():
        if (bad := first_failure(sums.get(f"bad_{role}", np.zeros(1)) == 0)) is not None:
            allowed = f"a whole number from 0 to the limit of {MAX_SAMPLES:,}"
            allowed = "a number of at least 0" if role == "cost" else allowed
            raise ValueError(
                f"In the column {show(name)}, a value of arm {show(arms.labels[arms.codes[bad]])} "
                f"is not {allowed}."
            )
    for ends in sums[LEAST], sums[MOST]:
        if (bad := first_failure(family._accepts(ends) | np.isnan(ends))) is not None:
            whose = f"A result of arm {show(arms.labels[arms.codes[bad]])}"
            raise refusal_of_result(family, ends[bad], whose)


def _as_tables(
    sheet: FrameSheet, sums: dict[str, Floats], request: Request, family: _Family
) -> Tables:
    """Return a table for each group, in which each of the engine's cells is a row with a mean.

    An engine returns its cells in no fixed order, so they are sorted by their labels.
    """
    columns = [LabelColumn([sheet.cells(place)]) for place in range(len(sheet.names))]
    texts = [
        np.array(list(each.labels), str)[each.codes] for each in map(LabelColumn.groups, columns)
    ]
    order = np.lexsort(texts[::-1])
    groups = [each.take(order).groups() for each in columns]
    groups = [Groups(list(each.labels), each.codes) for each in groups]
    arms, sums = name_arms(groups[: len(request.arm)]), {n: x[order] for n, x in sums.items()}
    _check(sums, arms, request, family)

    counts, size = sums["weight"], sums["weight"].clip(1)
    offsets, moments = sums["first"] / size, sums["second"] / size
    low, high = (family._as_counted(sums[end]) for end in (LEAST, MOST))
    means = np.where(counts > 0, np.clip(sums["centre"] + offsets, low, high), np.nan)
    is_varied = low < high
    roundings = is_varied * (_SUM_ERROR * np.sqrt(moments) + 1e-15 * np.abs(np.nan_to_num(means)))
    variances = is_varied * ((moments - offsets**2).clip(0) + 4 * _SUM_ERROR * moments)

    named = dict(zip(sheet.names[len(request.arm) :], groups[len(request.arm) :], strict=True))
    rows = Rows(list(arms.labels), arms.codes, {"reward": means, "repeats": counts}, groups=named)
    rows.origins, rows.places = [(0, sheet, range(len(means)))], np.arange(len(means))
    # The arms' labels are validated in the same way as those of a file.
    n_rows, n_results = (np.bincount(arms.codes, sums[name]) for name in ("n_rows", "n_results"))
    check_labels(rows, n_rows, n_results, replace(request, columns={}, missing=None))
    plain = Request(arm=request.arm, arms=request.arms, period=request.period, by=request.by)
    plain.may_have_totals, tables = False, {}
    for group, own in split_by(rows, request.by) if request.by else [({}, rows)]:
        assert own.places is not None
        table, kept = results_of(own, plain, Gaussian()), own.places[counts[own.places] > 0]
        if "" in named:
            sizes = sums["n_results"] if request.unit is None else counts
            table.tallied_by = named[""].of_rows(kept), sizes[kept]
        for name in sums.keys() & {"unclipped", "total"}:
            centres, squares = (
                sums[each][kept] / counts[kept] for each in (name, f"{name}_squares")
            )
            spreads = (squares - centres**2).clip(0)
            table.plain[name] = Results(table.results.arm, centres, counts[kept], variance=spreads)
        table.results = replace(
            table.results,
            count=counts[kept],
            variance=variances[kept],
            rounding=roundings[kept],
            row=None,
        )
        if request.covariate is not None:
            c, cc, xc = (sums[name][kept] / counts[kept] for name in ("c", "cc", "xc"))
            floor, ceiling = family._mean_range()
            table.results = replace(
                table.results,
                rounding=roundings[kept] + _SUM_ERROR * c,
                covariate=floor + c,
                covariate_variance=(cc - c * c).clip(0) + 8 * _SUM_ERROR * (ceiling - floor) * c,
                covariance=xc - c * (means[kept] - floor),
            )
        _describe(table, {name: x[own.places] for name, x in sums.items()}, request)
        index = {label: arm for arm, label in enumerate(table.labels)}
        owners = np.array([index.get(label, -1) for label in own.labels])[own.arms]
        n_blank = (sums["n_rows"] - sums["n_results"])[own.places][owners >= 0]
        table.n_blank = np.bincount(owners[owners >= 0], n_blank, len(index)).astype(float)
        if request.cost is not None:
            spent = np.bincount(table.results.arm, sums["spent"][kept], len(table.labels))
            table.costs = spent.astype(float)
        tables[tuple(group.values())] = table
    return tables


def _describe(table: Table, sums: dict[str, Floats], request: Request) -> None:
    n_results = sums["n_results"].sum()
    table.headings, table.is_typed = headings_of(request), False
    table.n_skipped = int(sums["n_rows"].sum() - n_results)
    table.n_clipped = float(np.sum(sums.get("clipped", 0)))
    if table.n_skipped:
        table.skipped = f"Left out {counted(table.n_skipped, 'row')} with no result."
    table.remarks.append(
        "The rows stayed in their query engine, so the checks on their order did not run."
    )
    unit = how_combined(request, int(sums["weight"].sum()))
    table.reading = (
        f"The engine summed up {counted(n_results, 'row')} of {show(request.columns[request.kind])}"
        f", as a count, a mean and a variance for each arm"
        f"{'' if request.period is None else ' and period'}{unit}."
    )
