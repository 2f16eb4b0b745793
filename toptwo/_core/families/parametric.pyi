from numpy.typing import ArrayLike

from toptwo._core.arms import Arms

class ParametricArms(Arms):
    def get_sums(self) -> tuple[list[float], list[float]]: ...
    def set_sums(self, counts: ArrayLike, sums: ArrayLike, errors: ArrayLike) -> None: ...
