from toptwo._core.arms import Arms
from toptwo._core.thresholds import Threshold

from .matching import Matching
from .rules import StoppingRule

class MixtureRule(StoppingRule):
    def __init__(self, arms: Arms, threshold: Threshold, matching: Matching) -> None: ...
