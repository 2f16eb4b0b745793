"""Support for users' own leaders and challengers, and the state that they are shown."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from toptwo._core.families.posterior import Posterior
from toptwo._core.sampling.challengers import CallableChallenger, Challenger
from toptwo._core.sampling.leaders import CallableLeader, Leader
from toptwo._utils.validation import Floats, check_integer, show

from .sampler import Components

_Scalar = TypeVar("_Scalar", bound=np.generic)


class RuleState:
    """A read-only view of the experiment, for your own sampling rule, leader or challenger.

    Arms are identified by their index in ``arms_``. Every arm has at least one sample by the time
    your function is called. With ``direction="minimize"``, ``means`` keep their own sign, but
    ``costs`` take lower to be better.

    An arm that has been ruled out gets no more samples. If your leader function returns such an
    arm, the best arm in play is used instead. If your challenger function does, the least sampled
    arm in play, other than the leader, is used.

    Examples
    --------
    >>> import numpy as np
    >>> from toptwo import TopTwoIdentifier
    >>> from toptwo.envs import BernoulliArms
    >>> def tci(state, leader, rng):
    ...     scores = state.costs(leader) + np.log(state.counts + state.pending)
    ...     scores[leader] = np.inf
    ...     return scores.argmin()
    >>> env = BernoulliArms([0.7, 0.5, 0.3])
    >>> TopTwoIdentifier(challenger=tci, random_state=0).fit_stream(env).best_arm_
    0
    """

    __slots__ = ("_arms", "_family", "_horizon", "_posterior")

    def __init__(self, components: Components, posterior: Posterior | None = None) -> None:
        self._arms, self._family = components.arms, components.settings.family
        self._horizon, self._posterior = components.horizon, posterior

    @property
    def n_samples(self) -> int:
        """The number of samples of all the arms together."""
        return int(self._arms.n_samples)

    @property
    def max_samples(self) -> int:
        """The identifier's ``max_samples``, for a rule that plans for a fixed number of samples."""
        self._horizon.was_read = True
        return self._horizon.max_samples

    @property
    def counts(self) -> NDArray[np.int64]:
        """Each arm's number of samples."""
        return _read_only(np.array(self._arms.get_counts(), np.int64))

    @property
    def means(self) -> Floats:
        """Each arm's mean, in the rewards' units."""
        return _read_only(np.array(self._arms.get_means()))

    @property
    def pending(self) -> NDArray[np.int64]:
        """Each arm's number of pulls whose results have not come yet."""
        return _read_only(np.array(self._arms.get_pending(), np.int64))

    @property
    def in_play(self) -> NDArray[np.bool_]:
        """Whether each arm can still be sampled."""
        return _read_only(np.array(self._arms.get_in_play()))

    def costs(self, leader: int) -> Floats:
        """Return the transportation cost W from one arm to each of the others.

        A small cost means that an arm is hard to tell from the leader. Pending pulls count as
        samples here.

        Parameters
        ----------
        leader : int
            The index of the arm to take as the leader.

        Returns
        -------
        ndarray of shape (n_arms,)
            A new array, with 0 for the leader itself, and infinity for an arm that is out.
        """
        arms = self._arms
        leader = check_integer("leader", leader, 0, arms.n_arms - 1)
        costs = np.where(self.in_play, 0.0, np.inf)
        for arm in np.flatnonzero(self.in_play).tolist():
            costs[arm] = arms.cost_between(leader, arm) if arm != leader else 0
        return costs

    def sample_means(self, rng: np.random.Generator) -> Floats:
        """Draw a plausible mean for each arm from its posterior, as the TS and RS rules do.

        Parameters
        ----------
        rng : Generator
            The generator that your function was called with.

        Returns
        -------
        ndarray of shape (n_arms,)
            In the rewards' units.
        """
        if not isinstance(rng, np.random.Generator):
            raise TypeError(f"rng must be a numpy.random.Generator, got {show(rng)}.")
        if self._posterior is None:
            self._family._need_parametric("sample_means")
            self._posterior = self._family._posterior(self._arms)
        return np.array(self._posterior.sample_means(rng))


LeaderFunction = Callable[[RuleState, "np.random.Generator"], int]
ChallengerFunction = Callable[[RuleState, int, "np.random.Generator"], int]


def _read_only(array: NDArray[_Scalar]) -> NDArray[_Scalar]:
    array.flags.writeable = False
    return array


def wrap_leader(function: LeaderFunction, state: RuleState, rng: np.random.Generator) -> Leader:
    """Return a leader that calls the function and checks its answer."""
    arms = state._arms

    def choose() -> int:
        arm = check_integer(
            "The index that leader returns", function(state, rng), 0, arms.n_arms - 1
        )
        return arm if arms.is_in_play(arm) else arms.best()

    return CallableLeader(choose)


def wrap_challenger(
    function: ChallengerFunction, state: RuleState, rng: np.random.Generator
) -> Challenger:
    """Return a challenger that calls the function and checks its answer."""

    def choose(leader: int) -> int:
        chosen = function(state, leader, rng)
        arm = check_integer("The index that challenger returns", chosen, 0, state._arms.n_arms - 1)
        if arm == leader:
            raise ValueError(f"challenger must return an arm other than the leader, got {arm}.")
        if state._arms.is_in_play(arm):
            return arm
        pulls = np.where(state.in_play, state.counts + state.pending, np.inf)
        pulls[leader] = np.inf
        return int(pulls.argmin())

    return CallableChallenger(choose)
