from toptwo._core.arms import Arms
from toptwo._core.pairs import PairTable
from toptwo._core.stopping.rules import StoppingRule
from toptwo._core.stopping.thresholds import Threshold

from .rules import SamplingRule

class LUCB(SamplingRule):
    def __init__(self, arms: Arms, threshold: Threshold, means_only: bool) -> None: ...

class Separation(StoppingRule):
    def __init__(self, table: PairTable, threshold: Threshold, means_only: bool) -> None: ...
