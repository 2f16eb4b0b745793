from numpy.typing import ArrayLike

from toptwo._core.arms import Arms

class ParametricStore(Arms):
    def set_sums(self, counts: ArrayLike, sums: ArrayLike, errors: ArrayLike) -> None: ...
