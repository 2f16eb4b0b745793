"""A paired race against an environment: a table in the core, or a function by slow calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from toptwo._engine.designs.paired import LiveRace
from toptwo._engine.schedule.monitor import Monitor
from toptwo._engine.schedule.plan import Call, Entry, Plan
from toptwo._engine.schedule.stream import SLICE_SECONDS
from toptwo._utils.validation import Floats

_LOOKAHEAD = 4  # times the calls in flight: how far the rest may get ahead of a slow one


def run_table(
    race: LiveRace,
    table: Floats,
    max_samples: int,
    monitor: Monitor,
    canplaceed: Callable[[], bool],
) -> None:
    """Take whole items from an array (items, arms) of valid scores."""
    is_done = False
    while not (is_done or canplaceed()):
        with race.lock:
            limit = min(max_samples, monitor.due + race.loop.n_in_step - 1)
            is_done = race.run(table, limit, SLICE_SECONDS)
            is_done &= limit == max_samples or not race.loop.n_in_step
            monitor.update()


class ScorePlan(Plan):
    """The race itself puts the results in order."""

    experiment: LiveRace

    def __init__(self, experiment: LiveRace, env: Any) -> None:
        self.experiment, self.env = experiment, env
        experiment.release_all()

    def identity(self) -> object:
        """See `Plan`."""
        return self.experiment.order.tobytes()

    def replay(self, entries: Iterable[Entry]) -> None:
        """See `Plan`."""
        race = self.experiment
        for turn, arm, was_known, score in entries:
            if not race.has(place := race.checked_place(turn, arm)):
                if score is None or not race.settings.family._accepts(score):
                    raise ValueError(f"the score of {race.describe(place)} is {score}")
                race.tell(place, score)
                race.n_known += was_known
        race.catch_up()

    def next_call(self, width: int, max_samples: int) -> Call | None:
        """See `Plan`."""
        race = self.experiment
        while not race.stopped and race.n_samples + len(race.asked) < max_samples:
            last_turn = race.loop.turn + 1 + _LOOKAHEAD * width // race.loop.n_wanted
            if (place := race.next_place(last_turn)) is None:
                break
            race.asked.add(place)
            name = race.name(place)
            call = Call(*place, self.env._function, name)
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
