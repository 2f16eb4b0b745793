from collections.abc import Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

from toptwo._core.arms import Arms

@final
class QuantileStore(Arms):
    def __init__(
        self,
        n_arms: int,
        maximize: bool,
        epsilon: float,
        bets: tuple[Sequence[float], Sequence[float]],
        q: float,
        on_logs: bool,
        largest_reward: float,
    ) -> None: ...
    def distribution(self, arm: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
