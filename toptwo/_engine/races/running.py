"""A paired race against an environment: a table in the core, or a function by slow calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from toptwo._engine.calls.plan import Call, Entry, Plan
from toptwo._engine.monitor import Monitor
from toptwo._engine.stream import SLICE_SECONDS
from toptwo._utils.validation import Floats

from .paired import PairedExperiment

_LOOKAHEAD = 4  # times the calls in flight: how far the rest may get ahead of a slow one


def run_table(
    race: PairedExperiment,
    table: Floats,
    max_samples: int,
    monitor: Monitor,
    cancelled: Callable[[], bool],
) -> None:
    """Take whole items from an array (items, arms) of valid scores."""
    field = race.field
    while not (race.stopped or race.exhausted or cancelled()):
        with race.lock:
            if race.n_samples + field.n_in_play > max_samples:
                return
            try:
                judged_at = field.n_scores + race.items_until_judged() * field.n_in_play
                limit = min(max_samples, monitor.due + field.n_in_play - 1, judged_at)
                field.run(table, race.order, limit, SLICE_SECONDS)
            finally:
                race.after_items()
            monitor.update()


class ScorePlan(Plan):
    """The race itself puts the results in order."""

    experiment: PairedExperiment

    def __init__(self, experiment: PairedExperiment, env: Any) -> None:
        self.experiment, self.env = experiment, env
        experiment.release_all()

    def identity(self) -> object:
        """See `Plan`."""
        return self.experiment.order.tobytes()

    def replay(self, entries: Iterable[Entry]) -> None:
        """See `Plan`."""
        race = self.experiment
        for turn, arm, was_known, score in entries:
            if not race.has(cell := race._checked(turn, arm)):
                if score is None or not race.settings.family._accepts(score):
                    raise ValueError(f"the score of {race.describe(cell)} is {score}")
                race.tell(cell, score)
                race.n_known += was_known
        race.catch_up()

    def next_call(self, width: int, max_samples: int) -> Call | None:
        """See `Plan`."""
        race = self.experiment
        while not race.stopped and race.n_samples + len(race.asked) < max_samples:
            last_turn = race.field.t + 1 + _LOOKAHEAD * width // race.field.n_in_play
            if (cell := race.next_cell(last_turn)) is None:
                break
            name = race.name(cell)
            call = Call(*cell, self.env._function, name)
            if name not in self.env._known:
                return call
            self._keep(call, self.checked(call, self.env._known[name]), was_known=True)
        return None

    def describe(self, call: Call) -> str:
        """See `Plan`."""
        return self.experiment.describe((call.number, call.arm))

    def keep(self, call: Call, result: float) -> None:
        """See `Plan`."""
        self._keep(call, result, was_known=False)

    def _keep(self, call: Call, result: float, was_known: bool) -> None:
        self.experiment.tell((call.number, call.arm), result)
        self.experiment.n_known += was_known
        self.record(Entry(call.number, call.arm, was_known, result))
        self.experiment.catch_up()

    def release(self, call: Call) -> None:
        """See `Plan`."""
        self.experiment.release((call.number, call.arm))

    def settle(self) -> None:
        """See `Plan`."""
        self.experiment.release_all()
        self.experiment.catch_up()
