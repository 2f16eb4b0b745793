"""Checks that results which are near one another in an arm's rows are independent."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from toptwo._core.numerics.grouping import moments_of_stretches, split_by_arm
from toptwo._data.groups import Codes, Groups, numbered
from toptwo._data.results import Results
from toptwo._experiment.experiment import AnyExperiment
from toptwo._model.families.quantile import Quantile
from toptwo._utils.spelling import COLUMN, setting
from toptwo._utils.validation import Floats

from .case import Case, Sign
from .cells import family_of_means, ranks_of_numbers
from .source import Role
from .variation import LEVEL, Residuals, chance_of_variation, shared_part, sides

_FINEST, _STRETCHES = 48, (6, 12, 48)  # numbers of stretches into which an arm's rows are cut
_MOST_ARMS_IN_ORDER = 100  # only the arms with the most rows are tested, to save time


def rows_in_order(case: Case) -> Iterator[Sign]:
    """Cut each arm's rows into stretches, and test whether a stretch's results are alike."""
    if case.source.is_in_order and not case.source.is_timed_in_blocks and case.are_independent:
        for each in case.with_adjustments():
            yield from _stretches(each)


def _stretches(case: Case) -> Iterator[Sign]:
    counts = case.comparer.counts()
    arms = [a for a in np.argsort(-counts)[:_MOST_ARMS_IN_ORDER] if counts[a] >= 2 * _STRETCHES[0]]
    if not arms:
        return
    columns = split_by_arm(case.rows.arm, case.linear, case.n_arms)
    parts, estimates = [], case.comparer.estimates()
    for arm in arms:
        is_quantile = isinstance(case.family, Quantile)
        results = sides(columns[arm], estimates[arm]) if is_quantile else columns[arm]
        parts.append(moments_of_stretches(results, _FINEST))
    sizes, means, variances, skews = np.concatenate(parts, axis=1)
    strata, places = np.divmod(np.arange(len(sizes)), _FINEST)
    residuals = Residuals.of(strata, sizes, means, variances)._replace(skew=skews.mean())
    scales = []
    for n_stretches in _STRETCHES:
        shared = places * n_stretches // _FINEST
        if chance_of_variation(residuals, numbered(strata, shared), shared) < LEVEL:
            scales.append(min(n_stretches, _STRETCHES[1]))
    if not scales or _is_sorted(case):
        return
    yield Sign(
        "repeated_units",
        "Results that are near one another in an arm's rows are more alike than independent "
        "results would be, as those of one run or one user are.",
        f"Add a column that names each run or user, and give {setting(unit=COLUMN)}.",
        f"With each arm's rows cut into {min(scales)} stretches that each count as one result",
        lambda: [_as_stretches(case, columns, n) for n in sorted(set(scales))],
    )


def _edges(n_rows: int, n_stretches: int) -> Codes:
    return np.arange(n_stretches + 1) * n_rows // n_stretches


def _as_stretches(case: Case, columns: list[Floats], n_stretches: int) -> AnyExperiment:
    own, arms, results = case.family, [], []
    for arm, column in enumerate(columns):
        for stretch in filter(len, np.split(column, _edges(len(column), n_stretches)[1:-1])):
            arms.append(arm)
            results.append(
                np.quantile(stretch, own.q) if isinstance(own, Quantile) else stretch.mean()
            )
    means = Results.of(arms, results)
    family = Quantile(0.5) if isinstance(own, Quantile) else family_of_means(means)
    return case.reread(means, family)


def _is_sorted(case: Case) -> bool:
    """Tell whether each arm's rows, in each file, are sorted by some column or by result."""
    series = (
        case.rows.arm
        if case.source.files is None
        else numbered(case.rows.arm, case.source.files[1])
    )
    order = np.argsort(series, kind="stable")
    is_step = np.diff(series[order]) == 0

    def is_monotone(numbers: Codes) -> bool:
        steps = np.diff(numbers[order])[is_step]
        return bool(np.any(steps > 0) != np.any(steps < 0))

    def is_grouped(codes: Codes) -> bool:
        n_changes = np.count_nonzero(np.diff(codes[order])[is_step])
        n_runs = n_changes + np.count_nonzero(~is_step) + 1
        is_once = 2 * n_runs <= len(codes) and numbered(series, codes).max() + 1 == n_runs
        return bool(n_changes and is_once)

    if is_monotone(case.means) or is_grouped(np.unique(case.means, return_inverse=True)[1]):
        return True
    for column in case.source.columns:
        labels, codes = values = column.values()
        if is_grouped(codes):
            return True
        if column.role is Role.TIME:
            # Arms that ran side by side may drift together, which has a check of its own.
            times = column.spans()
            are_shared = times and shared_part(case.rows.arm, times[0].codes) > 0.5
            if times and are_shared and (is_monotone(times[0].codes) or is_grouped(times[0].codes)):
                return True
        elif not _numbers_the_rows(values):
            ranks = ranks_of_numbers(Groups([each or "nan" for each in labels], codes))
            if ranks is not None and is_monotone(ranks):
                return True
    return False


def _numbers_the_rows(values: Groups) -> bool:
    """Tell whether each row has a whole number of its own, which explains no result."""
    return len(values.labels) == len(values.codes) and all(map(str.isdecimal, values.labels[:20]))
