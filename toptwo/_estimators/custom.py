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
    """Samples the arms that your own function chooses.

    The guarantee comes from the stopping rule, so it holds whichever arms your function chooses.

    Parameters
    ----------
    rule : callable
        ``rule(state, rng)`` takes a :class:`RuleState` and a random generator. It returns the index
        of an arm, or an array of indices. Those arms are pulled in order, and then the rule is
        called again. Every arm is pulled once before the first call.

        Arms that have been ruled out are skipped. If all the arms that the rule returned are
        skipped, the least sampled arm in play is pulled instead.

        The rule may also have a method ``recommend(state)``, which returns an index. That arm is
        then ``best_arm_`` until the experiment stops.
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
