from typing import final

from toptwo._core.pairs import PairTable
from toptwo._core.stopping.rules import StoppingRule

from .settling import SettlingQuestion

@final
class TopKQuestion(SettlingQuestion):
    def __init__(self, table: PairTable, rule: StoppingRule, k: int) -> None: ...
