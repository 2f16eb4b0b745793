"""Checks that the results fit their family, and that each is a single result and not a mean."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from toptwo._data.groups import numbered, of_cells
from toptwo._model.families.bounded import Bernoulli, Bounded
from toptwo._model.families.parametric import Exponential, Gaussian, Poisson
from toptwo._utils.spelling import current_spelling, setting
from toptwo._utils.validation import show

from .case import Case, Sign
from .cells import segments_of
from .source import Role
from .variation import LEVEL, chi_square_tail

_MANY_REPEATS = 100
_LEAST_EXCESS = 1.2  # a variance up to this times the family's does a test no harm


def excess_spread(case: Case) -> Iterator[Sign]:
    """Test the variance that a Poisson, exponential or known-sigma family assumes."""
    family, rows, labels = case.family, case.rows, case.judged.labels
    if not case.are_independent or family._is_bounded:
        return
    means, counts = np.nan_to_num(case.comparer.means()), case.comparer.counts()
    if (assumed := family._variances(means, labels)) is None:
        return
    squares = (case.means - means[rows.arm]) ** 2 + rows.variances
    scatters = np.bincount(rows.arm, rows.count * squares, len(labels))
    arms = np.flatnonzero((counts > 1) & (assumed > 0) & np.isfinite(scatters))
    if not len(arms):
        return
    ratios, freedom = (scatters / (counts - 1) / assumed)[arms], counts[arms] - 1.0
    # The sample variance of Poisson or exponential results is noisier than that of normal ones.
    if isinstance(family, Poisson):
        freedom /= 1 + 0.5 / means[arms]
    elif isinstance(family, Exponential):
        freedom /= 4
    worst = int(np.argmax((ratios - 1) * np.sqrt(freedom)))
    tests = (
        (np.average(ratios, weights=freedom), freedom.sum(), LEVEL),
        (ratios[worst], freedom[worst], LEVEL / len(arms)),
    )
    if any(x > _LEAST_EXCESS and chi_square_tail(x * n, n) < level for x, n, level in tests):
        expected = np.sqrt(assumed[arm := arms[worst]])
        yield Sign(
            "family",
            f"Arm {show(labels[arm])} has a standard deviation of "
            f"{expected * np.sqrt(ratios[worst]):.3g}, where {family!r} assumes {expected:.3g}.",
            f"Give {setting(family='gaussian')}, or bounds.",
            "With the results taken as normal, of any variance",
            lambda: [case.reread(rows, Gaussian())] if np.isfinite(scatters).all() else [],
        )


def means_as_results(case: Case) -> Iterator[Sign]:
    """Yield a sign if values that were given with `repeats` look like means.

    True repeated results take the same few values in every arm. A mean is usually a fraction that
    no other arm has.
    """
    family, rows = case.family, case.rows
    if (
        not case.source.has_repeats
        or isinstance(family, Bernoulli | Poisson)
        or case.rows.item is not None
    ):
        return
    low, high = family._mean_range()
    values = np.unique(case.means, return_inverse=True)[1]
    series = rows.arm if case.rows.groups is None else numbered(rows.arm, case.rows.groups[1])
    for column in *case.columns_of(Role.TIME), *segments_of(case):
        codes = column.values().codes
        if numbered(codes, values).max() > codes.max():  # otherwise it only names each result
            series = numbered(series, codes)
    is_alone = np.bincount(series, rows.count > 0)[series] == 1
    is_own = np.bincount(of_cells(numbered(values, rows.arm), values))[values] == 1
    is_fraction, is_many = case.means % 1 > 0, rows.count >= _MANY_REPEATS
    is_odd = (is_alone & (is_fraction | is_many)) | (is_own & is_fraction & is_many)
    is_odd &= (rows.count > 1) & (low < case.means) & (case.means < high)
    if 2 * rows.count[is_odd].sum() <= rows.count.sum() or np.ptp(rows.arm) == 0:
        return
    unknown = np.full(len(rows), np.inf)
    means = replace(rows, value=case.means, variance=unknown, weight=None, covariate=None)
    yield Sign(
        "summaries",
        "The repeats say that many results were exactly alike, but the values look like means or "
        "rates.",
        f"Give them as summaries, with {current_spelling().for_means()}.",
        "With each row as a mean",
        (lambda: [case.reread(means, family._unclipped())]) if family._is_parametric else None,
    )


def ties(case: Case) -> Iterator[Sign]:
    """Turn the experiment's own doubt about mostly equal results into a sign.

    Such results are not normal, so the safe reading uses bounds instead.
    """
    if (doubt := case.comparer.tie_doubt(case.judged.reference())) is None:
        return
    low, high = float(case.means.min()), float(case.means.max())
    yield Sign(
        "ties",
        doubt.problem,
        doubt.remedy,
        "With the least and the greatest result taken as bounds",
        lambda: [case.reread(case.rows, Bounded(low, high))] if high - low > 1e-305 else [],
    )
