"""The options of an analysis. Each is declared here once, for the keywords and the flags alike."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from textwrap import fill, indent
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
    """Declare an option. In `meaning`, {name} is replaced by the name of that option.

    The meaning is both the help of a flag and an entry of a docstring. It starts in lower case and
    has no final stop, as help does. The docstring adds the capital and the stop.
    """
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
    """Every option of an analysis, with its default.

    `checked` turns what a user gives into the values of these fields. For example, an option that
    may name several columns always becomes a list.
    """

    arm: Columns = _about(
        kinds.COLUMNS,
        "the column that says which arm each row belongs to. An arm is one of the options that "
        "you compare, such as a variant of a page. With several columns, each combination is an "
        "arm",
        "arm",
    )
    reward: str = _about(
        kinds.COLUMN,
        "the column that holds each row's result, such as 1 for a purchase and 0 for none",
        "reward",
    )
    _: KW_ONLY
    bounds: Sequence[float] | None = _about(
        kinds.PAIR,
        "the least and the greatest value that one result could ever have. Results of 0 and 1 "
        "need no bounds",
        metavar=("LOW", "HIGH"),
    )
    control: Any = _about(
        kinds.ARM,
        "the arm that the others are compared with, such as today's page or a placebo. The "
        "report then says which arms are better or worse than it",
    )
    paired_by: Columns | None = _about(
        kinds.COLUMNS,
        "the column that names the item, if the arms were tried on the same items, such as "
        "questions or seasons. The arms are then compared item by item, as in a paired test",
    )

    # If a row is not one result
    successes: str | None = _column(
        "the column with each row's number of successes, such as orders. It goes with {trials}, "
        "and needs no {bounds}"
    )
    trials: str | None = _column(
        "with {successes}: the column with each row's number of trials, such as visitors"
    )
    mean: str | None = _column("the column with each row's mean or rate. It goes with {count}")
    sum: str | None = _column("the column with each row's total. It goes with {count}")
    count: str | None = _column(
        "with {mean} or {sum}: the column with the number of results behind each row"
    )
    sd: str | None = _column(
        "with {mean}: the column with the standard deviation of a row's single results, if you "
        "have it. This is not the standard error"
    )
    sum_squares: str | None = _column(
        "with {sum}: the column with the sum of the squares of a row's results, if you have it"
    )
    repeats: str | None = _column(
        "with {reward}: the column that says how many times a row's exact result came up"
    )
    no_count: bool = _switch(
        "ignore a column called count, because it does not say how many results a row stands for"
    )
    cumulative: bool | None = _about(
        kinds.TOGGLE,
        "whether each row is a running total, which includes the rows before it. It is for rows "
        "of {successes}, {mean} or {sum}",
    )
    wide: bool = _switch("each arm has a column of its own, and each cell is one result")
    versus: Sequence[str] | None = _about(
        kinds.TWO_COLUMNS,
        "each row is a vote between two arms, and these two columns name them",
        metavar=("COLUMN", "COLUMN"),
    )
    winner: str | None = _column(
        "with {versus}: the column that says who won (default: winner). A cell may hold the "
        "winner's name, the name of its column, the word tie, or the first arm's share of the win"
    )

    # If the results are not independent
    period: str | None = _column(
        "the column that names each row's period, such as its day. The arms are then compared "
        "within each period. Give it if the arms' shares and the conditions both changed over "
        "time"
    )
    unit: str | None = _column(
        "the column that names what was assigned to an arm at random, such as a user or another "
        "cluster. All the rows of one unit then count as one result"
    )
    combine: str | None = _choice(
        "how the rows of one {unit} become one result, or with {paired_by}, the rows of one arm "
        "and item (default: mean). For example, sum gives the revenue per user",
        ["mean", "sum", "max", "min"],
    )
    split: Mapping[Any, float] | None = _about(
        kinds.BY_ARM,
        "the share of the units that was meant to go to each arm, such as 50 and 50. If the "
        "counts contradict it, which is a sample ratio mismatch, nothing is certified",
        metavar="ARM=SHARE",
    )
    population: str | None = _choice(
        "with {paired_by}: finite asks which arm is best on exactly these items, and infinite "
        "asks which is best on new items like them",
        ["finite", "infinite"],
    )

    # If the metric is not a plain mean
    per: str | None = _column(
        "the column with the denominator of a ratio, such as sessions for clicks per session. "
        "The metric is then the sum of {reward} divided by the sum of this column"
    )
    max_per: float | None = _about(
        kinds.NUMBER,
        "with {per}: a cap on the weight of one result, which you choose beforehand. A result "
        "with a larger denominator weighs only as much as one with this denominator",
        metavar="N",
    )
    balance: str | None = _column(
        "with {paired_by}: the column that sorts the items into groups, such as tasks. Each "
        "group then counts equally, as in a macro average"
    )
    covariate: str | None = _column(
        "the column with a guess at each result that was known before the arm was assigned, such "
        "as last month's spending. As in CUPED, a good guess narrows the intervals"
    )
    metrics: Mapping[str, Mapping[str, Any]] | None = _about(
        kinds.METRICS,
        "judge several metrics, and make one decision from them all. It maps each metric's name "
        "to its own keywords, which replace the shared ones, except that its {where} adds to the "
        "shared one. A metric with show_only=True is reported, but does not affect the decision",
    )
    spec: Path | None = _about(
        kinds.FILE, "a TOML file that holds these options, and may list several metrics"
    )

    # If the report has a doubt
    missing: float | None = _about(
        kinds.NUMBER,
        "count a blank or failed result as this value (default: leave its row out)",
        None,
        "VALUE",
    )
    trust: Columns | None = _about(
        kinds.DOUBTS,
        "overrule these kinds of doubt about the data, because you know that they do not apply. "
        f"The kinds are {', '.join(KINDS)}",
    )

    # What is known of a result
    success: str | float | None = _about(
        kinds.LABEL,
        "if the results are labels, the one that counts as 1, such as survived. Every other "
        "label counts as 0. For votes, it is the value of {winner} which means that the first "
        "arm won",
    )
    failed: str | float | None = _about(
        kinds.LABEL,
        "the value, such as -1, that marks a result or a vote as failed. It is treated as a blank",
        metavar="VALUE",
    )
    minimize: bool = _switch("lower results are better")
    maximize: bool = _switch(
        "higher results are better. This is the default, so you need it only for a benchmark "
        "tool's metric whose direction toptwo does not know"
    )
    quantile: float | None = _about(
        kinds.NUMBER,
        "compare this quantile instead of the mean, such as 0.5 for the median. It needs no "
        "{bounds}",
        None,
        "Q",
    )
    clip: bool = _switch(
        "count a result outside {bounds} as the nearest bound, instead of refusing it"
    )
    family: str | None = _choice(
        "what you assume about the results (default: bounded). Bounded results lie within "
        "{bounds}, bernoulli ones are 0 or 1, and gaussian ones are normal",
        _FAMILIES,
    )
    sigma: float | str | None = _about(
        kinds.SIGMA,
        "if {family} is gaussian: the standard deviation of one result, if you know it. With "
        "{final}, you may give the word common instead, if the arms share one unknown standard "
        "deviation",
    )

    # The question
    within: float | str | None = _about(
        kinds.MARGIN,
        "with {control}: how much worse than the control an arm may be and still pass, which is "
        "a non-inferiority margin. With {cheapest}: how much worse than the best arm it may be",
    )
    cheapest: bool = _switch(
        "ask for the cheapest arm that is nearly as good as the best. Say how nearly with {within}"
    )
    top: int | None = _about(
        kinds.INTEGER,
        "ask for this many best arms, such as the best 3, instead of only the best one",
        metavar="K",
    )
    beat: float | None = _about(
        kinds.NUMBER, "ask which arms are better than this fixed value", metavar="VALUE"
    )
    by: Columns | None = _about(
        kinds.COLUMNS,
        "give a separate verdict for each value of this column, such as each country or "
        "benchmark. The verdicts share {delta}",
    )

    # How sure to be
    delta: float | None = _about(
        kinds.NUMBER,
        "the largest chance of a wrong certificate that you allow (default: "
        f"{SharedParameters.delta}). It is one-sided, so 0.025 gives 95% intervals",
        metavar="CHANCE",
    )
    epsilon: float | str | None = _about(
        kinds.MARGIN,
        "the largest gain that you are willing to miss, such as 0.01. It lets an experiment end "
        "when the arms are nearly tied",
    )
    expect: Sequence[float] | None = _about(
        kinds.NUMBERS,
        "two or three numbers that you fixed before seeing the data: the baseline's mean, the "
        "mean that you want to detect, and optionally the standard deviation of one result. The "
        "test is tuned to find that difference sooner",
    )

    # If the size was fixed beforehand
    final: bool = _switch(
        "the experiment is over, and its size or end date was fixed without looking at the "
        "results. toptwo can then usually find smaller differences. Do not give it if you would "
        "collect more results when undecided, or if you looked earlier without {planned_end}"
    )
    planned_end: bool = _switch(
        "the experiment has a fixed end, but you also look at the results before it. Give this "
        "at every look, and add {final} at the planned end"
    )

    # Money
    cost: str | None = _column(
        "the column with what each row cost. An arm's mean cost is taken as its price"
    )
    prices: Mapping[Any, float] | None = _about(
        kinds.BY_ARM, "the price of one result of each arm", metavar="ARM=PRICE"
    )

    # Which part of the data to read
    arms: Any = _about(
        kinds.ARMS,
        "the names of all the arms, including any that have no result yet. With {wide}, these "
        "are the columns to read",
    )
    where: Mapping[str, Any] | None = _about(
        kinds.FILTERS, "keep only the rows in which these columns have these values"
    )
    records: str | None = _about(
        kinds.TEXT, "where the rows are in a JSON file, such as results.rows", metavar="PATH"
    )
    sheet: str | None = _about(kinds.TEXT, "the sheet to read, if the file is a workbook")
    decimal: str | None = _choice(
        "the decimal mark, if numbers such as 1,234 could be read in two ways", [".", ","]
    )
    encoding: str | None = _about(kinds.TEXT, "the encoding of a text file (default: utf-8)")

    # Other output
    report: Path | None = _about(
        kinds.FILE, "save the report in this file, whose name ends in .html, .md or .csv"
    )
    next: int | None = _about(
        kinds.INTEGER, "say how to divide this many further samples among the arms"
    )
    min_share: float | None = _about(
        kinds.NUMBER,
        "with {next}: give at least this share of the samples to each arm that still needs results",
        metavar="SHARE",
    )
    require: Any = _about(
        kinds.ARM,
        "set the exit status by this arm, as for a CI job. It is 0 if the arm is certified to be "
        "in the answer, 1 if it is ruled out, and 3 if that is undecided",
    )
    plot: Path | None = _about(kinds.FILE, "draw the results in this image (needs matplotlib)")
    seed: int | None = _about(kinds.INTEGER, "the seed of the random choices")

    @property
    def look(self) -> str:
        """The name of the look that `final` and `planned_end` describe."""
        return name_of_look(self.final, self.planned_end)

    def chosen(self, names: Collection[str]) -> dict[str, Any]:
        """Return the named options that differ from their defaults, with their values."""
        values = ((name, getattr(self, name)) for name in names)
        return {name: value for name, value in values if value is not DECLARED[name].default}


DECLARED = {each.name: each for each in fields(Options)}


# The options by job, in the order in which the docstring and the command's help list them.
JOBS = {
    "start here: most jobs need no more": [
        "arm", "reward", "control", "bounds", "unit", "paired_by", "final", "report",
    ],
    "what a result is": [
        "success", "failed", "minimize", "maximize", "clip", "combine", "quantile", "family",
        "sigma",
    ],
    "several metrics or groups": ["metrics", "spec", "by"],
    "other questions": ["within", "cheapest", "top", "beat"],
    "how sure to be": ["delta", "epsilon", "expect", "planned_end"],
    "if a row is not one result": [
        "successes", "trials", "mean", "sum", "count", "sd", "sum_squares", "repeats", "no_count",
        "cumulative", "wide", "versus", "winner",
    ],
    "ratios, weights and covariates": ["per", "max_per", "balance", "covariate"],
    "how the results were collected": ["period", "split", "population"],
    "if the report has a doubt": ["missing", "trust"],
    "money": ["cost", "prices"],
    "which part of the data to read": ["arms", "where", "records", "sheet", "decimal", "encoding"],
    "other output": ["next", "min_share", "require", "plot", "seed"],
}  # fmt: skip


def checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that were given, each in its standard form, or raise every error.

    Options that are None, and switches that are False, are left out. Arms' labels become text.
    """
    found, faults = sifted(given)
    raise_all(faults)
    return found


def sifted(given: Mapping[str, Any]) -> tuple[dict[str, Any], list[Exception]]:
    """Return the options as they were probably meant, and an error for each that is wrong."""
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
    """Return an option's help, with the options that it mentions spelt by `spell`."""
    meaning: str = DECLARED[name].metadata["meaning"]
    return meaning.format_map({each: spell(each) for each in DECLARED})


def document_options(docstring: str | None, names: Collection[str], mark: str = "{options}") -> str:
    """Return the docstring, with `mark` replaced by an entry for each of these options."""
    if not docstring:
        return ""
    entries = []
    for name in names:
        meaning, declared = meaning_of(name, "``{}``".format), DECLARED[name]
        kind = f"{declared.metadata['kind'].description}, default={declared.default!r}"
        text = fill(f"{meaning[0].upper()}{meaning[1:]}.", 88, break_on_hyphens=False)
        entries.append(f"{name} : {kind}\n{indent(text, '    ')}")
    before, after = docstring.split(mark)
    margin = before[before.rindex("\n") + 1 :]
    return before + indent("\n".join(entries), margin).lstrip() + after
