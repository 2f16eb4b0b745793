"""Environments, which supply the arms' results on demand.

An environment for an identifier is any object with ``arms``, a sequence of labels, and
``pull(arm, rng)``, which returns one reward. It may also have ``family`` and ``means``. The
environments here keep no random state: the run supplies the random numbers.

:class:`ScoreFunction` and :class:`ScoreTable` are meant for a :class:`~toptwo.PairedRace`. If you
give one to an identifier, each pull scores the arm on a random item. :class:`PreferenceFunction`
and :class:`PreferenceTable` work only with a :class:`~toptwo.PreferenceRace`.

:class:`DistributionArms`, :class:`FunctionArms`, :class:`ScoreFunction` and
:class:`PreferenceFunction` call Python for their results. The others can run entirely in compiled
code, without Python's global interpreter lock (GIL), which is much faster.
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
