"""Environments: arms that can be sampled on demand.

An environment is any object with ``arms``, a sequence of labels, and ``pull(arm, rng)``, which
returns one reward. It may also have ``family`` and ``means``. The ones here hold no random state.
All but :class:`DistributionArms` and :class:`FunctionArms` run in the compiled loop, without the
GIL.
"""

from ._envs.independent import (
    BernoulliArms,
    DistributionArms,
    EmpiricalArms,
    ExponentialArms,
    FunctionArms,
    GaussianArms,
    PoissonArms,
)

__all__ = [
    "BernoulliArms",
    "DistributionArms",
    "EmpiricalArms",
    "ExponentialArms",
    "FunctionArms",
    "GaussianArms",
    "PoissonArms",
]
