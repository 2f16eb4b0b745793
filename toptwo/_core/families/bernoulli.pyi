from collections.abc import Sequence

from .parametric import ParametricArms
from .posterior import Posterior

class BernoulliArms(ParametricArms):
    def __init__(
        self,
        n_arms: int,
        maximize: bool,
        epsilon: float,
        bets: tuple[Sequence[float], Sequence[float]],
    ) -> None: ...

class BetaPosterior(Posterior): ...
