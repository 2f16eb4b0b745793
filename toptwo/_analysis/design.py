"""From options to what they describe: the table's reading, the family and the estimator."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from toptwo._designs.covariates import with_shares_of_control
from toptwo._estimators.estimator import Estimator
from toptwo._estimators.top_two import TopTwoIdentifier
from toptwo._model.families.base import _Family
from toptwo._model.families.bounded import Bernoulli, Bounded
from toptwo._model.families.parametric import Gaussian
from toptwo._model.families.quantile import Quantile
from toptwo._model.families.registry import _FAMILIES
from toptwo._model.goals.base import Question
from toptwo._model.goals.registry import GOALS
from toptwo._model.margins import with_margins
from toptwo._read.tables.cells import key
from toptwo._read.tables.request import ROLES, Request
from toptwo._utils.spelling import BOUNDS, option, setting
from toptwo._utils.validation import MAX_SAMPLES, several

from .estimators import DESIGNS
from .options.declared import DECLARED, Options

_OF_SAMPLING = "leader", "challenger", "beta"
_OF_METRICS = "per", "balance", "covariate"
_OF_READING = (
    "arm arms wide paired_by period unit by cost cumulative records decimal sheet encoding missing "
    "per max_per balance covariate versus winner"
)
_FOR_VOTES = (
    "versus winner repeats no_count unit missing trust control within by delta epsilon arms where "
    "records sheet decimal encoding spec report next min_share require json plot seed maximize"
)


class NoBounds(ValueError):
    """The options say nothing of what a result is."""


def request_of(options: Options) -> Request:
    """Return how to read the table."""
    if options.no_count and options.count is not None:
        raise ValueError(f"Give either {option('count')} or {option('no_count')}, not both.")
    if options.versus:
        for name, value in options.chosen(DECLARED.keys() - _FOR_VOTES.split()).items():
            if several(value) != [DECLARED[name].default]:
                raise ValueError(
                    f"{option(name)} is not for votes. They have no bounds or direction, and can "
                    f"only say which arm no other beats, or which beat a {option('control')}."
                )
    where: dict[str, list[str]] = {}
    for column, values in (options.where or {}).items():
        where.setdefault(key(column), []).extend(values)
    columns = options.chosen(ROLES)
    if columns.get("reward") == Options.reward:
        del columns["reward"]
    return Request(
        columns, where=where, ignore_count=options.no_count, **options.chosen(_OF_READING.split())
    )


def family_of(options: Options) -> _Family:
    """Return what is known of a result."""
    if options.versus:
        return Bounded()
    family, margins = _named_family(options), (options.epsilon or 0, options.within or 0)
    for name in options.chosen(_OF_METRICS) if not family._is_bounded else ():
        raise ValueError(
            f"{option(name)} has a proof only for means with bounds. Give "
            f"{setting(bounds=BOUNDS)}, with {option('clip')} if a result may pass them."
        )
    if options.control is not None and str in map(type, margins):
        family = with_shares_of_control(family)
    return with_margins(family, *margins)


def is_a_metric(options: Options, family: _Family) -> bool:
    """Tell whether the options ask for more than a plain mean or quantile."""
    return bool(options.chosen(_OF_METRICS)) or (family._on_logs and family._is_bounded)


def _named_family(options: Options) -> _Family:
    name, is_rate = options.family or "bounded", options.successes is not None
    if options.clip and (not options.bounds or name != "bounded" or is_rate):
        raise ValueError(f"{option('clip')} goes with {option('bounds')}, and single results.")
    if options.quantile is not None:
        if others := options.chosen(["family", "bounds", "sigma"]):
            raise ValueError(
                f"{option('quantile')} assumes nothing, so leave out {option(min(others))}."
            )
        if options.chosen(["successes", "mean", "sum"]):
            raise ValueError(
                f"{option('quantile')} needs single results: summaries have no quantile."
            )
        return Quantile(options.quantile)
    if options.unit is not None and name in ("poisson", "exponential"):
        raise ValueError(
            f"A unit's average is not {name}. With {option('unit')}, give {option('bounds')} or "
            f"{setting(family='gaussian')}."
        )
    if is_rate and (name not in ("bounded", "bernoulli") or options.sigma is not None):
        raise ValueError(
            f"Successes are rewards of 0 or 1, so leave out {option('family')} and "
            f"{option('sigma')}."
        )
    if options.sigma is not None and name != "gaussian":
        raise ValueError(
            f"{option('sigma')}, the known standard deviation, goes with "
            f"{setting(family='gaussian')}."
        )
    if options.per is not None and name == "bernoulli":
        raise ValueError(f"A ratio is not 0 or 1. With {option('per')}, give {option('bounds')}.")
    if is_rate or name == "bernoulli":
        return Bernoulli() if options.unit is None else Bounded(0, 1)
    if name != "bounded":
        return Gaussian(options.sigma) if name == "gaussian" else _FAMILIES[name]()
    if not options.bounds:
        raise NoBounds
    return Bounded(options.bounds[0], options.bounds[1], clip=options.clip)


def family_with_no_results(options: Options) -> _Family:
    """Do the same for the plan of a first batch, for which any bounds will do."""
    try:
        return family_of(options)
    except NoBounds:
        numbers = [options.epsilon, options.beat, options.within, *(options.expect or ())]
        most = 1 + 2 * sum(abs(each) for each in numbers if isinstance(each, float))
        return Bounded(-most, most)


def advice_on(options: Options) -> Iterator[str]:
    """Say which options were probably not meant as they were given."""
    if options.successes is not None and options.bounds not in (None, [0, 1]):
        yield f"{option('successes')} has no use for {option('bounds')}: each result is 0 or 1."
    elif options.bounds and options.family not in (None, "bounded") and options.successes is None:
        yield f"{setting(family=options.family)} has no use for {option('bounds')}."
    if options.expect is not None and (metric := options.chosen(_OF_METRICS)):
        yield f"{option('expect')} has no effect with {option(min(metric))}."
    if options.delta is not None and 0.5 < options.delta < 1:
        yield (
            f"{option('delta')} is the chance of a wrong answer. For {options.delta:.10g} "
            f"confidence, give {setting(delta=round(1 - options.delta, 10))}."
        )


def _goal(options: Options) -> Question | None:
    if len(asked := options.chosen(GOALS)) > 1:
        first, second, *_ = map(option, asked)
        raise ValueError(f"Ask one question: {first} is not allowed with {second}.")
    if options.cheapest:
        if options.within is None:
            raise ValueError(
                f"{option('cheapest')} needs {option('within')}: how far behind the best is good "
                "enough."
            )
        return GOALS["cheapest"](options.within)
    if options.control is not None:
        return GOALS["control"](options.control, options.within or 0)
    if options.within is not None:
        raise ValueError(
            f"{option('within')} goes with {option('control')} or {option('cheapest')}. For the "
            f"best arm, see {option('epsilon')}."
        )
    return next((GOALS[name](value) for name, value in asked.items()), None)


def shared_parameters(options: Options, family: _Family) -> dict[str, Any]:
    """Return the parameters that the options set, apart from those of the sampling rule."""
    if options.minimize and options.maximize:
        raise ValueError(f"Give either {option('minimize')} or {option('maximize')}, not both.")
    return options.chosen(["delta", "epsilon", "expect", "prices", "split", "trust"]) | {
        "goal": _goal(options),
        "family": family,
        "direction": "minimize" if options.minimize else "maximize",
        # So that the same input gives the same report, however long it is.
        "max_samples": MAX_SAMPLES,
        "random_state": options.seed or 0,
    }


def identifier_of(options: Options, family: _Family) -> TopTwoIdentifier:
    """Return the estimator that chooses among independent draws."""
    rule = options.chosen([*_OF_SAMPLING, "stopping"])
    return TopTwoIdentifier(**rule, **shared_parameters(options, family))


def estimator_of(options: Options, family: _Family) -> Estimator[Any]:
    """Return the estimator for the design that the options name."""
    if options.versus:
        shared = shared_parameters(options, family)
        del shared["family"], shared["direction"]
        return DESIGNS["votes"](**shared)
    if options.population is not None and not options.paired_by:
        raise ValueError(
            f"{option('population')} is that of the items, so it goes with {option('paired_by')}."
        )
    is_race = bool(options.paired_by) or options.period is not None
    is_metric = is_a_metric(options, family)
    if options.covariate is not None and options.beat is not None:
        raise ValueError(
            f"{option('covariate')} keeps only the differences between arms, so it does not go "
            f"with {option('beat')}."
        )
    if not (is_race or options.split or is_metric):
        return identifier_of(options, family)
    for name, value in options.chosen(
        [*_OF_SAMPLING, *["stopping"] * (is_race or is_metric)]
    ).items():
        if value != getattr(TopTwoIdentifier, name):
            raise ValueError(
                f"{option(name)} is for independent draws and plain means, not for "
                f"{option('paired_by')}, {option('period')} or {option('split')}."
            )
    shared = shared_parameters(options, family)
    if options.chosen(_OF_METRICS) or (is_metric and is_race):
        shared.pop("expect", None)
    if options.period is not None:
        return DESIGNS["periods"](**shared)
    if not is_race:
        return DESIGNS["draws"](**options.chosen(["stopping"]), **shared)
    for name in options.chosen(["split", "expect"]):
        raise ValueError(
            f"{option(name)} is for arms that get different units, not for {option('paired_by')}."
        )
    return DESIGNS["log"](population=options.population or "infinite", **shared)
