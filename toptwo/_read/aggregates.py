"""Results that an engine sums up: a count, a mean and a variance for each arm and period."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from toptwo._data.groups import Groups
from toptwo._data.labels import Label, index_of
from toptwo._data.results import Bins
from toptwo._model.families.base import _Family
from toptwo._model.families.bounded import Bernoulli
from toptwo._model.families.parametric import Gaussian, Poisson
from toptwo._model.families.quantile import Quantile
from toptwo._read.engines import Engine, collect
from toptwo._read.frames import FrameSheet
from toptwo._read.tables.groups import LabelColumn, name_arms
from toptwo._read.tables.request import Request
from toptwo._read.tables.shapes import Rows, split_by
from toptwo._utils.spelling import option
from toptwo._utils.text import counted
from toptwo._utils.validation import Floats, first_failure, show

from .rows import results_of
from .table import Table, headings_of

# How far an engine's sum may be off, as a share of its terms' sizes. It counts against each claim.
_SUM_ERROR = 1e-10
_FAR_FROM_CENTRE = 1e4  # a second moment over the variance, past which that error would matter
_N_BINS = 2**16  # between the bounds, for a test at one look
_LEAST, _MOST = "least", "most"


def needs_rows(request: Request, family: _Family) -> bool:
    """Tell whether aggregates would not do. Rows that are summaries already are few."""
    is_of_units = request.kind == "successes" and request.unit is not None
    is_plain = request.kind == "reward" and not request.wide
    has_no_sums = request.per is not None or bool(request.covariate and request.unit)
    return (
        has_no_sums
        or bool(request.paired_by)
        or isinstance(family, Quantile)
        or not (is_plain or is_of_units)
    )


class Aggregates:
    """Asks an engine once for each way in which its rows are read."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.values: dict[str, dict[str, Any]] = {}  # of the labels that are not text
        self._known: dict[str, dict[tuple[str, ...], Table]] = {}
        self._tallied: dict[str, tuple[FrameSheet, list[Floats]]] = {}

    def tables(self, request: Request, family: _Family) -> dict[tuple[str, ...], Table]:
        """Return each group's table, by its values."""
        if (asked := repr([request, family])) not in self._known:
            query = _Query(self.engine, request, family)
            sheet, sums = query.run()
            self.values = self.values or sheet.values_of_labels(request)
            self._known[asked] = _as_tables(sheet, sums, request, family)
        return self._known[asked]

    def bins(
        self, request: Request, family: _Family, group: Sequence[str], labels: Sequence[Label]
    ) -> Bins:
        """Return a fine tally of one group's bounded results, with its arms in this order."""
        if (asked := repr([request, family])) not in self._tallied:
            self._tallied[asked] = _Query(self.engine, request, family).tally()
        sheet, (least, most, counts) = self._tallied[asked]
        keys = [LabelColumn([sheet.cells(place)]).groups() for place in range(len(sheet.names))]
        names, codes = name_arms(keys[: len(request.arm)])
        index = index_of(labels)
        arms = np.array([index.get(name, -1) for name in names], np.intp)[codes]
        kept = (arms >= 0) & (counts > 0)
        for (values, codes), wanted in zip(keys[len(request.arm) :], group, strict=True):
            kept &= np.array([value == wanted for value in values])[codes]
        return Bins(arms[kept], least[kept], most[kept], counts[kept])


class _Query:
    """The columns of labels are renamed key0, key1 and so on, so that none clashes with ours."""

    def __init__(self, engine: Engine, request: Request, family: _Family) -> None:
        self.request, self.family = request, family
        self.names = [*request.arm, *request.by, *request.grouped_by]
        self.keys = [f"key{place}" for place in range(len(self.names))]
        columns = {k: nw.col(engine.name(n)) for k, n in zip(self.keys, self.names, strict=True)}
        if request.period is not None:
            columns[self.keys[-1]] = engine.periods(request.period, request.by_day)
        if request.unit is not None:
            columns["unit"] = nw.col(engine.name(request.unit))
        numbers = {role: engine.numbers(name) for role, name in request.number_columns.items()}
        rows = engine.filtered(request.where).select(**columns, **numbers)
        self.rows, self.tallies = self._with_results(rows)

    def _with_results(self, rows: nw.LazyFrame[Any]) -> tuple[nw.LazyFrame[Any], list[str]]:
        """Add each row's value and weight. Also return the columns that only need adding up."""
        request, raw = self.request, nw.col("reward")
        if request.missing is not None:
            raw = raw.fill_null(request.missing)
        weight = nw.col("repeats") if "repeats" in request.columns else None
        if request.kind == "successes":
            weight = nw.col("trials")
            raw = nw.when(weight > 0).then(nw.col("successes") / weight).otherwise(0 * weight)
            raw = nw.when(~nw.col("successes").is_null()).then(raw)
        is_there, tallies, value = ~raw.is_null(), dict[str, nw.Expr](), raw

        def where(condition: nw.Expr, amount: Any = 1.0) -> nw.Expr:
            return nw.when(is_there & condition).then(amount).otherwise(0.0)

        def is_not_whole(column: nw.Expr) -> nw.Expr:
            return column.is_null() | (column < 0) | (column != column.round())

        if self.family._clips:
            value = nw.when(is_there).then(raw.clip(*self.family._mean_range()))
            tallies["clipped"] = where(value != raw, 1.0 if weight is None else weight)
        if isinstance(self.family, Bernoulli | Poisson):
            tallies["bad_reward"] = where(is_not_whole(raw))
        for role in request.columns.keys() & {"repeats", "successes", "trials"}:
            tallies[f"bad_{role}"] = where(is_not_whole(nw.col(role)))
        if request.cost is not None:
            cost = nw.col("cost")
            tallies["bad_cost"] = where(cost.is_null() | (cost < 0) | ~cost.is_finite())
            tallies["spent"] = where(cost >= 0, cost)
        if request.covariate is not None:  # about the lower bound, which leaves enough digits
            low, high = self.family._mean_range()
            c = nw.col("covariate").fill_null(low).clip(low, high) - low
            times = c if weight is None else c * weight
            terms = {"c": times, "cc": times * c, "xc": times * (value - low)}
            tallies |= {name: where(is_there, each) for name, each in terms.items()}
        if weight is not None:
            rows = rows.with_columns(weight=where(weight >= 0, weight))
        return rows.with_columns(raw=raw, value=value, **tallies), list(tallies)

    def _add_up(self, rows: nw.LazyFrame[Any], keys: list[str], centre: Any) -> nw.LazyFrame[Any]:
        """Return the sums for each value of the keys, of rows or of such sums."""
        names, apart = rows.collect_schema().names(), nw.col("value") - centre
        weighted = apart * nw.col("weight") if "weight" in names else apart
        if "n_rows" in names:
            counts = [
                nw.col("n_rows", "n_results").sum(),
                nw.col(_LEAST).min(),
                nw.col(_MOST).max(),
            ]
        else:
            raw = nw.col("raw")
            counts = [nw.len().alias("n_rows"), raw.count().alias("n_results")]
            counts += [raw.min().alias(_LEAST), raw.max().alias(_MOST)]
        sums = nw.col("first", "second", *self.tallies, *{"weight"}.intersection(names)).sum()
        return (
            rows.with_columns(first=weighted, second=weighted * apart)
            .group_by(*keys)
            .agg(*counts, sums)
        )

    def _units(self) -> nw.LazyFrame[Any]:
        """Return a row for each unit, whose value is the mean of its rows."""
        units = self._add_up(self.rows, [*self.keys, "unit"], 0.0)
        weight = nw.col("weight" if "weight" in units.collect_schema() else "n_results")
        groups = self.keys[len(self.request.arm) :][: len(self.request.by)]
        places = units.filter(nw.col("n_results") > 0).group_by(*groups, "unit").agg(nw.len())
        strays = places.filter((nw.col("len") > 1) | nw.col("unit").is_null()).head(1)
        if not self.request.may_share_units and (found := collect(strays, "")["unit"].to_pylist()):
            raise ValueError(
                f"A result has nothing in the column {show(self.request.unit)}."
                if found[0] is None
                else f"The unit {show(found[0])} is in two arms or two periods. If units meet "
                f"several arms on purpose, name their column with {option('paired_by')} instead."
            )
        return units.with_columns(
            value=nw.when(weight > 0).then(nw.col("first") / weight),
            weight=(weight > 0).cast(nw.Float64),
        )

    def run(self) -> tuple[FrameSheet, dict[str, Floats]]:
        """Return the labels and the sums of each cell. `first` and `second` are about `centre`."""
        rows = self.rows if self.request.unit is None else self._units()
        # Squares are taken about the first rows' mean, or if that is too far off, each cell's own.
        top = collect(self.rows.select("value").head(1000), "")["value"].to_numpy().astype(float)
        centre = float(np.median(top[np.isfinite(top)])) if np.isfinite(top).any() else 0.0
        cells = self._add_up(rows, self.keys, centre)
        sheet, sums = self._collected(cells, centre)
        with np.errstate(invalid="ignore", over="ignore"):
            scatter = sums["second"] - sums["first"] ** 2 / sums["weight"].clip(1)
            is_far = (sums["second"] > _FAR_FROM_CENTRE * scatter) & (sums[_LEAST] < sums[_MOST])
        if not is_far.any():
            return sheet, sums
        count = nw.col("weight" if "weight" in cells.collect_schema() else "n_results")
        centres = cells.select(*self.keys, centre=nw.col("first") / count + centre)
        rows = rows.join(centres, on=self.keys, how="left")
        rows = rows.with_columns(nw.col("centre").fill_null(centre))
        return self._collected(self._add_up(rows, [*self.keys, "centre"], nw.col("centre")), None)

    def tally(self) -> tuple[FrameSheet, list[Floats]]:
        """Return the labels of each cell and bin, its least and greatest result, and its count."""
        rows = self.rows if self.request.unit is None else self._units()
        (low, high), value = self.family._mean_range(), nw.col("value")
        count = nw.col("weight").sum() if "weight" in rows.collect_schema() else nw.len()
        sheet, sums = self._collected(
            rows.filter(~value.is_null())
            .with_columns(bin=((value - low) * (_N_BINS / (high - low))).round())
            .group_by(*self.keys, "bin")
            .agg(value.min().alias(_LEAST), value.max().alias(_MOST), n_results=count),
            None,
        )
        return sheet, [sums[_LEAST].clip(low, high), sums[_MOST].clip(low, high), sums["weight"]]

    def _collected(
        self, cells: nw.LazyFrame[Any], centre: float | None
    ) -> tuple[FrameSheet, dict[str, Floats]]:
        table = collect(cells, "There is a row for each arm, group and period")
        sheet = FrameSheet(self.names, table.num_rows, lambda at: table[self.keys[at]])
        sheet.unit = "aggregate"
        sums = {
            name: table[name].to_numpy().astype(float)
            for name in table.column_names
            if name not in self.keys
        }
        sums = {
            name: x if name in (_LEAST, _MOST) else np.nan_to_num(x) for name, x in sums.items()
        }
        return sheet, {"weight": sums["n_results"], "centre": np.full(len(table), centre), **sums}


def _check(sums: dict[str, Floats], arms: Groups, request: Request, family: _Family) -> None:
    """Refuse what the rows would have been refused for."""
    for role, name in request.number_columns.items():
        if (bad := first_failure(sums.get(f"bad_{role}", np.zeros(1)) == 0)) is not None:
            allowed = "a number" if role == "cost" else "a whole number"
            raise ValueError(
                f"In the column {show(name)}, a value of arm {show(arms.labels[arms.codes[bad]])} "
                f"is not {allowed} of at least 0."
            )
    for ends in sums[_LEAST], sums[_MOST]:
        if (bad := first_failure(family._accepts(ends) | np.isnan(ends))) is not None:
            whose = f"A result of arm {show(arms.labels[arms.codes[bad]])}"
            raise family._refusal(ends[bad], whose)


def _as_tables(
    sheet: FrameSheet, sums: dict[str, Floats], request: Request, family: _Family
) -> dict[tuple[str, ...], Table]:
    """Treat the cells as rows of means, in the order of their labels, since an engine has none."""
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
    low, high = (family._as_counted(sums[end]) for end in (_LEAST, _MOST))
    means = np.where(counts > 0, np.clip(sums["centre"] + offsets, low, high), np.nan)
    is_varied = low < high
    roundings = is_varied * (_SUM_ERROR * np.sqrt(moments) + 1e-15 * np.abs(np.nan_to_num(means)))
    variances = is_varied * ((moments - offsets**2).clip(0) + 4 * _SUM_ERROR * moments)

    named = dict(zip(sheet.names[len(request.arm) :], groups[len(request.arm) :], strict=True))
    rows = Rows(list(arms.labels), arms.codes, {"reward": means}, groups=named)
    rows.origins, rows.places = [(0, sheet, range(len(means)))], np.arange(len(means))
    # Their labels go through the checks that a file's do.
    plain = Request(arm=request.arm, arms=request.arms, period=request.period, by=request.by)
    plain.may_have_totals, tables = False, {}
    for group, own in split_by(rows, request.by) if request.by else [({}, rows)]:
        assert own.places is not None
        table, kept = results_of(own, plain, Gaussian()), own.places[counts[own.places] > 0]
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
        "The rows stayed in their engine, so the checks on their order, on failed calls and on how "
        "rates are weighted did not run, and that on identifiers saw only the first rows."
    )
    unit = "" if request.unit is None else f", averaged into units by {show(request.unit)}"
    table.reading = (
        f"The engine summed up {counted(n_results, 'row')} of {show(request.columns[request.kind])}"
        f"{unit}, as a count, a mean and a variance for each arm"
        f"{'' if request.period is None else ' and period'}."
    )
