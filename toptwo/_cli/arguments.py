"""The commands' flags."""

from __future__ import annotations

import argparse
import re
from typing import Any, NoReturn

from toptwo._engine.evidence.families import _FAMILIES
from toptwo._engine.evidence.stopping import STOPPING_RULES
from toptwo._identifiers.top_two import CHALLENGERS, LEADERS, TopTwoIdentifier
from toptwo._utils.text import printable
from toptwo._version import __version__

_FORMATS = "CSV or the like, a workbook, Parquet, JSON, or - for standard input"


class _Parser(argparse.ArgumentParser):
    def __init__(self, **kwargs: Any) -> None:
        # An abbreviation would stop working on the day that a flag with its prefix is added.
        super().__init__(allow_abbrev=False, **kwargs)
        # argparse takes -1e3 for a flag until Python 3.14.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)} (see {self.prog} --help)\n")


def _beta(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.lower()  # the identifier says what is allowed


def _filter(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not COLUMN=VALUE")
    return column, value


def make_parser() -> argparse.ArgumentParser:
    """Return the parser of both commands."""
    parser = _Parser(
        prog="toptwo",
        description="Find the option with the best mean, with a guaranteed error rate.",
    )
    parser.add_argument("--version", action="version", version=f"toptwo {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, parser_class=_Parser)

    about = "identify the best arm by resampling a table, or a synthetic crop instance"
    run = commands.add_parser("run", help=about, description=about.capitalize() + ".")
    run.add_argument("files", nargs="*", metavar="FILE", help=f"rewards to resample: {_FORMATS}")
    run.add_argument(
        "--max-samples",
        type=int,
        default=TopTwoIdentifier.max_samples,
        metavar="N",
        help="give up, undecided, after N samples (default: %(default)s)",
    )
    run.set_defaults(paired_by=[], period=None)
    _add_shared(run, default_seed=None)

    about = "judge a table of results so far, and plan the next samples"
    analyze = commands.add_parser("analyze", help=about, description=about.capitalize() + ".")
    analyze.add_argument("files", nargs="*", metavar="FILE", help=f"the results: {_FORMATS}")
    analyze.add_argument("--next", type=int, metavar="N", help="plan the next N samples")
    analyze.add_argument(
        "--min-share", type=float, metavar="F", help="give each arm in play this share of --next"
    )
    add = analyze.add_argument_group("if the rows are not independent draws").add_argument
    add(
        "--paired-by",
        nargs="+",
        default=[],
        metavar="COLUMN",
        help="the arms share items, such as questions or seasons, which these columns name",
    )
    add("--period", metavar="COLUMN", help="conditions change between the days that this names")
    _add_shared(analyze, default_seed=0)
    return parser


def _add_shared(parser: argparse.ArgumentParser, default_seed: int | None) -> None:
    add = parser.add_argument_group("the rewards").add_argument
    add(
        "--bounds",
        nargs=2,
        type=float,
        metavar=("LOW", "HIGH"),
        help="bounds on every possible reward, known in advance",
    )
    add("--family", type=str.lower, choices=_FAMILIES, default="bounded", help="default: bounded")
    add("--sigma", type=float, help="for --family gaussian: the standard deviation, if known")
    add("--minimize", action="store_true", help="the best mean is the lowest")

    _add_table(parser)

    about = "the question, if not which arm is best"
    add = parser.add_argument_group(about).add_mutually_exclusive_group().add_argument
    add("--top", type=int, metavar="K", help="which K arms are best")
    add("--control", metavar="ARM", help="which arms beat this one")
    add("--beat", type=float, metavar="VALUE", help="which arms beat this value")

    add = parser.add_argument_group("the rule").add_argument
    flags: list[tuple[str, str, dict[str, Any]]] = [
        ("delta", "the chance of a wrong answer", {"type": float}),
        ("epsilon", "a difference that does not matter", {"type": float}),
        ("stopping", "gk16 has no guarantee", {"type": str.lower, "choices": STOPPING_RULES}),
        ("leader", "how to pick the leader", {"type": str.upper, "choices": LEADERS}),
        ("challenger", "how to pick its rival", {"type": str.upper, "choices": CHALLENGERS}),
        ("beta", "the leader's share, or ids", {"type": _beta}),
    ]
    for name, meaning, details in flags:
        default = getattr(TopTwoIdentifier, name)
        add(f"--{name}", default=default, help=f"{meaning} (default: {default})", **details)
    seed = "a fresh one" if default_seed is None else default_seed
    add("--seed", type=int, default=default_seed, help=f"default: {seed}")

    add = parser.add_argument_group("the output").add_argument
    add("--json", action="store_true", help="print one JSON object")
    add("--plot", metavar="IMAGE", help="draw the results in this file (needs matplotlib)")


def _add_table(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the table").add_argument
    add("--arm", default="arm", metavar="COLUMN", help="the column of labels (default: arm)")
    add("--wide", action="store_true", help="each arm has a column of its own")
    add(
        "--arms",
        nargs="+",
        default=[],
        metavar="ARM",
        help="all the arms, including any with no result yet; with --wide, their columns",
    )
    add(
        "--where",
        type=_filter,
        action="append",
        default=[],
        metavar="COLUMN=VALUE",
        help="keep only those rows; may be repeated",
    )
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--decimal", choices=[".", ","], metavar="MARK", help=". or , if the numbers do not tell")
    add("--encoding", default="utf-8", help="default: utf-8")

    add = parser.add_argument_group("what a row is").add_argument
    for flag, meaning in [
        ("--reward", "one result (the default, in the column called reward)"),
        ("--repeats", "with --reward: how often that exact result came up"),
        ("--successes", "a count of successes, out of --trials"),
        ("--trials", "with --successes: the number of tries"),
        ("--mean", "a mean or a rate, of --count results"),
        ("--sum", "a total, of --count results"),
        ("--count", "with --mean or --sum: the number of results"),
        ("--sd", "with --mean: their standard deviation, if known"),
        ("--sum-squares", "with --sum: the sum of their squares, if known"),
    ]:
        add(flag, metavar="COLUMN", help=meaning)
    add("--no-count", action="store_true", help="a column called count has no bearing")
