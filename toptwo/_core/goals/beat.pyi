from typing import final

from toptwo._core.arms import Arms
from toptwo._core.evidence import Evidence

from .goal import Goal

@final
class BeatGoal(Goal):
    def __init__(self, evidence: Evidence, arms: Arms, mark: int, within: float) -> None: ...
