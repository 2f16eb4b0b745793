"""An identifier whose whole sampling rule is the user's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from toptwo._designs.independent.baselines import Custom
from toptwo._designs.independent.custom_rules import RuleState
from toptwo._model.parameters import document_shared_parameters

from .base import BaseIdentifier


@document_shared_parameters
@dataclass(eq=False, repr=False)
class CustomIdentifier(BaseIdentifier):
    """Samples as your own function says. The stopping rule keeps its guarantee whatever that does.

    Parameters
    ----------
    rule : callable
        ``rule(state, rng)`` takes a :class:`RuleState`, and returns an arm's index or an array of
        them, which are pulled in order before it is called again. Each arm is pulled once before
        the first call. Arms that have been ruled out are skipped, and if that leaves none, the
        least sampled arm in play is pulled. If the rule has ``recommend(state)``, the index that
        this returns is ``best_arm_`` until there is a certificate.
    {shared parameters}

    Examples
    --------
    >>> from toptwo import CustomIdentifier
    >>> from toptwo.envs import BernoulliArms
    >>> def at_random(state, rng):
    ...     return rng.choice(state.in_play.nonzero()[0])
    >>> env = BernoulliArms([0.7, 0.5, 0.3])
    >>> CustomIdentifier(at_random, random_state=0).fit_stream(env).best_arm_
    0
    """

    rule: Callable[[RuleState, np.random.Generator], Any]

    _sampler = Custom
