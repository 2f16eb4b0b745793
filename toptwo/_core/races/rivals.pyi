from typing import final

from .loop import RaceLoop

@final
class RivalLoop(RaceLoop): ...
