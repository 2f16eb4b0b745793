from toptwo._core.arms import Arms

def difference_bounds(
    arms: Arms, reference: int, level: float, floor: float, relative: bool
) -> list[tuple[float, float]]: ...
