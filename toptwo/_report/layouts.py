"""The two ways to show a verdict's arms. Each design's vocabulary names the one that suits it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

from toptwo._data.labels import Label
from toptwo._experiment.verdict.verdict import Verdict

from .charts import Chart
from .figures import Figures
from .numbers import Scale
from .votes import Records


class Layout(Protocol):
    """The parts of a report that depend on what is known of each arm."""

    scale: Scale  # of the arms' estimates

    def columns(self, arms: list[int]) -> dict[str, list[str]]:
        """Return the table's columns between the arms' names and their statuses."""

    def notes(self, arms: list[int]) -> Iterable[str]:
        """Explain those columns."""

    def sizes(self) -> Iterable[str]:
        """Say by how much the arms differ."""

    def most_lost(self, margin: str) -> str:
        """Return a clause that says how far the best guess can be from the best."""

    def next_batch(self, plan: Mapping[Label, int]) -> Iterable[str]:
        """Say how to get the planned results."""

    def note_on_groups(self) -> str:
        """Explain the table that has a row for each group."""

    def estimate_chart(self) -> Chart:
        """Return the chart of each arm alone."""

    def margin_chart(self) -> Chart | None:
        """Return that of the bounds on which the verdict rests, if there is one."""

    def price_chart(self) -> Chart | None:
        """Return that of the arms by price, if there is one."""

    def data(self) -> dict[str, list[Any]]:
        """Return the last columns of the table as data, with an entry for each arm."""

    def json(self, labels: list[Any], plan: Mapping[Label, int] | None) -> dict[str, Any]:
        """Return any keys of the JSON that only this layout has."""


_LAYOUTS: dict[str, Callable[[Verdict, str | None], Layout]] = {
    "figures": Figures,
    "records": Records,
}


def layout_of(verdict: Verdict, time_unit: str | None = None) -> Layout:
    """Return the verdict's layout. The unit is that of the results, if they are timings."""
    return _LAYOUTS[verdict.design.table](verdict, time_unit)
