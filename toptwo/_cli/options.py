"""From flags to what they describe: the table's reading, the family and the estimator."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from toptwo._engine.evidence.margins import with_margins
from toptwo._engine.families.base import _Family
from toptwo._engine.families.bounded import Bernoulli, Bounded
from toptwo._engine.families.parametric import Gaussian
from toptwo._engine.families.quantile import Quantile
from toptwo._engine.families.registry import _FAMILIES
from toptwo._engine.goals.base import Question
from toptwo._engine.goals.registry import GOALS
from toptwo._identifiers.estimator import Estimator
from toptwo._identifiers.paired import PairedRace
from toptwo._identifiers.periods import PeriodRace
from toptwo._identifiers.sequential import SequentialTest
from toptwo._identifiers.top_two import TopTwoIdentifier
from toptwo._io.tables.cells import clean_label, key
from toptwo._io.tables.request import ROLES, Request
from toptwo._utils.validation import MAX_SAMPLES, show

from .arguments import FLAG_NAMES
from .output import note

_OF_SAMPLING = "leader", "challenger", "beta"


class NoBounds(ValueError):
    """The flags say nothing of what a result is."""


def given(options: Namespace, names: Sequence[str] = FLAG_NAMES) -> dict[str, Any]:
    """Return those of these flags that have a value."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def make_request(options: Namespace) -> Request:
    """Return how to read the table."""
    if options.no_count and options.count is not None:
        raise ValueError("Give either --count or --no-count, not both.")
    where: dict[str, list[str]] = {}
    for column, value in options.where or ():
        where.setdefault(key(column), []).append(value)
    names = "arm arms wide paired_by period unit by cost cumulative records decimal sheet encoding"
    return Request(
        given(options, ROLES),
        where=where,
        ignore_count=bool(options.no_count),
        command=options.command,
        **given(options, names.split()),
    )


def make_family(options: Namespace, kind: str) -> _Family:
    """Return what is known of a result. `kind` is that of the table's rows."""
    return with_margins(_named_family(options, kind), options.epsilon or 0, options.within or 0)


def _named_family(options: Namespace, kind: str) -> _Family:
    name = options.family or "bounded"
    if options.clip and (not options.bounds or name != "bounded" or kind == "successes"):
        raise ValueError("--clip goes with --bounds, and single results.")
    if options.quantile is not None:
        if options.family or options.bounds or options.sigma is not None:
            raise ValueError(
                "--quantile assumes nothing, so leave out --family, --bounds and --sigma."
            )
        if kind != "reward":
            raise ValueError("--quantile needs single results: summaries have no quantile.")
        return Quantile(options.quantile)
    if options.unit is not None and name in ("poisson", "exponential"):
        raise ValueError(
            f"A unit's average is not {name}. With --unit, give --bounds or --family gaussian."
        )
    if kind == "successes":
        if name not in ("bounded", "bernoulli") or options.sigma is not None:
            raise ValueError("Successes are rewards of 0 or 1, so leave out --family and --sigma.")
        if options.bounds not in (None, [0, 1]):
            note("--successes has no use for --bounds: each result is 0 or 1.")
        name = "bernoulli"
    elif options.sigma is not None and name != "gaussian":
        raise ValueError("--sigma, the known standard deviation, goes with --family gaussian.")
    elif options.bounds and name != "bounded":
        note(f"--family {name} has no use for --bounds.")
    if name == "bernoulli":
        return Bernoulli() if options.unit is None else Bounded(0, 1)
    if name != "bounded":
        return Gaussian(options.sigma) if name == "gaussian" else _FAMILIES[name]()
    if options.bounds:
        return Bounded(options.bounds[0], options.bounds[1], clip=bool(options.clip))
    if not options.files:
        # With no rewards yet, any bounds will do.
        numbers = [options.epsilon, options.beat, options.within, *(options.expect or ())]
        most = 1 + 2 * sum(abs(each) for each in numbers if isinstance(each, float))
        return Bounded(-most, most)
    raise NoBounds


def _goal(options: Namespace) -> Question | None:
    if len(asked := given(options, list(GOALS))) > 1:
        raise ValueError(f"Ask one question: --{' is not allowed with --'.join(list(asked)[:2])}.")
    if options.cheapest:
        if options.within is None:
            raise ValueError("--cheapest needs --within: how far behind the best is good enough.")
        return GOALS["cheapest"](options.within)
    if options.control is not None:
        return GOALS["control"](clean_label(options.control), options.within or 0)
    if options.within is not None:
        raise ValueError(
            "--within goes with --control or --cheapest. For the best arm, see --epsilon."
        )
    return next((GOALS[flag](value) for flag, value in asked.items()), None)


def by_arm(flag: str, pairs: Sequence[tuple[str, float]]) -> dict[str, float]:
    """Return the numbers of a flag such as --prices A=1 B=20."""
    found = {clean_label(arm): value for arm, value in pairs}
    if len(found) < len(pairs):
        raise ValueError(f"--{flag} names an arm twice, among {show([arm for arm, _ in pairs])}.")
    return found


def shared_parameters(options: Namespace, family: _Family) -> dict[str, Any]:
    """Return the parameters that the flags set, apart from those of the sampling rule."""
    if 0.5 < (options.delta or 0) < 1:
        note(
            f"--delta is the chance of a wrong answer. For {options.delta:.10g} confidence, give "
            f"--delta {1 - options.delta:.10g}."
        )
    found = given(options, ["delta", "epsilon", "budget", "max_samples", "expect"])
    for name, pairs in given(options, ["prices", "split"]).items():
        found[name] = by_arm(name, pairs)
    found |= {"goal": _goal(options), "family": family, "random_state": options.seed}
    if options.minimize and options.maximize:
        raise ValueError("Give either --minimize or --maximize, not both.")
    found["direction"] = "minimize" if options.minimize else "maximize"
    if options.command != "run":  # the same input gives the same report, however long it is
        found |= {"max_samples": MAX_SAMPLES, "random_state": options.seed or 0}
    return found


def make_identifier(options: Namespace, family: _Family) -> TopTwoIdentifier:
    """Return the estimator that chooses among independent draws."""
    return TopTwoIdentifier(
        **given(options, [*_OF_SAMPLING, "stopping"]), **shared_parameters(options, family)
    )


def make_estimator(options: Namespace, family: _Family) -> Estimator[Any]:
    """Return the estimator for the design that the flags name."""
    if options.population is not None and not options.paired_by:
        raise ValueError("--population is that of the items, so it goes with --paired-by.")
    if not (options.paired_by or options.period is not None or options.split):
        return make_identifier(options, family)
    is_race = bool(options.paired_by) or options.period is not None
    unused = [*_OF_SAMPLING, "stopping"] if is_race else _OF_SAMPLING
    for name, value in given(options, unused).items():
        if value != getattr(TopTwoIdentifier, name):
            raise ValueError(
                f"--{name} is for independent draws, not for --paired-by, --period or --split."
            )
    shared = shared_parameters(options, family)
    if options.period is not None:
        return PeriodRace(**shared)
    if not is_race:
        return SequentialTest(**given(options, ["stopping"]), **shared)
    for name in given(options, ["split", "expect"]):
        raise ValueError(f"--{name} is for arms that get different units, not for --paired-by.")
    return PairedRace(population=options.population or "infinite", **shared)
