from typing import final

from toptwo._core.arms import Arms

@final
class StudentStore(Arms):
    def __init__(
        self, n_arms: int, maximize: bool, epsilon: float, largest_reward: float
    ) -> None: ...
    def commonest_counts(self) -> list[float]: ...
