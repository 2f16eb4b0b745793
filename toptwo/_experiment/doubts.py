"""The doubts that an experiment has about its data, and whether they forbid a certificate."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from toptwo._core.support.state import State
from toptwo._model.doubt import Doubt


class Doubts:
    """An experiment's doubts, with at most one of each kind."""

    def __init__(self, trusted: Collection[str]) -> None:
        self.trusted = frozenset(trusted)  # the kinds that the user has overruled
        self.by_kind: dict[str, Doubt] = {}
        self._withholds = self.has_open = False

    def withhold(self, has_stopped: bool) -> bool:
        """Tell whether a certificate is forbidden. An open doubt forbids it only at the stop."""
        return self._withholds or (self.has_open and has_stopped)

    def note(self, doubt: Doubt | None) -> None:
        """Keep a doubt, if there is one."""
        if doubt is not None:
            self.by_kind[doubt.kind] = self.unless_trusted(doubt)
        self._withholds = any(each.withholds for each in self.by_kind.values())
        self.has_open = any(each.is_open for each in self.by_kind.values())

    def renew(self, kind: str, doubt: Doubt | None) -> None:
        """Replace a doubt that later results may have cleared."""
        self.by_kind.pop(kind, None)
        self.note(doubt)

    def unless_trusted(self, doubt: Doubt) -> Doubt:
        """Return the doubt, as overruled if its kind is trusted."""
        return doubt.overruled() if doubt.kind in self.trusted else doubt

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        return {"doubts": [each.as_saved() for each in self.by_kind.values()]}

    def set_state(self, state: State) -> None:
        """See `Saves`."""
        for doubt in (Doubt.from_saved(*saved) for saved in state["doubts"]):
            self.by_kind[doubt.kind] = doubt._replace(is_overruled=doubt.kind in self.trusted)
        self.note(None)
