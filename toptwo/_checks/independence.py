"""Are the results independent? If a cell's results are alike, each cell counts as one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from toptwo._data.moments import Weighted, WeightedItems
from toptwo._experiment.experiment import Experiment
from toptwo._model.entries import Batch
from toptwo._model.families.base import _Family
from toptwo._model.families.bounded import Bernoulli, Bounded
from toptwo._model.families.parametric import Gaussian
from toptwo._model.families.quantile import Quantile
from toptwo._model.summaries import Summaries
from toptwo._utils.spelling import COLUMN, option, setting
from toptwo._utils.validation import show

from .log import ALL, Codes, Column, Log, Role, Selection, Sign, Values
from .variation import (
    LEVEL,
    Residuals,
    chance_of_variation,
    numbered,
    of_cells,
    residuals_of,
    shared_part,
)

_LEAST_NAMELESS_UNITS = 12  # fewer values in one arm each are likelier to be versions of the arm
_LARGE_CELL = 20  # results, whose mean is about normal
_LEAST_ITEMS = 5
_LEAST_DAYS = 6  # from which to judge how much the days vary


def family_of_means(cells: Batch) -> _Family:
    """Take the means of large cells as normal, with a spread that their own is unlikely to hide.

    A few cells could show nothing at all if that spread had to be learnt as they came.
    """
    from scipy.special import chdtri

    sizes = np.bincount(cells.arms)
    centres = np.bincount(cells.arms, cells.rewards) / sizes.clip(1)
    scatter = np.sum((cells.rewards - centres[cells.arms]) ** 2)
    freedom = len(cells.arms) - np.count_nonzero(sizes)
    return Gaussian(float(np.sqrt(scatter / chdtri(freedom, 0.99))))


def as_cells(log: Log, values: Codes, is_paired: bool, are_large: bool = False) -> list[Experiment]:
    """Judge each arm's mean for each value as one result."""
    rows, cells = log.rows, numbered(log.rows.arms, values)
    sizes = rows.counts if log.weights is None else rows.counts * log.weights
    counts = np.bincount(cells, sizes)
    kept, own = counts > 0, log.family
    means = np.bincount(cells, sizes * log.means)[kept] / counts[kept]
    means = means.clip(log.means.min(), log.means.max())
    batch = Batch(of_cells(cells, rows.arms)[kept].astype(np.intp), means, np.ones(len(means)))
    family: _Family = Bounded(*own._mean_range()) if own._is_bounded else Gaussian()
    if isinstance(own, Quantile):
        family = own
    elif are_large:
        family = Gaussian() if is_paired else family_of_means(batch)
    if is_paired and log.n_arms > 1:
        items = numbered(of_cells(cells, values)[kept])
        names: Sequence[int] = range(items.max() + 1)
        if log.weights is not None and family._is_bounded:
            totals = np.bincount(items, counts[kept])
            names = WeightedItems(names, totals / totals.max())
        return [log.reread(batch, (names, items), "log", family)]
    if log.weights is not None:
        return [log.reread(Weighted(*batch, counts[kept].clip(0, 1)), None, "draws", family)]
    if log.groups is not None and log.design == "periods" and isinstance(family, Bounded):
        periods = log.groups[0], of_cells(cells, log.groups[1])[kept]
        return [log.reread(batch, periods, "periods", family)]
    return [log.reread(batch, None, "draws", family)]


def units_in(values: Values) -> Codes:
    """Return the codes, with a new one for each blank."""
    labels, codes = values
    if "" not in labels:
        return codes
    is_blank = codes == next(place for place, label in enumerate(labels) if not label)
    return numbered(np.where(is_blank, len(labels) + np.arange(len(codes)), codes))


def identifiers(log: Log) -> Iterator[Sign]:
    """Test each column that may name people or items."""
    if log.has_repeats or log.is_finite:
        return
    arms, named = log.rows.arms[log.sample], log.columns_of(Role.PERSON, Role.ITEM)
    sampled = {each.name: units_in(each.values(log.sample)) for each in named}
    is_unique = {
        name: len(codes) == numbered(arms, codes).max() + 1 for name, codes in sampled.items()
    }
    has_units = any(is_unique.values())
    for column in *named, *log.columns_of(Role.UNKNOWN):
        codes = sampled.get(column.name)
        if codes is None:
            codes = units_in(column.values(log.sample))
        if codes.max() + 1 == len(codes) and not isinstance(log.rows, Summaries):
            continue
        is_shared = (shared := shared_part(arms, codes)) > 0.5
        if column.role is Role.UNKNOWN:
            n_repeated = np.count_nonzero(np.bincount(codes) > 1)
            if shared > 0.1 or np.ptp(arms) == 0 or n_repeated < _LEAST_NAMELESS_UNITS:
                continue
        elif is_shared and column.role is Role.ITEM and has_units and not is_unique[column.name]:
            continue  # each row is a unit of its own, so this is a segment
        # A sample shows small units well enough. Few and large ones may need every row.
        is_few = codes.max() < min(len(log.rows.arms) / _LARGE_CELL, len(codes) / 2)
        tries = [log.sample, ALL] if is_few and log.sample is not ALL else [log.sample]
        if any(_are_alike(log, column, rows) for rows in tries):
            yield _sign_of(log, column, is_shared or log.design == "log")


def shared_items(log: Log) -> str | None:
    """Return a column of items that the arms share, by which they could be paired."""
    for column in log.columns_of(Role.ITEM, Role.PERSON) if log.is_in_order else ():
        arms, codes = log.rows.arms[log.sample], column.values(log.sample)[1]
        is_fine = len(codes) <= _LARGE_CELL / 2 * log.n_arms * (codes.max() + 1)
        if (
            is_fine
            and _LEAST_ITEMS <= codes.max() + 1 < len(codes)
            and shared_part(arms, codes) > 0.8
        ):
            return column.name
    return None


def _are_alike(log: Log, column: Column, rows: Selection) -> bool:
    values, arms = column.values(rows), log.rows.arms[rows]
    units = units_in(values)
    if log.design == "log":
        return _are_alike_across_items(log, units, rows)
    if column.role is Role.UNKNOWN and (ranks := ranks_of_numbers(values)) is not None:
        shared = numbered(arms, ranks // 2)  # a measurement's neighbours are alike, an id's are not
    else:
        shared = units
    strata = None
    if log.groups is not None:  # a unit's rows share their period's effect
        strata = numbered(arms, log.groups[1][rows])
    cells = numbered(units, arms if strata is None else strata)
    return chance_of_variation(residuals_of(log, rows, strata), cells, shared) < LEVEL


def ranks_of_numbers(values: Values) -> Codes | None:
    """Return each row's rank, if the labels are numbers."""
    try:
        float(values[0][0])
        numbers = np.array(list(values[0]), float)
    except ValueError:
        return None
    return np.asarray(np.argsort(np.argsort(numbers))[values[1]])


def _are_alike_across_items(log: Log, units: Codes, rows: Selection) -> bool:
    """Test the leader's lead on each item, if each item is in one unit."""
    assert log.groups is not None
    items, counts = log.groups[1], log.rows.counts
    unit_of = of_cells(items[rows], units)
    if not np.array_equal(unit_of[items[rows]], units):
        return False
    is_leader = log.rows.arms == log.judged.leader()
    own, others = (
        np.bincount(items, counts * log.means * side) / np.bincount(items, counts * side)
        for side in (is_leader, ~is_leader)
    )
    leads = own - others if log.n_arms > 1 else own
    kept = np.intersect1d(np.flatnonzero(np.isfinite(leads)), items[rows])
    if len(kept) < 2:
        return False
    leads = np.sign(leads[kept]) if isinstance(log.family, Quantile) else leads[kept]
    residuals = Residuals.of(0 * kept, np.ones(len(kept)), leads, np.zeros(1))
    return chance_of_variation(residuals, numbered(unit_of[kept])) < LEVEL


def _sign_of(log: Log, column: Column, is_shared: bool) -> Sign:
    name, is_paired = column.name, is_shared and log.design != "periods"
    remedy = setting(paired_by=name) if is_shared else setting(unit=name)
    if isinstance(log.rows, Summaries) and not isinstance(log.family, Bernoulli):
        remedy = f"each row's mean as {option('reward')}, with {remedy}"
    if not (log.family._is_bounded or log.family._is_scale_free):
        remedy += "" if isinstance(log.family, Quantile) else f" and {setting(family='gaussian')}"
    return Sign(
        "paired" if is_shared else "repeated_units",
        f"Results with the same {show(name)} are more alike than independent results would be.",
        f"Give {remedy}.",
        f"With each {show(name)} as one {'item' if is_paired else 'result'}",
        lambda: as_cells(log, units_in(column.values()), is_paired),
        name,
    )


def summary_rows(log: Log) -> Iterator[Sign]:
    """Test each row as a cell, after what its segment and its day explain."""
    rows = log.rows
    if not isinstance(rows, Summaries) or log.columns_of(Role.PERSON, Role.ITEM):
        return
    strata, days = numbered(rows.arms), log.groups and log.groups[1]
    segments = np.zeros(len(strata), np.intp)
    for column in log.columns_of(Role.SEGMENT, Role.UNKNOWN, Role.STATUS):
        codes = column.values()[1]
        if column.role is not Role.UNKNOWN or _is_a_segment(rows.arms, codes):
            strata, segments = numbered(strata, codes), numbered(segments, codes)
    for column in log.columns_of(Role.TIME) if days is None else ():
        days = column.values()[1] if days is None else numbered(days, column.values()[1])
    sizes, shared = np.bincount(strata), days
    if days is not None:
        shared = numbered(segments, days)
    elif not log.columns and np.ptp(sizes) == 0:  # the arms' rows may be the same days, in order
        shared = np.argsort(np.argsort(strata, kind="stable")) % sizes[0]
    if not len(kept := np.flatnonzero((sizes[strata] > 1) & (rows.counts > 0))):
        return
    residuals = residuals_of(log, kept, strata[kept])
    cells = np.arange(len(kept))
    if chance_of_variation(residuals, cells, None if shared is None else shared[kept]) >= LEVEL:
        return
    is_paired = days is not None and shared_part(rows.arms, days) > 0.5
    are_large = bool(rows.counts.mean() >= _LARGE_CELL)
    values = days if days is not None and is_paired else np.arange(len(strata))
    if is_paired and values.max() + 1 < _LEAST_DAYS:
        return
    yield Sign(
        "repeated_units",
        "The rows vary more than independent results would, as when one user gives many of them.",
        f"Give a row for each user, and name their column with {setting(unit=COLUMN)}.",
        f"With each {'day' if is_paired else 'row'} as one result",
        partial(as_cells, log, values, is_paired and bool(log.columns), are_large),
    )


def _is_a_segment(arms: Codes, codes: Codes) -> bool:
    """Tell it from a measured count, whose values are often in one arm alone."""
    return shared_part(arms, codes) > 0.9 or codes.max() < _LEAST_NAMELESS_UNITS
