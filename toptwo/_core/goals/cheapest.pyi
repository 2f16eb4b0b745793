from collections.abc import Sequence
from typing import final

from toptwo._core.arms import Arms
from toptwo._core.evidence import Evidence

from .goal import Goal

@final
class CheapestGoal(Goal):
    def __init__(
        self, evidence: Evidence, arms: Arms, within: float, by_price: Sequence[int]
    ) -> None: ...
