"""Is each row new? Running totals and overlapping files count results more than once."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from toptwo._data.cumulative import last_rows
from toptwo._experiment.experiment import Experiment
from toptwo._model.families.bounded import Bernoulli
from toptwo._model.summaries import Summaries
from toptwo._utils.spelling import setting
from toptwo._utils.text import natural_order

from .log import Codes, Log, Role, Sign
from .variation import LEVEL, chi_square_tail, numbered, variances_of

_REVISED = 0.15  # the share of the steps of a running total that may fall
_CLEAR_GROWTH = 1.5  # of a short series, from its first count to its last
_LONG_SERIES = 8  # rows, which seldom all rise by chance
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def running_totals(log: Log) -> Iterator[Sign]:
    """Test whether the counts climb, in each arm or in each segment of an arm."""
    rows = log.rows
    if not (log.may_be_totals and isinstance(rows, Summaries)):
        return
    times = [column.values() for column in log.columns_of(Role.TIME)]
    times += [log.groups] if log.groups is not None else []
    orders = [np.argsort(natural_order(labels))[codes] for labels, codes in times]
    # With no times, a column that tells an arm's rows apart says that they are not one series.
    is_named = bool(log.columns_of(Role.PERSON, Role.SEGMENT))
    for place, series in enumerate(_series(log)):
        as_written = [] if is_named and not (times or place) else [np.arange(len(series))]
        if any(_climbs(log, series, order) for order in [*orders, *as_written]) or (
            _is_too_steady(log, series)
        ):
            yield Sign(
                "cumulative",
                "The counts climb from row to row, so the rows look like running totals, which "
                "must not be added up.",
                f"Give {setting(cumulative=True)}, or if each row has only new results, "
                f"{setting(cumulative=False)}.",
                "On the last rows alone",
                partial(_on_last_rows, log, series),
            )
            return


def _on_last_rows(log: Log, series: Codes) -> list[Experiment]:
    assert isinstance(log.rows, Summaries)
    return [log.reread(last_rows(log.rows, series))]


def _series(log: Log) -> list[Codes]:
    """Return the ways to part the rows into series of three or more. The arms alone come first."""
    arms, roles = numbered(log.rows.arms), (Role.SEGMENT, Role.UNKNOWN, Role.ITEM, Role.PERSON)
    if 3 * (arms.max() + 1) > len(arms):
        return []
    finer = [numbered(arms, column.values()[1]) for column in log.columns_of(*roles)]
    finer = [each for each in finer if arms.max() < each.max() < len(arms) / 3]
    return [arms, *finer, *([numbered(*finer)] if len(finer) > 1 else [])]


def _steps(series: Codes, order: Codes) -> tuple[Codes, Codes]:
    rows = np.lexsort([order, series])
    is_step = np.diff(series[rows]) == 0
    return rows[:-1][is_step], rows[1:][is_step]


def _may_be_totals(log: Log, series: Codes, before: Codes, after: Codes) -> bool:
    """Tell whether the counts rise over these steps, and the sums never fall, but for a few."""
    assert isinstance(log.rows, Summaries)
    counts, low = log.rows.counts, log.family._mean_range()[0]
    allowed = max(_REVISED * len(before), min(len(before) // 4, 2))
    rises = counts[after] - counts[before]
    if np.sum(rises < 0) > allowed or 2 * np.sum(rises > 0) <= len(before):
        return False
    sums, slack = counts * (log.means - low), counts * (log.rows.roundings + 1e-12)
    if np.sum(sums[after] + slack[after] < sums[before] - slack[before]) > allowed:
        return False
    n_series = series.max() + 1
    growth = counts[after].sum() - counts[before].sum()
    firsts = counts[np.setdiff1d(before, after)].sum()
    return bool(growth >= (_CLEAR_GROWTH - 1) * firsts or len(series) >= _LONG_SERIES * n_series)


def _climbs(log: Log, series: Codes, order: Codes) -> bool:
    before, after = _steps(series, order)
    return _may_be_totals(log, series, before, after) or _may_be_totals(log, series, after, before)


def _is_too_steady(log: Log, series: Codes) -> bool:
    """Tell whether, in the order of their counts, the means move less than new results would."""
    assert isinstance(log.rows, Summaries)
    if not (isinstance(log.family, Bernoulli) or np.isfinite(log.rows.variances).all()):
        return False
    counts, variances = log.rows.counts, variances_of(log)
    before, after = _steps(series, counts)
    if not _may_be_totals(log, series, before, after):
        return False
    noise = variances[after] * (1 / counts[before] + 1 / counts[after])
    moves = (log.means[after] - log.means[before]) ** 2 / noise
    moves = np.minimum(moves[noise > 0], 1.5)  # a revised row counts for little
    return chi_square_tail(moves.sum(), len(moves) / 2, is_lower=True) < LEVEL


def overlapping_files(log: Log) -> Iterator[Sign]:
    """Test whether a file repeats a run of an earlier one's rows."""
    if log.files is None or log.design == "log":
        return
    names, files = log.files
    is_repeat = _repeated_rows(log, files)
    if log.identical_files is not None:
        first, second = (files == each for each in log.identical_files)
        is_repeat |= second & np.isin(log.rows.arms, log.rows.arms[first])
    if is_repeat.any():
        yield Sign(
            "duplicate_file",
            f"{names[files[is_repeat.argmax()]]} repeats {is_repeat.sum():,} rows of an earlier "
            "file, so their results count twice.",
            "Give each row in one file only.",
            "With those rows once",
            lambda: [log.again(np.flatnonzero(~is_repeat))],
        )


def _mixed(keys: Codes, more: Codes) -> Codes:
    keys = (keys ^ (keys >> np.uint64(29))) * _MIXER + more
    return np.asarray(keys ^ (keys >> np.uint64(32)))


def _repeated_rows(log: Log, files: Codes) -> Codes:
    """Mark the runs of an arm's results that are too long to match an earlier file's by chance."""
    order = np.argsort(log.rows.arms, kind="stable")
    keys = log.rows.arms[order].astype(np.uint64)
    for column in log.means, log.rows.counts:
        keys = _mixed(keys, column[order].astype(float).view(np.uint64))
    series = numbered(log.rows.arms[order], files[order])
    # Equal results in a row are one token, or sorted and rare results would match anywhere.
    starts = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]) | (np.diff(series) != 0)))
    lengths = np.diff(starts, append=len(keys))
    tokens, series = _mixed(keys[starts], lengths.astype(np.uint64)), series[starts]
    sizes = np.unique(_mixed(tokens, series.astype(np.uint64)), return_counts=True)[1]
    totals = np.bincount(series).astype(float)
    # Twice the chance that two tokens of one file agree, since those of a coin must alternate.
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
