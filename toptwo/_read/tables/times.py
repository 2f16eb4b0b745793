"""Grouping a column of times into days or spans."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._data.groups import Groups, ManyLabels
from toptwo._utils.validation import Floats

from .hints import words_of

_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ]\w{1,9}[-/. ]\d{2,4}|\d{4}-W\d\d|"
    r"[A-Z][a-z]{2,8}\.? \d\d?,? \d{4})(?P<time>,?[ T]\d\d?:\d\d.*)?"
)
_EPOCH = re.compile(r"1\d{9}(\d{3}){0,3}(\.\d+)?")  # seconds since 1970, or finer units
_OF_EPOCHS = {"time", "timestamp", "ts", "t", "at", "date", "datetime", "epoch", "created", "when"}
_DAY = 86_400  # seconds
_LEAST_DAYS, _N_SPANS = 6, 12
_SMALL_PERIOD = 20  # results
_MOSTLY_ALONE = 0.1  # of the results, in periods that no other arm has


def are_times(name: str, cells: Sequence[str]) -> bool:
    """Tell whether these cells are dates, with or without a time of day."""
    is_epoch = not _OF_EPOCHS.isdisjoint(words_of(name)) and all(map(_EPOCH.fullmatch, cells))
    return is_epoch or all(map(_DATE.fullmatch, cells))


def _number(label: str) -> float:
    try:
        return float(label)
    except ValueError:
        time = datetime.fromisoformat(label)
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def _numbers(labels: Sequence[str]) -> Floats | None:
    """Return the labels as numbers, which for a time are seconds since 1970."""
    found = labels.numbers() if isinstance(labels, ManyLabels) else None
    try:
        found = np.array([_number(each or "nan") for each in labels]) if found is None else found
    except ValueError:
        return None
    while np.nanmax(found, initial=0) > 1e11:
        found = found / 1000
    return found


def _regrouped(times: Groups, keys: NDArray[Any], as_label: Any = str) -> Groups:
    distinct, places = np.unique(keys, return_inverse=True)
    return Groups(list(map(as_label, distinct)), places.astype(np.int32)[times.codes])


def are_too_fine(times: Groups, arms: NDArray[Any], counts: Floats) -> bool:
    """Tell whether the periods are so short that many results meet no other arm in theirs."""
    if counts.sum() >= _SMALL_PERIOD * len(times.labels):
        return False
    one_arm = np.zeros(len(times.labels), arms.dtype)
    one_arm[times.codes] = arms
    is_shared = np.bincount(times.codes, arms != one_arm[times.codes]) > 0
    return bool(counts @ ~is_shared[times.codes] > _MOSTLY_ALONE * counts.sum())


def as_days(name: str, times: Groups) -> Groups | None:
    """Return each row's day, if these are times. Those with a zone go by UTC."""
    if not are_times(name, [each for each in times.labels[:3] if each]):
        return None
    if (seconds := _numbers(times.labels)) is not None:
        days = np.nan_to_num(seconds // _DAY).astype(np.int64)
        return _regrouped(times, days, lambda day: str(np.datetime64(int(day), "D")))
    matches = map(_DATE.fullmatch, times.labels)
    return _regrouped(times, np.array([match[1] if match else "" for match in matches]))


def as_spans(name: str, times: Groups, arms: NDArray[Any], counts: Floats) -> tuple[Groups, bool]:
    """Return stretches in which to compare the arms, and whether `period` would read them so."""
    if not are_too_fine(times, arms, counts):
        return times, True
    days = as_days(name, times)
    if days is not None and len(days.labels) >= min(_LEAST_DAYS, len(times.labels)):
        return days, True
    numbers = _numbers(times.labels)
    ranks = np.argsort(np.argsort(list(times.labels) if numbers is None else numbers))
    return _regrouped(times, ranks * _N_SPANS // len(ranks)), len(ranks) <= _N_SPANS
