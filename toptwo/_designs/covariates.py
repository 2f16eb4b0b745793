"""What the designs with a covariate have in common. docs/metrics.rst has the proofs."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

# The multiples of the covariate that are tried as a correction to the results. Each gets an equal
# share of the mixture's weight.
SLOPES = 0.0, 0.25, 0.5, 0.75, 1.0


def average_evidence(found: Sequence[float]) -> float:
    """Combine several pieces of evidence, by taking the logarithm of their average wealth."""
    return float(np.logaddexp.reduce(found)) - math.log(len(found))
