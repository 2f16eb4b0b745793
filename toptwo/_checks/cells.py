"""Sorts the rows into cells by a column, and judges each cell as one result.

A cell is the rows that share an arm and a value of the column, such as one user's rows.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from toptwo._data.groups import Codes, Groups, numbered, of_cells
from toptwo._data.results import Results
from toptwo._experiment.experiment import AnyExperiment
from toptwo._model.errors import NoProof
from toptwo._model.families.base import _Family
from toptwo._model.families.bounded import Bounded
from toptwo._model.families.parametric import Gaussian
from toptwo._model.families.quantile import Quantile
from toptwo._utils.validation import MAX_MAGNITUDE, MIN_MAGNITUDE

from .case import Case
from .source import Column, Role
from .variation import chi_square_tail, shared_part

LARGE_CELL = 20  # the mean of this many results is about normal


def family_of_means(cells: Results) -> _Family:
    """Return a normal family for the means of large cells, with a cautious standard deviation.

    That is the upper 99% confidence bound from the cells' own spread. It is treated as known, since
    a few cells could certify nothing if the test had to learn their spread as well.
    """
    from scipy.special import chdtri

    sizes = np.bincount(cells.arm)
    centres = np.bincount(cells.arm, cells.value) / sizes.clip(1)
    scatter = np.sum((cells.value - centres[cells.arm]) ** 2)
    freedom = len(cells.arm) - np.count_nonzero(sizes)
    sigma = float(np.sqrt(scatter / chdtri(freedom, 0.99)))
    if not MIN_MAGNITUDE <= sigma <= MAX_MAGNITUDE:
        raise NoProof("The cells' means vary too little or too much to estimate their spread.")
    return Gaussian(sigma)


def as_cells(
    case: Case, values: Codes, is_paired: bool, are_large: bool = False, any_look: bool = False
) -> list[AnyExperiment]:
    """Return the safe reading in which each arm's mean for each value counts as one result."""
    rows = replace(case.rows, value=case.means, weight=case.weights, stratum=None, row=None)
    cells = replace(rows, item=None).combined(values)
    family = family_of_cells(case.family)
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
    return [
        case.reread(
            Results.of(cells.arm, cells.value, item=names, weight=weights),
            family,
            any_look=any_look,
        )
    ]


def family_of_cells(family: _Family) -> _Family:
    """Return what is known of the mean of several results."""
    if isinstance(family, Quantile):
        return family
    return Bounded(*family._mean_range()) if family._is_bounded else Gaussian()


def units_in(values: Groups) -> Codes:
    """Return each row's code, treating each row with a blank label as a unit of its own."""
    labels, codes = values
    if "" not in labels:
        return codes
    is_blank = codes == next(place for place, label in enumerate(labels) if not label)
    return numbered(np.where(is_blank, len(labels) + np.arange(len(codes)), codes))


def ranks_of_numbers(values: Groups) -> Codes | None:
    """Return each row's rank, if the labels are numbers."""
    try:
        float(values[0][0])
        numbers = np.array(list(values[0]), float)
    except ValueError:
        return None
    return np.asarray(np.argsort(np.argsort(numbers))[values[1]])


def is_crossed(arms: Codes, values: Codes) -> bool:
    """Tell whether the table was laid out with rows for each arm and value, as for segments.

    The arms then have the same number of rows for each value, more exactly than by chance.
    """
    n_values, cells = values.max() + 1, numbered(values, arms)
    if n_values < 2 or shared_part(arms, values) <= 0.5:
        return False
    if cells.max() + 1 == len(cells):
        return True
    n_arms, totals = np.count_nonzero(np.bincount(arms)), np.bincount(values)
    # Pearson's statistic for equal shares, from the cells that have rows.
    statistic = n_arms * np.sum(np.bincount(cells) ** 2 / totals[of_cells(cells, values)])
    statistic -= len(cells)
    freedom = (n_arms - 1) * n_values
    return bool(statistic < 1e-6 or chi_square_tail(statistic, freedom, is_lower=True) < 0.001)


def segments_of(case: Case) -> list[Column]:
    """Return the columns that divide every arm into the same segments. Times are left out."""
    others = (column for column in case.source.columns if column.role is not Role.TIME)
    return [each for each in others if is_crossed(case.rows.arm, each.values().codes)]


def days_of(case: Case) -> Codes | None:
    """Return each row's period, or else its place among the times that the table has."""
    if case.rows.groups is not None:
        return case.rows.groups.codes
    times = [column.values().codes for column in case.columns_of(Role.TIME)]
    crossed = [codes for codes in times if is_crossed(case.rows.arm, codes)]
    return numbered(*(crossed or times)) if times else None
