"""Tests of whether results, or shares, differ between cells by more than chance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from toptwo._data.groups import ALL, Codes, Selection, numbered, of_cells
from toptwo._model.families.quantile import Quantile
from toptwo._utils.validation import Floats

from .case import Case

LEVEL = 1e-3  # how often a test raises a sign on sound data
# Results are clipped at this many standard deviations, so that a long tail raises no sign.
_MOST_DEVIATIONS = 5
_ENOUGH_FOR_A_SPREAD = 30  # results


def chi_square_tail(statistic: float, freedom: float, is_lower: bool = False) -> float:
    """Return the chance that a chi-square is this large, or with `is_lower`, this small.

    It returns 0.5 for any value that is far from significant.
    """
    if not (freedom > 0 and np.isfinite(statistic)):
        return 1.0
    if statistic >= freedom if is_lower else statistic <= freedom + 1.5 * freedom**0.5:
        return 0.5  # clearly not significant, so most runs need not import SciPy
    from scipy.special import chdtr, chdtrc

    return float((chdtr if is_lower else chdtrc)(freedom, statistic))


def shared_part(arms: Codes, values: Codes) -> float:
    """Return the share of the rows whose value is in several arms."""
    n_arms = np.bincount(of_cells(numbered(values, arms), values))
    return float(np.mean(n_arms[values] > 1))


def chance_of_shares(
    first: Codes, second: Codes, counts: Floats | None, given: Codes | None = None
) -> float:
    """Return the p-value of a G-test that two ways of sorting some counts are independent.

    With `given`, the test is within each of its values.
    """
    if given is None:
        return chi_square_tail(*_dependence(first, second, counts))
    finer = _dependence(first, numbered(given, second), counts)
    return chi_square_tail(*np.subtract(finer, _dependence(first, given, counts)))


def _dependence(first: Codes, second: Codes, counts: Floats | None) -> tuple[float, float]:
    """Return the statistic and its degrees of freedom."""
    cells = numbered(first, second)
    sizes = np.bincount(cells, counts).astype(float)
    first, second = of_cells(cells, first), of_cells(cells, second)
    rows, columns, total = np.bincount(first, sizes), np.bincount(second, sizes), sizes.sum()
    statistic = 2 * np.nansum(sizes * np.log(sizes * total / (rows[first] * columns[second])))
    if not (freedom := float((np.count_nonzero(rows) - 1) * (np.count_nonzero(columns) - 1))):
        return 0.0, 0.0
    # Williams' correction, for small cells.
    spreads = [total * np.sum(1 / each[each > 0]) - 1 for each in (rows, columns)]
    return statistic / (1 + np.prod(spreads) / (6 * total * freedom)), freedom


class Residuals(NamedTuple):
    """Results minus their stratum's mean, divided by its standard deviation.

    A row may stand for several results, so it has their count, sum and sum of squares.
    """

    strata: Codes
    counts: Floats
    sums: Floats
    squares: Floats
    skew: float

    @classmethod
    def of(cls, strata: Codes, counts: Floats, means: Floats, variances: Floats) -> Residuals:
        """Return the residuals of rows that have these counts, means and variances."""
        sizes = np.bincount(strata, counts).clip(1)
        means = means / (scale := np.abs(means).max(initial=0) or 1.0)
        variances = variances / scale / scale
        for limit in _MOST_DEVIATIONS, np.inf:
            means = means - (np.bincount(strata, counts * means) / sizes)[strata]
            spreads = np.bincount(strata, counts * (variances + means**2)) / sizes
            spreads = np.where(spreads > 1e-24, spreads, np.inf)[strata]
            means, variances = (means / np.sqrt(spreads)).clip(-limit, limit), variances / spreads
        cubes = np.bincount(strata, counts * means * (means**2 + 3 * variances)) / sizes
        skew = np.sqrt(np.average(cubes**2, weights=sizes))
        return cls(strata, counts, counts * means, counts * (variances + means**2), skew)


def variances_of(case: Case) -> Floats:
    """Return each summary row's variance, or the most that its family allows."""
    rows, (low, high), (x, c) = case.rows, case.family._mean_range(), case.mix
    if rows.covariate_variance is not None and rows.covariance is not None:
        parts = x * x * rows.variances + c * c * rows.covariate_variance
        return np.asarray(parts + 2 * x * c * rows.covariance).clip(0)
    means = np.nan_to_num(case.comparer.means())
    if case.family._is_bounded:
        most = (case.means - low) * (high - case.means)
    elif (assumed := case.family._variances(means, case.judged.labels)) is not None:
        most = np.where(rows.count > 1, assumed[rows.arm], 0)
    else:
        most = np.zeros(len(rows.arm))
    known = np.isfinite(rows.variances)
    return np.where(known, rows.variances, most.clip(0)) + rows.count * rows.roundings**2


def residuals_of(case: Case, rows: Selection = ALL, strata: Codes | None = None) -> Residuals:
    """Return these rows' residuals within their arms, or other strata."""
    strata = case.rows.arm[rows] if strata is None else strata
    counts, means = case.rows.count[rows], case.linear[rows]
    if isinstance(case.family, Quantile):  # only the side of its arm's quantile matters
        means = sides(means, case.comparer.estimates()[case.rows.arm[rows]])
    if not case.rows.are_summaries:
        return Residuals.of(strata, counts, means, np.zeros(1))
    found = Residuals.of(strata, counts, means, variances_of(case)[rows])
    if not case.family._is_bounded:
        return found
    low, high = case.family._mean_range()  # the skew within a row is at most that of a coin
    rate = (counts @ case.means[rows] / counts.sum() - low) / (high - low)
    return found._replace(skew=float(np.nan_to_num(abs(1 - 2 * rate) / np.sqrt(rate - rate**2))))


def summed_residuals(case: Case, cells: Codes, strata: Codes) -> Residuals:
    """Return every row's residual, summed up by cell. `strata` has an entry for each cell.

    That is several times quicker than `residuals_of`. The skew, and the limit on one result's
    influence, come from the sample.
    """
    values = case.linear
    if isinstance(case.family, Quantile):
        values = sides(values, case.comparer.estimates()[case.rows.arm])
    scale = np.abs(some := values[case.sample]).max() or 1.0
    centre, limit = np.mean(some / scale), _MOST_DEVIATIONS * np.std(some / scale) or np.inf
    values = values / scale
    values -= centre
    np.clip(values, -limit, limit, out=values)
    counts = np.bincount(cells).astype(float)
    means = np.bincount(cells, values) / counts
    variances = np.bincount(cells, np.square(values, out=values)) / counts - means**2
    found = Residuals.of(strata, counts, means, variances.clip(0))
    return found._replace(skew=residuals_of(case, case.sample).skew)


def sides(results: Floats, quantiles: Floats | float) -> Floats:
    """Return -1, 0 or 1 for a result below, at or above its quantile."""
    return np.nan_to_num(np.sign(results - quantiles))


def chance_of_variation(residuals: Residuals, cells: Codes, shared: Codes | None = None) -> float:
    """Return a p-value for the hypothesis that results in one cell are no more alike than others.

    Cells with the same value of `shared` may have a common effect, such as that of a day. The
    statistic adds up products of two results, so its mean is 0 whatever their distribution. Its
    tail is approximated by a chi-square with the same variance and at least as much skew.
    """
    n, sums, squares = (np.bincount(cells, each).astype(float) for each in residuals[1:4])
    strata = of_cells(cells, residuals.strata)
    groups = np.arange(len(n)) if shared is None else of_cells(cells, shared)
    total, group_sums, group_squares = (np.bincount(groups, each) for each in (n, sums, squares))
    is_shared = np.bincount(groups, n > 0) > 1
    across = is_shared / total.clip(1)  # a pair from two cells has minus this weight
    within = 1 / n.clip(1) - across[groups]  # a pair from one cell has this weight
    terms = np.bincount(groups, (sums**2 - squares) / n.clip(1)).astype(float)
    terms -= across * (group_sums**2 - group_squares)
    # A busy day is a noisy one for every arm.
    terms /= np.where(total >= _ENOUGH_FOR_A_SPREAD, (group_squares * across).clip(1), 1)
    pairs, other_pairs = n * (n - 1), total**2 - np.bincount(groups, n**2)
    centring = np.sum(pairs * within / np.bincount(strata, n).clip(1)[strata])
    second, third = (pairs @ within**power + other_pairs @ across**power for power in (2, 3))
    if not second > 0:
        return 1.0
    scale = 1 + residuals.skew**2 * third / (2 * second)
    freedom = second / scale**2
    return chi_square_tail((terms.sum() + centring) / scale + freedom, freedom)
