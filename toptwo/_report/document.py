"""What a report holds, whatever its format."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from toptwo._data.labels import Label

from .charts import Chart


@dataclass(frozen=True)
class Origin:
    """What is known of a verdict besides the experiment: mostly where its data came from."""

    preface: Sequence[str] = ()  # sentences that come before the decision
    sources: Sequence[str] = ()  # and those that end the report
    left_out: Sequence[str] = ()  # sentences on the rows or arms that the verdict does not cover
    uncompared: Sequence[str] = ()  # the names of any such groups or arms
    can_judge_again: bool = True  # whether the same results can be judged with other options
    time_unit: str | None = None  # the results', if they are timings
    how_to_get_more: str = ""  # results from the tool that wrote the file
    plan: Mapping[Label, int] | None = None  # each arm's next samples
    is_held_by_rounding: bool = False
    command: str | None = None  # that made the report, if one did


class Document(NamedTuple):
    """Plain text throughout: each format escapes it in its own way."""

    preface: Sequence[str]
    decision: str
    warnings: Sequence[str]
    paragraphs: Sequence[Sequence[str]]  # of sentences, before the table
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str]  # on the table
    next_steps: Sequence[str]
    footer: Sequence[str]
    charts: Sequence[Chart]
