from collections.abc import Callable

from toptwo._core.families.posterior import Posterior
from toptwo._core.pairs import PairTable

class Challenger: ...

class Cheapest(Challenger):
    def __init__(self, table: PairTable) -> None: ...

class Resampled(Challenger):
    def __init__(self, posterior: Posterior) -> None: ...

class CallableChallenger(Challenger):
    def __init__(self, function: Callable[[int], int]) -> None: ...
