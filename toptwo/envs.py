"""Environments: arms that can be sampled on demand.

An environment is any object with ``arms``, a sequence of labels, and ``pull(arm, rng)``, which
returns one reward. It may also have ``family`` and ``means``. The ones here hold no random state.
All but :class:`DistributionArms`, :class:`FunctionArms` and :class:`ScoreFunction` run in the
compiled loop, without the GIL. The two with scores are for a :class:`~toptwo.PairedRace`; an
identifier draws a random item for each pull. The two with preferences are for a
:class:`~toptwo.PreferenceRace` alone.
"""

from ._data.spending import Result
from ._envs.independent import (
    BernoulliArms,
    DistributionArms,
    EmpiricalArms,
    ExponentialArms,
    FunctionArms,
    GaussianArms,
    PoissonArms,
)
from ._envs.preferences import PreferenceFunction, PreferenceTable
from ._envs.scored import ScoreFunction, ScoreTable

__all__ = [
    "BernoulliArms",
    "DistributionArms",
    "EmpiricalArms",
    "ExponentialArms",
    "FunctionArms",
    "GaussianArms",
    "PoissonArms",
    "PreferenceFunction",
    "PreferenceTable",
    "Result",
    "ScoreFunction",
    "ScoreTable",
]
