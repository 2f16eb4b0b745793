from collections.abc import Sequence
from typing import final

from .parametric import ParametricStore
from .posterior import Posterior

@final
class ExponentialStore(ParametricStore):
    def __init__(
        self,
        n_arms: int,
        maximize: bool,
        epsilon: float,
        bets: tuple[Sequence[float], Sequence[float]],
        least_reward: float,
        largest_reward: float,
    ) -> None: ...

@final
class ExponentialPosterior(Posterior): ...
