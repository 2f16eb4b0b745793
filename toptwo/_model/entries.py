"""A batch of results, checked as a whole before any of it is recorded."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from toptwo._data.labels import Label
from toptwo._model.families.base import _Family
from toptwo._utils.validation import MAX_SAMPLES, Floats, as_floats, first_failure, show


class Batch(NamedTuple):
    """Aligned arrays: each result's arm index, reward and multiplicity."""

    arms: NDArray[np.intp]
    rewards: Floats
    counts: Floats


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


def check_batch(
    labels: Sequence[Label],
    rewards: Any,
    repeats: Any,
    index: Mapping[Label, int],
    family: _Family,
) -> Batch:
    """Return the results as a batch, or raise an error that names the first bad entry."""
    values = as_floats("The rewards", rewards)
    counts = np.ones(len(labels)) if repeats is None else as_floats("repeats", repeats)
    for name, column in ("rewards", values), ("repeats", counts):
        if len(column) != len(labels):
            raise ValueError(
                f"The lengths must be equal, got {len(labels)} arms and {len(column)} {name}."
            )
    arms = to_indices(labels, index)
    bad = first_failure(family._accepts(values))
    if bad is not None:
        raise family._refusal(values[bad], f"The reward of arm {show(labels[bad])} at entry {bad}")
    check_counts("repeats", counts, labels)
    return Batch(arms, values, counts)


def are_counts(counts: Floats) -> NDArray[np.bool_]:
    """Tell which are whole numbers within the limit."""
    return np.asarray(counts == np.floor(counts.clip(0, MAX_SAMPLES)))


def check_counts(name: str, counts: Floats, labels: Sequence[Label]) -> None:
    """Refuse anything but numbers of results."""
    if (bad := first_failure(are_counts(counts))) is not None:
        raise ValueError(
            f"{name} must be whole numbers from 0 to the limit of {MAX_SAMPLES:,}, but entry "
            f"{bad}, of arm {show(labels[bad])}, is {show(counts[bad])}."
        )


def from_distributions(distributions: Sequence[tuple[Floats, Floats]]) -> Batch:
    """Return the batch in which arm i has the ith pair of values and counts."""
    values, counts = zip(*distributions, strict=True)
    arms = np.repeat(np.arange(len(values), dtype=np.intp), [len(each) for each in values])
    return Batch(arms, np.concatenate(values), np.concatenate(counts))


def check_samples(name: str, samples: Any, family: _Family) -> Floats:
    """Return one arm's samples, if there are some and all are in the family's support."""
    values = as_floats(name, samples)
    if not len(values):
        raise ValueError(f"{name} is empty: at least one sample is needed.")
    bad = first_failure(family._accepts(values))
    if bad is not None:
        raise family._refusal(values[bad], f"{name}, entry {bad},")
    return values
