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
    """One call of the user's function, which may be slow or cost money."""

    number: int
    arm: int
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class Plan(ABC):
    """Chooses the calls of a run, and passes their results to the experiment.

    Results become evidence in an order that does not depend on their values. The driver holds the
    experiment's lock around each method.
    """

    experiment: AnyExperiment
    env: Any
    record: Callable[[Entry], None] = staticmethod(lambda entry: None)

    @abstractmethod
    def identity(self) -> object:
        """Return a value that distinguishes this run from another with the same parameters."""

    @abstractmethod
    def next_call(self, width: int, extra: int, limits: Limits) -> Call | None:
        """Return the next call, or None if none is wanted until another call has returned.

        `width` is the number of calls at a time. The run may get `extra` more calls than usual
        ahead of the earliest call that has not returned.
        """

    @abstractmethod
    def describe(self, call: Call) -> str:
        """Name the call, for a message."""

    @abstractmethod
    def release(self, call: Call) -> None:
        """Give up on a call for now. It is made again when the run is resumed."""

    @abstractmethod
    def settle(self) -> None:
        """Pass on every result that can count as evidence, since the run is ending for now."""

    @abstractmethod
    def _take(self, entry: Entry) -> bool:
        """Record that a call was chosen, or its valid result, unless that is already known.

        Return whether the entry was a new result.
        """

    def _payer(self, arm: int) -> int:
        """Return the arm that a call's cost is charged to. Refuse an arm that does not exist."""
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
        """Apply a checkpoint's entries to the experiment.

        Set `counts_calls` to False if the experiment may have seen some of them already. Its counts
        of unanswered and timed-out calls are then left as they are.
        """
        accepts = self.experiment.settings.family._accepts
        for entry in entries:
            if entry.event == Event.FINISHED and (entry.cost < 0 or not accepts(entry.result)):
                raise ValueError(f"call {entry.number} has an impossible result")
            self.apply(entry, counts_calls)

    def checked(self, call: Call, result: object) -> tuple[float, float]:
        """Return a call's result, and its cost or NaN. Refuse a result outside the family."""
        value, cost = unpack(result, whose := f"The result for {self.describe(call)}")
        if not self.experiment.settings.family._accepts(value):
            raise self._refusal(value, whose)
        return value, cost

    def _refusal(self, value: float, whose: str) -> ValueError:
        return self.experiment.settings.family._refusal(value, whose)
