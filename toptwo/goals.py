"""Questions other than which arm is best. Pass one as ``goal``, and read ``answer_``."""

from ._model.goals.beat import BeatControl, BeatValue
from ._model.goals.cheapest import Cheapest
from ._model.goals.top_k import TopK

__all__ = ["BeatControl", "BeatValue", "Cheapest", "TopK"]
