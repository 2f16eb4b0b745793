from typing import final

from toptwo._core.arms import Arms
from toptwo._core.thresholds import Threshold

from .rules import SamplingRule

@final
class LUCB(SamplingRule):
    def __init__(self, arms: Arms, threshold: Threshold, means_only: bool) -> None: ...
