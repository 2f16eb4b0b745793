from collections.abc import Sequence
from typing import final

from toptwo._core.arms import Arms
from toptwo._core.thresholds import Threshold

from .matching import Matching
from .mixture import MixtureRule

@final
class PooledRule(MixtureRule):
    def __init__(
        self,
        arms: Arms,
        threshold: Threshold,
        matching: Matching,
        pooled: Arms,
        weight: float,
        precisions: Sequence[float],
    ) -> None: ...
