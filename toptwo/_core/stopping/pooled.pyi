from collections.abc import Sequence
from typing import final

from toptwo._core.arms import Arms

from .mixture import MixtureRule
from .thresholds import Threshold

@final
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
