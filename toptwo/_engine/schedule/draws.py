"""An identifier's slow calls. They are told in the order asked, or quick results would bias it."""

from __future__ import annotations

from typing import Any

import numpy as np

from toptwo._engine.data.backlog import Backlog
from toptwo._engine.designs.draws import Draws
from toptwo._engine.labels import Label
from toptwo._engine.parameters import Limits
from toptwo._utils.validation import show

from .journal import Entry, Event
from .plan import Call, Plan


def _pull(env: Any, arm: Label, entropy: list[int], number: int) -> Any:
    # A generator of its own, so that a call gives the same result wherever and whenever it runs.
    return env.pull(arm, np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=[number])))


class DrawPlan(Plan):
    """Call n is chosen once call n - width is told, so timing changes nothing."""

    experiment: Draws

    def __init__(self, experiment: Draws, env: Any) -> None:
        if experiment.backlog is None:
            experiment.backlog = Backlog(experiment.env_rng.integers(2**32, size=4).tolist())
        self.experiment, self.env, self.backlog = experiment, env, experiment.backlog
        self.started: set[int] = set()
        for number, arm in self.backlog.arms.items():
            if arm in experiment.retired and number not in self.backlog.rewards:
                self.backlog.arms[number] = experiment.leader() or 0
                experiment.loop.add_pending(self.backlog.arms[number], 1)

    def identity(self) -> object:
        """See `Plan`."""
        return self.backlog.entropy

    def _take(self, entry: Entry) -> bool:
        backlog, loop = self.backlog, self.experiment.loop
        event, number, arm, n_told, reward, _ = entry
        if event == Event.FINISHED:
            is_new = backlog.arms.get(number) == arm and number not in backlog.rewards
            if is_new:
                backlog.rewards[number] = reward
                self.started.discard(number)
            return is_new
        if number > backlog.n_asked:
            raise ValueError(f"call {number} does not follow from those before it")
        if number == backlog.n_asked:
            while backlog.n_told < n_told and self._tell_next():
                pass
            if self.experiment.goal.winner < 0:  # choose again, to move the rule's own state on
                loop.add_pending(loop.ask_one(), -1)
            loop.add_pending(arm, 1)
            backlog.arms[number] = arm
        return False

    def _tell_next(self) -> bool:
        backlog, number = self.backlog, self.backlog.n_told
        if number not in backlog.rewards:
            return False
        label = self.experiment.labels[backlog.arms[number]]
        before = self.experiment.n_samples
        try:
            self.experiment.tell_one(label, backlog.rewards[number])
        finally:
            if self.experiment.n_samples > before:  # Ctrl-C may come after it was recorded
                del backlog.arms[number], backlog.rewards[number]
                backlog.n_told += 1
        return True

    def next_call(self, width: int, extra: int, limits: Limits) -> Call | None:
        """See `Plan`."""
        backlog, experiment = self.backlog, self.experiment
        while True:
            if experiment.goal.winner < 0:
                room = limits.max_samples - experiment.n_samples
                if len(backlog.arms) > len(self.started) + len(backlog.rewards):
                    number = min(backlog.arms.keys() - self.started - backlog.rewards.keys())
                    if self.can_pay(arm := backlog.arms[number], limits.budget):
                        self.started.add(number)
                        arguments = self.env, experiment.labels[arm], backlog.entropy, number
                        return Call(number, arm, _pull, arguments)
                    if self.started:  # which may turn out to cost less than their prices
                        return None
                elif len(backlog.arms) < min(width + extra, room):
                    number, arm = backlog.n_asked, experiment.loop.ask_one()
                    backlog.arms[number] = arm
                    self.record(Entry(Event.CHOSEN, number, arm, backlog.n_told))
                    continue
            if not self._tell_next():
                return None

    def describe(self, call: Call) -> str:
        """See `Plan`."""
        return f"arm {show(self.experiment.labels[call.arm])}"

    def release(self, call: Call) -> None:
        """See `Plan`."""
        self.started.discard(call.number)

    def settle(self) -> None:
        """See `Plan`."""
        while self._tell_next():
            pass
