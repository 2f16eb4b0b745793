from collections.abc import Mapping
from typing import Any, final

from toptwo._core.arms import Arms

@final
class Agenda:
    def __init__(self, arms: Arms, sweep_growth: float) -> None: ...
    def get_state(self) -> dict[str, Any]: ...
    def set_state(self, state: Mapping[str, Any]) -> None: ...
