"""Questions other than which arm is best. Pass one as ``goal``, and read ``answer_``."""

from ._engine.goals.beat import BeatControl, BeatValue
from ._engine.goals.cheapest import Cheapest
from ._engine.goals.top_k import TopK

__all__ = ["BeatControl", "BeatValue", "Cheapest", "TopK"]
