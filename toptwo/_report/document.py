"""What a report holds, whatever its format."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from toptwo._data.labels import Label

from .charts import Chart, Trend


def no_trend() -> None:
    """Stand in for a chart over time, where there are no times."""


@dataclass(frozen=True)
class Origin:
    """What is known of a verdict besides the experiment: mostly where its data came from."""

    preface: Sequence[str] = ()  # sentences that come before the decision
    source: str = ""  # one on where the results came from
    reading: str = ""  # and one on how they were read
    left_out: Sequence[str] = ()  # sentences on the rows or arms that the verdict does not cover
    uncompared: Sequence[str] = ()  # the names of any such groups or arms
    is_all_in_command: bool = False  # whether `command` shows the input and every setting
    can_judge_again: bool = True  # whether the same results can be judged with other options
    time_unit: str | None = None  # the results', if they are timings
    how_to_get_more: str = ""  # results from the tool that wrote the file
    plan: Mapping[Label, int] | None = None  # each arm's next samples
    is_held_by_rounding: bool = False
    command: str | None = None  # that made the report, if one did
    remarks: Sequence[str] = ()  # on the metric
    trend: Callable[[], Trend | None] = no_trend  # which takes time, so only a page asks for it


class Bar(NamedTuple):
    """An interval to draw around 0, on a scale from -1 to 1. Any of its figures may be NaN."""

    low: float
    centre: float
    high: float
    tone: str


class Word(NamedTuple):
    """An arm's verdict, which a format may colour by its tone: "good", "bad" or "open"."""

    text: str
    tone: str


Cell: TypeAlias = str | Bar | Word
BAR = "0"  # the header of a column of bars, which stands over their zero


class Document(NamedTuple):
    """Plain text throughout: each format escapes it in its own way."""

    preface: Sequence[str]
    decision: str
    warnings: Sequence[str]
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str]  # on the table
    grounds: Sequence[str]  # how sure the decision is, and what it applies to
    next_steps: Sequence[str]
    footer: Sequence[str]
    details: Sequence[str]  # more for the footer, which a terminal can do without
    charts: Sequence[Chart]
    trends: Sequence[tuple[str, Callable[[], Trend | None]]] = ()  # each with its title
    n_names: int = 1  # the first columns, which together name a row
