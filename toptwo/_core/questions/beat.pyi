from typing import final

from toptwo._core.pairs import PairTable
from toptwo._core.stopping.rules import StoppingRule

from .settling import SettlingQuestion

class BeatQuestion(SettlingQuestion): ...

@final
class ControlQuestion(BeatQuestion):
    def __init__(self, table: PairTable, rule: StoppingRule, control: int) -> None: ...

@final
class ValueQuestion(BeatQuestion):
    def __init__(self, table: PairTable, rule: StoppingRule, value: float) -> None: ...
