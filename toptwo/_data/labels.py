"""Arm labels, and values that users give one for each arm."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, KeysView, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from toptwo._utils.validation import (
    MAX_ARMS,
    MAX_ROWS,
    check_integer,
    check_length,
    is_mapping,
    show,
)

Label: TypeAlias = str | int


def is_label(value: object) -> bool:
    """Tell whether the value can name an arm. True cannot, since it would pass for 1."""
    return isinstance(value, str | int | np.integer) and not isinstance(value, bool)


def as_labels(name: str, values: Any, limit: int = MAX_ROWS) -> list[Label]:
    """Return a sequence of labels as plain Python strings and integers."""
    check_length(name, values, limit)
    if len(getattr(values, "shape", (0,))) != 1:
        raise ValueError(f"{name} must be one-dimensional, got shape {values.shape}.")
    labels: list[Any] = values.tolist() if hasattr(values, "tolist") else list(values)
    if set(map(type, labels)) <= {str, int}:
        return labels
    for position, label in enumerate(labels):
        if not is_label(label):
            raise TypeError(
                f"{name} must be labels (str or int), but entry {position} is {show(label)}."
            )
    return [str.__str__(label) if isinstance(label, str) else int(label) for label in labels]


def check_distinct(name: str, labels: Sequence[Label]) -> None:
    """Refuse a label that comes twice."""
    if len(set(labels)) < len(labels):
        ((repeated, _),) = Counter(labels).most_common(1)
        raise ValueError(f"{name} has the duplicate label {show(repeated)}.")


def check_arms(arms: Any, name: str = "arms") -> list[Label]:
    """Return the labels of an experiment's arms. An integer n stands for 0 to n - 1."""
    if is_label(arms) and not isinstance(arms, str):
        return list(range(check_integer(f"{name}, as a number of arms,", arms, 1, MAX_ARMS)))
    labels = as_labels(name, list(arms) if isinstance(arms, KeysView) else arms, MAX_ARMS)
    check_distinct(name, labels)
    if not labels:
        raise ValueError(f"At least two arms are needed to compare, but {name} has none.")
    return labels


def index_of(labels: Iterable[Label]) -> dict[Label, int]:
    """Return each label's place, in the order first seen."""
    return {label: place for place, label in enumerate(dict.fromkeys(labels))}


def arms_and_objects(arms: Any) -> tuple[list[Label], dict[Label, Any]]:
    """Return the labels, and the object that each stands for if `arms` is a mapping."""
    if not isinstance(arms, Mapping):
        return check_arms(arms), {}
    labels = check_arms(list(arms))
    return labels, dict(zip(labels, arms.values(), strict=True))


def split_labelled(name: str, values: Any) -> tuple[list[Label], list[Any]]:
    """Return the labels and values of a mapping, or of a sequence numbered from 0."""
    if is_mapping(values):
        return check_arms(list(values.keys()), name), [value for _, value in values.items()]
    return check_arms(range(check_length(name, values, MAX_ARMS)), name), list(values)


def align(name: str, values: Any, labels: Sequence[Label]) -> list[Any]:
    """Return one value for each arm, from a mapping by label or a sequence in the arms' order."""
    if not is_mapping(values):
        if check_length(name, values, MAX_ARMS) != len(labels):
            raise ValueError(f"{name} has {len(values)} values for {len(labels)} arms.")
        return list(values)
    by_label: Mapping[Any, Any] = dict(values.items())
    for label in labels:
        if label not in by_label:
            raise ValueError(f"{name} has no value for arm {show(label)}.")
    if others := by_label.keys() - labels:
        raise ValueError(f"{name} names {show(others.pop())}, which is not an arm.")
    return [by_label[label] for label in labels]


def only(values: Any, labels: Sequence[Label]) -> Any:
    """Return a mapping without the arms that are not in `labels`, such as those added later.

    If `values` is not a mapping, it is returned as it is.
    """
    if not is_mapping(values):
        return values
    present = set(labels)
    return {label: value for label, value in values.items() if label in present}


def sort_key(label: Label) -> tuple[bool, Label]:
    """Return a key that sorts integer labels before strings."""
    return isinstance(label, str), label


def label_ranks(labels: Sequence[Label]) -> list[int]:
    """Return each label's place in sorted order."""
    ranks = {label: rank for rank, label in enumerate(sorted(labels, key=sort_key))}
    return [ranks[label] for label in labels]
