"""A paired race's slow calls. The race itself puts the results in order."""

from __future__ import annotations

import math
from typing import Any

from toptwo._designs.shared_items.live import LiveRace
from toptwo._experiment.experiment import Experiment
from toptwo._model.parameters import Limits

from .journal import Entry, Event
from .plan import Call, Plan

# The run may get ahead of a slow call by this many times the number of calls in flight.
_LOOKAHEAD = 4


class ScorePlan(Plan):
    """The calls of a paired race. A call's number is its item's place in the race's order."""

    experiment: Experiment[LiveRace]

    def __init__(self, experiment: Experiment[LiveRace], env: Any) -> None:
        self.experiment, self.env = experiment, env
        self.race.release_all()
        if env is not None:
            self.race.learn_of(env._known)

    @property
    def race(self) -> LiveRace:
        """The experiment's comparer."""
        return self.experiment.comparer

    def identity(self) -> object:
        """See `Plan`."""
        return self.race.order.tobytes()

    def _take(self, entry: Entry) -> bool:
        race = self.race
        if race.has(place := race.checked_place(entry.number, entry.arm)):
            return False
        race.tell(place, entry.result, 0.0 if entry.extra else entry.cost)
        race.n_known += entry.extra
        return True

    def next_call(self, width: int, extra: int, limits: Limits) -> Call | None:
        """See `Plan`."""
        race = self.race
        race.catch_up()
        # A score that is requested early is wasted if its arm is then set aside. So look less far
        # ahead if there is a budget, or if the goal takes one rival at a time.
        is_thrifty = race.settings.question._takes_one_rival or race.budget < math.inf
        lookahead = 1 if is_thrifty else _LOOKAHEAD
        while race.goal.winner < 0 and race.n_samples + len(race.asked) < limits.max_samples:
            n_ahead = (lookahead * width + extra) // max(race.loop.n_wanted, 1)
            if (place := race.next_place(race.loop.turn + 1 + n_ahead)) is None:
                break
            name = race.name(place)
            call = Call(*place, self.env._function, self.env._arguments(*name))
            if name in self.env._known:
                self.note(Event.FINISHED, call, True, self.checked(call, self.env._known[name])[0])
                race.catch_up()
            elif self.can_pay(call.arm, limits.budget):
                race.asked.add(place)
                return call
            else:
                break
        return None

    def describe(self, call: Call) -> str:
        """See `Plan`."""
        return self.race.describe((call.number, call.arm))

    def release(self, call: Call) -> None:
        """See `Plan`."""
        self.race.release((call.number, call.arm))

    def settle(self) -> None:
        """See `Plan`."""
        self.race.release_all()
        self.race.catch_up()
