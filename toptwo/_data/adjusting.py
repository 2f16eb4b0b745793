"""Estimates that allow for the items or periods in which each arm was tried."""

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
    """Return each arm's mean as it would be in an average item or period.

    A group is an item or a period, and there is one row for each arm in each group that it was
    tried in. The model is an arm's effect plus a group's effect, fitted by weighted least squares.
    With `by_size`, groups are averaged in proportion to their numbers of results.

    Two arms are linked if they share a group, directly or through other arms. Only the largest set
    of linked arms can be compared, so every other arm gets NaN.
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
    # An island is a set of linked arms and groups. Keep the island with the most arms, and if there
    # is a tie, the one with the most results.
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
    """Return what `adjusted_means` does with `by_size`, for arrays of shape (groups, arms).

    At least one group must have every arm.
    """
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    within = means - (shares * means).sum(axis=1, keepdims=True)
    totals = counts.sum(axis=0)
    # The normal equations, with the arms' effects held to a weighted mean of 0.
    matrix = np.diag(totals) - counts.T @ shares + np.outer(totals, totals) / totals.sum()
    effects = np.linalg.solve(matrix, (counts * within).sum(axis=0))
    return _without_noise(effects + (counts * means).sum() / totals.sum(), means)


def _without_noise(fitted: Floats, results: Floats) -> Floats:
    # Set a mean that is 0 but for rounding to exactly 0. Otherwise a report would print the
    # rounding error, and give a lift as a percentage of it.
    return np.where(np.abs(fitted) < 1e-12 * np.abs(results).max(), 0.0, fitted)


def adjusted_medians(rows: Results, n_arms: int) -> Floats:
    """Return each arm's median, adjusted for the items or periods that the arm lacks.

    The arm with the most rows is the reference. An arm with fewer rows is moved by the difference
    between the reference's median over all its groups and its median over the groups that both
    have.
    """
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
