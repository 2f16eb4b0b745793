"""Checks on the results given to an estimator. A batch is checked before any of it is recorded."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._data.labels import Label
from toptwo._data.results import Results
from toptwo._model.families.base import _Family
from toptwo._utils.validation import MAX_SAMPLES, Floats, as_floats, first_failure, show


def unknown_arm(label: object, index: Mapping[Label, int], where: str = "") -> ValueError:
    """Return the error for a label that is not one of the experiment's."""
    return ValueError(
        f"Unknown arm {show(label)}{where}. The arms are {show(list(index))}, "
        "and they are fixed by the first call."
    )


def to_indices(labels: Sequence[Label], index: Mapping[Label, int]) -> NDArray[np.intp]:
    """Return each label's index."""
    try:
        return np.fromiter(map(index.__getitem__, labels), np.intp, len(labels))
    except KeyError as error:
        (label,) = error.args
        raise unknown_arm(label, index, f" at entry {labels.index(label)}") from None


def check_lengths(arms: Sized, **columns: Sized) -> None:
    """Refuse a column that does not have an entry for each row."""
    for name, column in columns.items():
        if len(column) != len(arms):
            raise ValueError(
                f"The lengths must be equal, got {len(arms)} arms and {len(column)} {name}."
            )


def check_batch(
    labels: Sequence[Label],
    rewards: Any,
    repeats: Any,
    index: Mapping[Label, int],
    family: _Family,
) -> Results:
    """Return the results as a batch, or raise an error that names the first bad entry."""
    values = as_floats("The rewards", rewards)
    counts = np.ones(len(labels)) if repeats is None else as_floats("repeats", repeats)
    check_lengths(labels, rewards=values, repeats=counts)
    arms = to_indices(labels, index)
    bad = first_failure(family._accepts(values))
    if bad is not None:
        raise family._refusal(values[bad], f"The reward of arm {show(labels[bad])} at entry {bad}")
    check_counts("repeats", counts, labels)
    return Results(arms, values, counts)


def are_counts(counts: Floats) -> NDArray[np.bool_]:
    """Tell which entries are whole numbers from 0 to `MAX_SAMPLES`."""
    return np.asarray(counts == np.floor(counts.clip(0, MAX_SAMPLES)))


def check_counts(name: str, counts: Floats, labels: Sequence[Label]) -> None:
    """Raise an error that names the first entry that is not a valid count."""
    if (bad := first_failure(are_counts(counts))) is not None:
        raise ValueError(
            f"{name} must be whole numbers from 0 to the limit of {MAX_SAMPLES:,}, but entry "
            f"{bad}, of arm {show(labels[bad])}, is {show(counts[bad])}."
        )


def check_samples(name: str, samples: Any, family: _Family, advice: str = "") -> Floats:
    """Return one arm's results as an array. Refuse an empty one, or any that the family forbids.

    `advice` replaces the usual advice on a forbidden result, for a caller that takes no family.
    """
    values = as_floats(name, samples)
    if not len(values):
        raise ValueError(f"{name} is empty: at least one sample is needed.")
    bad = first_failure(family._accepts(values))
    if bad is not None:
        raise family._refusal(values[bad], f"{name}, entry {bad},", advice)
    return values
