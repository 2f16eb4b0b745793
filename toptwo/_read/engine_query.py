"""The queries that make an engine sum up its rows, with one cell for each arm, group and period."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from toptwo._model.families.base import _Family
from toptwo._model.families.bounded import Bernoulli
from toptwo._model.families.parametric import Poisson
from toptwo._utils.spelling import option
from toptwo._utils.validation import MAX_SAMPLES, Floats, show

from .engines import Engine, collect
from .frames import FrameSheet
from .tables.numbers import Outcomes, outcome_key
from .tables.request import Request

# If a cell's mean square about the centre is more than this many times its variance, rounding would
# spoil the variance. The sums are then taken again, about the cell's own mean.
_FAR_FROM_CENTRE = 1e4
_N_BINS = 2**16  # of the histogram between the bounds, which a test at a single look uses
LEAST, MOST = "least", "most"


def _is_not_whole(column: nw.Expr) -> nw.Expr:
    return column.is_null() | (column < 0) | (column != column.round())


def _where(condition: nw.Expr, amount: Any = 1.0) -> nw.Expr:
    return nw.when(condition).then(amount).otherwise(0.0)


class Query:
    """A query for the sums of each arm, group and period, and of each value of any `other`.

    The columns of labels are renamed key0, key1 and so on, so that a user's name cannot clash with
    a column that the query adds.
    """

    def __init__(
        self, engine: Engine, request: Request, family: _Family, other: nw.Expr | None = None
    ) -> None:
        self.engine, self.request, self.family = engine, request, family
        self.names = [*request.arm, *request.by]
        labels = [nw.col(engine.name(name)) for name in self.names]
        self.keys_of_units = [f"key{place}" for place in range(len(labels))]
        if request.period is not None:
            self.names.append(request.period)
            labels.append(engine.periods(request.period))
        if other is not None:
            self.names.append("")
            labels.append(other)
        self.keys = [f"key{place}" for place in range(len(labels))]
        columns = dict(zip(self.keys, labels, strict=True))
        if request.unit is not None:
            columns["unit"] = nw.col(engine.name(request.unit))
        self.outcomes = (
            None if request.success is None else Outcomes(request.success, request.failed)
        )
        numbers = {role: self._numbers(role, name) for role, name in request.number_columns.items()}
        self.tallies: list[str] = []  # the columns that only need adding up
        self.rows = self._with_results(engine.filtered(request.where).select(**columns, **numbers))
        self.results = self.rows if request.unit is None else self._units()

    def _numbers(self, role: str, name: str) -> nw.Expr:
        if role != self.request.kind:
            return self.engine.numbers(name)
        if self.outcomes is not None:
            return self.engine.outcomes(name, self.outcomes)
        column = self.engine.numbers(name)
        if isinstance(failed := outcome_key(self.request.failed or ""), float):
            column = nw.when(column != failed).then(column)
        if self.engine.schema[self.engine.name(name)] == nw.Float32 and self.family._is_bounded:
            for bound in self.family._mean_range():  # 0.1 in single precision is above 0.1
                column = nw.when(column == float(np.float32(bound))).then(bound).otherwise(column)
        return column

    def _tallied(self, rows: nw.LazyFrame[Any], **tallies: nw.Expr) -> nw.LazyFrame[Any]:
        self.tallies += tallies
        return rows.with_columns(**tallies) if tallies else rows

    def _with_results(self, rows: nw.LazyFrame[Any]) -> nw.LazyFrame[Any]:
        """Add columns for each row's weight, its `raw` result, and its `value` after clipping."""
        request, raw = self.request, nw.col(self.request.kind)
        weight = nw.col("repeats") if "repeats" in request.columns else None
        if request.kind == "successes":
            weight = nw.col("trials")
            if request.missing is not None:  # a row whose trials are blank too stays blank
                rows = rows.with_columns(
                    nw.when(~weight.is_null())
                    .then(raw.fill_null(0.0))
                    .otherwise(raw)
                    .alias("successes")
                )
            rate = nw.when(weight > 0).then(raw / weight).otherwise(0 * weight)
            raw = nw.when(~raw.is_null()).then(rate)
        elif request.missing is not None:
            raw = raw.fill_null(request.missing)
        rows, raw, tallies = rows.with_columns(raw=raw), nw.col("raw"), dict[str, nw.Expr]()
        is_there = ~raw.is_null()
        for role in request.columns.keys() & {"repeats", "successes", "trials"}:
            is_bad = _is_not_whole(nw.col(role)) | (nw.col(role) > MAX_SAMPLES)
            tallies[f"bad_{role}"] = _where(is_there & is_bad)
        if request.cost is not None:
            cost = nw.col("cost")
            tallies["bad_cost"] = _where(
                is_there & (cost.is_null() | (cost < 0) | ~cost.is_finite())
            )
            tallies["spent"] = _where(is_there & (cost >= 0), cost)
        if weight is not None:
            rows = rows.with_columns(weight=_where(is_there & (weight >= 0), weight))
        times = 1.0 if weight is None else nw.col("weight")
        # The checks compare the answer with that of simpler metrics, such as the unclipped mean.
        if request.unit is not None or self.family._clips:
            tallies["unclipped"] = _where(is_there, raw * times)
            tallies["unclipped_squares"] = _where(is_there, raw * raw * times)
        rows = self._tallied(rows, **tallies)
        if request.bounds_come_last:
            return rows.with_columns(value=raw)
        rows = self._as_counted(rows, times)
        if request.covariate is None:
            return rows
        # The covariate's moments are taken about the lower bound, which keeps enough digits.
        low, high = self.family._mean_range()
        c = nw.col("covariate").fill_null(low).clip(low, high) - low
        terms = {"c": c, "cc": c * c, "xc": c * (nw.col("value") - low)}
        return self._tallied(rows, **{n: _where(is_there, x * times) for n, x in terms.items()})

    def _as_counted(self, rows: nw.LazyFrame[Any], times: Any) -> nw.LazyFrame[Any]:
        """Add the column `value`, which is the result clipped to the bounds if the family clips."""
        raw = value = nw.col("raw")
        is_there = ~raw.is_null()
        if self.family._clips:
            value = nw.when(is_there).then(raw.clip(*self.family._mean_range()))
            rows = self._tallied(rows, clipped=_where(is_there & (value != raw), times))
        if isinstance(self.family, Bernoulli | Poisson) or self.request.is_binary:
            rows = self._tallied(rows, bad_reward=_where(is_there & _is_not_whole(raw)))
        return rows.with_columns(value=value)

    def _add_up(
        self, rows: nw.LazyFrame[Any], keys: list[str], centre: Any, lowest: Sequence[str] = ()
    ) -> nw.LazyFrame[Any]:
        """Return the sums for each value of the keys. `rows` may be single rows or earlier sums."""
        names, apart = rows.collect_schema().names(), nw.col("value") - centre
        weighted = apart * nw.col("weight") if "weight" in names else apart
        if "n_rows" in names:
            counts = [nw.col("n_rows", "n_results").sum(), nw.col(LEAST).min(), nw.col(MOST).max()]
        else:
            raw = nw.col("raw")
            counts = [nw.len().alias("n_rows"), raw.count().alias("n_results")]
            counts += [raw.min().alias(LEAST), raw.max().alias(MOST)]
        sums = nw.col("first", "second", *self.tallies, *{"weight"}.intersection(names)).sum()
        return (
            rows.with_columns(first=weighted, second=weighted * apart)
            .group_by(*keys)
            .agg(*counts, sums, *(nw.col(name).min() for name in lowest))
        )

    def _units(self) -> nw.LazyFrame[Any]:
        """Combine each unit's rows into one result, which belongs to the unit's first period."""
        own = self.keys_of_units
        others = self.keys[len(own) :]
        seen = {name: nw.when(~nw.col("raw").is_null()).then(nw.col(name)) for name in others}
        units = self._add_up(
            self.rows.with_columns(**seen) if seen else self.rows, [*own, "unit"], 0.0, others
        )
        size = nw.col("weight" if "weight" in units.collect_schema() else "n_results")
        total, is_there = nw.col("unclipped"), size > 0
        mean = _where(is_there, total / size)
        units = units.with_columns(
            value=nw.when(is_there).then(nw.col("first") / size),
            unclipped=mean,
            unclipped_squares=mean * mean,
            total=total,
            total_squares=total * total,
            weight=is_there.cast(nw.Float64),
        )
        self.tallies += ["total", "total_squares"]
        if not self.request.bounds_come_last:
            return units
        source = {"sum": "total", "max": MOST, "min": LEAST}[str(self.request.combine)]
        raw = nw.when(nw.col("weight") > 0).then(nw.col(source))
        plain = raw.fill_null(0.0)
        units = units.with_columns(
            raw=raw, least=raw, most=raw, unclipped=plain, unclipped_squares=plain * plain
        )
        return self._as_counted(units, 1.0)

    def check_units(self) -> None:
        """Refuse a result with no unit, and a unit that is in two arms."""
        rows = self.rows.filter(~nw.col("raw").is_null()).select(*self.keys_of_units, "unit")
        groups = self.keys_of_units[len(self.request.arm) :]
        places = rows.unique().group_by(*groups, "unit").agg(nw.len())
        strays = places.filter((nw.col("len") > 1) | nw.col("unit").is_null()).head(1)
        if found := collect(strays, "")["unit"].to_pylist():
            raise ValueError(
                f"A result has nothing in the column {show(self.request.unit)}, which names the "
                "units. Fill it in on every row."
                if found[0] is None
                else f"The unit {show(found[0])} is in two arms. If each unit was meant to try "
                f"several arms, name their column with {option('paired_by')} instead."
            )

    def _most_repeated(self, rows: nw.LazyFrame[Any], n_values: int) -> nw.LazyFrame[Any]:
        """Keep the rows that have one of the other column's commonest values, or a blank in it."""
        other = self.keys[-1]
        sizes = rows.filter(~nw.col(other).is_null()).group_by(other).agg(n_alike=nw.len())
        top = sizes.sort("n_alike", other, descending=True).head(n_values)
        joined = rows.join(top, on=other, how="left")
        return joined.filter(~nw.col("n_alike").is_null() | nw.col(other).is_null())

    def run(
        self, n_values: int | None = None, most_cells: int | None = None
    ) -> tuple[FrameSheet, dict[str, Floats]]:
        """Return the labels and the sums of each cell.

        `first` is the sum of the differences from `centre`, and `second` is that of their squares.
        """
        rows = self.results if n_values is None else self._most_repeated(self.results, n_values)
        # The centre is the median of the first rows. If that proves too far from the results of
        # some cells, the query is run again with each cell's own mean as its centre.
        top = collect(self.rows.select("value").head(1000), "")["value"].to_numpy().astype(float)
        centre = float(np.median(top[np.isfinite(top)])) if np.isfinite(top).any() else 0.0
        cells = self._add_up(rows, self.keys, centre)
        sheet, sums = self._collected(cells, centre, most_cells)
        with np.errstate(invalid="ignore", over="ignore"):
            scatter = sums["second"] - sums["first"] ** 2 / sums["weight"].clip(1)
            is_far = (sums["second"] > _FAR_FROM_CENTRE * scatter) & (sums[LEAST] < sums[MOST])
        # A tally by another column has many small cells, and a few of them have nearly equal
        # results by chance. So it is run again only if such cells hold over 1% of the results.
        if not sums["weight"] @ is_far > 0.01 * ("" in self.names) * sums["weight"].sum():
            return sheet, sums
        count = nw.col("weight" if "weight" in cells.collect_schema() else "n_results")
        centres = cells.select(*self.keys, centre=nw.col("first") / count + centre)
        rows = rows.join(centres, on=self.keys, how="left")
        rows = rows.with_columns(nw.col("centre").fill_null(centre))
        return self._collected(self._add_up(rows, [*self.keys, "centre"], nw.col("centre")), None)

    def bins(self) -> tuple[FrameSheet, list[Floats]]:
        """Return the labels of each cell and bin, its least and greatest result, and its count."""
        (low, high), value = self.family._mean_range(), nw.col("value")
        count = nw.col("weight").sum() if "weight" in self.results.collect_schema() else nw.len()
        sheet, sums = self._collected(
            self.results.filter(~value.is_null())
            .with_columns(bin=((value - low) * (_N_BINS / (high - low))).round())
            .group_by(*self.keys, "bin")
            .agg(value.min().alias(LEAST), value.max().alias(MOST), n_results=count),
            None,
        )
        return sheet, [sums[LEAST].clip(low, high), sums[MOST].clip(low, high), sums["weight"]]

    def _collected(
        self, cells: nw.LazyFrame[Any], centre: float | None, most: int | None = None
    ) -> tuple[FrameSheet, dict[str, Floats]]:
        table = collect(cells, "The summary has a row for each arm, group and period", most)
        sheet = FrameSheet(self.names, table.num_rows, lambda at: table[self.keys[at]])
        sheet.unit = "aggregate"
        sums = {
            name: table[name].to_numpy().astype(float)
            for name in table.column_names
            if name not in self.keys
        }
        sums = {name: x if name in (LEAST, MOST) else np.nan_to_num(x) for name, x in sums.items()}
        return sheet, {"weight": sums["n_results"], "centre": np.full(len(table), centre), **sums}
