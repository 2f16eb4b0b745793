from collections.abc import Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

from toptwo._core.arms import Arms

@final
class WeightedArms(Arms):
    def __init__(
        self, arms: Sequence[Sequence[NDArray[np.float64]]], bets: Sequence[Sequence[float]]
    ) -> None: ...
