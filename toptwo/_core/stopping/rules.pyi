from toptwo._core.arms import Arms

from .thresholds import Threshold

class StoppingRule:
    def __init__(self, arms: Arms, threshold: Threshold) -> None: ...
    def current_threshold(self) -> float: ...
