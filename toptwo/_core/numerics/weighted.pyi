import numpy as np
from numpy.typing import NDArray

def spread_over_grid(
    first: NDArray[np.float64],
    second: NDArray[np.float64],
    counts: NDArray[np.float64],
    first_grid: NDArray[np.float64],
    second_grid: NDArray[np.float64],
) -> NDArray[np.float64]: ...
