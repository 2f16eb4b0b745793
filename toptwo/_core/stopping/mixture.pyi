from typing import final

from toptwo._core.arms import Arms
from toptwo._core.thresholds import Threshold

from .matching import Matching
from .rules import StoppingRule

class MixtureRule(StoppingRule):
    def __init__(self, arms: Arms, threshold: Threshold, matching: Matching) -> None: ...
    def log_evidence(
        self, first: int, second: int, shift: float = 0, ratio: float = 1
    ) -> float: ...

@final
class RatioRule(MixtureRule): ...
