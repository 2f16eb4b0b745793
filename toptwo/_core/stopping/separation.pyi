from typing import final

from toptwo._core.arms import Arms

from .rules import StoppingRule
from .thresholds import Threshold

@final
class Separation(StoppingRule):
    def __init__(self, arms: Arms, threshold: Threshold, means_only: bool) -> None: ...
