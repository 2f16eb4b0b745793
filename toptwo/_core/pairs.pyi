from .arms import Arms

class PairTable:
    def __init__(self, arms: Arms, penalized: bool, exhaustive: bool) -> None: ...
