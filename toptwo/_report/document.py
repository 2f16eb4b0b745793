"""What a report holds, whatever its format."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from toptwo._data.labels import Label

from .charts import Chart, Trend


def no_trend() -> None:
    """Return no chart. This is the default for results that have no times."""


@dataclass(frozen=True)
class Origin:
    """What a report needs besides the verdict, which is mostly where the data came from."""

    preface: Sequence[str] = ()  # sentences that come before the decision
    source: str = ""  # a sentence on where the results came from
    reading: str = ""  # a sentence on how they were read
    left_out: Sequence[str] = ()  # sentences on the rows or arms that the verdict does not cover
    uncompared: Sequence[str] = ()  # the names of any such groups or arms
    is_all_in_command: bool = False  # whether `command` shows the input and every setting
    can_judge_again: bool = True  # whether the same results can be judged with other options
    time_unit: str | None = None  # the unit of the results, if they are timings
    how_to_get_more: str = ""  # a sentence on how to get more results from the same tool
    plan: Mapping[Label, int] | None = None  # each arm's next samples
    is_held_by_rounding: bool = False  # whether exact means would have given a certificate
    may_be_final: bool = False  # whether `final` was not given, and would bring in another test
    note_on_samples: str = ""  # what the column "samples" counts, where that could be misread
    command: str | None = None  # the call or command that made the report, if any
    remarks: Sequence[str] = ()  # sentences on the metric
    # This makes the chart over time. It is slow, so only the HTML report calls it.
    trend: Callable[[], Trend | None] = no_trend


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
    """The parts of a report, all as plain text. Each format escapes the text in its own way."""

    preface: Sequence[str]
    decision: str
    warnings: Sequence[str]
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str]  # on the table
    grounds: Sequence[str]  # how sure the decision is, and what it applies to
    next_steps: Sequence[str]
    footer: Sequence[str]
    details: Sequence[str]  # more lines for the footer, which the text for a terminal leaves out
    charts: Sequence[Chart]
    trends: Sequence[tuple[str, Callable[[], Trend | None]]] = ()  # each with its title
    n_names: int = 1  # how many columns, from the left, together name a row
