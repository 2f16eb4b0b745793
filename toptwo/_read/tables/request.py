"""How the user has asked for a table to be read."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from toptwo._data.results import Combine
from toptwo._utils.spelling import option, setting
from toptwo._utils.validation import check_option, is_mapping, several, show

from .cells import as_label, clean_label, key, value_key

# For each kind of row, the columns that it needs and the columns that it may have. The kind is
# named after the first column that it needs.
_KINDS = {
    "successes": (("successes", "trials"), ()),
    "mean": (("mean", "count"), ("sd",)),
    "sum": (("sum", "count"), ("sum_squares",)),
    "reward": (("reward",), ("repeats",)),
}
ROLES = tuple(dict.fromkeys(role for each in _KINDS.values() for role in (*each[0], *each[1])))
WHOLE_ROLES = ("count", "repeats", "successes", "trials")


def as_filters(name: str, where: Any) -> dict[str, list[str]]:
    """Return the filters given from Python, with a list of values for each column."""
    if not is_mapping(where):
        raise TypeError(f"{name} must be a mapping from column to value, got {show(where)}.")
    return {str(column): list(map(as_label, several(each))) for column, each in where.items()}


@dataclass
class Request:
    """The options about the table. docs/tables.rst explains them."""

    # The columns of numbers, by what they hold.
    columns: dict[str, str] = field(default_factory=dict)
    arm: Sequence[str] = ("arm",)  # the columns that together name an arm
    arms: Sequence[str] = ()
    wide: bool = False
    versus: Sequence[str] = ()  # the columns of a vote's two arms
    winner: str | None = None
    # Columns of 0 and 1 that take the place of `winner`. They mark a win for the first arm, a win
    # for the second, and, if there is a third, a tie.
    outcome_columns: Sequence[str] = ()
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    paired_by: Sequence[str] = ()  # the columns that together name an item
    period: str | None = None
    unit: str | None = None  # the column of what was randomised
    combine: Combine | None = None  # how the rows of a unit, or of an arm and item, become one
    by: Sequence[str] = ()  # the columns whose values each get a verdict
    cost: str | None = None
    cumulative: bool | None = None
    records: str | None = None  # where the rows are in a JSON file
    ignore_count: bool = False  # whether a column called "count" is not a count of results
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    encoding: str = "utf-8"
    # Whether to look for rows of totals. A tool writes none, and may have a benchmark called "sum".
    may_have_totals: bool = True
    per: str | None = None  # the column of the results' denominators
    max_per: float | None = None
    may_weigh_by_arm: bool = False  # whether a shared item's denominator may differ between arms
    balance: str | None = None  # the column whose values count equally
    covariate: str | None = None
    missing: float | None = None  # the result that a blank row counts as
    success: str | None = None  # the label that counts as 1, or that gives a vote to the first arm
    failed: str | None = None  # the value that counts as a blank
    is_binary: bool = False  # whether no bounds were given, so that a result must be 0 or 1
    keeps_other_columns: bool = True  # for the checks

    def __post_init__(self) -> None:
        self.arm = [self.arm] if isinstance(self.arm, str) else list(self.arm)
        for role, name in [*(("arm", name) for name in self.arm), *self.columns.items()]:
            if not isinstance(name, str):
                raise TypeError(f"{role} must be the name of a column, got {show(name)}.")
        self.arms = list(map(clean_label, self.arms))
        if self.decimal is not None:
            check_option("decimal", self.decimal, (".", ","))
        if self.success is not None and value_key(self.success) == value_key(self.failed or ""):
            raise ValueError(
                f"{option('success')} and {option('failed')} are both {show(self.success)}. Give "
                "them different values."
            )
        if self.versus:
            self.arm, self.winner = self.versus[:1], self.winner or "winner"
            self._check_distinct()
            return
        if self.paired_by and self.period is not None:
            raise ValueError(f"Give either {option('paired_by')} or {option('period')}, not both.")
        if self.combine is not None and self.unit is None and not self.paired_by:
            raise ValueError(
                f"{option('combine')} says how several rows become one result, so it needs "
                f"{option('unit')} or {option('paired_by')}."
            )
        if self.cumulative and (self.kind == "reward" or self.paired_by or self.unit is not None):
            raise ValueError(
                f"{option('cumulative')} is for rows of {option('successes')}, {option('mean')} "
                f"or {option('sum')}, and does not go with {option('paired_by')} or "
                f"{option('unit')}."
            )
        if self.success is not None and self.kind != "reward":
            raise ValueError(
                f"{option('success')} is the label of one result, so it does not go with "
                f"{option(self.kind)}."
            )
        if self.missing is not None and self.kind == "successes":
            if self.missing != 0 or self.cumulative:
                raise ValueError(
                    f"With {option('successes')}, {option('missing')} can only be 0, which reads a "
                    "blank count as no successes. It cannot be used at all if the rows are running "
                    "totals. Fill in the blank rows."
                )
        elif self.missing is not None and self.kind != "reward":
            raise ValueError(
                f"{option('missing')} stands for one result, so it does not go with "
                f"{option(self.kind)}. Fill in the blank rows."
            )
        if self.max_per is not None and not (self.per is not None and 0 < self.max_per < math.inf):
            raise ValueError(
                f"{option('max_per')} must be a number above 0, and it needs {option('per')}."
            )
        if self.wide:
            for name in "cost", "unit", "per", "covariate":
                if getattr(self, name) is not None:
                    raise ValueError(
                        f"{option(name)} needs a row for each result, not {option('wide')}."
                    )
            if self.columns or self.arm != ["arm"]:
                role = next(iter(self.columns), "arm")
                raise ValueError(
                    f"With {option('wide')} each cell is one result, so {option(role)} has no use."
                )
            return
        if self.kind == "reward" and "count" in self.columns:
            count = self.columns["count"]
            reward = self.columns.get("reward", "reward")
            raise ValueError(
                f"{option('count')} does not go with {option('reward')}. If each row's exact "
                f"result came up that many times, give {setting(repeats=count)}. If each row is a "
                f"mean or a rate, give {setting(mean=reward, count=count)}. For counts of "
                f"successes, give {setting(successes=reward, trials=count)}."
            )
        if self.kind == "reward":
            self.columns = {"reward": "reward"} | self.columns
        needed, optional = _KINDS[self.kind]
        if missing := [role for role in needed if role not in self.columns]:
            raise ValueError(f"{option(self.kind)} needs {option(missing[0])} too.")
        if extra := [role for role in self.columns if role not in (*needed, *optional)]:
            homes = [option(kind) for kind, each in _KINDS.items() if extra[0] in sum(each, ())]
            if extra[0] in _KINDS:
                raise ValueError(
                    f"Give either {option(self.kind)} or {option(extra[0])}, not both."
                )
            raise ValueError(f"{option(extra[0])} goes with {' or '.join(homes)}.")
        self._check_distinct()

    def _check_distinct(self) -> None:
        named = [*self.arm, *self.number_columns.values(), *self.label_columns]
        if len(set(map(key, named))) < len(named):
            raise ValueError(f"Each option needs a column of its own, got {named}.")

    @property
    def kind(self) -> str:
        """What a row is: "successes", "mean", "sum", "reward" or "vote"."""
        if self.versus:
            return "vote"
        return next((kind for kind in _KINDS if kind in self.columns), "reward")

    @property
    def bounds_come_last(self) -> bool:
        """Whether the bounds apply after the rows are combined, as in a ratio or a unit's sum.

        Otherwise they apply to each row's own value.
        """
        return self.per is not None or self.combine not in (None, "mean")

    @property
    def may_be_a_tool(self) -> bool:
        """Whether the options leave room to read a known tool's file as such."""
        return self.records is None and not self.wide and self.kind == "reward"

    @property
    def has_words(self) -> bool:
        """Whether a cell that holds a result may be a word, and not a number."""
        return self.success is not None or self.failed is not None

    @property
    def grouped_by(self) -> Sequence[str]:
        """The columns that name a row's item or period."""
        return self.paired_by if self.period is None else [self.period]

    @property
    def label_columns(self) -> list[str]:
        """The columns of labels that the options name, besides `arm` and the filters."""
        is_named = key(self.balance or "") in map(key, self.paired_by)
        others = self.unit, None if is_named else self.balance
        winners = self.outcome_columns or [self.winner or ""]
        of_votes = [*self.versus[1:], *winners] if self.versus else []
        return [*self.grouped_by, *filter(None, [*others, *of_votes]), *self.by]

    @property
    def number_columns(self) -> dict[str, str]:
        """The columns of numbers, by role."""
        others = {"cost": self.cost, "denominator": self.per, "covariate": self.covariate}
        return self.columns | {role: name for role, name in others.items() if name is not None}

    @property
    def needed(self) -> list[str]:
        """The names of the columns that every sheet must have, besides that of the arms."""
        numbers = self.arms if self.wide else self.number_columns.values()
        return [*numbers, *self.where, *self.label_columns]
