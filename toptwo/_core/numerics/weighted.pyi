import numpy as np
from numpy.typing import NDArray

def log_wealths(
    distances: NDArray[np.float64],
    weights: NDArray[np.float64],
    counts: NDArray[np.float64],
    mean: float,
    bets: NDArray[np.float64],
) -> NDArray[np.float64]: ...
def joint_wealth(
    high: NDArray[np.float64],
    low: NDArray[np.float64],
    log_weights: NDArray[np.float64],
    offset: int,
    matched: float,
) -> tuple[float, float, float, float]: ...
def spread_over_grid(
    first: NDArray[np.float64],
    second: NDArray[np.float64],
    counts: NDArray[np.float64],
    first_grid: NDArray[np.float64],
    second_grid: NDArray[np.float64],
) -> NDArray[np.float64]: ...
