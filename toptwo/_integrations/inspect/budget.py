"""Counting what a race spends, in calls or in money."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from toptwo._data.labels import Label
from toptwo._data.spending import Spending
from toptwo._estimators.paired import PairedRace
from toptwo._model.goals.cheapest import Cheapest
from toptwo._model.settings import positive_by_arm
from toptwo._utils.text import counted
from toptwo._utils.validation import show

from .arms import Arm
from .calls import rates_of
from .ledger import Call, Ledger


class Meter:
    """Counts spending in one of three ways: as calls, at the estimator's prices, or in dollars."""

    def __init__(self, arms: Sequence[Arm], estimator: PairedRace, money: bool) -> None:
        self.arms, self.money = arms, money
        self.unit = "dollars" if money else "calls" if estimator.prices is None else "prices"
        labels = [arm.label for arm in arms]
        self.prices = dict.fromkeys(labels, 1.0)  # of one call
        if estimator.prices is not None:
            given = positive_by_arm("prices", estimator.prices, labels, False)
            self.prices = dict(zip(labels, given.tolist(), strict=True))
        self.needs_mean_costs = isinstance(estimator.goal, Cheapest) and estimator.prices is None
        if money and estimator.prices is not None:
            raise ValueError(
                "A budget can be counted in only one way. Give money=True to count the costs that "
                "Inspect reports, or give the estimator prices, but not both."
            )
        if self.needs_mean_costs and not money:
            raise ValueError(
                "Cheapest needs the price of each arm. Give the estimator prices, or give "
                "money=True to use the costs that Inspect reports."
            )
        if money and (unpriced := {str(x.model) for x in arms if rates_of(x) is None}):
            raise ValueError(
                f"money=True needs a price for every model, and Inspect has none for "
                f"{show(sorted(unpriced))}. Give model_cost_config, or call Inspect's "
                "set_model_info with a cost. Or leave out money, and the budget counts calls."
            )

    def prices_of_results(self) -> dict[Label, float] | None:
        """Return each arm's price for one result, which covers all the epochs of a sample.

        Return None if the budget is in dollars, or if it counts calls and each result is one call.
        """
        if self.money or (self.unit == "calls" and all(x.n_epochs == 1 for x in self.arms)):
            return None
        return {arm.label: self.prices[arm.label] * arm.n_epochs for arm in self.arms}

    def charge(self, calls: Iterable[Call]) -> float:
        """Return how much of the budget these calls use."""
        return math.fsum(call.cost if self.money else call.price for call in calls)

    def total(self, ledger: Ledger) -> float:
        """Return all that has been spent in the folder."""
        return self.charge(ledger.calls) + (ledger.extra_cost if self.money else 0)

    def settle(self, ledger: Ledger, spending: Spending, spent: float) -> None:
        """Make a race's spending agree with the ledger.

        The ledger also has the calls that failed, and those of earlier races in the same folder.
        """
        for index, arm in enumerate(self.arms if self.money else ()):
            # The race took reused scores to be free, which would lower its guess at a price.
            if costs := [call.cost for call in ledger.calls if call.arm == arm.label]:
                cost = fmean(costs) * arm.n_epochs * spending.n_costed[index]
                spent += cost - spending.costs[index]
                spending.costs[index] = cost
        spending.other = max(spending.other + self.total(ledger) - spent, 0.0)

    def describe(self) -> str:
        """Return the report's sentences on how costs are counted."""
        if self.money:
            return (
                "Costs and any budget are in dollars, as Inspect reports them for the models under "
                "test. A cached call is free."
            )
        how = "" if self.unit == "calls" else ", at the prices that you gave"
        return (
            f"Costs and any budget count calls{how}. A call is one run of one arm on one of the "
            "task's samples."
        )

    def totals(self, ledger: Ledger) -> Iterator[str]:
        """Say what has been spent, and what the budget leaves out."""
        yield f"This folder's runs have made {counted(len(ledger.calls), 'call')}."
        if others := math.fsum(call.other_cost for call in ledger.calls):
            yield f"Other models, such as graders, cost {others:.4g} dollars, which is not counted."
