from typing import final

from toptwo._core.families.posterior import Posterior

from .leaders import Leader

MANY_ARMS: int

@final
class ThompsonAmongMany(Leader):
    def __init__(self, posterior: Posterior) -> None: ...
