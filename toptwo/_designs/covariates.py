"""What the designs with a covariate have in common. docs/metrics.rst has the proofs."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

SLOPES = 0.0, 0.25, 0.5, 0.75, 1.0  # of the covariate, each with an equal share of the weight


def average_evidence(found: Sequence[float]) -> float:
    """Return the logarithm of the average wealth."""
    return float(np.logaddexp.reduce(found)) - math.log(len(found))
