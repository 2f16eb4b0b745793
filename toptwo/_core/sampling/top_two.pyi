from toptwo._core.pairs import PairTable

from .challengers import Challenger
from .leaders import Leader
from .rules import SamplingRule

class TopTwo(SamplingRule):
    def __init__(
        self,
        table: PairTable,
        leader: Leader,
        challenger: Challenger,
        beta: float,
        exploration: float,
    ) -> None: ...
