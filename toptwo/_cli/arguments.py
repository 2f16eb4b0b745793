"""The commands' flags, in groups by what the user wants to say."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from typing import Any, NoReturn

from toptwo._engine.evidence.margins import as_shift
from toptwo._engine.evidence.stopping import STOPPING_RULES
from toptwo._engine.families.registry import _FAMILIES
from toptwo._identifiers.top_two import CHALLENGERS, LEADERS, TopTwoIdentifier
from toptwo._utils.text import printable
from toptwo._version import __version__

_EXAMPLES = {
    "": """\
  toptwo analyze results.csv --bounds 0 1      which arm is best, from a file
  toptwo plan --expect 0.03 0.033              how many visitors a test will take
  toptwo time './old' './new'                  which command is faster""",
    "analyze": """\
  an A/B test   toptwo analyze days.csv --arm variant --successes orders --trials visitors
  models        toptwo analyze scores.csv --arm model --reward score --bounds 0 1 --paired-by id
  a tool's file toptwo analyze old.txt new.txt --report report.html
  a saved race  toptwo analyze race.toptwo""",
    "plan": "  toptwo plan --expect 0.03 0.033 --per-day 10000",
    "time": """\
  toptwo time 'gzip -k -f data' 'zstd -k -f data'
  toptwo time ./old ./new --name old new --control old --within 3% --require new""",
    "run": "  toptwo run yields.csv --bounds 0 10000",
}
_ABOUT = {
    "": "Find the best option, with a guaranteed error rate.",
    "analyze": "Judge the results so far, and plan the next samples.",
    "plan": "Say how many samples a test will take, before it starts.",
    "time": "Run commands in turns until the fastest is certain.",
    "run": "Try the method out, by resampling a table or a synthetic crop instance.",
}
_NEEDED = {"plan": "--expect A B [SD]", "time": "COMMAND COMMAND ..."}
_FILES = "CSV, a workbook, Parquet, JSON, a known tool's output, or - for standard input"


class _Parser(argparse.ArgumentParser):
    def __init__(self, **kwargs: Any) -> None:
        # An abbreviation would stop working on the day that a flag with its prefix is added.
        super().__init__(
            allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **kwargs
        )
        # argparse takes -1e3 for a flag until Python 3.14.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)} (see {self.prog} --help)\n")


class _Once(argparse.Action):
    """Refuses a second value, which would otherwise replace the first in silence."""

    def __call__(self, parser: Any, options: Any, values: Any, flag: str | None = None) -> None:
        if getattr(options, self.dest) is not None:
            several = " Put all its values after one." if self.nargs == "+" else ""
            parser.error(f"{flag} is given twice.{several}")
        setattr(options, self.dest, values)


def _beta(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.lower()  # the identifier says what is allowed


def _margin(text: str) -> float | str:
    try:
        if not text.endswith("%"):
            return float(text)
        as_shift("A margin", text)
    except (TypeError, ValueError):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a number, or a percentage such as 3%"
        ) from None
    return text


def _filter(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not COLUMN=VALUE")
    return column, value


def _arm_and_number(text: str) -> tuple[str, float]:
    arm, equals, value = text.rpartition("=")
    try:
        return arm, float(value if equals else "")
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not ARM=NUMBER") from None


def _flag(
    metavar: Any, meaning: str, kind: Callable[[str], Any] = str, **more: Any
) -> dict[str, Any]:
    return {"metavar": metavar, "help": meaning, "type": kind, **more}


def _switch(meaning: str) -> dict[str, Any]:
    return {"action": "store_const", "const": True, "help": meaning}


def _choice(meaning: str, choices: Any, kind: Callable[[str], str] = str.lower) -> dict[str, Any]:
    return {"help": meaning, "choices": choices, "type": kind}


# A flag that is not given is None, so that a tool's preset can tell.
_FLAGS = {
    "arm": _flag(
        "COLUMN", "the column that names the options, or several (default: arm)", nargs="+"
    ),
    "reward": _flag("COLUMN", "the column with one result a row (default: reward)"),
    "bounds": _flag(
        ("LOW", "HIGH"), "limits that no result can cross, known beforehand", float, nargs=2
    ),
    "paired-by": _flag(
        "COLUMN", "the arms met the same items, such as questions or seasons", nargs="+"
    ),
    "report": _flag("FILE", "save the report, as .html, .md or .csv"),
    "successes": _flag("COLUMN", "a count of successes, out of --trials; needs no --bounds"),
    "trials": _flag("COLUMN", "with --successes: the number of tries"),
    "mean": _flag("COLUMN", "a mean or a rate, of --count results"),
    "sum": _flag("COLUMN", "a total, of --count results"),
    "count": _flag("COLUMN", "with --mean or --sum: the number of results"),
    "sd": _flag("COLUMN", "with --mean: their standard deviation, if known"),
    "sum-squares": _flag("COLUMN", "with --sum: the sum of their squares, if known"),
    "repeats": _flag("COLUMN", "with --reward: how often that exact result came up"),
    "no-count": _switch("a column called count has no bearing"),
    "cumulative": {
        "action": argparse.BooleanOptionalAction,
        "help": "the rows are, or are not, running totals",
    },
    "wide": _switch("each arm has a column of its own"),
    "period": _flag("COLUMN", "conditions change between the days that this names"),
    "unit": _flag("COLUMN", "what was randomised, such as a user; its rows are averaged"),
    "split": _flag(
        "ARM=SHARE", "the shares in which units were assigned", _arm_and_number, nargs="+"
    ),
    "population": _choice(
        "with --paired-by: finite asks about these items alone", ["finite", "infinite"]
    ),
    "minimize": _switch("lower is better"),
    "maximize": _switch("higher is better; for a benchmark's metric with no known direction"),
    "quantile": _flag(
        "Q", "compare this quantile, such as 0.5 for medians; needs no --bounds", float
    ),
    "clip": _switch("a result past a bound counts as that bound"),
    "family": _choice("what kind of result it is (default: bounded)", _FAMILIES),
    "sigma": _flag("SD", "for --family gaussian: the standard deviation, if known", float),
    "control": _flag("ARM", "which arms beat this one"),
    "within": _flag(
        "MARGIN", "with --control or --cheapest: how far behind is good enough", _margin
    ),
    "cheapest": _switch("which is the cheapest arm that is --within a margin of the best"),
    "top": _flag("K", "which K arms are best", int),
    "beat": _flag("VALUE", "which arms beat this value", float),
    "by": _flag("COLUMN", "give a verdict for each value, such as each benchmark", nargs="+"),
    "delta": _flag(
        "CHANCE", f"the chance of a wrong answer (default: {TopTwoIdentifier.delta})", float
    ),
    "epsilon": _flag("MARGIN", "a difference that does not matter, which ends near ties", _margin),
    "expect": _flag(
        "X",
        "A B [SD]: the baseline's mean and the mean to detect, fixed before the data",
        float,
        nargs="+",
    ),
    "prices": _flag("ARM=PRICE", "the price of one result of each arm", _arm_and_number, nargs="+"),
    "cost": _flag("COLUMN", "what each row cost; an arm's mean cost is its price"),
    "budget": _flag("AMOUNT", "give up, undecided, before spending more", float),
    "arms": _flag(
        "ARM",
        "all the arms, including any with no result yet; with --wide, their columns",
        nargs="+",
    ),
    "where": _flag(
        "COLUMN=VALUE", "keep only those rows; may be repeated", _filter, action="append"
    ),
    "records": _flag("PATH", "where the rows are in a JSON file, such as results.rows"),
    "sheet": _flag("NAME", "the sheet of a workbook"),
    "decimal": _flag("MARK", ". or , if the numbers do not tell", choices=[".", ","]),
    "encoding": _flag("NAME", "default: utf-8"),
    "next": _flag("N", "plan the next N samples", int),
    "min-share": _flag("SHARE", "give each arm in play this share of --next", float),
    "require": _flag(
        "ARM", "exit with 0 if this arm is in the answer, 1 if it is out, and 3 if that is open"
    ),
    "json": _switch("print one JSON object"),
    "plot": _flag("IMAGE", "draw the results in this file (needs matplotlib)"),
    "stopping": _choice("default: mixture; gk16 has no guarantee", STOPPING_RULES),
    "leader": _choice("how to pick the leader (default: EB)", LEADERS, str.upper),
    "challenger": _choice("how to pick its rival (default: TCI)", CHALLENGERS, str.upper),
    "beta": _flag("SHARE", "the leader's share, or ids (default: 0.5)", _beta),
    "seed": _flag("N", "the seed of the random choices", int),
    "max-samples": _flag(
        "N", f"give up, undecided, after N samples (default: {TopTwoIdentifier.max_samples})", int
    ),
    "per-day": _flag("N", "the samples that arrive each day, in all arms together", float),
    "name": _flag("NAME", "a short name for each command", nargs="+", action="append"),
    "warmup": _flag("N", "first run each command N times, untimed", int),
    "prepare": _flag("COMMAND", "run this before each run, untimed"),
    "timeout": _flag("SECONDS", "a command that runs for longer has failed", float),
    "shell": _switch("run the commands in a shell, for pipes and the like"),
    "max-rounds": _flag("N", "give up, undecided, after N rounds (default: 1000)", int),
    "export": _flag("FILE", "save every timing as CSV: round,arm,reward, in seconds"),
}
_MEANINGS = {
    ("plan", "arms"): "the arms' names with the baseline first, or their number (default: 2)",
    ("plan", "family"): "what kind of result it is (default: bernoulli, or bounded with --bounds)",
    ("time", "epsilon"): "a difference that does not matter (default: 1%%, or a third of --within)",
    ("time", "within"): "with --control: how much slower is good enough, such as 3%%",
}

_ROWS = "successes trials mean sum count sd sum-squares repeats no-count cumulative wide"
_FILE = "arms where records sheet decimal encoding"
_METHOD = "stopping leader challenger beta seed"
_GROUPS = {
    "analyze": {
        "start here: most files need only these five": "arm reward bounds paired-by report",
        "if a row is not one result": _ROWS,
        "if the results are not independent": "period unit split population",
        "what is known of a result": "minimize maximize quantile clip family sigma",
        "the question, if not which arm is best": "control within cheapest top beat by",
        "how sure to be": "delta epsilon expect",
        "money": "cost prices",
        "which part of the file to read": _FILE,
        "other output": "next min-share require json plot",
        "the method": _METHOD,
    },
    "plan": {
        "start here": "expect per-day",
        "the test": "arms split control within delta epsilon",
        "what is known of a result": "minimize bounds clip family sigma",
        "output": "json",
    },
    "time": {
        "the commands": "name warmup prepare shell timeout",
        "the question, if not which is fastest": "control within require",
        "how sure to be": "delta epsilon max-rounds seed",
        "output": "report export json",
    },
    "run": {
        "start here": "arm reward bounds report",
        "if a row is not one result": _ROWS,
        "what is known of a result": "minimize maximize quantile clip family sigma",
        "the question, if not which arm is best": "control within cheapest top beat",
        "how sure to be": "delta epsilon expect max-samples",
        "money": "cost prices budget",
        "which part of the file to read": _FILE,
        "other output": "json plot",
        "the method": _METHOD,
    },
}
FLAG_NAMES = [name.replace("-", "_") for name in _FLAGS]


def _description(command: str) -> str:
    return f"{_ABOUT[command]}\n\nfor example:\n{_EXAMPLES[command]}"


def make_parser() -> argparse.ArgumentParser:
    """Return the parser of all the commands."""
    parser = _Parser(prog="toptwo", description=_description(""))
    parser.add_argument("--version", action="version", version=f"toptwo {__version__}")
    commands = parser.add_subparsers(
        dest="command", required=True, parser_class=_Parser, title="commands"
    )
    for command, groups in _GROUPS.items():
        own = commands.add_parser(
            command,
            help=_ABOUT[command],
            description=_description(command),
            usage=f"toptwo {command} {_NEEDED.get(command, 'FILE ...')} [flags]",
        )
        own.set_defaults(**dict.fromkeys(FLAG_NAMES), files=[])
        if command == "time":
            own.add_argument("files", nargs="*", metavar="COMMAND", help="each in quotes")
        elif command != "plan":
            own.add_argument("files", nargs="*", metavar="FILE", help=_FILES)
        for title, names in groups.items():
            group = own.add_argument_group(title)
            for name in names.split():
                declared: dict[str, Any] = {"action": _Once, **_FLAGS[name]}
                flag = group.add_argument(f"--{name}", **declared)
                flag.help = _MEANINGS.get((command, name), flag.help)
    return parser
