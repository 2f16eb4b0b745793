"""How many samples a simulated run takes between one decision and the next."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np

from toptwo._core.batches import Run
from toptwo._core.loop import Loop
from toptwo._core.sources import BernoulliSource, ParametricSource, Source
from toptwo._model.families.base import _Family
from toptwo._utils.validation import MAX_ROWS, check_integer, show


class BatchSize(NamedTuple):
    """A batch's size: a fixed number of samples, or a share (`growth`) of the samples so far."""

    size: int = 1
    growth: float = 0.0

    @classmethod
    def check(cls, batch_size: object) -> Self:
        """Read the parameter `batch_size`."""
        if not isinstance(batch_size, str):
            return cls(check_integer("batch_size", batch_size, 1, MAX_ROWS))
        with suppress(ValueError):
            if batch_size.endswith("%") and 0 < (percent := float(batch_size[:-1])) <= 100:
                return cls(1, percent / 100)
        raise ValueError(
            "batch_size must be a number of samples, or a percentage above 0 and at most 100 "
            f"such as '1%', got {show(batch_size)}."
        )

    def run(self, loop: Loop, source: Source, rng: np.random.Generator, by_tallies: bool) -> Run:
        """Return a compiled run with batches of this size."""
        return Run(loop, source, rng, self.size, self.growth, by_tallies)


ONE_AT_A_TIME = BatchSize()


def may_tally(source: Source, env: Any, family: _Family) -> bool:
    """Tell whether a batch's sums can be drawn at once, in place of its single rewards.

    That is so if the source can draw such sums, and the family needs nothing else of the rewards.
    """
    if isinstance(source, BernoulliSource):
        return bool(family._accepts(np.array([0.0, 1.0])).all()) and not family._clips
    return isinstance(source, ParametricSource) and type(env.family) is type(family)
