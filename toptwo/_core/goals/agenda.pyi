from typing import Any, final

from toptwo._core.arms import Arms
from toptwo._core.support.state import State

@final
class Agenda:
    def __init__(self, arms: Arms, sweep_growth: float, is_always_thorough: bool) -> None: ...
    def get_state(self) -> dict[str, Any]: ...
    def set_state(self, state: State) -> None: ...
