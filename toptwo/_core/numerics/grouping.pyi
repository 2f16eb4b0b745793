import numpy as np
from numpy.typing import NDArray

def count_by_arm(arms: NDArray[np.int32], n_arms: int) -> NDArray[np.intp]: ...
def split_by_arm(
    arms: NDArray[np.int32], values: NDArray[np.float64], n_arms: int
) -> list[NDArray[np.float64]]: ...
def tally_sorted(
    values: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
