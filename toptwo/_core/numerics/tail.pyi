from collections.abc import Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

@final
class Block:
    def __init__(self, values: NDArray[np.float64], counts: NDArray[np.float64]) -> None: ...
    @property
    def least(self) -> float: ...
    @property
    def most(self) -> float: ...

@final
class Sum: ...

def log_tail(
    parts: Sequence[tuple[Block, float, float]], floor: float, enough: float = ...
) -> float: ...
