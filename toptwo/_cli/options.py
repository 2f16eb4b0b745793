"""From flags to what they describe: the table's reading, the family and the estimator."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from toptwo._engine.evidence.families import _FAMILIES, Bernoulli, Bounded, Gaussian, _Family
from toptwo._engine.goals.registry import GOALS
from toptwo._identifiers.estimator import Estimator
from toptwo._identifiers.paired import PairedRace
from toptwo._identifiers.periods import PeriodRace
from toptwo._identifiers.top_two import TopTwoIdentifier
from toptwo._io.tables.cells import clean_label, key
from toptwo._io.tables.request import ROLES, Request
from toptwo._utils.validation import MAX_SAMPLES

from .report import note

_OF_IDENTIFIERS = "leader", "challenger", "beta", "stopping"


def make_request(options: Namespace) -> Request:
    """Return how to read the table."""
    if options.no_count and options.count is not None:
        raise ValueError("Give either --count or --no-count, not both.")
    where: dict[str, list[str]] = {}
    for column, value in options.where:
        where.setdefault(key(column), []).append(value)
    return Request(
        {role: name for role in ROLES if (name := getattr(options, role)) is not None},
        options.arm,
        arms=options.arms,
        wide=options.wide,
        where=where,
        paired_by=options.paired_by,
        period=options.period,
        ignore_count=options.no_count,
        decimal=options.decimal,
        sheet=options.sheet,
        encoding=options.encoding,
        command=options.command,
    )


def make_family(options: Namespace, request: Request) -> _Family:
    """Return what is known of a result."""
    if request.kind == "successes":
        if options.family not in ("bounded", "bernoulli") or options.sigma is not None:
            raise ValueError("Successes are rewards of 0 or 1, so leave out --family and --sigma.")
        if options.bounds not in (None, [0, 1]):
            note("--successes has no use for --bounds: each result is 0 or 1.")
        return Bernoulli()
    if options.sigma is not None and options.family != "gaussian":
        raise ValueError("--sigma, the known standard deviation, goes with --family gaussian.")
    if options.family != "bounded":
        if options.bounds:
            note(f"--family {options.family} has no use for --bounds.")
        return (
            Gaussian(options.sigma) if options.family == "gaussian" else _FAMILIES[options.family]()
        )
    if options.bounds:
        return Bounded(*options.bounds)
    if not options.files:
        # With no rewards yet, any bounds will do.
        most = 1 + 2 * abs(options.epsilon) + 2 * abs(options.beat or 0)
        return Bounded(-most, most)
    raise ValueError(
        "--bounds LOW HIGH is needed: bounds that no single result can cross. They are never "
        "guessed from the data, since that would void the guarantee. Counts of successes need "
        "none: see --successes and --trials. For results that are about normal, use --family "
        "gaussian."
    )


def _shared(options: Namespace, family: _Family | None) -> dict[str, Any]:
    if 0.5 < options.delta < 1:
        note(
            f"--delta is the chance of a wrong answer. For {options.delta:.10g} confidence, give "
            f"--delta {1 - options.delta:.10g}."
        )
    asked = {"control": options.control and clean_label(options.control)}
    asked |= {"top": options.top, "beat": options.beat}
    goals = [GOALS[flag](value) for flag, value in asked.items() if value is not None]
    return {
        "goal": goals[0] if goals else None,
        "delta": options.delta,
        "epsilon": options.epsilon,
        "family": family,
        "direction": "minimize" if options.minimize else "maximize",
        "max_samples": getattr(options, "max_samples", MAX_SAMPLES),
        "random_state": options.seed,
    }


def make_identifier(options: Namespace, family: _Family | None) -> TopTwoIdentifier:
    """Return the estimator for independent draws."""
    own = {name: getattr(options, name) for name in _OF_IDENTIFIERS}
    return TopTwoIdentifier(**own, **_shared(options, family))


def make_estimator(options: Namespace, family: _Family) -> Estimator[Any]:
    """Return the estimator for the design that the flags name."""
    if not options.paired_by and options.period is None:
        return make_identifier(options, family)
    for name in _OF_IDENTIFIERS:
        if getattr(options, name) != getattr(TopTwoIdentifier, name):
            raise ValueError(f"--{name} is for independent draws, not for --paired-by or --period.")
    if options.period is not None:
        return PeriodRace(**_shared(options, family))
    return PairedRace(population="infinite", **_shared(options, family))
