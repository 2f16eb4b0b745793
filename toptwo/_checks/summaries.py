"""The checks on rows that each stand for many results: their spread, and whether they overlap."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import combinations

import numpy as np

from toptwo._data.groups import Codes, Groups, numbered
from toptwo._experiment.experiment import AnyExperiment
from toptwo._utils.spelling import COLUMN, option, setting
from toptwo._utils.text import listed
from toptwo._utils.validation import Floats, show

from .case import Case, Sign
from .cells import LARGE_CELL, as_cells, days_of, segments_of
from .source import Role
from .variation import LEVEL, chance_of_variation, chi_square_tail, residuals_of, shared_part

_LEAST_DAYS = 6  # the fewest days from which to judge how much the days vary
_LEAST_COUNT = 30  # equal counts below this are more likely to be by design
_MOST_GROUPS = 50  # a column with more values than this is not tested for overlap
_MOST_SEARCHED = 15  # with up to this many groups, every subset of them is tried
_PASSES = 10  # taking out each effect in turn this often comes close to least squares
_NEARLY_EQUAL = 0.002  # counts may differ by this share, since a metric may lack a few units


def rows_vary(case: Case) -> Iterator[Sign]:
    """Test whether summary rows vary more than chance allows, given their segments and days."""
    rows = case.rows
    if not rows.are_summaries:
        return
    segments = numbered(0 * rows.arm, *(column.values().codes for column in segments_of(case)))
    strata, days = numbered(rows.arm, segments), days_of(case)
    sizes, shared = np.bincount(strata), None
    if days is not None:
        shared = numbered(segments, days)
    elif np.ptp(sizes) == 0:  # the arms' rows may be the same days, in order
        shared = numbered(segments, _places_in(strata))
    if not len(kept := np.flatnonzero((sizes[strata] > 1) & (rows.count > 0))):
        return
    residuals, cells = residuals_of(case, kept, strata[kept]), np.arange(len(kept))
    if chance_of_variation(residuals, cells, None if shared is None else shared[kept]) >= LEVEL:
        return
    is_paired = days is not None and shared_part(rows.arm, days) > 0.5
    are_large = bool(rows.count.mean() >= LARGE_CELL)
    values = days if days is not None and is_paired else np.arange(len(strata))
    if is_paired and values.max() + 1 < _LEAST_DAYS:
        return
    yield Sign(
        "repeated_units",
        "The rows vary more than they would if their results were independent, as happens when "
        "one user gives many results.",
        f"Give a row for each user, and name their column with {setting(unit=COLUMN)}.",
        f"With each {'day' if is_paired else 'row'} as one result",
        partial(as_cells, case, values, is_paired and rows.period is None, are_large),
    )


def _places_in(cells: Codes) -> Codes:
    """Return each row's place among the rows of its cell."""
    sizes = np.bincount(cells)
    return np.asarray(
        np.argsort(np.argsort(cells, kind="stable")) - (sizes.cumsum() - sizes)[cells]
    )


def standard_errors(case: Case) -> Iterator[Sign]:
    """Test whether the standard deviations are those of the means, and not of single results."""
    rows = case.rows
    if not case.source.has_sds:
        return
    kept = np.flatnonzero((rows.count >= _LEAST_COUNT) & np.isfinite(rows.variances))
    means, variances, counts = rows.value[kept], rows.variances[kept], rows.count[kept]
    if len(kept) < 2 or not variances.all():
        return
    # A rate may be written as a share or in percent. Scores often come near the second by chance.
    is_of_a_rate = any(
        np.all(np.abs(variances * counts / (means * (whole - means)) - 1) < slack)
        for whole, slack in ((1, 0.2), (100, 0.05))
    )
    segments = (column.values().codes[kept] for column in segments_of(case))
    strata = numbered(rows.arm[kept], *segments)
    effects, residuals = [strata], means
    if (days := days_of(case)) is not None and shared_part(rows.arm, days) > 0.5:
        effects.append(numbered(days[kept]))  # a day may move all the arms together
    for codes in effects * _PASSES:
        centres = np.bincount(codes, residuals / variances) / np.bincount(codes, 1 / variances)
        residuals = residuals - centres[codes]
    freedom = len(kept) - 1 - sum(int(codes.max()) for codes in effects)
    scatter = np.sum(residuals**2 / variances)
    # If the column were the sd of single results, this scatter would be smaller by a factor of the
    # count.
    is_of_means = freedom >= 2 and max(0.2, 10 / counts.min()) < scatter / freedom < 5
    if is_of_a_rate or is_of_means:
        yield Sign(
            "standard_error",
            f"The column given as {option('sd')} looks like a standard error: the spread of each "
            "mean, and not that of single results.",
            "Multiply it by the square root of the count. If you give bounds, you may leave it "
            "out instead.",
            "With that column read as a standard error",
            lambda: [case.reread(replace(rows, variance=rows.variances * rows.count.clip(1)))],
        )


def overlapping_rows(case: Case) -> Iterator[Sign]:
    """Test whether groups of rows count the same units again, going by their counts."""
    if case.rows.item is not None or case.source.has_units:
        return
    totals = cache(partial(case.rows.counts_by_arm, case.n_arms))
    is_typed = case.rows.are_summaries and not case.source.is_tally
    for tallied, column in case.tallies(*(role for role in Role if role is not Role.TIME)):
        n_values = column.values(tallied.sample).codes.max() + 1
        # Single rows can only agree exactly, so most columns need no more than this look.
        may_agree = 1 < n_values <= _MOST_GROUPS and (is_typed or not np.any(totals() % n_values))
        if may_agree and (sign := _overlap(tallied, column.values(), column.name, is_typed)):
            yield sign
            return
    if is_typed:
        days = days_of(case)
        places = _places_in(numbered(case.rows.arm, case.rows.arm if days is None else days))
        names = [f"row {place + 1}" for place in range(min(places.max() + 1, _MOST_GROUPS + 1))]
        if 1 < len(names) <= _MOST_GROUPS:
            yield from filter(None, [_overlap(case, Groups(names, places), None, True)])


def _overlap(case: Case, groups: Groups, name: str | None, may_have_total: bool) -> Sign | None:
    labels, codes = groups
    if len(labels) > _MOST_GROUPS:
        return None
    cells = codes.astype(np.intp) * case.n_arms + case.rows.arm
    table = np.bincount(cells, case.rows.count, len(labels) * case.n_arms).reshape(len(labels), -1)
    counts = table[:, table.any(axis=0)].astype(float)
    if _is_a_quota(counts):
        return None
    if _agree(counts):
        which = "Each arm's rows" if name is None else f"In each arm, the values of {show(name)}"
        remedy = "Keep one row for each arm."
        if name is not None:
            one = setting(where={name: labels[0]})
            remedy = f"Choose one, as with {one}, or judge each with {setting(by=name)}."
        return Sign(
            "overlap",
            f"{which} have the same count, so they seem to be about the same units.",
            remedy,
            "With each of them judged alone",
            partial(_each_alone, case, codes, range(len(labels))),
        )
    whole = int(counts.sum(axis=1).argmax())
    if not (may_have_total and (parts := _parts_of(counts, whole))):
        return None
    return Sign(
        "overlap",
        f"In each arm, the counts of {listed([labels[part] for part in parts])} add up to that of "
        f"{show(labels[whole])}, so the same units seem to be counted twice.",
        f"Keep only {show(labels[whole])}"
        + ("." if name is None else f", with {setting(where={name: labels[whole]})}."),
        f"With {show(labels[whole])} alone",
        partial(_each_alone, case, codes, [whole]),
    )


def _each_alone(case: Case, codes: Codes, groups: range | list[int]) -> list[AnyExperiment]:
    return [case.reread(case.rows.take(np.flatnonzero(codes == each))) for each in groups]


def _is_a_quota(counts: Floats) -> bool:
    """Tell whether the counts are all small, or round as those of a design are."""
    is_round = (counts % 10 == 0) | (counts % 25 == 0) | (counts % 16 == 0) | (counts % 12 == 0)
    is_planned = is_round.all() and (np.ptp(counts, axis=1).max() == 0 or np.all(counts % 50 == 0))
    return bool(counts.max() < _LEAST_COUNT or is_planned)


def _agree(counts: Floats) -> bool:
    """Test that in each arm the groups' counts are closer than counts of new units would be."""
    means = counts.mean(axis=0)
    if np.any(np.ptp(counts, axis=0) > _NEARLY_EQUAL * means):
        return False
    statistic = np.sum((np.abs(counts - means) + 0.5) ** 2 / means)  # they are whole numbers
    return chi_square_tail(statistic, counts.size - len(means), is_lower=True) < LEVEL


def _parts_of(counts: Floats, whole: int) -> list[int]:
    """Return groups whose counts add up to this group's in every arm.

    Return none if such a match could easily be chance.
    """
    others = [each for each in range(len(counts)) if each != whole and counts[each].any()]
    if (n_others := len(others)) < 2:
        return []
    if n_others <= _MOST_SEARCHED:
        subsets = (np.arange(2**n_others)[:, None] >> np.arange(n_others)) & 1
    else:  # the parts of a whole are usually two, or else stand together
        places, ends = np.arange(n_others), list(combinations(range(n_others), 2))
        subsets = np.array(
            [x for a, b in ends for x in (np.isin(places, [a, b]), (a <= places) & (places <= b))]
        )
    subsets = subsets[subsets.sum(axis=1) > 1]
    # A sum could be anywhere in the first arm. In the others it follows that, to within its noise.
    first, *rest = np.unique(counts, axis=1)[whole]
    chance = len(subsets) / max(first, 1) / math.prod(math.sqrt(2 * math.pi * n + 1) for n in rest)
    for arm in range(counts.shape[1]):
        subsets = subsets[subsets @ counts[others, arm] == counts[whole, arm]]
    return np.compress(subsets[0], others).tolist() if len(subsets) and chance < LEVEL else []
