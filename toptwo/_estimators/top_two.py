"""The paper's Top Two algorithms."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

from toptwo._designs.independent.custom_rules import ChallengerFunction, LeaderFunction
from toptwo._designs.independent.top_two import TopTwo
from toptwo._model.parameters import document_shared_parameters

from .base import BaseIdentifier


@document_shared_parameters
@dataclass(eq=False, repr=False)
class TopTwoIdentifier(BaseIdentifier):
    """Samples either a leader or its closest challenger, until the leader is certified.

    The algorithms of Jourdan, Degenne, Baudry, de Heide and Kaufmann, "Top Two Algorithms
    Revisited" (NeurIPS 2022). The guarantee comes from the stopping rule, so every choice of
    leader and challenger has it. See :doc:`/choosing`.

    Parameters
    ----------
    leader : {"EB", "TS", "UCB"} or callable, default="EB"
        The empirical best arm, the best in a Thompson sample, or the best by the upper
        confidence bound of TTUCB, which needs bounded or Gaussian rewards. A callable is
        ``leader(state, rng) -> index``, with a :class:`RuleState`.
    challenger : {"TCI", "TC", "RS"} or callable, default="TCI"
        ``"TC"`` is the arm that is cheapest to swap with the leader; **with the EB leader it
        can stall**. ``"TCI"`` adds a penalty on much-sampled arms, which cures that. ``"RS"``
        draws Thompson samples until another arm wins, and needs ``epsilon=0``. A callable is
        ``challenger(state, leader, rng) -> index``.
    beta : float, "ids" or "auto", default="auto"
        The probability of sampling the leader, in (0, 1). ``"ids"`` adapts it, which is proven
        optimal for Gaussian arms only. ``"auto"`` is a quicker form of that with the default
        ``stopping``, and 0.5 with any other. A ``goal`` always adapts it, and so do ``prices``
        unless it is a number other than 0.5.
    tracking : bool, default=False
        Whether to keep to ``beta`` by counting, in place of a coin. The rounds are counted for
        each leader with ``"UCB"``, and otherwise for each pair.
    forced_exploration : float, default=None
        An exponent alpha in (0, 1): any arm with fewer than n^alpha samples is pulled first.
    {shared parameters}

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier
    >>> from toptwo.envs import BernoulliArms
    >>> env = BernoulliArms({"red": 0.3, "green": 0.5, "blue": 0.4})
    >>> found = TopTwoIdentifier(random_state=0).fit_stream(env)
    >>> found.best_arm_, found.stopped_
    ('green', True)
    """

    leader: str | LeaderFunction = TopTwo.leader
    challenger: str | ChallengerFunction = TopTwo.challenger
    _: KW_ONLY
    beta: float | str = TopTwo.beta
    tracking: bool = False
    forced_exploration: float | None = None

    _sampler = TopTwo
