"""An identifier's slow calls. They are told in the order asked, or quick results would bias it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from toptwo._engine.data.backlog import Backlog
from toptwo._engine.designs.draws import Draws
from toptwo._engine.labels import Label
from toptwo._utils.validation import show

from .plan import Call, Entry, Plan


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

    def identity(self) -> object:
        """See `Plan`."""
        return self.backlog.entropy

    def replay(self, entries: Iterable[Entry]) -> None:
        """See `Plan`."""
        backlog, loop = self.backlog, self.experiment.loop
        for number, arm, n_told, reward in entries:
            if number > backlog.n_asked or not 0 <= arm < len(self.experiment.labels):
                raise ValueError(f"call {number} does not follow from those before it")
            if number == backlog.n_asked:
                while backlog.n_told < n_told and self._tell_next():
                    pass
                if not self.experiment.stopped:  # choose again, to move the rule's own state on
                    loop.add_pending(loop.ask_one(), -1)
                loop.add_pending(arm, 1)
                backlog.arms[number] = arm
            if number in backlog.arms and reward is not None:
                backlog.rewards[number] = reward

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

    def next_call(self, width: int, max_samples: int) -> Call | None:
        """See `Plan`."""
        backlog, experiment = self.backlog, self.experiment
        while True:
            if not experiment.stopped:
                if len(backlog.arms) > len(self.started) + len(backlog.rewards):
                    return self._start(
                        min(backlog.arms.keys() - self.started - backlog.rewards.keys())
                    )
                asked = experiment.n_samples + len(backlog.arms)
                if len(backlog.arms) < width and asked < max_samples:
                    number = backlog.n_asked
                    backlog.arms[number] = experiment.loop.ask_one()
                    return self._start(number)
            if not self._tell_next():
                return None

    def _start(self, number: int) -> Call:
        arm = self.backlog.arms[number]
        self.record(Entry(number, arm, self.backlog.n_told, None))
        self.started.add(number)
        label = self.experiment.labels[arm]
        return Call(number, arm, _pull, (self.env, label, self.backlog.entropy, number))

    def describe(self, call: Call) -> str:
        """See `Plan`."""
        return f"arm {show(self.experiment.labels[call.arm])}"

    def keep(self, call: Call, result: float) -> None:
        """See `Plan`."""
        self.backlog.rewards[call.number] = result
        self.started.discard(call.number)
        self.record(Entry(call.number, call.arm, self.backlog.n_told, result))

    def release(self, call: Call) -> None:
        """See `Plan`."""
        self.started.discard(call.number)

    def settle(self) -> None:
        """See `Plan`."""
        while self._tell_next():
            pass
