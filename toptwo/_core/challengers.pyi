from collections.abc import Callable

from .pairs import PairTable
from .posterior import Posterior

class Challenger: ...

class Cheapest(Challenger):
    def __init__(self, table: PairTable) -> None: ...

class Resampled(Challenger):
    def __init__(self, posterior: Posterior) -> None: ...

class CallableChallenger(Challenger):
    def __init__(self, function: Callable[[int], int]) -> None: ...
