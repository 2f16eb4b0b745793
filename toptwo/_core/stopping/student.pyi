from typing import final

from .rules import StoppingRule

@final
class StudentRule(StoppingRule): ...
