from collections.abc import Callable, Sequence
from typing import final

from toptwo._core.arms import Arms
from toptwo._core.families.posterior import Posterior
from toptwo._core.pairs import PairTable

class Challenger:
    def get_memory(self) -> list[float]: ...
    def set_memory(self, memory: Sequence[float]) -> None: ...

class Closest(Challenger):
    def __init__(self, table: PairTable) -> None: ...

@final
class PenalizedClosest(Closest): ...

@final
class Resampled(Challenger):
    def __init__(self, posterior: Posterior) -> None: ...

@final
class CallableChallenger(Challenger):
    def __init__(self, function: Callable[[int], int]) -> None: ...

@final
class RememberedClosest(Challenger):
    def __init__(self, arms: Arms, is_penalized: bool) -> None: ...
