"""What the designs with a covariate have in common. docs/metrics.rst has the proofs."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from toptwo._data.moments import Moments

SLOPES = 0.0, 0.25, 0.5, 0.75, 1.0  # of the covariate, each with an equal share of the weight


def average_evidence(found: Sequence[float]) -> float:
    """Return the logarithm of the average wealth."""
    return float(np.logaddexp.reduce(found)) - math.log(len(found))


def on_covariate(moments: Moments) -> str:
    """Say how much the covariate has helped."""
    return (
        f"The covariate removes {moments.regression()[1]:.0%} of the variance of a result. The "
        "intervals on single arms do not use it."
    )
