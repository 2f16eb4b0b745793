from collections.abc import Callable

from toptwo._core.arms import Arms
from toptwo._core.families.posterior import Posterior

class Leader: ...

class EmpiricalBest(Leader):
    def __init__(self, arms: Arms) -> None: ...

class Thompson(Leader):
    def __init__(self, posterior: Posterior) -> None: ...

class CallableLeader(Leader):
    def __init__(self, function: Callable[[], int]) -> None: ...
