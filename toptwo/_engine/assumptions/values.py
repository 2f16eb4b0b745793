"""Signs that values do not fit their family, or are not single results."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from toptwo._engine.data.batch import Batch
from toptwo._engine.data.summaries import Summaries
from toptwo._engine.families.base import _Family
from toptwo._engine.families.parametric import Poisson
from toptwo._engine.labels import Label
from toptwo._utils.spelling import BOUNDS, setting
from toptwo._utils.validation import Floats, first_failure, show

from .doubt import Doubt

_ENOUGH_FOR_TIES = 5  # values
_CLEAR_EXCESS = 2  # of a variance over its family's, which chance does not explain
_ENOUGH_FOR_SPREAD = 200  # results, or events for counts


def is_mostly_tied(n_commonest: float, n_values: float) -> bool:
    """Tell whether one value is the majority."""
    return n_values >= _ENOUGH_FOR_TIES and 2 * n_commonest > n_values


def commonest_count(values: Floats) -> int:
    """Return how many of the values equal their median, as any majority does, but for rounding."""
    if not len(values):
        return 0
    middle = np.partition(values, len(values) // 2)[len(values) // 2]
    return int(np.count_nonzero(np.abs(values - middle) <= 1e-9 * abs(middle)))


def ties(what: str, tied: Sequence[Label]) -> Doubt | None:
    """Return the doubt about normality, if these arms' results or differences are mostly equal."""
    if not tied:
        return None
    return Doubt(
        "ties",
        f"Most {what} the arms {show(list(tied))} are equal, which normal values are not. A few "
        "equal values count as no evidence, and with more there is no guarantee. Choose limits "
        f"for one result, and give {setting(bounds=BOUNDS, clip=True)}.",
    )


def circle(inside: Label, outside: Label) -> Doubt:
    """Return the doubt about an answer by wins, one of whose arms has lost to an arm outside."""
    return Doubt(
        "circle",
        f"The arms beat one another in a circle: {show(outside)} is out, yet it wins more items "
        f"than it loses against {show(inside)}. So they have no order. Compare each with a "
        "control, or compare their means.",
    ).withholding()


def means_as_results(batch: Batch) -> Doubt | None:
    """Doubt rows with repeats, if each of several arms has one, and a fraction has recurred."""
    arms, rewards, counts = (column[batch.counts > 0] for column in batch)
    one_each = 1 < len(arms) == len(np.unique(arms))
    if not (one_each and np.any((rewards != np.floor(rewards)) & (counts > 1))):
        return None
    return Doubt(
        "summaries",
        "Each arm has a single reward, and repeats says that every result was exactly that. "
        "If these are means or rates, there is no guarantee: use fit_summary instead.",
    )


def excess_spread(rows: Summaries, family: _Family, labels: Sequence[Label]) -> Doubt | None:
    """Doubt the arms' totals, if they vary far more than a one-parameter family allows."""
    means = np.zeros(len(labels))
    means[rows.arms] = rows.means
    if (expected := family._variances(means, labels)) is None:
        return None
    expected = expected[rows.arms]
    telling = rows.counts * (rows.means.clip(0, 1) if isinstance(family, Poisson) else 1)
    breach = np.isfinite(rows.variances) & (rows.variances > _CLEAR_EXCESS * expected)
    if (bad := first_failure(~(breach & (telling >= _ENOUGH_FOR_SPREAD)))) is None:
        return None
    return Doubt(
        "family",
        f"Arm {show(labels[rows.arms[bad]])} has a standard deviation of "
        f"{math.sqrt(rows.variances[bad]):.3g}, where {family!r} assumes "
        f"{math.sqrt(expected[bad]):.3g}. The family is wrong, so there is no guarantee.",
    )
