from typing import final

from toptwo._core.arms import Arms
from toptwo._core.pairs import PairTable

from .challengers import Challenger
from .leaders import Leader
from .rules import SamplingRule

class Exploring(SamplingRule): ...
class TopTwo(Exploring): ...

@final
class FixedTopTwo(TopTwo):
    def __init__(
        self,
        arms: Arms,
        leader: Leader,
        challenger: Challenger,
        exploration: float | None,
        beta: float,
    ) -> None: ...

@final
class InformationDirectedTopTwo(TopTwo):
    def __init__(
        self, table: PairTable, leader: Leader, challenger: Challenger, exploration: float | None
    ) -> None: ...
