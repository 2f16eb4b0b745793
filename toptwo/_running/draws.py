"""Slow calls for independent results and for votes.

The experiment is told their results in the order in which the calls were chosen. If it were told
them as they came, the quick calls would come first and could bias it.
"""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, Generic, TypeVar

import numpy as np

from toptwo._data.backlog import Backlog
from toptwo._data.votes import refusal_of_score
from toptwo._designs.independent.draws import Draws
from toptwo._designs.votes import VoteRace
from toptwo._experiment.experiment import Experiment
from toptwo._model.parameters import Limits
from toptwo._utils.validation import show

from .journal import Entry, Event
from .plan import Call, Plan

_Comparer = TypeVar("_Comparer", Draws, VoteRace)
# Recorded in place of a call's number when the experiment stops, so that a replay of the checkpoint
# does not make the unfinished calls.
_STOPPED = -1


def _with_generator(function: Any, entropy: list[int], number: int, *arguments: Any) -> Any:
    # A generator of its own, so that a call gives the same result wherever and whenever it runs.
    seed = np.random.SeedSequence(entropy, spawn_key=[number])
    return function(*arguments, np.random.default_rng(seed))


class _InOrder(Plan, Generic[_Comparer]):
    """A plan whose choices do not depend on how long the calls take.

    With `width` calls at a time, call n is chosen only once the result of call n - width has been
    told. The exception is a call that seems to hang, which `extra` more calls may pass.
    """

    experiment: Experiment[_Comparer]

    def __init__(self, experiment: Experiment[_Comparer], env: Any) -> None:
        self.experiment, self.env = experiment, env
        if self.comparer.backlog is None:
            self.comparer.backlog = Backlog(self.comparer.env_rng.integers(2**32, size=4).tolist())
        self.started: set[int] = set()

    @property
    def comparer(self) -> _Comparer:
        return self.experiment.comparer

    @property
    def backlog(self) -> Backlog:
        assert self.comparer.backlog is not None
        return self.comparer.backlog

    @abstractmethod
    def _call(self, number: int, arm: int) -> Call: ...

    @abstractmethod
    def _tell(self, arm: int, result: float) -> None: ...

    def identity(self) -> object:
        """See `Plan`."""
        return self.backlog.entropy

    def _take(self, entry: Entry) -> bool:
        backlog, loop = self.backlog, self.comparer.loop
        event, number, arm, n_told, reward, _ = entry
        if event == Event.FINISHED:
            is_new = backlog.arms.get(number) == arm and number not in backlog.rewards
            if is_new:
                backlog.rewards[number] = reward
                self.started.discard(number)
            return is_new
        if number > backlog.n_asked:
            raise ValueError(f"call {number} does not follow from those before it")
        if number in (backlog.n_asked, _STOPPED):
            while backlog.n_told < n_told and self._tell_next():
                pass
        if number == backlog.n_asked:
            if self.comparer.goal.winner < 0:  # repeat the choice, to advance the sampling rule
                loop.add_pending(loop.ask_one(), -1)
            loop.add_pending(arm, 1)
            backlog.arms[number] = arm
        return False

    def _tell_next(self) -> bool:
        backlog, number = self.backlog, self.backlog.n_told
        if number not in backlog.rewards:
            return False
        before, had_stopped = self.comparer.n_samples, self.comparer.goal.winner >= 0
        try:
            self._tell(arm := backlog.arms[number], backlog.rewards[number])
        finally:
            if self.comparer.n_samples > before:  # Ctrl-C may come after it was recorded
                del backlog.arms[number], backlog.rewards[number]
                backlog.n_told += 1
        if self.comparer.goal.winner >= 0 and not had_stopped:
            self.record(Entry(Event.CHOSEN, _STOPPED, arm, backlog.n_told))
        return True

    def next_call(self, width: int, extra: int, limits: Limits) -> Call | None:
        """See `Plan`."""
        backlog, comparer = self.backlog, self.comparer
        while True:
            if comparer.goal.winner < 0:
                room = limits.max_samples - comparer.n_samples
                if len(backlog.arms) > len(self.started) + len(backlog.rewards):
                    number = min(backlog.arms.keys() - self.started - backlog.rewards.keys())
                    if self.can_pay(arm := backlog.arms[number], limits.budget):
                        self.started.add(number)
                        return self._call(number, arm)
                    if self.started:  # wait, since the calls in flight may cost less than expected
                        return None
                elif len(backlog.arms) < min(width + extra, room):
                    number, arm = backlog.n_asked, comparer.loop.ask_one()
                    backlog.arms[number] = arm
                    self.record(Entry(Event.CHOSEN, number, arm, backlog.n_told))
                    continue
            if not self._tell_next():
                return None

    def release(self, call: Call) -> None:
        """See `Plan`."""
        self.started.discard(call.number)

    def settle(self) -> None:
        """See `Plan`."""
        while self._tell_next():
            pass


class DrawPlan(_InOrder[Draws]):
    """An identifier's calls."""

    def __init__(self, experiment: Experiment[Draws], env: Any) -> None:
        super().__init__(experiment, env)
        for number, arm in self.backlog.arms.items():
            if arm in self.comparer.retired and number not in self.backlog.rewards:
                self.backlog.arms[number] = experiment.leader() or 0
                self.comparer.loop.add_pending(self.backlog.arms[number], 1)

    def _call(self, number: int, arm: int) -> Call:
        arguments = self.env.pull, self.backlog.entropy, number, self.comparer.labels[arm]
        return Call(number, arm, _with_generator, arguments)

    def _tell(self, arm: int, result: float) -> None:
        self.comparer.tell_one(self.comparer.labels[arm], result)

    def describe(self, call: Call) -> str:
        """See `Plan`."""
        return f"arm {show(self.comparer.labels[call.arm])}"


class VotePlan(_InOrder[VoteRace]):
    """The calls of a race by votes. Here a call's `arm` is the number of its pair of arms."""

    def _payer(self, arm: int) -> int:
        first, second = divmod(arm, n_arms := len(self.comparer.labels))
        if first == second or not 0 <= first < n_arms:
            raise ValueError("a call has an impossible pair")
        return 0

    def _call(self, number: int, arm: int) -> Call:
        arguments = self.env._vote, self.backlog.entropy, number, *self.comparer.name(arm)
        return Call(number, arm, _with_generator, arguments)

    def _tell(self, arm: int, result: float) -> None:
        self.comparer.pace(self.comparer.budget)  # pace again, to allow for the latest costs
        self.comparer.tell_one(arm, result)

    def _refusal(self, value: float, whose: str) -> ValueError:
        return refusal_of_score(value, whose)

    def describe(self, call: Call) -> str:
        """See `Plan`."""
        return "{} against {}".format(*map(show, self.comparer.name(call.arm)))
