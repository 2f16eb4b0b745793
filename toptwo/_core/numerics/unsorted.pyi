import numpy as np
from numpy.typing import NDArray

def kinf_at_points(
    samples: NDArray[np.float64],
    weights: NDArray[np.float64] | None,
    low: float,
    high: float,
    upper: bool,
    brent: bool,
    points: NDArray[np.float64],
    out: NDArray[np.float64],
) -> bool: ...
