"""From `random_state` to independent streams."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from toptwo._utils.validation import show

RandomState: TypeAlias = "int | np.random.SeedSequence | np.random.Generator | None"

ALGORITHM, ENVIRONMENT, INSTANCE = range(3)

_POOL_HASH, _STATE_HASH = (0x43B0D7E5, 0x931E8875), (0x8B51F9DD, 0x58F38DED)  # a start and a factor
_PCG64_FACTOR = 2549297995355413924 << 64 | 4865540595714422341
_128_BITS = 2**128 - 1
_BLANK_PCG64 = {"bit_generator": "PCG64", "has_uint32": 0, "uinteger": 0}


def seed_sequence(random_state: object) -> np.random.SeedSequence:
    """Return the root of a run's streams. A Generator gives fresh entropy, and so moves on."""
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
    """Return one of the children that `spawn` would give next, but leave the seed as it is."""
    index += seed.n_children_spawned  # the earlier ones are the caller's
    return np.random.SeedSequence(
        seed.entropy, spawn_key=(*seed.spawn_key, index), pool_size=seed.pool_size
    )


def stream(seed: np.random.SeedSequence, purpose: int) -> np.random.Generator:
    """Return the generator for one purpose. Saved files rely on its being PCG64."""
    return np.random.Generator(np.random.PCG64(child(seed, purpose)))


def stream_states(seed: np.random.SeedSequence, numbers: range, purpose: int) -> Iterator[Any]:
    """Yield the state of `stream(child(seed, n), purpose)` for each number.

    Seeding two generators in the usual way takes longer than a short run. This follows NumPy's
    SeedSequence and PCG64, whose streams NumPy promises to keep.
    """

    def n_words(integers: Any) -> int:
        return sum((int(each).bit_length() + 31) // 32 or 1 for each in np.ravel(integers))

    def hashed(words: Any, start: int, factor: int, step: int) -> Any:
        constant = start * pow(factor, step, 2**32) % 2**32
        words = (words ^ np.uint32(constant)) * np.uint32(constant * factor % 2**32)
        return words ^ (words >> 16)

    size, pool = seed.pool_size, np.tile(seed.pool[:, None], len(numbers))
    n_mixed = max(n_words(np.array(seed.entropy, object)), size)
    n_mixed += n_words(np.array(seed.spawn_key, object))
    keys = np.add(numbers, seed.n_children_spawned), np.full(len(numbers), purpose)
    for step in range(2 * size):
        word = hashed(keys[step // size].astype(np.uint32), *_POOL_HASH, size * n_mixed + step)
        word = pool[step % size] * np.uint32(0xCA01F9DD) - word * np.uint32(0x4973F715)
        pool[step % size] = word ^ (word >> 16)
    words = np.column_stack([hashed(pool[step % size], *_STATE_HASH, step) for step in range(8)])
    for a, b, c, d in words.astype("<u4").view("<u8").tolist():
        increment = (c << 65 | d << 1 | 1) & _128_BITS
        state = ((increment + (a << 64 | b)) * _PCG64_FACTOR + increment) & _128_BITS
        yield _BLANK_PCG64 | {"state": {"state": state, "inc": increment}}


def as_code(seed: np.random.SeedSequence) -> str:
    """Return the expression that rebuilds a seed that has not spawned."""
    entropy = np.asarray(seed.entropy, object)  # as a numeric array, it could turn into floats
    words = [int(word) for word in entropy.flat] if entropy.ndim else int(entropy.item())
    pool = "" if seed.pool_size == 4 else f", pool_size={seed.pool_size}"
    return f"numpy.random.SeedSequence({words}, spawn_key={tuple(map(int, seed.spawn_key))}{pool})"
