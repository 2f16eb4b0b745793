from typing import final

from toptwo._core.arms import Arms
from toptwo._core.evidence import Evidence

from .goal import Goal

@final
class TopKGoal(Goal):
    def __init__(self, evidence: Evidence, arms: Arms, k: int) -> None: ...
