from typing import final

from toptwo._core.arms import Arms
from toptwo._core.pairs import PairTable
from toptwo._core.questions.question import Question

from .challengers import Challenger
from .leaders import Leader
from .rules import SamplingRule

class TopTwo(SamplingRule): ...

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

@final
class GoalDirected(TopTwo):
    def __init__(self, question: Question, exploration: float | None) -> None: ...
