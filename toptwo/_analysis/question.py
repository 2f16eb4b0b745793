"""Turns the options into a request for reading the table, a family, and estimator parameters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from toptwo._designs.independent.sampler import NO_SAMPLER, Sampler
from toptwo._designs.independent.top_two import TopTwo
from toptwo._model.families.base import _Family
from toptwo._model.families.bounded import Bernoulli, Bounded
from toptwo._model.families.parametric import CommonVariance, Gaussian
from toptwo._model.families.quantile import Quantile
from toptwo._model.families.registry import _FAMILIES
from toptwo._model.goals.base import Question
from toptwo._model.goals.registry import GOALS
from toptwo._model.proofs import require_proof
from toptwo._model.settings import traits_of
from toptwo._read.tables.cells import key
from toptwo._read.tables.request import ROLES, Request
from toptwo._utils.spelling import option, setting
from toptwo._utils.validation import MAX_SAMPLES, several

from .options.declared import DECLARED, Options

_OF_METRICS = "per", "balance", "covariate"
_OF_READING = [
    "arm", "arms", "wide", "paired_by", "period", "unit", "by", "cost", "cumulative", "records",
    "decimal", "sheet", "encoding", "missing", "per", "max_per", "balance", "covariate", "versus",
    "winner", "success", "failed", "combine",
]  # fmt: skip
# Votes allow only these options. The last three are let through here so that the table of proofs
# can refuse them with its own reason.
_FOR_VOTES = [
    "versus", "winner", "repeats", "no_count", "unit", "missing", "trust", "control", "within",
    "by", "delta", "epsilon", "arms", "where", "records", "sheet", "decimal", "encoding", "spec",
    "report", "next", "min_share", "require", "plot", "seed", "maximize", "success", "failed",
    "final", "planned_end", "top", "beat", "cheapest",
]  # fmt: skip


class NoBounds(ValueError):
    """Raised if the options give no bounds, family or quantile for the results."""


def request_of(options: Options) -> Request:
    """Return how to read the table."""
    if options.no_count and options.count is not None:
        raise ValueError(f"Give either {option('count')} or {option('no_count')}, not both.")
    if options.versus:
        for name, value in options.chosen(DECLARED.keys() - _FOR_VOTES).items():
            if several(value) != [DECLARED[name].default]:
                raise ValueError(
                    f"{option(name)} is not for votes, which have no bounds or direction. Votes "
                    "can only show which arm no other beats, or which arms beat a "
                    f"{option('control')}."
                )
    where: dict[str, list[str]] = {}
    for column, values in (options.where or {}).items():
        where.setdefault(key(column), []).extend(values)
    columns = options.chosen(ROLES)
    if columns.get("reward") == Options.reward:
        del columns["reward"]
    return Request(
        columns,
        where=where,
        ignore_count=options.no_count,
        # The table of proofs decides later whether this look really allows it.
        may_weigh_by_arm=options.look != "any",
        **options.chosen(_OF_READING),
    )


def family_of(options: Options) -> _Family:
    """Return the family of the results. Raise `NoProof` if the options ask for too much.

    Too much is any combination of options for which the guarantee has no proof.
    """
    try:
        family = Bounded() if options.versus else _named_family(options)
    except NoBounds:
        # First report any error that bounds would not mend.
        require_proof(_traits(options, Bounded()))
        raise
    require_proof(traits := _traits(options, family))
    if options.per is not None and options.max_per is None and not options.paired_by:
        raise ValueError(
            f"{option('per')} needs {option('max_per')}: a cap on the denominator, past which a "
            "result gets no more weight. toptwo cannot guess it from the data, since one huge "
            "unit that has not come yet could change the ratio by any amount. A cap that is "
            "higher than needed is safe, but the test then takes more samples."
        )
    return family._with_margins("percent" in traits)


def _traits(options: Options, family: _Family) -> set[str]:
    """Return the question's traits, which are the words that `_model.proofs` looks it up by."""
    designs = {"votes": options.versus, "items": options.paired_by, "periods": options.period}
    found = {"new", next((name for name in designs if designs[name]), "independent")}
    found |= options.chosen([*_OF_METRICS, "successes", "unit", "population", "next"]).keys()
    if options.sigma == "common":
        found.add("common")
    if options.chosen(["mean", "sum"]):
        found |= {"summaries", "written"}
    if options.combine not in (None, "mean"):
        found.add("combine")
    if options.family == "bernoulli":  # with `unit` the family is Bounded, but the rows are 0 or 1
        found.add("bernoulli")
    return found | traits_of(parameters_of(options, family), family)


def _named_family(options: Options) -> _Family:
    name, is_rate = options.family or "bounded", options.successes is not None
    if options.clip and (not options.bounds or name != "bounded" or is_rate):
        raise ValueError(
            f"{option('clip')} goes with {option('bounds')}, and works only on single results of "
            "the bounded family."
        )
    if options.quantile is not None:
        if others := options.chosen(["family", "bounds", "sigma"]):
            raise ValueError(
                f"{option('quantile')} needs no assumption about the results, so leave out "
                f"{option(min(others))}."
            )
        return Quantile(options.quantile)
    if is_rate and (name not in ("bounded", "bernoulli") or options.sigma is not None):
        raise ValueError(
            f"Successes are results of 0 or 1, so leave out {option('family')} and "
            f"{option('sigma')}."
        )
    if options.sigma == "common" and name != "gaussian":
        raise ValueError(f"{setting(sigma='common')} goes with {setting(family='gaussian')}.")
    if options.sigma is not None and name != "gaussian":
        raise ValueError(
            f"{option('sigma')}, the known standard deviation, goes with "
            f"{setting(family='gaussian')}."
        )
    if is_rate or name == "bernoulli":
        return Bernoulli() if options.unit is None else Bounded(0, 1)
    if isinstance(options.sigma, str):
        return CommonVariance()
    if name != "bounded":
        return Gaussian(options.sigma) if name == "gaussian" else _FAMILIES[name]()
    if not options.bounds:
        if options.success is None or options.combine == "sum":
            raise NoBounds
        return Bounded(0, 1)
    return Bounded(options.bounds[0], options.bounds[1], clip=options.clip)


def family_with_no_results(options: Options) -> _Family:
    """Return the family for planning a first batch. With no results yet, any bounds will do."""
    try:
        return family_of(options)
    except NoBounds:
        numbers = [options.epsilon, options.beat, options.within, *(options.expect or ())]
        most = 1 + 2 * sum(abs(each) for each in numbers if isinstance(each, float))
        return Bounded(-most, most)


def advice_on(options: Options) -> Iterator[str]:
    """Yield a sentence on each option that has no effect, or was probably misunderstood."""
    if options.successes is not None and options.bounds not in (None, [0, 1]):
        yield (
            f"With {option('successes')}, each result is 0 or 1, so {option('bounds')} has no "
            "effect."
        )
    elif options.bounds and options.family not in (None, "bounded") and options.successes is None:
        yield f"With {setting(family=options.family)}, {option('bounds')} has no effect."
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
                f"{option('cheapest')} needs {option('within')}, which says how much worse than "
                "the best an arm may be and still be good enough."
            )
        return GOALS["cheapest"](options.within)
    if options.control is not None:
        return GOALS["control"](options.control, options.within or 0)
    if options.within is not None:
        raise ValueError(
            f"{option('within')} goes with {option('control')} or {option('cheapest')}. To accept "
            f"an arm that is nearly the best, give {option('epsilon')} instead."
        )
    return next((GOALS[name](value) for name, value in asked.items()), None)


def parameters_of(options: Options, family: _Family) -> dict[str, Any]:
    """Return what the options say, as the parameters that an estimator would have."""
    if options.minimize and options.maximize:
        raise ValueError(f"Give either {option('minimize')} or {option('maximize')}, not both.")
    names = "delta", "epsilon", "expect", "prices", "split", "trust", "population"
    parameters = options.chosen(names) | {
        "goal": _goal(options),
        # A fixed seed and no practical limit make the same input give the same report, however many
        # rows it has.
        "max_samples": MAX_SAMPLES,
        "random_state": options.seed or 0,
    }
    if options.look != "any":
        parameters["look"] = options.look
    if options.chosen(_OF_METRICS) and not options.paired_by:
        parameters.pop("expect", None)  # `advice_on` says that it has no effect
    if options.versus:
        return parameters
    return parameters | {
        "family": family,
        "direction": "minimize" if options.minimize else "maximize",
    }


def sampler_of(parameters: Mapping[str, Any], family: _Family) -> Sampler:
    """Return the sampling rule that would choose the next independent results.

    There is none with a fixed split, or with a margin in percent on bounded means.
    """
    traits = traits_of(parameters, family)
    if "split" in traits or ("percent" in traits and family._is_bounded):
        return NO_SAMPLER
    return TopTwo.of(parameters)
