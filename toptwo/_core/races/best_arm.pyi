from collections.abc import Mapping
from typing import Any, final

from .duels import Duel
from .field import Field

@final
class BestArmRace(Field):
    replaying: bool
    def __init__(
        self,
        duel: Duel,
        n_arms: int,
        n_items: int,
        scale: float,
        epsilon: float,
        level: float,
        chase_weight: float,
        adds: bool,
        is_finite: bool,
    ) -> None: ...
    @property
    def leader(self) -> int: ...
    def statistic(self) -> float: ...
    def get_state(self) -> dict[str, Any]: ...
    def set_state(self, state: Mapping[str, Any]) -> None: ...
