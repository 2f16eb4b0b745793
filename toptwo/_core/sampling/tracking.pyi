from typing import final

from numpy.typing import ArrayLike

from toptwo._core.arms import Arms

from .rules import SamplingRule

@final
class RoundRobin(SamplingRule): ...

class Tracker(SamplingRule): ...

@final
class TrackAndStop(Tracker): ...

@final
class FixedAllocation(Tracker):
    def __init__(self, arms: Arms, proportions: ArrayLike) -> None: ...
