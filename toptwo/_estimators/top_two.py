"""The algorithms of the paper "Top Two Algorithms Revisited"."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

from toptwo._designs.independent.custom_rules import ChallengerFunction, LeaderFunction
from toptwo._designs.independent.top_two import TopTwo
from toptwo._model.parameters import document_shared_parameters

from .base import BaseIdentifier


@document_shared_parameters
@dataclass(eq=False, repr=False)
class TopTwoIdentifier(BaseIdentifier):
    """Samples either the leader or its closest rival, until the answer is certified.

    The leader is the arm that seems best. The challenger is the rival that is hardest to tell from
    it. These are the algorithms of Jourdan, Degenne, Baudry, de Heide and Kaufmann, "Top Two
    Algorithms Revisited" (NeurIPS 2022).

    The guarantee comes from the stopping rule, so it holds for every choice of leader and
    challenger. That choice only affects how many samples are needed. See :doc:`/choosing`.

    Parameters
    ----------
    leader : {"EB", "TS", "UCB"} or callable, default="EB"
        How the leader is chosen.

        - ``"EB"`` (empirical best) takes the arm whose results are the best so far.
        - ``"TS"`` (Thompson sampling) draws a plausible mean for each arm, and takes the best.
        - ``"UCB"`` takes the arm with the most optimistic confidence bound, as the algorithm TTUCB
          does. It needs bounded or Gaussian rewards.
        - A function ``leader(state, rng)`` takes a :class:`RuleState`, and returns an arm's index.
    challenger : {"TCI", "TC", "RS"} or callable, default="TCI"
        How the challenger is chosen.

        - ``"TC"`` (transportation cost) takes the arm with the least evidence of being worse than
          the leader. **With the EB leader it can stall**, because it may neglect an arm that was
          unlucky early on.
        - ``"TCI"`` adds a penalty for arms that already have many samples, which prevents that.
        - ``"RS"`` (resampling) draws plausible means until an arm other than the leader is best.
          It needs ``epsilon=0``.
        - A function ``challenger(state, leader, rng)`` returns an arm's index.
    beta : float, "ids" or "auto", default="auto"
        The probability of sampling the leader rather than the challenger, strictly between 0 and 1.
        ``"ids"`` (information-directed selection) adapts it to the results, which is proven to be
        optimal only for Gaussian arms. With the default ``stopping``, ``"auto"`` is a version of
        ``"ids"`` that takes less computing. With any other, ``"auto"`` is 0.5.

        With a ``goal`` or with ``prices``, 0.5 is replaced by an adaptive choice too. Any other
        number is used as it is with ``prices``, and is refused with a ``goal``.
    tracking : bool, default=False
        If False, a random draw chooses between the leader and the challenger. If True, the rule
        counts its past choices, and keeps the leader's share of them close to ``beta``. It counts
        separately for each leader with ``"UCB"``, and otherwise for each pair of leader and
        challenger.
    forced_exploration : float, default=None
        An exponent alpha, strictly between 0 and 1. After n samples in all, any arm that has fewer
        than n^alpha is pulled first. None forces no pulls.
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
