from collections.abc import Sequence

from .parametric import ParametricArms
from .posterior import Posterior

class PoissonArms(ParametricArms):
    def __init__(
        self,
        n_arms: int,
        maximize: bool,
        epsilon: float,
        bets: tuple[Sequence[float], Sequence[float]],
        largest_reward: float,
    ) -> None: ...

class PoissonPosterior(Posterior): ...
