"""How the user has asked for a table to be read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from toptwo._utils.validation import check_option, show

from .cells import as_cell, clean_label, key

# Each kind of row: the columns that it needs, the first of which names it, and those it may have.
_KINDS = {
    "successes": (("successes", "trials"), ()),
    "mean": (("mean", "count"), ("sd",)),
    "sum": (("sum", "count"), ("sum_squares",)),
    "reward": (("reward",), ("count", "repeats")),
}
ROLES = tuple(dict.fromkeys(role for each in _KINDS.values() for role in (*each[0], *each[1])))
WHOLE_ROLES = ("count", "repeats", "successes", "trials")


def flag(role: str) -> str:
    """Return the flag that names a role's column."""
    return "--" + role.replace("_", "-")


def as_filters(where: Any) -> dict[str, list[str]]:
    """Return the filters given from Python, with a list of values for each column."""
    if where is not None and not isinstance(where, Mapping):
        raise TypeError(f"where must be a mapping from column to value, got {show(where)}.")
    return {
        name: [
            str(as_cell(each))
            for each in (
                values if np.iterable(values) and not isinstance(values, str) else [values]
            )
        ]
        for name, values in (where or {}).items()
    }


@dataclass
class Request:
    """The flags about the table. docs/tables.rst explains them."""

    columns: dict[str, str] = field(default_factory=dict)  # of numbers, by role
    arm: Sequence[str] = ("arm",)  # the columns that together name an arm
    arms: Sequence[str] = ()
    wide: bool = False
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    paired_by: Sequence[str] = ()  # the columns that together name an item
    period: str | None = None
    unit: str | None = None  # the column of what was randomised
    by: Sequence[str] = ()  # the columns whose values each get a verdict
    cost: str | None = None
    cumulative: bool | None = None
    records: str | None = None  # where the rows are in a JSON file
    ignore_count: bool = False  # a column called "count" is something else
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    encoding: str = "utf-8"
    may_have_totals: bool = True  # a tool writes none, and may well have a benchmark called "sum"
    may_be_paired: bool = True  # the number of a timed run is not an item that the arms share
    command: str = "run"  # for the hints

    def __post_init__(self) -> None:
        self.arm = list(self.arm)
        for role, name in [
            *(("arm", name) for name in self.arm),
            *self.columns.items(),
            *(("where", name) for name in self.where),
        ]:
            if not isinstance(name, str):
                raise TypeError(f"{role} must be the name of a column, got {show(name)}.")
        self.arms = list(map(clean_label, self.arms))
        if self.decimal is not None:
            check_option("decimal", self.decimal, (".", ","))
        if self.paired_by and self.period is not None:
            raise ValueError("Give either --paired-by or --period, not both.")
        if self.paired_by and self.kind in ("mean", "sum"):
            raise ValueError(
                f"With --paired-by, each row is a score on one item. Give its column as --reward, "
                f"in place of {flag(self.kind)} and --count."
            )
        if self.unit is not None and (self.paired_by or self.kind in ("mean", "sum")):
            raise ValueError(
                "--unit averages single results or counts of successes. With --paired-by, the rows "
                "of one arm and item are averaged already."
            )
        if self.cumulative and (self.kind == "reward" or self.paired_by or self.unit is not None):
            raise ValueError(
                "--cumulative is for rows of --successes, --mean or --sum, and does not go with "
                "--paired-by or --unit."
            )
        if self.wide:
            if self.cost is not None or self.unit is not None:
                raise ValueError("--cost and --unit need a row for each result, not --wide.")
            if self.columns or self.arm != ["arm"]:
                role = next(iter(self.columns), "arm")
                raise ValueError(
                    f"With --wide each cell is one result, so {flag(role)} has no use."
                )
            return
        if self.kind == "reward":
            self.columns = {"reward": "reward"} | self.columns
        needed, optional = _KINDS[self.kind]
        if missing := [role for role in needed if role not in self.columns]:
            raise ValueError(f"{flag(self.kind)} needs {flag(missing[0])} too.")
        if extra := [role for role in self.columns if role not in (*needed, *optional)]:
            homes = [flag(kind) for kind, each in _KINDS.items() if extra[0] in sum(each, ())]
            if extra[0] in _KINDS:
                raise ValueError(f"Give either {flag(self.kind)} or {flag(extra[0])}, not both.")
            raise ValueError(f"{flag(extra[0])} goes with {' or '.join(homes)}.")
        if {"count", "repeats"} <= self.columns.keys():
            raise ValueError("Give either --count or --repeats, not both.")
        named = [*self.arm, *self.number_columns.values(), *self.label_columns]
        if len(set(map(key, named))) < len(named):
            raise ValueError(f"Each flag needs a column of its own, got {named}.")

    @property
    def kind(self) -> str:
        """What a row is: "successes", "mean", "sum" or "reward"."""
        return next((kind for kind in _KINDS if kind in self.columns), "reward")

    @property
    def may_be_a_tool(self) -> bool:
        """Whether the flags leave room to read a known tool's file as such."""
        return self.records is None and not self.wide and self.kind == "reward"

    @property
    def grouped_by(self) -> Sequence[str]:
        """The columns that name a row's item or period."""
        return self.paired_by if self.period is None else [self.period]

    @property
    def label_columns(self) -> list[str]:
        """Those, and the other columns of labels besides that of the arms."""
        return [*self.grouped_by, *filter(None, [self.unit]), *self.by]

    @property
    def number_columns(self) -> dict[str, str]:
        """The columns of numbers, by role."""
        return self.columns | ({} if self.cost is None else {"cost": self.cost})

    @property
    def needed(self) -> list[str]:
        """The names of the columns that every sheet must have, besides that of the arms."""
        numbers = self.arms if self.wide else self.number_columns.values()
        return [*numbers, *self.where, *self.label_columns]
