from .arms import Arms
from .pairs import PairTable
from .rules import SamplingRule
from .stopping import StoppingRule
from .thresholds import Threshold

class LUCB(SamplingRule):
    def __init__(self, arms: Arms, threshold: Threshold, means_only: bool) -> None: ...

class Separation(StoppingRule):
    def __init__(self, table: PairTable, threshold: Threshold, means_only: bool) -> None: ...
