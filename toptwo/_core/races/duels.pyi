from collections.abc import Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

class Duel:
    def log_evidence(self, differences: NDArray[np.float64], shift: float) -> float: ...

class BettingDuel(Duel):
    def __init__(
        self, bets: tuple[Sequence[float], Sequence[float]], population: float, rounding: float
    ) -> None: ...

@final
class StudentDuel(Duel): ...

@final
class SignDuel(BettingDuel): ...

@final
class WeightedDuel(BettingDuel):
    def __init__(
        self,
        bets: tuple[Sequence[float], Sequence[float]],
        population: float,
        rounding: float,
        weights: NDArray[np.float64],
    ) -> None: ...
