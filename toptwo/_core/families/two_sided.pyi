from typing import final

from toptwo._core.arms import Arms

@final
class TwoSided(Arms):
    def __init__(self, store: Arms, maximize: bool) -> None: ...
    @property
    def store(self) -> Arms: ...
    def follow(self, arms: Arms) -> None: ...
