from typing import final

from .tracking import Tracker

@final
class DKM(Tracker): ...
