from typing import final

from .arms import Arms

@final
class PairTable:
    def __init__(self, arms: Arms, exhaustive: bool) -> None: ...
