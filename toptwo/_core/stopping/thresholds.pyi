from collections.abc import Callable

class Threshold:
    def __call__(self, n: float) -> float: ...

class LogThreshold(Threshold):
    def __init__(
        self,
        constant: float,
        factor: float = 0,
        shift: float = 1,
        divisor: float = 1,
        iterated: bool = False,
    ) -> None: ...

class CallableThreshold(Threshold):
    def __init__(self, function: Callable[[int], float]) -> None: ...
