from collections.abc import Callable
from typing import final

from toptwo._core.arms import Arms
from toptwo._core.families.posterior import Posterior

class Leader: ...

@final
class EmpiricalBest(Leader):
    def __init__(self, arms: Arms) -> None: ...

@final
class Thompson(Leader):
    def __init__(self, posterior: Posterior) -> None: ...

@final
class CallableLeader(Leader):
    def __init__(self, function: Callable[[], int]) -> None: ...
