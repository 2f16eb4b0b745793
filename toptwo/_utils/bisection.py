"""The search that turns a test into a bound."""

from __future__ import annotations

import math
from collections.abc import Callable

_MOST_STEPS_OUT = 40


def last_rejected(
    rejects: Callable[[float], bool], far: float, near: float, step: float = 1, n_halvings: int = 40
) -> float:
    """Return the point nearest `near` that was seen to be rejected, or failing that `far`.

    Rejection must be monotone. If `far` is infinite, the search goes out by steps that grow.
    """
    bound = far
    if math.isinf(far):
        for _ in range(_MOST_STEPS_OUT):
            if rejects(bound := near + math.copysign(step, far)):
                break
            near, step = bound, 4 * step
        else:
            return far
    for _ in range(n_halvings):
        middle = bound / 2 + near / 2
        bound, near = (middle, near) if rejects(middle) else (bound, middle)
    return bound
