"""Are the results independent? If a cell's results are alike, each cell counts as one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from toptwo._data.groups import ALL, Codes, Groups, Selection, numbered, of_cells
from toptwo._data.results import Results
from toptwo._experiment.experiment import AnyExperiment
from toptwo._model.errors import NoProof
from toptwo._model.families.base import _Family
from toptwo._model.families.bounded import Bernoulli, Bounded
from toptwo._model.families.parametric import Gaussian
from toptwo._model.families.quantile import Quantile
from toptwo._utils.spelling import COLUMN, option, setting
from toptwo._utils.validation import MAX_MAGNITUDE, MIN_MAGNITUDE, show

from .case import Case, Sign
from .source import Column, Role
from .variation import LEVEL, Residuals, chance_of_variation, residuals_of, shared_part

_LEAST_NAMELESS_UNITS = 12  # fewer values in one arm each are likelier to be versions of the arm
_LARGE_CELL = 20  # results, whose mean is about normal
_LEAST_ITEMS = 5
_LEAST_DAYS = 6  # from which to judge how much the days vary


def family_of_means(cells: Results) -> _Family:
    """Take the means of large cells as normal, with a spread that their own is unlikely to hide.

    A few cells could show nothing at all if that spread had to be learnt as they came.
    """
    from scipy.special import chdtri

    sizes = np.bincount(cells.arm)
    centres = np.bincount(cells.arm, cells.value) / sizes.clip(1)
    scatter = np.sum((cells.value - centres[cells.arm]) ** 2)
    freedom = len(cells.arm) - np.count_nonzero(sizes)
    sigma = float(np.sqrt(scatter / chdtri(freedom, 0.99)))
    if not MIN_MAGNITUDE <= sigma <= MAX_MAGNITUDE:
        raise NoProof("The means of the cells have no spread to go by.")
    return Gaussian(sigma)


def as_cells(
    case: Case, values: Codes, is_paired: bool, are_large: bool = False, any_look: bool = False
) -> list[AnyExperiment]:
    """Judge each arm's mean for each value as one result."""
    rows = replace(case.rows, value=case.means, weight=case.weights, stratum=None, row=None)
    cells = replace(rows, item=None).combined(values)
    family = _family_of_cells(case.family)
    if are_large and not isinstance(family, Quantile):
        family = Gaussian() if is_paired else family_of_means(cells)
    if not family._is_bounded:
        cells = replace(cells, covariate=None, period=None)
    if not (is_paired and case.n_arms > 1):
        weights = None if cells.weight is None else cells.weight.clip(0, 1)
        return [case.reread(replace(cells, weight=weights), family, any_look=any_look)]
    items, weights = numbered(values[cells.row]), None
    if cells.weight is not None and family._is_bounded:
        totals = np.bincount(items, cells.weight)
        weights = (totals / totals.max())[items]
    names = Groups(range(items.max() + 1), items)
    paired = Results.of(cells.arm, cells.value, item=names, weight=weights)
    return [case.reread(paired, family, any_look=any_look)]


def _family_of_cells(family: _Family) -> _Family:
    """Return what is known of the mean of several results."""
    if isinstance(family, Quantile):
        return family
    return Bounded(*family._mean_range()) if family._is_bounded else Gaussian()


def units_in(values: Groups) -> Codes:
    """Return the codes, with a new one for each blank."""
    labels, codes = values
    if "" not in labels:
        return codes
    is_blank = codes == next(place for place, label in enumerate(labels) if not label)
    return numbered(np.where(is_blank, len(labels) + np.arange(len(codes)), codes))


def identifiers(case: Case) -> Iterator[Sign]:
    """Test each column that may name people or items."""
    if case.source.has_repeats or case.is_finite:
        return
    for roles in (Role.PERSON, Role.ITEM), (Role.UNKNOWN,):
        for tallied, column in case.tallies(*roles):
            arms = tallied.rows.arm[tallied.sample]
            codes = units_in(column.values(tallied.sample))
            if _names_alike_results(tallied, column, codes):
                is_shared = shared_part(arms, codes) > 0.5 or case.rows.item is not None
                yield _sign_of(case, tallied, column, is_shared)


def _is_unique(case: Case, column: Column) -> bool:
    """Tell whether each row of an arm has a value of its own."""
    codes = units_in(column.values(case.sample))
    return bool(len(codes) == numbered(case.rows.arm[case.sample], codes).max() + 1)


def _names_alike_results(case: Case, column: Column, codes: Codes) -> bool:
    """Test one column, given its codes in the case's sample."""
    arms = case.rows.arm[case.sample]
    if codes.max() + 1 == len(codes) and not case.rows.are_summaries:
        return False
    shared = shared_part(arms, codes)
    if column.role is Role.UNKNOWN:
        n_repeated = np.count_nonzero(np.bincount(codes) > 1)
        if shared > 0.1 or np.ptp(arms) == 0 or n_repeated < _LEAST_NAMELESS_UNITS:
            return False
    elif shared > 0.5 and column.role is Role.ITEM and not _is_unique(case, column):
        named = case.columns_of(Role.PERSON, Role.ITEM)
        if any(_is_unique(case, each) for each in named):
            return False  # each row is a unit of its own, so this is a segment
    # A sample shows small units well enough. Few and large ones may need every row.
    is_few = codes.max() < min(len(case.rows) / _LARGE_CELL, len(codes) / 2)
    tries = [case.sample, ALL] if is_few and case.sample is not ALL else [case.sample]
    return any(_are_alike(case, column, rows) for rows in tries)


def column_to_pair_by(case: Case) -> str | None:
    """Return a column of items that the arms share, if nothing more urgent is to be said."""
    if case.sample is not ALL or case.comparer.doubts.by_kind or not case.are_independent:
        return None
    for column in case.columns_of(Role.ITEM, Role.PERSON) if case.source.is_in_order else ():
        arms, codes = case.rows.arm, column.values().codes
        is_fine = len(codes) <= _LARGE_CELL / 2 * case.n_arms * (codes.max() + 1)
        if (
            is_fine
            and _LEAST_ITEMS <= codes.max() + 1 < len(codes)
            and shared_part(arms, codes) > 0.8
        ):
            return column.name
    return None


def _are_alike(case: Case, column: Column, rows: Selection) -> bool:
    values, arms = column.values(rows), case.rows.arm[rows]
    units = units_in(values)
    if case.rows.item is not None:
        return _are_alike_across_items(case, units, rows)
    if column.role is Role.UNKNOWN and (ranks := ranks_of_numbers(values)) is not None:
        shared = numbered(arms, ranks // 2)  # a measurement's neighbours are alike, an id's are not
    else:
        shared = units
    strata = None
    if case.rows.groups is not None:  # a unit's rows share their period's effect
        strata = numbered(arms, case.rows.groups[1][rows])
    cells = numbered(units, arms if strata is None else strata)
    return chance_of_variation(residuals_of(case, rows, strata), cells, shared) < LEVEL


def ranks_of_numbers(values: Groups) -> Codes | None:
    """Return each row's rank, if the labels are numbers."""
    try:
        float(values[0][0])
        numbers = np.array(list(values[0]), float)
    except ValueError:
        return None
    return np.asarray(np.argsort(np.argsort(numbers))[values[1]])


def _are_alike_across_items(case: Case, units: Codes, rows: Selection) -> bool:
    """Test the leader's lead on each item, if each item is in one unit."""
    assert case.rows.groups is not None
    items, counts = case.rows.groups[1], case.rows.count
    unit_of = of_cells(items[rows], units)
    if not np.array_equal(unit_of[items[rows]], units):
        return False
    is_leader = case.rows.arm == case.judged.leader()
    own, others = (
        np.bincount(items, counts * case.means * side) / np.bincount(items, counts * side)
        for side in (is_leader, ~is_leader)
    )
    leads = own - others if case.n_arms > 1 else own
    kept = np.intersect1d(np.flatnonzero(np.isfinite(leads)), items[rows])
    if len(kept) < 2:
        return False
    leads = np.sign(leads[kept]) if isinstance(case.family, Quantile) else leads[kept]
    residuals = Residuals.of(0 * kept, np.ones(len(kept)), leads, np.zeros(1))
    return chance_of_variation(residuals, numbered(unit_of[kept])) < LEVEL


def _sign_of(case: Case, tallied: Case, column: Column, is_shared: bool) -> Sign:
    name, is_paired = column.name, is_shared and case.rows.period is None

    def reread() -> list[AnyExperiment]:
        if (units := case.source.as_units(name)) is not None:
            return [case.reread(units, _family_of_cells(case.family))]
        return as_cells(tallied, units_in(column.values()), is_paired)

    remedy = setting(paired_by=name) if is_shared else setting(unit=name)
    if tallied.rows.are_summaries and not isinstance(case.family, Bernoulli):
        remedy = f"each row's mean as {option('reward')}, with {remedy}"
    if not (case.family._is_bounded or case.family._is_scale_free):
        remedy += "" if isinstance(case.family, Quantile) else f" and {setting(family='gaussian')}"
    return Sign(
        "paired" if is_shared else "repeated_units",
        f"Results with the same {show(name)} are more alike than independent results would be.",
        f"Give {remedy}.",
        f"With each {show(name)} as one {'item' if is_paired else 'result'}",
        reread,
    )


def summary_rows(case: Case) -> Iterator[Sign]:
    """Test each row as a cell, after what its segment and its day explain."""
    rows = case.rows
    if not rows.are_summaries or case.columns_of(Role.PERSON, Role.ITEM):
        return
    strata, days = numbered(rows.arm), case.rows.groups and case.rows.groups[1]
    segments = np.zeros(len(strata), np.intp)
    for column in case.columns_of(Role.SEGMENT, Role.UNKNOWN, Role.STATUS):
        codes = column.values()[1]
        if column.role is not Role.UNKNOWN or _is_a_segment(rows.arm, codes):
            strata, segments = numbered(strata, codes), numbered(segments, codes)
    for column in case.columns_of(Role.TIME) if days is None else ():
        days = column.values()[1] if days is None else numbered(days, column.values()[1])
    sizes, shared = np.bincount(strata), days
    if days is not None:
        shared = numbered(segments, days)
    elif (
        not case.source.columns and np.ptp(sizes) == 0
    ):  # the arms' rows may be the same days, in order
        shared = np.argsort(np.argsort(strata, kind="stable")) % sizes[0]
    if not len(kept := np.flatnonzero((sizes[strata] > 1) & (rows.count > 0))):
        return
    residuals = residuals_of(case, kept, strata[kept])
    cells = np.arange(len(kept))
    if chance_of_variation(residuals, cells, None if shared is None else shared[kept]) >= LEVEL:
        return
    is_paired = days is not None and shared_part(rows.arm, days) > 0.5
    are_large = bool(rows.count.mean() >= _LARGE_CELL)
    values = days if days is not None and is_paired else np.arange(len(strata))
    if is_paired and values.max() + 1 < _LEAST_DAYS:
        return
    yield Sign(
        "repeated_units",
        "The rows vary more than independent results would, as when one user gives many of them.",
        f"Give a row for each user, and name their column with {setting(unit=COLUMN)}.",
        f"With each {'day' if is_paired else 'row'} as one result",
        partial(as_cells, case, values, is_paired and bool(case.source.columns), are_large),
    )


def _is_a_segment(arms: Codes, codes: Codes) -> bool:
    """Tell it from a measured count, whose values are often in one arm alone."""
    return shared_part(arms, codes) > 0.9 or codes.max() < _LEAST_NAMELESS_UNITS
