from collections.abc import Callable

from .arms import Arms
from .posterior import Posterior

class Leader: ...

class EmpiricalBest(Leader):
    def __init__(self, arms: Arms) -> None: ...

class Thompson(Leader):
    def __init__(self, posterior: Posterior) -> None: ...

class CallableLeader(Leader):
    def __init__(self, function: Callable[[], int]) -> None: ...
