"""What the driver needs of an experiment."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from toptwo._data.spending import unpack
from toptwo._experiment.experiment import AnyExperiment
from toptwo._model.parameters import Limits

from .journal import Entry, Event


class Call(NamedTuple):
    """Something to pay for."""

    number: int
    arm: int
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class Plan(ABC):
    """Hands out calls, and makes their results evidence in an order that they cannot change.

    The driver holds the experiment's lock around each method.
    """

    experiment: AnyExperiment
    env: Any
    record: Callable[[Entry], None] = staticmethod(lambda entry: None)

    @abstractmethod
    def identity(self) -> object:
        """Return what tells this run from another with the same parameters."""

    @abstractmethod
    def next_call(self, width: int, extra: int, limits: Limits) -> Call | None:
        """Return a call, or None if none is wanted until another reports.

        `extra` more calls than usual may be made past the earliest that has not reported.
        """

    @abstractmethod
    def describe(self, call: Call) -> str:
        """Name the call, for a message."""

    @abstractmethod
    def release(self, call: Call) -> None:
        """Give up on a call for now. It is made again when the run is resumed."""

    @abstractmethod
    def settle(self) -> None:
        """Make evidence of all that may be, since no more calls will be made for now."""

    @abstractmethod
    def _take(self, entry: Entry) -> bool:
        """Take in a choice or a valid result, unless it is known. Say if a result was new."""

    def _payer(self, arm: int) -> int:
        """Return the arm under which a call's cost is booked. Refuse one that there cannot be."""
        if not 0 <= arm < len(self.experiment.labels):
            raise ValueError("a call has an impossible arm")
        return arm

    def can_pay(self, arm: int, budget: float) -> bool:
        """Tell whether the budget allows one more call of this arm."""
        if budget == math.inf:
            return True
        price = self.experiment.comparer.next_prices(budget)[self._payer(arm)]
        return bool(price <= self.experiment.comparer.money_left(budget))

    def apply(self, entry: Entry, counts_calls: bool = True) -> None:
        """Bring the experiment up to date with one event."""
        spending, event, payer = (
            self.experiment.comparer.spending,
            entry.event,
            self._payer(entry.arm),
        )
        if counts_calls:
            was_answered = event == Event.FAILED or (event == Event.FINISHED and not entry.extra)
            spending.n_unanswered[payer] += (event == Event.STARTED) - was_answered
            spending.n_timed_out += event == Event.TIMED_OUT
        if event in (Event.CHOSEN, Event.FINISHED) and self._take(entry):
            cost = 0.0 if entry.extra else entry.cost
            if not math.isnan(cost):
                spending.add(payer, cost)

    def note(self, event: Event, call: Call, *details: Any) -> None:
        """Apply an event, and add it to any checkpoint."""
        self.apply(entry := Entry(event, call.number, call.arm, *details))
        self.record(entry)

    def replay(self, entries: Iterable[Entry], counts_calls: bool = True) -> None:
        """Take in a checkpoint's entries. Without `counts_calls`, some may be known already."""
        accepts = self.experiment.settings.family._accepts
        for entry in entries:
            if entry.event == Event.FINISHED and (entry.cost < 0 or not accepts(entry.result)):
                raise ValueError(f"call {entry.number} has an impossible result")
            self.apply(entry, counts_calls)

    def checked(self, call: Call, result: object) -> tuple[float, float]:
        """Return a call's number and its cost or NaN, if the family allows the number."""
        value, cost = unpack(result, whose := f"The result for {self.describe(call)}")
        if not self.experiment.settings.family._accepts(value):
            raise self._refusal(value, whose)
        return value, cost

    def _refusal(self, value: float, whose: str) -> ValueError:
        return self.experiment.settings.family._refusal(value, whose)
