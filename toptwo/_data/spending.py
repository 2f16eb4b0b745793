"""What the results have cost."""

from __future__ import annotations

import math
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._core.support.state import State, require
from toptwo._utils.validation import Floats, as_floats, first_failure, is_number, show, to_float


@dataclass(frozen=True)
class Result:
    """What a function may return in place of a number, to say what the call really cost.

    Parameters
    ----------
    score : float
        The score or reward.
    cost : float, default=None
        What the call cost, in the same units as ``prices`` and ``budget``. It must be finite and at
        least 0. With None, the call counts at its arm's price, or as 1 if there are no prices.

    Examples
    --------
    >>> from toptwo import PairedRace
    >>> from toptwo.envs import Result, ScoreFunction
    >>> env = ScoreFunction(lambda arm, item: Result(arm / 2, cost=0.25), arms=2, items=3)
    >>> PairedRace().fit_stream(env).spent_
    1.5
    """

    score: float
    cost: float | None = None


def unpack(result: object, whose: str) -> tuple[float, float]:
    """Return a call's number, and its cost or NaN. `whose` names the result, for a message."""
    score, cost = (result.score, result.cost) if isinstance(result, Result) else (result, None)
    if not is_number(score):
        raise TypeError(f"{whose} must be a number, got {show(score)}.")
    return to_float(score), math.nan if cost is None else float(check_costs(cost, 1, whose)[0])


def check_costs(costs: Any, n_results: int, whose: str = "The call") -> Floats:
    """Return one cost for each result."""
    values = as_floats("cost", [costs] * n_results if is_number(costs) else costs)
    if len(values) != n_results:
        raise ValueError(
            f"The lengths must be equal, got {n_results} results and {len(values)} costs."
        )
    if (bad := first_failure((values >= 0) & np.isfinite(values))) is not None:
        raise ValueError(
            f"{whose} has the cost {values[bad]}, but a cost must be finite and at least 0."
        )
    return values


class EstimatedPrices(dict[Any, float]):
    """Prices that were estimated from the first results' costs, and not fixed in advance."""


class Spending:
    """What an experiment has spent.

    A result counts at its real cost if that was reported. Otherwise it counts at its arm's price,
    or as 1 if there are no prices.
    """

    def __init__(self, prices: Floats | None, n_arms: int) -> None:
        self.prices = prices
        self.costs, self.n_costed = np.zeros(n_arms), np.zeros(n_arms)
        # Calls that began and never reported: in flight, timed out, or cut off by a kill. They are
        # not in the total, but the budget allows for them, since they may have been charged.
        self.n_unanswered = np.zeros(n_arms)
        self.n_timed_out = 0
        self.other = 0.0  # spent without a result here: on calls that failed, or in an earlier race

    def add(self, arms: Any, costs: Any, counts: Any = 1.0) -> None:
        """Take note of what some results cost."""
        np.add.at(self.costs, arms, costs)
        np.add.at(self.n_costed, arms, counts)

    @property
    def is_money(self) -> bool:
        """Whether anything is known of costs, so that the total is more than a count."""
        return self.prices is not None or bool(self.costs.any())

    def total(self, counts: NDArray[Any]) -> float:
        """Return the cost of `counts` results of each arm, rounded to hide floating-point error."""
        rest = (counts - self.n_costed) * (1 if self.prices is None else self.prices)
        return float(f"{self.costs.sum() + rest.sum() + self.other:.13g}")

    def expected(self) -> Floats:
        """Return each arm's price.

        If no prices were given, an arm's price is its mean cost so far. An arm with no cost yet
        gets the mean cost of all the results, or 1 if there is none.
        """
        if self.prices is not None:
            return self.prices
        usual = self.costs.sum() / self.n_costed.sum() if self.costs.any() else 1.0
        return np.where(self.costs > 0, self.costs / self.n_costed.clip(1), usual)

    def next_prices(self, budget: float, counts: NDArray[Any]) -> Floats:
        """Return the prices at which to budget for the next call.

        They are usually those of `expected`. But before any cost is known, the price of 1 is only a
        placeholder. It is lowered if need be, so that a budget below 1 can pay for a first call.
        """
        rest = budget - self.total(self.n_costed)
        if self.is_money or rest <= 0 or np.any(counts > self.n_costed):
            return self.expected()
        return np.full(len(self.costs), min(rest, 1.0))

    def left(self, budget: float, counts: NDArray[Any], n_pending: Any = 0) -> float:
        """Return what may still be spent, with the unanswered calls at their prices."""
        promised = (self.n_unanswered + n_pending) @ self.expected()
        return float(budget * (1 + 1e-14) - self.total(counts) - promised)

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        return {"spending": {name: copy(value) for name, value in vars(self).items()}}

    def set_state(self, state: State) -> None:
        """See `Saves`. The prices come with the settings."""
        saved = state.part("spending")
        for name in "costs", "n_costed", "n_unanswered":
            setattr(self, name, values := saved.by_arm(name, len(self.costs)))
            require(name, np.all(values >= 0))
        self.n_timed_out = int(saved["n_timed_out"])
        self.other = float(saved.get("other", 0))
        require("other", 0 <= self.other < math.inf)
