"""Estimates that allow for which items or periods each arm met."""

from __future__ import annotations

import numpy as np

from toptwo._utils.validation import Floats

from .groups import Codes, numbered, of_cells
from .results import Results


def _groups_of(rows: Results) -> Codes:
    assert rows.groups is not None
    return rows.groups.codes


def weighted_means(rows: Results, n_arms: int) -> Floats:
    """Return each arm's own mean, with the counts as weights, or NaN."""
    with np.errstate(invalid="ignore"):
        totals = np.bincount(rows.arm, rows.count * rows.value, n_arms)
        return np.asarray(totals / rows.counts_by_arm(n_arms))


def adjusted_means(rows: Results, n_arms: int, by_size: bool = False) -> Floats:
    """Fit arm + group by weighted least squares, and return each arm at the average group.

    There is one row for each arm and group that met. With `by_size`, groups are averaged in
    proportion to their results. An arm with no chain of shared groups to most others gets NaN.
    """
    estimates, groups = np.full(n_arms, np.nan), _groups_of(rows)
    if not len(groups):
        return estimates
    arm_codes, codes = numbered(rows.arm), numbered(groups)
    arms, sizes = of_cells(arm_codes, rows.arm), np.bincount(codes, rows.count)
    if len(groups) == len(arms) * len(sizes) and np.ptp(rows.count) == 0:
        estimates[arms] = np.bincount(arm_codes, rows.value) / len(sizes)
        return estimates

    from scipy import sparse
    from scipy.sparse.csgraph import connected_components
    from scipy.sparse.linalg import lsqr

    n_rows, n_unknowns = len(codes), len(arms) + len(sizes)
    places = np.append(arm_codes, len(arms) + codes).astype(np.int32)
    ends = places[:n_rows], places[n_rows:]
    links = sparse.coo_matrix((np.ones(n_rows), ends), (n_unknowns, n_unknowns))
    islands = connected_components(links, directed=False)[1]
    # The island with the most arms, and among those, the most results.
    weights = np.bincount(islands[arm_codes], rows.count) / (2 * rows.count.sum())
    is_linked = islands == np.argmax(np.bincount(islands[: len(arms)]) + weights)

    # Columns of length 1 make the iterations converge quickly.
    roots, lengths = np.sqrt(rows.count), np.sqrt(np.bincount(places, np.tile(rows.count, 2)))
    entries = np.tile(roots, 2) / lengths[places], (np.tile(np.arange(n_rows), 2), places)
    centre, spread = rows.value.mean(), np.ptp(rows.value) or 1.0
    found = lsqr(
        sparse.csr_matrix(entries), roots * (rows.value - centre) / spread,
        atol=1e-14, btol=1e-14, conlim=0, iter_lim=20 * len(arms) + 200,
    )[0] / lengths  # fmt: skip
    arm_effects, group_effects = np.split(found, [len(arms)])
    usual = np.average(group_effects, weights=is_linked[len(arms) :] * (sizes if by_size else 1))
    fitted = _without_noise(centre + spread * (arm_effects + usual), rows.value)
    estimates[arms] = np.where(is_linked[: len(arms)], fitted, np.nan)
    return estimates


def adjusted_means_of_table(counts: Floats, means: Floats) -> Floats:
    """Do the same by size, for arrays (groups, arms) in which some group has every arm."""
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    within = means - (shares * means).sum(axis=1, keepdims=True)
    totals = counts.sum(axis=0)
    # The normal equations, with the arms' effects held to a weighted mean of 0.
    matrix = np.diag(totals) - counts.T @ shares + np.outer(totals, totals) / totals.sum()
    effects = np.linalg.solve(matrix, (counts * within).sum(axis=0))
    return _without_noise(effects + (counts * means).sum() / totals.sum(), means)


def _without_noise(fitted: Floats, results: Floats) -> Floats:
    # A report would print the rounding error of a 0, and give a gain as a percentage of it.
    return np.where(np.abs(fitted) < 1e-12 * np.abs(results).max(), 0.0, fitted)


def adjusted_medians(rows: Results, n_arms: int) -> Floats:
    """Return each arm's median, moved by how its groups differ from all of them."""
    linked, groups = adjusted_means(rows, n_arms), _groups_of(rows)
    order = np.lexsort([rows.value, rows.arm])
    sizes = np.bincount(rows.arm, minlength=n_arms)
    columns = np.split(order, np.cumsum(sizes)[:-1])
    medians = np.array([_median(rows.value[each]) for each in columns])
    fullest = columns[int(np.argmax(np.where(np.isnan(linked), -1, sizes)))]
    for arm in np.flatnonzero((sizes > 0) & (sizes < len(fullest))):
        shared = rows.value[fullest[np.isin(groups[fullest], groups[columns[arm]])]]
        medians[arm] += _median(rows.value[fullest]) - _median(shared) if len(shared) else 0
    return np.where(np.isnan(linked), np.nan, medians)


def _median(increasing: Floats) -> float:
    return float(increasing[(len(increasing) - 1) // 2]) if len(increasing) else np.nan
