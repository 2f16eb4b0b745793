"""What the driver needs of an experiment."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from toptwo._engine.designs.experiment import Experiment
from toptwo._utils.validation import is_number, show, to_float


class Entry(NamedTuple):
    """A checkpoint's record of one call. docs/saved_format.rst defines it."""

    number: int
    arm: int
    detail: int
    result: float | None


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

    experiment: Experiment
    record: Callable[[Entry], None] = staticmethod(lambda entry: None)

    @abstractmethod
    def identity(self) -> object:
        """Return what tells this run from another with the same parameters."""

    @abstractmethod
    def replay(self, entries: Iterable[Entry]) -> None:
        """Take in a checkpoint's entries, which come in order of number. Some may be known."""

    @abstractmethod
    def next_call(self, width: int, max_samples: int) -> Call | None:
        """Return a call, or None if none is wanted until another reports."""

    @abstractmethod
    def describe(self, call: Call) -> str:
        """Name the call, for a message."""

    @abstractmethod
    def keep(self, call: Call, result: float) -> None:
        """Record a valid result."""

    @abstractmethod
    def release(self, call: Call) -> None:
        """Give up on a call for now. It is made again when the run is resumed."""

    @abstractmethod
    def settle(self) -> None:
        """Make evidence of all that may be, since no more calls will be made for now."""

    def checked(self, call: Call, result: object) -> float:
        """Return a result, if the family allows it."""
        family = self.experiment.settings.family
        if not is_number(result):
            raise TypeError(
                f"The result for {self.describe(call)} must be a number, got {show(result)}."
            )
        if not family._accepts(value := to_float(result)):
            raise family._refusal(value, f"The result for {self.describe(call)}")
        return value
