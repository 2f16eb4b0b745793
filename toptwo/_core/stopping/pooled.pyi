from collections.abc import Sequence

from toptwo._core.arms import Arms

from .mixture import MixtureRule
from .thresholds import Threshold

class PooledRule(MixtureRule):
    def __init__(
        self,
        arms: Arms,
        threshold: Threshold,
        pooled: Arms,
        weight: float,
        precisions: Sequence[float],
        blend: float,
    ) -> None: ...
