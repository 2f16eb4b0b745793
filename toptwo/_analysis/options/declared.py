"""The options of an analysis. Each is declared here once, for the keywords and the flags alike."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from textwrap import indent
from typing import Any, TypeAlias

from toptwo._model.doubt import KINDS
from toptwo._model.families.registry import _FAMILIES
from toptwo._model.looks import name_of_look
from toptwo._model.parameters import SharedParameters
from toptwo._utils.spelling import option
from toptwo._utils.validation import raise_all, show

from . import kinds
from .foreign import advice_for
from .kinds import Kind

Columns: TypeAlias = str | Sequence[str]
Path: TypeAlias = str | os.PathLike[str]


def _about(kind: Kind, meaning: str, default: Any = None, metavar: Any = None) -> Any:
    """Declare an option. In its meaning, {name} stands for another option."""
    about = {"kind": kind, "meaning": meaning, "metavar": metavar or kind.metavar}
    return field(default=default, metadata=about)


def _column(meaning: str) -> Any:
    return _about(kinds.COLUMN, meaning)


def _switch(meaning: str) -> Any:
    return _about(kinds.SWITCH, meaning, False)


def _choice(meaning: str, choices: Collection[str]) -> Any:
    return _about(kinds.choice(choices), meaning)


@dataclass(frozen=True)
class Options:
    """`checked` turns what a user gives into values for these, with columns as lists."""

    arm: Columns = _about(
        kinds.COLUMNS, "the column that names each row's variant, or several", "arm"
    )
    reward: str = _about(kinds.COLUMN, "the column with one result a row", "reward")
    _: KW_ONLY
    bounds: Sequence[float] | None = _about(
        kinds.PAIR,
        "limits that no result can cross; not needed for results of 0 and 1",
        metavar=("LOW", "HIGH"),
    )
    control: Any = _about(kinds.ARM, "the baseline: ask which arms are better or worse than it")
    paired_by: Columns | None = _about(
        kinds.COLUMNS, "the arms met the same items, such as questions or seasons"
    )

    # If a row is not one result
    successes: str | None = _column("a count of successes, out of {trials}; needs no {bounds}")
    trials: str | None = _column("with {successes}: the number of tries")
    mean: str | None = _column("a mean or a rate, of {count} results")
    sum: str | None = _column("a total, of {count} results")
    count: str | None = _column("with {mean} or {sum}: the number of results")
    sd: str | None = _column("with {mean}: their standard deviation, if known")
    sum_squares: str | None = _column("with {sum}: the sum of their squares, if known")
    repeats: str | None = _column("with {reward}: how often that exact result came up")
    no_count: bool = _switch("a column called count has no bearing")
    cumulative: bool | None = _about(kinds.TOGGLE, "the rows are, or are not, running totals")
    wide: bool = _switch("each arm has a column of its own")
    versus: Sequence[str] | None = _about(
        kinds.TWO_COLUMNS, "a row is a vote between these two arms", metavar=("COLUMN", "COLUMN")
    )
    winner: str | None = _column(
        "with {versus}: the arm or column that won, a tie, or the first's share (default: winner)"
    )

    # If the results are not independent
    period: str | None = _column("conditions change between the days that this names")
    unit: str | None = _column("what was randomised, such as a user; its rows become one result")
    combine: str | None = _choice(
        "how the rows of one {unit}, or of one arm and item, become one result (default: mean)",
        ["mean", "sum", "max", "min"],
    )
    split: Mapping[Any, float] | None = _about(
        kinds.BY_ARM, "the shares in which units were assigned", metavar="ARM=SHARE"
    )
    population: str | None = _choice(
        "with {paired_by}: finite asks about these items alone", ["finite", "infinite"]
    )

    # If the metric is not a plain mean
    per: str | None = _column("the metric is the sum of {reward} over the sum of this column")
    max_per: float | None = _about(
        kinds.NUMBER, "with {per}: no result weighs more than this denominator", metavar="N"
    )
    balance: str | None = _column("with {paired_by}: each value, such as a task, counts equally")
    covariate: str | None = _column("a guess at each result, known before its arm was assigned")
    metrics: Mapping[str, Mapping[str, Any]] | None = _about(
        kinds.METRICS,
        "several metrics and one decision; each one's keywords override the rest, and one with "
        "show_only=True has no say",
    )
    spec: Path | None = _about(kinds.FILE, "a TOML file of these options, with any metrics")

    # If the report has a doubt
    missing: float | None = _about(
        kinds.NUMBER, "the result of a blank or failed row (default: leave it out)", None, "VALUE"
    )
    trust: Columns | None = _about(
        kinds.DOUBTS, f"the doubts that you know do not apply, of: {', '.join(KINDS)}"
    )

    # What is known of a result
    success: str | float | None = _about(
        kinds.LABEL,
        "the label in {reward} that counts as 1, while any other counts as 0; for votes, the value "
        "of {winner} which means that the first arm won",
    )
    failed: str | float | None = _about(
        kinds.LABEL,
        "a result or a vote with this value, such as -1, is a failure, and counts as a blank",
        metavar="VALUE",
    )
    minimize: bool = _switch("lower is better")
    maximize: bool = _switch("higher is better; for a benchmark's metric with no known direction")
    quantile: float | None = _about(
        kinds.NUMBER, "compare this quantile, such as 0.5 for medians; needs no {bounds}", None, "Q"
    )
    clip: bool = _switch("a result past a bound counts as that bound")
    family: str | None = _choice("what kind of result it is (default: bounded)", _FAMILIES)
    sigma: float | str | None = _about(
        kinds.SIGMA,
        "for the gaussian {family}: the standard deviation, if known; or with {final}, common if "
        "the arms share an unknown one",
    )

    # The question
    within: float | str | None = _about(
        kinds.MARGIN, "with {control} or {cheapest}: how far behind is good enough"
    )
    cheapest: bool = _switch("ask for the cheapest arm that is {within} a margin of the best")
    top: int | None = _about(kinds.INTEGER, "ask which so many arms are best", metavar="K")
    beat: float | None = _about(kinds.NUMBER, "ask which arms beat this value", metavar="VALUE")
    by: Columns | None = _about(
        kinds.COLUMNS, "give a verdict for each value, such as each benchmark"
    )

    # How sure to be
    delta: float | None = _about(
        kinds.NUMBER,
        f"the chance of a wrong answer (default: {SharedParameters.delta})",
        metavar="CHANCE",
    )
    epsilon: float | str | None = _about(
        kinds.MARGIN, "a difference that does not matter, which ends near ties"
    )
    expect: Sequence[float] | None = _about(
        kinds.NUMBERS,
        "the baseline's mean, the mean to detect, and perhaps the standard deviation of a result, "
        "all fixed before the data",
    )

    # If the size was fixed beforehand
    final: bool = _switch(
        "the experiment is over, and its size or end date did not depend on the results"
    )
    planned_end: bool = _switch(
        "you also look along the way: give this at every look, and add {final} at the planned end"
    )

    # Money
    cost: str | None = _column("what each row cost; an arm's mean cost is its price")
    prices: Mapping[Any, float] | None = _about(
        kinds.BY_ARM, "the price of one result of each arm", metavar="ARM=PRICE"
    )

    # Which part of the data to read
    arms: Any = _about(
        kinds.ARMS, "all the arms, including any with no result yet; with {wide}, their columns"
    )
    where: Mapping[str, Any] | None = _about(kinds.FILTERS, "keep only the rows with these values")
    records: str | None = _about(
        kinds.TEXT, "where the rows are in a JSON file, such as results.rows", metavar="PATH"
    )
    sheet: str | None = _about(kinds.TEXT, "the sheet of a workbook")
    decimal: str | None = _choice("the decimal mark, if the numbers do not tell", [".", ","])
    encoding: str | None = _about(kinds.TEXT, "that of a text file (default: utf-8)")

    # Other output
    report: Path | None = _about(kinds.FILE, "save the report, as .html, .md or .csv")
    next: int | None = _about(kinds.INTEGER, "plan so many next samples")
    min_share: float | None = _about(
        kinds.NUMBER, "give each arm in play this share of {next}", metavar="SHARE"
    )
    require: Any = _about(
        kinds.ARM,
        "the exit status is 0 if this arm is in the answer, 1 if it is out, and 3 if that is open",
    )
    plot: Path | None = _about(kinds.FILE, "draw the results in this image (needs matplotlib)")
    seed: int | None = _about(kinds.INTEGER, "the seed of the random choices")

    @property
    def look(self) -> str:
        """The name of the look that `final` and `planned_end` describe."""
        return name_of_look(self.final, self.planned_end)

    def chosen(self, names: Collection[str]) -> dict[str, Any]:
        """Return those of these options that differ from their defaults."""
        values = ((name, getattr(self, name)) for name in names)
        return {name: value for name, value in values if value is not DECLARED[name].default}


DECLARED = {each.name: each for each in fields(Options)}


# The options by job, in the order in which the docstring and the command's help list them.
JOBS = {
    "start here: most jobs need no more": "arm reward control bounds unit paired_by final report",
    "what a result is": "success failed minimize maximize clip combine quantile family sigma",
    "several metrics or groups": "metrics spec by",
    "other questions": "within cheapest top beat",
    "how sure to be": "delta epsilon expect planned_end",
    "if a row is not one result": "successes trials mean sum count sd sum_squares repeats no_count "
    "cumulative wide versus winner",
    "ratios, weights and covariates": "per max_per balance covariate",
    "how the results were collected": "period split population",
    "if the report has a doubt": "missing trust",
    "money": "cost prices",
    "which part of the data to read": "arms where records sheet decimal encoding",
    "other output": "next min_share require plot seed",
}


def checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that say something, each in its one form. Arms become text."""
    found, faults = sifted(given)
    raise_all(faults)
    return found


def sifted(given: Mapping[str, Any]) -> tuple[dict[str, Any], list[Exception]]:
    """Return the options as they were probably meant, and all that is wrong with them."""
    found, faults = dict[str, Any](), list[Exception]()
    for name, value in given.items():
        if name not in DECLARED:
            advice, ours = advice_for(name, value, DECLARED)
            faults.append(TypeError(f"There is no option called {show(name)}. {advice}".strip()))
            found = sifted(ours)[0] | found
            continue
        kind: Kind = DECLARED[name].metadata["kind"]
        try:
            if value is not None and (value := kind.check(option(name), value)) is not None:
                found[name] = value
        except (TypeError, ValueError) as error:
            faults.append(error)
    return found, faults


def meaning_of(name: str, spell: Any = option) -> str:
    """Return an option's one line of help."""
    meaning: str = DECLARED[name].metadata["meaning"]
    return meaning.format_map({each: spell(each) for each in DECLARED})


def document_options(docstring: str | None, names: Collection[str], mark: str = "{options}") -> str:
    """Return a docstring with the line that has this mark filled in."""
    if not docstring:
        return ""
    entries = []
    for name in names:
        meaning, declared = meaning_of(name, "``{}``".format), DECLARED[name]
        kind = f"{declared.metadata['kind'].description}, default={declared.default!r}"
        entries.append(f"{name} : {kind}\n    {meaning[0].upper()}{meaning[1:]}.")
    before, after = docstring.split(mark)
    margin = before[before.rindex("\n") + 1 :]
    return before + indent("\n".join(entries), margin).lstrip() + after
