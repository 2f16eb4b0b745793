"""The random streams of many runs, seeded all at once.

NumPy takes longer to hash one `SeedSequence` than a short run takes to finish. The children of one
seed differ only in the last words that are hashed, so those steps are done here for all of them
together. NumPy keeps its hash fixed, and the tests check that the streams are the same as its own.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.random import PCG64, Generator, SeedSequence
from numpy.random.bit_generator import ISeedSequence
from numpy.typing import NDArray

from toptwo._model.seeds import ALGORITHM, ENVIRONMENT

_Words: TypeAlias = NDArray[np.uint32]

# Each pair is the start and the factor of a sequence of multipliers.
_FOR_INPUT, _FOR_OUTPUT = (0x43B0D7E5, 0x931E8875), (0x8B51F9DD, 0x58F38DED)
_OLD_FACTOR, _NEW_FACTOR = np.uint32(0xCA01F9DD), np.uint32(0x4973F715)
_STATE_WORDS = 8  # the number of 32-bit words of state that PCG64 asks for


class _Hashed(ISeedSequence):
    """A seed whose state for PCG64 has been worked out already."""

    def __init__(self, state: NDArray[np.uint64]) -> None:
        self.state = state

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> NDArray[np.uint64]:
        return self.state


def streams_of_runs(seed: SeedSequence, numbers: range) -> Iterator[tuple[Generator, Generator]]:
    """Yield the algorithm's stream and the environment's, for each of these children of a seed."""
    size = seed.pool_size
    n_hashed = size * (max(_n_words(seed.entropy), size) + _n_words(seed.spawn_key))
    children = np.array(numbers, np.uint32) + np.uint32(seed.n_children_spawned)
    pools = _mixed(seed.pool, children[:, None], n_hashed)
    own, others = (
        _states(_mixed(pools, np.array([purpose], np.uint32), n_hashed + size))
        for purpose in (ALGORITHM, ENVIRONMENT)
    )
    for first, second in zip(own, others, strict=True):
        yield _stream(first), _stream(second)


def _stream(state: NDArray[np.uint64]) -> Generator:
    return Generator(PCG64(_Hashed(state)))  # type: ignore[arg-type]  # the stubs omit this kind


def _n_words(numbers: Any) -> int:
    """Return how many words of 32 bits NumPy makes of some whole numbers."""
    if np.iterable(numbers):
        return sum(map(_n_words, numbers))
    return max((int(numbers).bit_length() + 31) // 32, 1)


def _hashed(words: _Words, sequence: tuple[int, int], first: int, n: int) -> _Words:
    """Hash n columns, each with the next multipliers of a sequence, from its place `first` on."""
    start, factor = sequence
    places = range(first, first + n + 1)
    multipliers = np.array([start * pow(factor, k, 2**32) % 2**32 for k in places], np.uint32)
    return _folded((words ^ multipliers[:-1]) * multipliers[1:])


def _folded(words: _Words) -> _Words:
    return words ^ (words >> np.uint32(16))


def _mixed(pools: _Words, word: _Words, n_hashed: int) -> _Words:
    """Return the pools after one more word of the spawn key."""
    news = _hashed(word, _FOR_INPUT, n_hashed, pools.shape[-1])
    return _folded(_OLD_FACTOR * pools - _NEW_FACTOR * news)


def _states(pools: _Words) -> NDArray[np.uint64]:
    cycled = pools[:, np.arange(_STATE_WORDS) % pools.shape[1]]
    words = _hashed(cycled, _FOR_OUTPUT, 0, _STATE_WORDS).astype(np.uint64, order="C")
    return words[:, ::2] | (words[:, 1::2] << np.uint64(32))
