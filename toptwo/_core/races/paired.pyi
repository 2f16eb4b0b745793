from typing import final

from toptwo._core.evidence import Evidence
from toptwo._core.thresholds import Threshold

from .duels import Duel
from .scores import Scores

class PairedEvidence(Evidence):
    def __init__(
        self, scores: Scores, threshold: Threshold, duel: Duel, is_finite: bool
    ) -> None: ...

@final
class PooledPairedEvidence(PairedEvidence):
    def __init__(
        self,
        scores: Scores,
        threshold: Threshold,
        duel: Duel,
        is_finite: bool,
        weight: float,
        adds: bool,
    ) -> None: ...
