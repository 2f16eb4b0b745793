from collections.abc import Callable
from typing import final

class Threshold:
    def __call__(self, n: float) -> float: ...

@final
class LogThreshold(Threshold):
    def __init__(
        self,
        constant: float,
        factor: float = 0,
        shift: float = 1,
        divisor: float = 1,
        iterated: bool = False,
    ) -> None: ...

@final
class CallableThreshold(Threshold):
    def __init__(self, function: Callable[[int], float]) -> None: ...
