from typing import final

from toptwo._core.goals.goal import Goal
from toptwo._core.pairs import PairTable

from .top_two import Exploring

@final
class GoalDirected(Exploring):
    def __init__(self, goal: Goal, table: PairTable, exploration: float | None) -> None: ...
