"""Checks that no result is counted twice, as it is in running totals or overlapping files."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from toptwo._data.cumulative import last_rows
from toptwo._data.groups import Codes, Groups, numbered
from toptwo._experiment.experiment import AnyExperiment
from toptwo._model.doubt import Doubt
from toptwo._model.families.bounded import Bernoulli
from toptwo._utils.spelling import setting
from toptwo._utils.text import natural_order

from .case import Case, Sign
from .cells import ranks_of_numbers, segments_of
from .source import Role
from .variation import LEVEL, chi_square_tail, variances_of

_REVISED = 0.15  # the share of the steps of a running total that may fall
_CLEAR_GROWTH = 1.5  # the factor by which a short series must grow from first to last
_LONG_SERIES = 8  # this many rows seldom all rise by chance
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def running_totals(case: Case) -> Iterator[Sign]:
    """Test whether the counts climb, in each arm or in each segment of an arm."""
    rows = case.rows
    if not (case.source.may_be_totals and rows.are_summaries):
        return
    times = [column.values() for column in case.columns_of(Role.TIME)]
    times += [case.rows.groups] if case.rows.groups is not None else []
    orders = [np.argsort(natural_order(labels))[codes] for labels, codes in times]
    # If there are no times and each of an arm's rows has its own name, the rows are segments and
    # not one series.
    segments = [column.values() for column in segments_of(case)]
    is_named = any(
        ranks_of_numbers(each) is None and numbered(rows.arm, each.codes).max() + 1 == len(rows)
        for each in segments
    )
    for place, series in enumerate(_series(case, segments)):
        as_written = [] if is_named and not (times or place) else [np.arange(len(series))]
        if any(_climbs(case, series, order) for order in [*orders, *as_written]) or (
            _is_too_steady(case, series)
        ):
            yield Sign(
                "cumulative",
                "The counts climb from row to row, so the rows look like running totals, which "
                "must not be added up.",
                f"Give {setting(cumulative=True)}, or if each row has only new results, "
                f"{setting(cumulative=False)}.",
                "With only the last row of each series",
                partial(_on_last_rows, case, series),
            )
            return


def _on_last_rows(case: Case, series: Codes) -> list[AnyExperiment]:
    return [case.reread(replace(last_rows(case.rows, series), period=None))]


def _series(case: Case, segments: list[Groups]) -> list[Codes]:
    """Return the ways to part the rows into series of three or more. The arms alone come first."""
    arms = numbered(case.rows.arm)
    if 3 * (arms.max() + 1) > len(arms):
        return []
    finer = [numbered(arms, column.values().codes) for column in case.source.columns]
    finer.append(numbered(arms, *(each.codes for each in segments)))
    return [arms, *(each for each in finer if arms.max() < each.max() < len(arms) / 3)]


def _steps(series: Codes, order: Codes) -> tuple[Codes, Codes]:
    rows = np.lexsort([order, series])
    is_step = np.diff(series[rows]) == 0
    return rows[:-1][is_step], rows[1:][is_step]


def _may_be_totals(case: Case, series: Codes, before: Codes, after: Codes) -> bool:
    """Tell whether these steps fit a running total: counts rise, and sums do not fall.

    A few exceptions are allowed, since totals are sometimes revised.
    """
    counts, low = case.rows.count, case.family._mean_range()[0]
    allowed = max(_REVISED * len(before), min(len(before) // 4, 2))
    rises = counts[after] - counts[before]
    if np.sum(rises < 0) > allowed or 2 * np.sum(rises > 0) <= len(before):
        return False
    sums, slack = counts * (case.means - low), counts * (case.rows.roundings + 1e-12)
    if np.sum(sums[after] + slack[after] < sums[before] - slack[before]) > allowed:
        return False
    n_series = series.max() + 1
    growth = counts[after].sum() - counts[before].sum()
    firsts = counts[np.setdiff1d(before, after)].sum()
    return bool(growth >= (_CLEAR_GROWTH - 1) * firsts or len(series) >= _LONG_SERIES * n_series)


def _climbs(case: Case, series: Codes, order: Codes) -> bool:
    before, after = _steps(series, order)
    return _may_be_totals(case, series, before, after) or _may_be_totals(
        case, series, after, before
    )


def _is_too_steady(case: Case, series: Codes) -> bool:
    """Tell whether, in the order of their counts, the means move less than new results would."""
    if not (isinstance(case.family, Bernoulli) or np.isfinite(case.rows.variances).all()):
        return False
    counts, variances = case.rows.count, variances_of(case)
    before, after = _steps(series, counts)
    if not _may_be_totals(case, series, before, after):
        return False
    noise = variances[after] * (1 / counts[before] + 1 / counts[after])
    moves = (case.means[after] - case.means[before]) ** 2 / noise
    moves = np.minimum(moves[noise > 0], 1.5)  # a revised row counts for little
    return chi_square_tail(moves.sum(), len(moves) / 2, is_lower=True) < LEVEL


def overlapping_files(case: Case) -> Iterator[Sign]:
    """Test whether a file repeats a run of an earlier one's rows."""
    if case.source.files is None or case.rows.item is not None:
        return
    names, files = case.source.files
    is_repeat = _repeated_rows(case, files)
    if case.source.identical_files is not None:
        first, second = (files == each for each in case.source.identical_files)
        is_repeat |= second & np.isin(case.rows.arm, case.rows.arm[first])
    if is_repeat.any():
        yield Sign(
            "duplicate_file",
            f"{names[files[is_repeat.argmax()]]} repeats {is_repeat.sum():,} rows of an earlier "
            "file, so their results count twice.",
            "Give each row in one file only.",
            "With those rows counted once",
            lambda: [case.reread(case.rows.take(np.flatnonzero(~is_repeat)))],
        )


def identical_files(case: Case) -> Doubt | None:
    """Return a doubt about two files with the same bytes. Equal arms could give such files."""
    if case.source.files is None or case.source.identical_files is None:
        return None
    first, second = (case.source.files.labels[each] for each in case.source.identical_files)
    same = f"The files {first} and {second} are the same, byte for byte."
    return Doubt("duplicate_file", same, "Was one saved in place of the other?")


def _mixed(keys: Codes, more: Codes) -> Codes:
    keys = (keys ^ (keys >> np.uint64(29))) * _MIXER + more
    return np.asarray(keys ^ (keys >> np.uint64(32)))


def _repeated_rows(case: Case, files: Codes) -> Codes:
    """Mark the runs of an arm's results that are too long to match an earlier file's by chance."""
    order = np.argsort(case.rows.arm, kind="stable")
    keys = case.rows.arm[order].astype(np.uint64)
    for column in case.means, case.rows.count:
        keys = _mixed(keys, column[order].astype(float).view(np.uint64))
    series = numbered(case.rows.arm[order], files[order])
    # A run of equal results becomes one token. Otherwise sorted or rare results would match
    # anywhere.
    starts = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]) | (np.diff(series) != 0)))
    lengths = np.diff(starts, append=len(keys))
    tokens, series = _mixed(keys[starts], lengths.astype(np.uint64)), series[starts]
    sizes = np.unique(_mixed(tokens, series.astype(np.uint64)), return_counts=True)[1]
    totals = np.bincount(series).astype(float)
    # This is twice the chance that two tokens of one file agree. It is doubled because runs of 0
    # and runs of 1 must alternate, which makes a match likelier.
    match = 2 * (sizes @ (sizes - 1.0) + 2) / (totals @ (totals - 1) + 2)
    is_repeat = np.zeros(len(keys), bool)
    if match >= 1 or (width := _width(match, len(tokens))) > len(tokens):
        return is_repeat
    windows = tokens[: len(tokens) - width + 1]
    for offset in range(1, width):
        windows = _mixed(windows, tokens[offset:][: len(windows)])
    places = np.flatnonzero(series[: len(windows)] == series[width - 1 :])
    if np.all(np.diff(np.sort(windows[places]))):
        return is_repeat
    _, firsts, inverse = np.unique(windows[places], return_index=True, return_inverse=True)
    places = places[series[places] != series[places[firsts]][inverse]]
    covered = np.zeros(len(tokens), bool)
    for offset in range(width):
        covered[places + offset] = True
    is_repeat[order] = np.repeat(covered, lengths)
    return is_repeat


def _width(match: float, n_tokens: int) -> int:
    return max(int(np.ceil(np.log(LEVEL / n_tokens**2) / np.log(match))), 2)
