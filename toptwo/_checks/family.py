"""Whether the results fit their family, and each is a single result."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from toptwo._designs.doubts import remedy_for_ties
from toptwo._model.families.bounded import Bernoulli, Bounded
from toptwo._model.families.parametric import Exponential, Gaussian, Poisson
from toptwo._model.summaries import Summaries
from toptwo._utils.spelling import current_spelling, setting
from toptwo._utils.validation import show

from .log import Log, Role, Sign
from .variation import LEVEL, chi_square_tail, numbered, of_cells

_MANY_REPEATS = 100
_LEAST_EXCESS = 1.2  # of a variance over its family's: less does a test no harm


def excess_spread(log: Log) -> Iterator[Sign]:
    """Test the variance that a Poisson, exponential or known-sigma family assumes."""
    family, rows, labels = log.family, log.rows, log.judged.labels
    if log.design != "draws" or family._is_bounded:
        return
    means, counts = np.nan_to_num(log.judged.means()), log.judged.counts()
    if (assumed := family._variances(means, labels)) is None:
        return
    squares = (log.means - means[rows.arms]) ** 2
    if isinstance(rows, Summaries):
        squares += rows.variances
    scatters = np.bincount(rows.arms, rows.counts * squares, len(labels))
    arms = np.flatnonzero((counts > 1) & (assumed > 0) & np.isfinite(scatters))
    if not len(arms):
        return
    ratios, freedom = (scatters / (counts - 1) / assumed)[arms], counts[arms] - 1.0
    if isinstance(family, Poisson):  # these two have longer tails than a normal variance has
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
            "As normal results of any variance",
            lambda: [log.again(family=Gaussian())],
        )


def means_as_results(log: Log) -> Iterator[Sign]:
    """Doubt repeats of a value that no other arm has. The results of a true tally recur."""
    family, rows = log.family, log.rows
    if not log.has_repeats or isinstance(family, Bernoulli | Poisson) or log.design == "log":
        return
    low, high = family._mean_range()
    values = np.unique(log.means, return_inverse=True)[1]
    series = rows.arms if log.groups is None else numbered(rows.arms, log.groups[1])
    for column in log.columns_of(Role.TIME, Role.SEGMENT):
        series = numbered(series, column.values()[1])
    is_alone = np.bincount(series, rows.counts > 0)[series] == 1
    is_own = np.bincount(of_cells(numbered(values, rows.arms), values))[values] == 1
    is_fraction, is_many = log.means % 1 > 0, rows.counts >= _MANY_REPEATS
    is_odd = (is_alone & (is_fraction | is_many)) | (is_own & is_fraction & is_many)
    is_odd &= (rows.counts > 1) & (low < log.means) & (log.means < high)
    if 2 * rows.counts[is_odd].sum() <= rows.counts.sum() or np.ptp(rows.arms) == 0:
        return
    unknown = np.full(len(values), np.inf)
    means = Summaries(rows.arms.astype(np.intp), rows.counts, log.means, 0 * rows.counts, unknown)
    yield Sign(
        "summaries",
        "The repeats say that many results were exactly alike, but the values look like means or "
        "rates.",
        f"Give them as summaries, with {current_spelling().for_means()}.",
        "With each row as a mean",
        (lambda: [log.reread(means, log.groups, log.design, family._unclipped())])
        if family._is_parametric
        else None,
    )


def ties(log: Log) -> Iterator[Sign]:
    """Take up the experiment's own doubt that its results, being mostly equal, are not normal."""
    if not log.family._is_scale_free or (doubt := log.judged.tie_doubt()) is None:
        return
    low, high = float(log.means.min()), float(log.means.max())
    yield Sign(
        "ties",
        doubt.message.removesuffix(f" {remedy_for_ties()}"),
        remedy_for_ties(),
        "With bounds at the least and the greatest result",
        lambda: [log.again(family=Bounded(low, high))],
    )
