"""Each arm's best and worst possible rank. docs/stopping.rst has the method."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from toptwo._experiment.experiment import AnyExperiment
from toptwo._utils.validation import Floats

from .bounds import widest

# The average number of tests for each arm. Skipping a pair is safe, as it only widens a range.
_TESTS_AN_ARM = 14
# With many arms, an arm's tests begin this many places above the best arm that has been beaten so
# far.
_LEAP = 3


def rank_intervals(experiment: AnyExperiment) -> NDArray[np.int64]:
    """Return each arm's range of ranks, which holds under every safe reading.

    If a doubt has no safe reading, every arm may have any rank.
    """
    found = widest(experiment, _ranges)
    return np.where(np.isnan(found), [1, len(found)], found).astype(np.int64)


def _ranges(experiment: AnyExperiment) -> Floats:
    settings, found, n_arms = experiment.settings, experiment.findings(), len(experiment.labels)
    most_arms, arms = settings.most_arms, np.arange(n_arms)
    # Only claims that agree with this order are tested, so none can contradict the verdict.
    merits = np.nan_to_num(experiment.comparer.merits(), nan=-np.inf, neginf=-np.inf)
    keys = [np.argsort(experiment.ranking()), -merits]
    limits = np.tile([1, n_arms], (n_arms, 1))
    if settings.rule.proven and not experiment.comparer.retired:
        is_in, is_out = (
            np.isin(arms, experiment.comparer.goal.accepted()),
            ~np.isin(arms, found.candidates),
        )
        limits = settings.question._rank_limits(is_in, is_out, settings.epsilon)
    order = np.lexsort([*keys, limits.sum(axis=1)])
    if most_arms > experiment.comparer.most_arms_ranked_in_pairs:
        above, below = _apart_by_intervals(experiment.intervals()[order] * settings.sign)
    else:
        test, places = (
            experiment.comparer.ranks_test(max(most_arms * (most_arms - 1), 1)),
            order.tolist(),
        )
        is_seen = (experiment.comparer.counts()[order] > 0).tolist()
        above, below = _apart_in_pairs(lambda i, j: test(places[i], places[j]), is_seen)
    best = np.minimum(np.maximum(1 + above, limits[order, 0]), arms + 1)
    worst = np.maximum(np.minimum(n_arms - below, limits[order, 1]), arms + 1)
    return np.column_stack([best, worst])[np.argsort(order)].astype(float)


def _apart_by_intervals(intervals: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return how many arms' intervals are wholly above each one's, and how many wholly below."""
    low, high = np.sort(np.where(np.isnan(intervals), [-np.inf, np.inf], intervals)).T
    n_not_above = np.asarray(np.searchsorted(np.sort(low), high, "right"))
    return len(low) - n_not_above, np.asarray(np.searchsorted(np.sort(high), low))


def _apart_in_pairs(
    beats: Callable[[int, int], bool], is_seen: Sequence[bool]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return how many arms are shown to be above each arm, and how many below, by testing pairs.

    The arms must be numbered in their apparent order, best first.
    """
    n_arms = len(is_seen)
    is_above = np.zeros((n_arms, n_arms), bool)
    nearest, n_spare = n_arms, 4 * _TESTS_AN_ARM
    for arm in reversed(range(n_arms)):
        n_spare += _TESTS_AN_ARM
        start = nearest - _LEAP if n_arms > 2 * _TESTS_AN_ARM + 1 else 0
        for other in range(max(arm + 1, start), n_arms) if is_seen[arm] else ():
            if n_spare and is_seen[other] and not is_above[arm, other]:
                n_spare -= 1
                if beats(arm, other):
                    is_above[arm] |= is_above[other]
                    is_above[arm, other], nearest = True, min(nearest, other)
    return is_above.sum(axis=0), is_above.sum(axis=1)
