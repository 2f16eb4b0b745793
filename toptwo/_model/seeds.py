"""Turns `random_state` into independent streams of random numbers."""

from __future__ import annotations

from numbers import Integral
from typing import TypeAlias

import numpy as np

from toptwo._utils.validation import show

RandomState: TypeAlias = "int | np.random.SeedSequence | np.random.Generator | None"

ALGORITHM, ENVIRONMENT, INSTANCE = range(3)


def seed_sequence(random_state: object) -> np.random.SeedSequence:
    """Return the seed of all of a run's streams. A Generator is drawn from, so its state moves."""
    if type(random_state) is int and random_state >= 0:
        return np.random.SeedSequence(random_state)
    if isinstance(random_state, np.random.SeedSequence):
        return random_state
    if isinstance(random_state, np.random.Generator):
        return np.random.SeedSequence(random_state.integers(2**32, size=4).tolist())
    if random_state is None:
        return np.random.SeedSequence()
    message = (
        "random_state must be a non-negative int, a SeedSequence, a Generator or None, "
        f"got {show(random_state)}."
    )
    if isinstance(random_state, bool) or not isinstance(random_state, Integral):
        raise TypeError(message)
    if int(random_state) < 0:
        raise ValueError(message)
    return np.random.SeedSequence(int(random_state))


def child(seed: np.random.SeedSequence, index: int) -> np.random.SeedSequence:
    """Return the child with this index among those `spawn` would give next, without spawning."""
    index += seed.n_children_spawned  # the children that were spawned earlier belong to the user
    return np.random.SeedSequence(
        seed.entropy, spawn_key=(*seed.spawn_key, index), pool_size=seed.pool_size
    )


def stream(seed: np.random.SeedSequence, purpose: int) -> np.random.Generator:
    """Return the generator for one purpose. Saved files rely on its being PCG64."""
    return np.random.Generator(np.random.PCG64(child(seed, purpose)))


def as_code(seed: np.random.SeedSequence) -> str:
    """Return Python code that rebuilds a seed, provided that it has spawned no children."""
    entropy = np.asarray(seed.entropy, object)  # as a numeric array, it could turn into floats
    words = [int(word) for word in entropy.flat] if entropy.ndim else int(entropy.item())
    pool = "" if seed.pool_size == 4 else f", pool_size={seed.pool_size}"
    return f"numpy.random.SeedSequence({words}, spawn_key={tuple(map(int, seed.spawn_key))}{pool})"
