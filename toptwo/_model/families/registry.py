"""The families that users can name."""

from __future__ import annotations

from toptwo._utils.validation import show

from .base import _Family
from .bounded import Bernoulli, Bounded
from .parametric import Exponential, Gaussian, Poisson
from .quantile import Quantile

_FAMILIES: dict[str, type[_Family]] = {
    each._name: each for each in (Bounded, Bernoulli, Gaussian, Poisson, Exponential, Quantile)
}


def _check_family(family: object, env: object = None) -> _Family:
    """Return the family given, else the environment's, else Bounded(0, 1)."""
    if family is None:
        family = getattr(env, "family", None)
    if family is None:
        return Bounded()
    if not isinstance(family, _Family):
        raise TypeError(
            "family must be None or an instance from toptwo.families, such as Bounded(0, 1) or "
            f"Bernoulli(), got {show(family)}."
        )
    return family
