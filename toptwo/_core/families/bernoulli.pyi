from collections.abc import Sequence
from typing import final

from .parametric import ParametricStore
from .posterior import Posterior

@final
class BernoulliStore(ParametricStore):
    def __init__(
        self,
        n_arms: int,
        maximize: bool,
        epsilon: float,
        bets: tuple[Sequence[float], Sequence[float]],
    ) -> None: ...

@final
class BetaPosterior(Posterior): ...
