"""Checks that the results are independent, and not alike within one user, city or run."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from toptwo._data.groups import ALL, Codes, Groups, Selection, numbered, of_cells
from toptwo._experiment.experiment import AnyExperiment
from toptwo._model.families.quantile import Quantile
from toptwo._utils.spelling import COLUMN, option, setting
from toptwo._utils.validation import Floats, show

from .case import Case, Sign
from .cells import LARGE_CELL, as_cells, ranks_of_numbers, units_in
from .source import Column, Role
from .variation import (
    LEVEL,
    Residuals,
    chance_of_variation,
    chi_square_tail,
    residuals_of,
    shared_part,
    summed_residuals,
)

_LEVEL_OF_UNITS = 0.01  # few sound tables have such a column at all, so this can be looser
_MOSTLY_IN_ONE_ARM = 0.9  # a column names units if this share of its repeated rows stay in one arm
# With this many values in each arm, a measurement can be told from an identifier.
_MANY_VALUES = 12
_SAME_SHARE = 0.06  # how far two arms' shares of one segment may be apart
_LEAST_ITEMS = 5
_IDENTIFIERS = Role.PERSON, Role.ITEM
# Where several columns name the same units, a message names the first in this order.
_ALL_ROLES = *_IDENTIFIERS, Role.OTHER, Role.TIME, Role.STATUS, Role.MEASURE


def identifiers(case: Case) -> Iterator[Sign]:
    """Test whether the results that share a value of some column are alike.

    The column may name a cluster that was assigned to one arm as a whole, or something that was
    measured several times.
    """
    if case.is_finite:
        return
    for tallied, column in case.tallies(*_ALL_ROLES):
        if column.role is Role.TIME and case.rows.item is None:
            yield from _whole_days(tallied, column)
        if column.is_cut_down:
            continue
        values = column.values(tallied.sample)
        arms, units = tallied.rows.arm[tallied.sample], units_in(values)
        has_repeats = units.max() + 1 < len(units) or tallied.rows.are_summaries
        is_named = column.role in _IDENTIFIERS and not case.source.has_repeats
        if column.role is Role.ITEM and case.source.has_units:  # then it is a segment of the units
            is_named = is_named and shared_part(arms, units) <= 0.5
        if case.rows.item is not None:
            if is_named and any(
                _are_alike_across_items(case, column, x) for x in _tries(case, units)
            ):
                yield _sign_of(case, tallied, column, is_shared=True)
        elif _is_assigned_whole(tallied, units, tallied.sample):
            if _any_are_alike(tallied, column, units, _LEVEL_OF_UNITS):
                yield _sign_of(case, tallied, column, is_shared=False)
        elif is_named and has_repeats and _any_are_alike(tallied, column, units, LEVEL):
            yield _sign_of(case, tallied, column, shared_part(arms, units) > 0.5)


def _is_assigned_whole(case: Case, units: Codes, rows: Selection) -> bool:
    """Tell whether the repeated values stay within one arm, and the arms have several of them."""
    arms = case.rows.arm[rows]
    n_rows = np.ones(len(arms)) if case.source.n_rows is None else case.source.n_rows[rows]
    sizes = np.bincount(units, n_rows)
    if not (is_repeated := sizes > 1).any():
        return False
    n_arms_of = np.bincount(of_cells(numbered(units, arms), units))
    is_whole = is_repeated & (n_arms_of == 1)
    if sizes @ is_whole < _MOSTLY_IN_ONE_ARM * (sizes @ is_repeated):
        return False
    # An arm with only one value shows nothing, so two arms must have several. The others need not:
    # a control may be a single city.
    n_values = np.bincount(of_cells(units, arms)[is_whole], minlength=case.n_arms)
    if np.count_nonzero(n_values > 1) < min(case.n_arms, 2):
        return False
    if case.n_arms == 1:  # then nothing tells a unit from a segment
        return False
    # The chance that this many rows would land in their value's arm, if rows were assigned one by
    # one.
    shares = np.bincount(arms, n_rows) / n_rows.sum()
    n_joined, n_tried = (sizes - 1) @ is_whole, (sizes - 1) @ is_repeated
    usual = shares @ shares
    excess = max(n_joined - usual * n_tried, 0) ** 2 / (usual * (1 - usual) * n_tried)
    return chi_square_tail(excess, 1) < 2 * _LEVEL_OF_UNITS


def _tries(case: Case, units: Codes) -> list[Selection]:
    """Return the selections of rows to test, in turn.

    A sample is enough to reveal many small units. A few large units need every row.
    """
    is_few = units.max() < min(len(case.rows) / LARGE_CELL, len(units) / 2)
    return [case.sample, ALL] if is_few and case.sample is not ALL else [case.sample]


def _any_are_alike(case: Case, column: Column, units: Codes, level: float) -> bool:
    for rows in _tries(case, units):
        values = column.values(rows)
        together = _alike_anyway(case, column.role, values, rows)
        if _are_alike(case, units_in(values), together, rows, level):
            return True
    return False


def _alike_anyway(case: Case, role: Role, values: Groups, rows: Selection) -> Codes:
    """Group the values whose results may be alike even if each row was assigned on its own."""
    arms, units = case.rows.arm[rows], units_in(values)
    if role in (*_IDENTIFIERS, Role.TIME):
        return units
    n_values = np.bincount(arm_of := of_cells(units, arms))
    n_values = n_values[n_values > 0]
    if n_values.min() >= _MANY_VALUES and (ranks := ranks_of_numbers(values)) is not None:
        # A measurement that the arm shifts has a range for each arm, and its neighbours are alike.
        n_changes = np.count_nonzero(np.diff(arm_of[np.argsort(of_cells(units, ranks))]))
        if n_changes < len(arm_of) / _MANY_VALUES:
            return numbered(arms, ranks // 2)
    if np.ptp(n_values) == 0 and n_values[0] < _MANY_VALUES:
        # Each arm may have its own names for the same segments. Their shares then match them up.
        sizes = np.bincount(units, case.rows.count[rows])
        order = np.lexsort([sizes, arm_of])
        shares = sizes[order].reshape(len(n_values), -1)
        shares = shares / shares.sum(axis=1, keepdims=True)
        if np.ptp(shares, axis=0).max() < _SAME_SHARE < np.diff(shares).min():
            return np.asarray(np.argsort(order)[units] % n_values[0])
    return units


def _are_alike(case: Case, units: Codes, together: Codes, rows: Selection, level: float) -> bool:
    arms = strata = case.rows.arm[rows]
    cells = numbered(units, arms)
    if case.rows.period is not None:  # a unit's rows share the effects of their periods
        strata = numbered(arms, case.rows.period.codes[rows])
    parts = cells if case.rows.period is None else numbered(cells, strata)
    is_in_one_period = parts.max() <= 1.1 * cells.max()
    are_single = not (case.rows.are_summaries or case.source.has_repeats)
    if is_summed := rows is ALL and case.sample is not ALL and are_single:
        some = of_cells(parts, np.arange(len(parts)))
        arms, strata, cells, together = arms[some], strata[some], cells[some], together[some]
    for each in case.with_adjustments():
        if is_summed:
            residuals = summed_residuals(each, parts, strata)
        else:
            residuals = residuals_of(each, rows, strata)
        if not is_in_one_period:
            residuals = residuals._replace(strata=arms)
        if chance_of_variation(residuals, cells, together) < case.level(level):
            return True
    return False


def _whole_days(case: Case, column: Column) -> Iterator[Sign]:
    """Test the days of a column of finer times, in case each day had one arm."""
    found = column.spans(case.sample)
    if not (found and _is_assigned_whole(case, units_in(found[0]), case.sample)):
        return
    if not column.is_cut_down and len(found[0].labels) == len(column.values(case.sample).labels):
        return  # its values are days already, and are tested as any column's are
    days = units_in((column.spans() or found)[0])
    if len(days) == len(case.rows) and _are_alike(case, days, days, ALL, _LEVEL_OF_UNITS):
        yield Sign(
            "repeated_units",
            f"According to {show(column.name)}, the arms took turns, and the results of one turn "
            "are more alike than independent results would be.",
            f"Add a column that names each turn, such as its day, and give {setting(unit=COLUMN)}.",
            "With each turn as one result",
            partial(as_cells, case, days, False),
        )


def _are_alike_across_items(case: Case, column: Column, rows: Selection) -> bool:
    """Test whether the leader's lead is alike on the items of one unit.

    The test applies only if each item belongs to a single unit.
    """
    assert case.rows.groups is not None
    units = units_in(column.values(rows))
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
        if (source := case.source.tally(name, is_whole=True)) is None:
            return []
        values = next(each for each in source.columns if each.name == name).values()
        return as_cells(Case(case.judged, source), units_in(values), is_paired)

    problem = (
        f"Results with the same {show(name)} are more alike than independent results would be."
    )
    remedy = f"Give {_keywords(case, name, is_shared)}."
    if not is_shared:
        values = column.values(tallied.sample)
        if shared_part(tallied.rows.arm[tallied.sample], units_in(values)):
            remedy += f" Leave out any {show(name)} that is in several arms."
        if "" in values.labels:
            remedy += " Fill in its blank cells."
    if not (is_shared or column.role in _IDENTIFIERS):
        problem = (
            f"Each {show(name)} is in one arm, so it seems to have been assigned as a whole, like "
            f"a cluster. {problem}"
        )
        remedy += (
            f" If each row was assigned on its own, and {show(name)} only describes a part of its "
            f"arm, give {setting(trust='repeated_units')}."
        )
    return Sign(
        "paired" if is_shared else "repeated_units",
        problem,
        remedy,
        f"With each {show(name)} as one {'item' if is_paired else 'result'}",
        reread,
    )


def _keywords(case: Case, name: str, is_shared: bool) -> str:
    """Return what to type so that each value of a column counts once."""
    typed, family = setting(paired_by=name) if is_shared else setting(unit=name), case.family
    if case.rows.are_summaries and not (case.rows.are_rates or case.source.is_tally):
        typed = f"each row's mean as {option('reward')}, with {typed}"
    if not (family._is_bounded or family._is_scale_free or isinstance(family, Quantile)):
        typed += f" and {setting(family='gaussian')}"
    replaced = [
        option(each)
        for each, is_given in (
            ("paired_by", case.rows.item is not None),
            ("unit", case.source.has_units),
            ("period", is_shared and case.rows.period is not None),
            ("covariate", is_shared and case.rows.covariate is not None),
        )
        if is_given
    ]
    return f"{typed}, in place of the present {' and '.join(replaced)}" if replaced else typed


def runs(case: Case) -> Iterator[Sign]:
    """Test whether an arm's scores differ between runs, as they may between seeds.

    A column names runs if it tells apart the rows that share an arm and an item.
    """
    if case.rows.item is None or case.is_finite or case.source.ratios is not None:
        return
    arms, cells = case.rows.arm, numbered(case.rows.item.codes, case.rows.arm)
    if 3 * (n_cells := cells.max() + 1) > 2 * len(cells):
        return
    # A quantile's test counts wins, so no one result may decide this either.
    scores = np.argsort(np.argsort(case.means)) if isinstance(case.family, Quantile) else case.means
    residuals = scores - (np.bincount(cells, scores) / np.bincount(cells))[cells]
    freedom = np.bincount(arms) - np.bincount(of_cells(cells, arms))
    residuals = np.nan_to_num(residuals / np.sqrt(np.bincount(arms, residuals**2) / freedom)[arms])
    for _, column in case.tallies(*_ALL_ROLES):
        if column.values(case.sample).codes.max() >= len(cells) / n_cells * case.n_arms * 2:
            continue  # it has far more values than there can be runs
        values = column.values().codes
        is_a_run = numbered(cells, values).max() + 1 >= _MOSTLY_IN_ONE_ARM * len(cells)
        if is_a_run and _chance_of_runs(arms, values, residuals) < _LEVEL_OF_UNITS:
            name, is_shared = column.name, shared_part(arms, values) > 0.5
            yield Sign(
                "runs",
                f"An arm's scores differ from one {show(name)} to another by more than chance, so "
                f"another {show(name)} could give another answer.",
                f"Give {_keywords(case, name, is_shared)}. For a claim about these runs only, "
                f"give {setting(trust='runs')}.",
                f"With each {show(name)} as one result",
                partial(_by_runs, case, values),
            )


def _chance_of_runs(arms: Codes, values: Codes, residuals: Floats) -> float:
    """Return a p-value for an arm's runs being alike, allowing for effects that all arms share."""
    cells = numbered(values, arms)
    between = sum(
        sign * np.sum(np.bincount(codes, residuals) ** 2 / np.bincount(codes).clip(1))
        for sign, codes in ((1, cells), (-1, values if shared_part(arms, values) > 0.5 else arms))
    )
    freedom = cells.max() + 1 - np.count_nonzero(np.bincount(arms))
    if shared_part(arms, values) > 0.5:
        freedom -= values.max()
    return chi_square_tail(between, freedom)


def _by_runs(case: Case, values: Codes) -> list[AnyExperiment]:
    return as_cells(case, values, is_paired=False, are_large=case.weights is None)


def column_to_pair_by(case: Case) -> str | None:
    """Return a column of items that the arms share, to suggest for `paired_by`.

    Return None if there is any doubt, since that is the more urgent advice.
    """
    if case.sample is not ALL or case.comparer.doubts.by_kind or not case.are_independent:
        return None
    for column in case.columns_of(Role.ITEM, Role.PERSON) if case.source.is_in_order else ():
        arms, codes = case.rows.arm, column.values().codes
        is_fine = len(codes) <= LARGE_CELL / 2 * case.n_arms * (codes.max() + 1)
        if (
            is_fine
            and _LEAST_ITEMS <= codes.max() + 1 < len(codes)
            and shared_part(arms, codes) > 0.8
        ):
            return column.name
    return None
