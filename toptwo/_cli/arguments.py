"""The flags of each command, and their help."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Callable, Collection, Container, Sequence
from typing import Any, NoReturn

from toptwo._analysis.options import kinds
from toptwo._analysis.options.declared import DECLARED, JOBS, checked, meaning_of
from toptwo._analysis.options.foreign import advice_for
from toptwo._designs.independent.top_two import CHALLENGERS, LEADERS
from toptwo._estimators.top_two import TopTwoIdentifier
from toptwo._model.margins import as_shift
from toptwo._model.stopping import STOPPING_RULES
from toptwo._utils.spelling import spelt_as
from toptwo._utils.text import printable
from toptwo._utils.validation import show
from toptwo._version import __version__

from .output import write
from .spelling import Flags

_EXAMPLES = {
    "": """\
  toptwo analyze results.csv                   which arm is best, from a file
  toptwo plan --expect 0.03 0.033              how many visitors a test will take
  toptwo time './old' './new'                  which command is faster""",
    "analyze": """\
  an A/B test   toptwo analyze users.csv --arm variant --reward converted --control A
  daily counts  toptwo analyze days.csv --arm variant --successes orders --trials visitors
  models        toptwo analyze scores.csv --arm model --reward correct --paired-by id
  votes         toptwo analyze battles.csv --versus model_a model_b --winner winner
  a tool's file toptwo analyze old.txt new.txt --report report.html
  a saved race  toptwo analyze race.toptwo""",
    "plan": "  toptwo plan --expect 0.03 0.033 --per-day 10000",
    "time": """\
  toptwo time 'gzip -k -f data' 'zstd -k -f data'
  toptwo time ./old ./new --name old new --control old --within 3% --require new""",
    "run": "  toptwo run yields.csv --bounds 0 10000",
}
_ABOUT = {
    "": "Find the best of several options, with a guaranteed limit on the chance of an error.",
    "analyze": "Say whether the results that you have are enough to decide.",
    "plan": "Say how many samples a test will take, before it starts.",
    "time": "Run commands in turns until the timings show which is fastest.",
    "run": "Try the method out on results drawn from your table, or from made-up crop yields.",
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

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        write(sys.stdout)  # so that any help has been written, to a pipe that may be closed
        write(sys.stderr, *(message or "").splitlines())
        super().exit(status)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)} (see {self.prog} --help)\n")


class _Once(argparse.Action):
    """Refuses a second value, which would otherwise replace the first in silence."""

    def __call__(self, parser: Any, options: Any, values: Any, flag: str | None = None) -> None:
        if getattr(options, self.dest) is not None:
            several = " Put all its values after one." if self.nargs == "+" else ""
            parser.error(f"{flag} is given twice.{several}")
        setattr(options, self.dest, values)


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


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


def _sigma(text: str) -> float | str:
    try:
        return text if text == "common" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number, or common") from None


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


def _one_of(choices: Collection[str], meaning: str) -> dict[str, Any]:
    spelt = {each.lower(): each for each in choices}
    return {"help": meaning, "choices": choices, "type": lambda text: spelt.get(text.lower(), text)}


_SWITCH: dict[str, Any] = {"action": "store_const", "const": True}
_TYPING: dict[kinds.Kind, dict[str, Any]] = {
    kinds.COLUMNS: {"nargs": "+"},
    kinds.ARMS: {"nargs": "+"},
    kinds.DOUBTS: {"nargs": "+"},
    kinds.BY_ARM: {"type": _arm_and_number, "nargs": "+"},
    kinds.FILTERS: {"type": _filter, "action": "append"},
    kinds.SWITCH: _SWITCH,
    kinds.TOGGLE: {"action": argparse.BooleanOptionalAction},
    kinds.NUMBER: {"type": float},
    kinds.NUMBERS: {"type": float, "nargs": "+"},
    kinds.PAIR: {"type": float, "nargs": 2},
    kinds.TWO_COLUMNS: {"nargs": 2},
    kinds.INTEGER: {"type": int},
    kinds.MARGIN: {"type": _margin},
    kinds.SIGMA: {"type": _sigma},
}


def _flag_for(name: str) -> dict[str, Any]:
    """Return argparse's keywords for an option of the analysis. If not given, its value is None."""
    declared = DECLARED[name]
    kind, meaning = declared.metadata["kind"], meaning_of(name, Flags("analyze").option)
    meaning = meaning.replace("%", "%%")  # argparse takes a single % for a placeholder
    found = {"help": meaning + (f" (default: {declared.default})" if declared.default else "")}
    if kind.choices is not None:
        return _one_of(kind.choices, found["help"])
    metavar = declared.metadata["metavar"]
    return found | ({"metavar": metavar} if metavar else {}) | _TYPING.get(kind, {})


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the checked options that the flags give."""
    given = {name: getattr(arguments, name, None) for name in DECLARED}
    for name, value in given.items():
        kind = DECLARED[name].metadata["kind"]
        if value and kind is kinds.FILTERS:
            given[name] = {column: [x for c, x in value if c == column] for column, _ in value}
        elif value and kind is kinds.BY_ARM:
            given[name] = dict(value)
            if len(dict(value)) < len(value):
                arms = [arm for arm, _ in value]
                raise ValueError(f"--{name} names an arm twice, among {show(arms)}.")
    return checked(given)


# The flags that are not options of an analysis.
_OWN_FLAGS = {
    "json": _SWITCH | {"help": "print one JSON object in place of the report"},
    "stopping": _one_of(
        STOPPING_RULES,
        "the rule that says when to stop (default: mixture). gk16 has no guarantee",
    ),
    "leader": _one_of(
        LEADERS,
        "how to pick the leader, the arm that seems best (default: EB). EB takes the best so "
        "far, TS uses Thompson sampling, and UCB an upper confidence bound",
    ),
    "challenger": _one_of(
        CHALLENGERS,
        "how to pick the challenger, the rival that is hardest to tell from the leader (default: "
        "TCI)",
    ),
    "beta": _flag(
        "SHARE",
        "the chance of sampling the leader and not the challenger: a number between 0 and 1, ids "
        "to adapt it as results come in, or auto (default: auto)",
        lambda x: _number_or_text(x.lower()),
    ),
    "budget": _flag("AMOUNT", "give up, undecided, before spending more than this", float),
    "max-samples": _flag(
        "N", f"give up, undecided, after N samples (default: {TopTwoIdentifier.max_samples})", int
    ),
    "per-day": _flag("N", "the samples that arrive each day, in all arms together", float),
    "power": _flag("CHANCE", "the chance of finding the difference (default: 0.8)", float),
    "paired": _SWITCH
    | {
        "help": "every arm is tried on the same items. The SD in --expect is then that of the "
        "difference between two arms on one item"
    },
    "samples": _flag(
        "N",
        "find the smallest difference that N samples in all can detect, or N items with --paired",
        int,
    ),
    "save": _flag("FILE", "write the options to this TOML file, for toptwo analyze --spec"),
    "name": _flag("NAME", "a short name for each command", nargs="+", action="append"),
    "warmup": _flag("N", "first run each command N times, untimed", int),
    "prepare": _flag("COMMAND", "run this before each run, untimed"),
    "timeout": _flag("SECONDS", "treat a command that runs for longer than this as failed", float),
    "shell": _SWITCH | {"help": "run the commands in a shell, for pipes and the like"},
    "max-rounds": _flag(
        "N",
        "give up, undecided, after N rounds (default: 1000). A round runs each command once",
        int,
    ),
    "export": _flag(
        "FILE",
        "save every timing in this CSV file, with the columns round, arm and reward (the seconds)",
    ),
}
# Help that differs, for one command, from the option's usual help.
_MEANINGS = {
    ("plan", "arms"): "the arms' names with the baseline first, or their number (default: 2)",
    ("plan", "family"): (
        "what you assume about the results (default: bernoulli, for results of 0 and 1, or bounded"
        " if you give --bounds)"
    ),
    ("plan", "planned-end"): (
        "plan a test that has a fixed end, and whose results you also look at before that end"
    ),
    ("plan", "sigma"): (
        "if --family is gaussian: the standard deviation of one result, if you know it"
    ),
    ("time", "control"): "the command that the others are compared with, by its name",
    ("time", "epsilon"): (
        "the largest gain in speed that you are willing to miss. The default is a third of "
        "--within if you give it, and otherwise 1%%. In percent, the default is never above 1%%"
    ),
    ("time", "within"): (
        "with --control: how much slower than the control a command may be and still pass, such as"
        " 3%%"
    ),
}


def _flags_of_analyze(options: list[str]) -> list[str]:
    """Return the flags for these options. A shell gives several metrics by --spec only."""
    flags = [name.replace("_", "-") for name in options if name != "metrics"]
    if "plot" in flags:
        flags.insert(flags.index("plot"), "json")
    return flags


# Each command's flags, under the headings that its help shows.
_GROUPS = {
    "analyze": {job: _flags_of_analyze(names) for job, names in JOBS.items()},
    "plan": {
        "start here": ["expect", "per-day", "power", "samples"],
        "the test": [
            "arms", "split", "paired", "control", "within", "delta", "epsilon", "planned-end",
        ],
        "what is known of a result": ["minimize", "maximize", "bounds", "clip", "family", "sigma"],
        "output": ["save", "json"],
    },
    "time": {
        "the commands": ["name", "warmup", "prepare", "shell", "timeout"],
        "the question, if not which is fastest": ["control", "within", "require"],
        "how sure to be": ["delta", "epsilon", "max-rounds", "seed"],
        "output": ["report", "export", "json"],
    },
    "run": {
        "start here": ["arm", "reward", "bounds", "report"],
        "if a row is not one result": [
            "successes", "trials", "mean", "sum", "count", "sd", "sum-squares", "repeats",
            "no-count", "cumulative", "wide",
        ],
        "what is known of a result": [
            "success", "failed", "minimize", "maximize", "quantile", "clip", "family", "sigma",
        ],
        "the question, if not which arm is best": ["control", "within", "cheapest", "top", "beat"],
        "how sure to be": ["delta", "epsilon", "expect", "max-samples"],
        "money": ["cost", "prices", "budget"],
        "which part of the file to read": [
            "arms", "where", "records", "sheet", "decimal", "encoding",
        ],
        "other output": ["json", "plot"],
        "the method": ["stopping", "leader", "challenger", "beta", "seed"],
    },
}  # fmt: skip


def _description(command: str) -> str:
    return f"{_ABOUT[command]}\n\nfor example:\n{_EXAMPLES[command]}"


def make_parser(wanted: Container[str] = _GROUPS) -> argparse.ArgumentParser:
    """Return the parser of all the commands. To save time, only those in `wanted` get flags."""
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
        own.set_defaults(files=[])
        if command == "time":
            own.add_argument("files", nargs="*", metavar="COMMAND", help="a command, in quotes")
        elif command != "plan":
            own.add_argument("files", nargs="*", metavar="FILE", help=_FILES)
        for title, names in groups.items() if command in wanted else ():
            group = own.add_argument_group(title)
            for name in names:
                declared: dict[str, Any] = {"action": _Once}
                declared |= _OWN_FLAGS.get(name) or _flag_for(name.replace("-", "_"))
                flag = group.add_argument(f"--{name}", **declared)
                flag.help = _MEANINGS.get((command, name), flag.help)
    return parser


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Return the parsed arguments. For a flag of another tool, the error names toptwo's own."""
    parser = make_parser(sys.argv[1:] if argv is None else argv)
    found, unknown = parser.parse_known_args(argv)
    if not unknown:
        return found
    words = [
        part for word in unknown for part in (word.split("=", 1) if word[:2] == "--" else [word])
    ]
    advice = []
    with spelt_as(Flags(found.command)):
        for flag, value in zip(words, [*words[1:], "VALUE"], strict=True):
            if flag.startswith("--"):
                advice.append(
                    advice_for(flag[2:].replace("-", "_"), _number_or_text(value), DECLARED)[0]
                )
    parser.error(" ".join([f"unrecognized arguments: {' '.join(unknown)}.", *filter(None, advice)]))
