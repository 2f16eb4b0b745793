"""Grouping a column of times into days or spans."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._data.groups import Groups, ManyLabels
from toptwo._utils.text import natural_order
from toptwo._utils.validation import Floats

_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ]\w{1,9}[-/. ]\d{2,4}|\d{4}-W\d\d|"
    r"[A-Z][a-z]{2,8}\.? \d\d?,? \d{4})(?P<time>,?[ T]\d\d?:\d\d.*)?"
)
_EPOCH = re.compile(r"1\d{9}(\d{3}){0,3}(\.\d+)?")  # seconds since 1970, or finer units
_PACKED = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\.0)?")  # as in 20240305
_LAYOUTS = "%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%d/%b/%Y", "%b/%d/%Y"
_DAY = 86_400  # seconds
LEAST_DAYS, _N_SPANS = 6, 12
_SMALL_PERIOD = 20  # periods with fewer results than this, on average, may be too fine
_MOSTLY_ALONE = 0.1  # the largest share of the results that may be in periods with only one arm


def are_times(cells: Sequence[str]) -> bool:
    """Tell whether these cells are dates or times, written as text or as numbers."""
    return any(all(map(each.fullmatch, cells)) for each in (_DATE, _EPOCH, _PACKED))


def _number(label: str) -> float:
    try:
        return float(label)
    except ValueError:
        time = datetime.fromisoformat(label)
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def _numbers(labels: Sequence[str]) -> Floats | None:
    """Return the labels as numbers, which for a time are seconds since 1970."""
    if (first := [each for each in labels[:20] if each]) and all(map(_PACKED.fullmatch, first)):
        labels = [re.sub(r"(\d{4})(\d\d)(\d\d).*", r"\1-\2-\3", each) for each in labels]
    found = labels.numbers() if isinstance(labels, ManyLabels) else None
    try:
        found = np.array([_number(each or "nan") for each in labels]) if found is None else found
    except ValueError:
        return _written_out(labels)
    while np.nanmax(found, initial=0) > 1e11:
        found = found / 1000
    return found


def _written_out(labels: Sequence[str]) -> Floats | None:
    """Return dates such as 31/12/2024 18:30 as seconds since 1970, or None if they are not dates.

    If several layouts fit, such as day first and month first, use the one under which the dates
    span the least time.
    """
    matches = [_DATE.fullmatch(each) for each in labels]
    if any(label and not match for label, match in zip(labels, matches, strict=True)):
        return None
    dates, readings = {match[1] for match in matches if match}, []
    for layout in _LAYOUTS:
        with suppress(ValueError):
            parsed = (datetime.strptime(re.sub(r"\W+", "/", each), layout) for each in dates)
            seconds = (each.replace(tzinfo=UTC).timestamp() for each in parsed)
            readings.append(dict(zip(dates, seconds, strict=True)))
    if not (readings and dates):
        return None
    days = min(readings, key=lambda each: max(each.values()) - min(each.values()))
    return np.array([days[x[1]] + _time_of_day(x["time"] or "") if x else np.nan for x in matches])


def _time_of_day(text: str) -> int:
    hours, minutes, seconds = map(int, [*re.findall(r"\d+", text), 0, 0, 0][:3])
    if half := re.search("[ap]m", text.lower()):
        hours = hours % 12 + 12 * (half[0] == "pm")
    return 3600 * hours + 60 * minutes + seconds


def in_order(times: Groups) -> Groups:
    """Return the periods numbered from the earliest.

    If some name has no number in it, the periods stay in the order first seen.
    """
    if (keys := _numbers(times.labels)) is not None:
        order = np.argsort(keys, kind="stable")
    elif all(re.search(r"\d", each) for each in times.labels):
        order = np.asarray(natural_order(times.labels))
    else:
        return times
    return Groups([times.labels[at] for at in order.tolist()], np.argsort(order)[times.codes])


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


def as_days(times: Groups) -> Groups | None:
    """Return each row's day, or None if these are not times. Times with a zone go by UTC."""
    if not are_times([each for each in times.labels[:3] if each]):
        return None
    if (seconds := _numbers(times.labels)) is not None:
        days = np.nan_to_num(seconds // _DAY).astype(np.int64)
        return _regrouped(times, days, lambda day: str(np.datetime64(int(day), "D")))
    matches = map(_DATE.fullmatch, times.labels)
    return _regrouped(times, np.array([match[1] if match else "" for match in matches]))


def as_spans(
    times: Groups, arms: NDArray[Any], counts: Floats, were_finer: bool = False
) -> tuple[Groups, bool]:
    """Group the times into spans within which the arms can be compared, earliest first.

    Also return whether the option `period` would group this column in the same way.
    """
    if not (were_finer or are_too_fine(times, arms, counts)):
        return in_order(times), True
    days = as_days(times)
    if days is not None and len(days.labels) >= min(LEAST_DAYS, len(times.labels)):
        return days, True
    numbers = _numbers(times.labels)
    ranks = np.argsort(np.argsort(list(times.labels) if numbers is None else numbers))
    return _regrouped(times, ranks * _N_SPANS // len(ranks)), len(ranks) <= _N_SPANS
