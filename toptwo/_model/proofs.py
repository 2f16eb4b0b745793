"""The one table of which questions have a proof. The manual's table is made from it.

A question is described by its traits, which are words from the sets below. It has a proof unless
some entry of `LIMITS` applies to it. If an entry of `WITHOUT_ONE_LOOK` applies, the question has no
test at one look. A finished experiment is then judged in the same way as a running one.
"""

from __future__ import annotations

from collections.abc import Set
from typing import NamedTuple

from toptwo._utils.spelling import BOUNDS, option, setting

from .errors import NoProof

# A question has one trait from each of these three sets.
DESIGNS = {"independent", "items", "periods", "votes"}
GOALS = {"best", "top", "control", "beat", "cheapest"}
FAMILIES = {
    "bounded",
    "bernoulli",
    "gaussian",  # normal results with an unknown sigma
    "sigma",  # normal results with a known sigma
    "poisson",
    "exponential",
    "median",
    "quantile",  # any quantile but the median
}
# A question may also have any of these traits. Most are the names of options.
OTHERS = {
    "summaries",  # rows of means or sums
    # The user wrote the summaries. A database engine's are different, since it clips and adjusts
    # each result before it sums them.
    "written",
    "successes",
    "clip",
    "negative",  # the lower bound is under 0
    "unit",
    "combine",  # a unit's rows are combined in another way than by their mean
    "per",
    "balance",
    "covariate",
    "weights",  # a live race's items have weights
    "percent",  # a margin is a percentage
    "within",
    "expect",
    "split",
    "population",
    "stopping",  # a rule other than the default
    "never stops",
    "estimator",  # the experiment may go on sample by sample, unlike that of `analyze`
    "new",  # the experiment does not come from a saved file
    "saved",  # `analyze` was given a saved experiment
    "next",
    "final",
    "planned_end",
    "any look",  # neither `final` nor `planned_end` was given
    "common",  # all the arms share one unknown sigma
    "finite",  # the population of items is finite
    "many arms",  # there are more than two arms
    "weights by arm",  # an item's weight differs between the arms
}

_BOUNDED, _QUANTILES = {"bounded", "bernoulli"}, {"median", "quantile"}
_METRICS = {"per", "balance", "covariate"}
_FIXED_END = {"final", "planned_end"}


class Limit(NamedTuple):
    """Says that there is no proof for a question that has a trait from each of these sets.

    In the reason and the remedy, {name} stands for an option's name, and {NAME} for an option with
    its value, from `_settings`.
    """

    sets: list[Set[str]]
    reason: str
    remedy: str


LIMITS = [
    # Votes
    Limit(
        [{"votes"}, GOALS - {"best", "control"}],
        "Votes have no proof for this goal, since wins may go round in a circle: A may beat B, B "
        "beat C, and C beat A.",
        "Ask for the best arm, or for the arms that beat a control.",
    ),
    Limit(
        [{"votes"}, (FAMILIES - {"bounded"}) | _METRICS | {"summaries", "successes", "percent"}],
        "A vote is a win, a loss or a share of a win, so votes take no other family or metric, no "
        "summaries, and no margin in percent.",
        "Give any margin as a distance from an even chance of winning, such as 0.02.",
    ),
    # Periods
    Limit(
        [{"periods"}, _QUANTILES],
        "Periods cannot be compared by a quantile, because toptwo keeps only a summary of each "
        "period, which does not tell its quantiles.",
        "Compare means, or make each period one shared item, with {paired_by} or a PairedRace.",
    ),
    Limit(
        [{"periods"}, {"cheapest"}],
        "The cheapest good arm has no proof when the means move from period to period.",
        "Make each period one shared item, with {paired_by} or a PairedRace.",
    ),
    Limit(
        [{"periods"}, FAMILIES - _BOUNDED],
        "Periods have no proof for results without bounds.",
        "Give {BOUNDS}, or make each period one shared item, with {paired_by} or a PairedRace.",
    ),
    Limit(
        [{"periods"}, {"beat"}],
        "A value to beat has no meaning when the means move from period to period.",
        "Compare with a control, or if the means do not move, leave out the periods.",
    ),
    Limit(
        [{"periods"}, {"per"}],
        "A ratio has no proof when the means move from period to period.",
        "Leave out {period}, and keep a stretch in which the shares were fixed, with {where}.",
    ),
    # Shared items
    Limit(
        [{"items"}, {"summaries"}],
        "With {paired_by}, each row is a score on one item, and not a summary.",
        "Give its column as {reward}, and leave out {count}.",
    ),
    Limit(
        [{"items"}, {"quantile"}],
        "On shared items, there is no proof for any quantile but the median.",
        "Give {MEDIAN}, which counts which arm wins each item, or use independent draws.",
    ),
    Limit(
        [{"items"}, {"sigma", "poisson", "exponential"}],
        "Shared items have no proof for this family, since scores on one item are not independent.",
        "Give {BOUNDS}, {MEDIAN}, or {GAUSSIAN} with no sigma.",
    ),
    Limit(
        [{"items"}, {"median"}, {"cheapest"}, {"new"}],
        "The cheapest good arm has no proof when arms are compared by their wins on shared items, "
        "since an arm that is close to a second may be far behind a third.",
        "Compare their means.",
    ),
    Limit(
        [{"items"}, {"split", "expect"}],
        "{split} and {expect} are for arms that get different units, not for {paired_by}.",
        "Leave them out.",
    ),
    Limit(
        [{"items"}, {"covariate"}],
        "{covariate} does not go with {paired_by}, since the pairing removes the item's effect.",
        "Leave out {covariate}.",
    ),
    Limit(
        [DESIGNS - {"items"}, {"balance"}],
        "{balance} weighs items, so it needs {paired_by}.",
        "Name the items' column with {paired_by}.",
    ),
    Limit(
        [DESIGNS - {"items"}, {"population"}],
        "{population} says which items the conclusion is about, so it goes with {paired_by}.",
        "Name the items' column with {paired_by}, or leave out {population}.",
    ),
    # Rows that stand for several results
    Limit(
        [_QUANTILES, {"summaries", "successes"}],
        "Summaries have no quantile, because a mean and a count do not tell how the results were "
        "spread.",
        "Give one row for each result, or compare means.",
    ),
    Limit(
        [{"clip"}, {"written"}],
        "Summaries cannot be clipped, since a mean does not tell how far its results were past "
        "the bounds.",
        "Clip the results before you summarise them, and leave out {clip}.",
    ),
    Limit(
        [{"unit"}, {"items", "summaries"}],
        "{unit} averages single results or counts of successes, so it does not go with summaries. "
        "With {paired_by} it is not needed, since the rows of one arm and item are averaged "
        "already.",
        "Leave out {unit}, or give each result as a row of {reward}.",
    ),
    Limit(
        [{"unit"}, {"poisson", "exponential"}],
        "A unit's average is not poisson or exponential, even if its rows are.",
        "With {unit}, give {BOUNDS} or {GAUSSIAN}.",
    ),
    Limit(
        [{"combine"}, {"summaries", "successes", "per"}],
        "{combine} takes single results. A rate or a ratio already adds up the rows of a unit.",
        "Leave out {combine}, or give the amounts as {reward} with {BOUNDS}.",
    ),
    # Ratios, weights and covariates
    Limit(
        [{"per", "covariate"}, {"written", "successes"}],
        "{per} and {covariate} have a proof only for single results.",
        "Give a row for each result, as {reward}. For a ratio, successes may be that reward.",
    ),
    Limit(
        [{"per"}, {"balance", "covariate"}],
        "{per} does not go with {balance} or {covariate}, since a ratio has weights of its own.",
        "Choose one of them.",
    ),
    Limit(
        [_METRICS | {"weights"}, FAMILIES - _BOUNDED],
        "Ratios, weights and covariates have a proof only for means with bounds.",
        "Give {BOUNDS}, with {clip} if a result may pass them.",
    ),
    Limit(
        [{"per"}, {"bernoulli"}],
        "A ratio is not 0 or 1, so it cannot have the Bernoulli family.",
        "With {per}, give {BOUNDS}.",
    ),
    Limit(
        [{"covariate"}, {"beat"}],
        "Adjusting by {covariate} keeps only the differences between arms, and not their own "
        "means, so it does not go with {beat}.",
        "Leave out {covariate}, or compare with a {control}.",
    ),
    # Margins in percent
    Limit(
        [
            {"percent"},
            FAMILIES - _QUANTILES,
            (FAMILIES - _BOUNDED) | (GOALS - {"control"}) | {"negative", "estimator"},
        ],
        "For means, a margin such as 3% needs a control and a lower bound of at least 0, and works "
        "only in analyze. It also works for quantiles, as with {MEDIAN}.",
        "Otherwise, give the margin in the units of the results.",
    ),
    # Other rules than the default
    Limit(
        [{"stopping"}, (DESIGNS - {"independent"}) | _METRICS],
        "The other stopping rules are for independent draws and plain means. Only the default rule "
        "works with items, periods, votes, ratios, weights or covariates.",
        "Leave out {stopping}.",
    ),
    Limit(
        [{"stopping"}, {"percent"}, _BOUNDED],
        "The other stopping rules are for margins in the rewards' units. Only the default rule "
        "works with a margin in percent.",
        "Leave out {stopping}.",
    ),
    Limit(
        [{"stopping"}, {"gaussian"}],
        "Any stopping rule but the default needs a known sigma.",
        "Give sigma, or use the default stopping rule. LUCBIdentifier cannot use that rule.",
    ),
    Limit(
        [{"stopping"}, _QUANTILES],
        "Any stopping rule but the default works with means, not quantiles.",
        "Use the default stopping rule. LUCBIdentifier cannot use that rule.",
    ),
    Limit(
        [{"stopping", "never stops"}, {"exponential"}, {"within"}],
        "With Exponential(), within has a proof only for the default rule.",
        "Leave out {stopping}.",
    ),
    Limit(
        [{"expect"}, {"stopping", "never stops", "gaussian"} | _QUANTILES],
        "{expect} tunes the default stopping rule for means with bounds or a known spread.",
        "Leave it out with any other rule or family.",
    ),
    # An end that was fixed beforehand
    Limit(
        [_FIXED_END, {"next"}],
        "{final} and {planned_end} need sizes that do not depend on the results, and {next} "
        "chooses the next samples by the results.",
        "Leave out {next}, or leave out {final} and {planned_end} at every look.",
    ),
    Limit(
        [_FIXED_END, {"saved"}],
        "A saved experiment chose its samples, or when to stop, by its results, so {final} and "
        "{planned_end} have no proof for it.",
        "Leave them out.",
    ),
    Limit(
        [_FIXED_END, {"stopping", "never stops"}],
        "{final} and {planned_end} have tests of their own, so they do not go with another "
        "stopping rule.",
        "Leave out {stopping}.",
    ),
    Limit(
        [{"common"}, {"any look"}],
        "{COMMON} has a proof only for an experiment whose size was fixed beforehand.",
        "If this experiment is over, add {FINAL}. Otherwise, leave out {sigma}.",
    ),
    Limit(
        [{"weights by arm"}, {"any look", "planned_end", "finite"}],
        "An item's denominator differs between the arms, as it does in F1. Such ratios have a "
        "proof only at a single look, and only for a conclusion about new items like these.",
        "Give {FINAL}, and leave out {planned_end} and {population}.",
    ),
]

# In these entries, the remedy says which similar question does have a test at one look.
WITHOUT_ONE_LOOK = [
    Limit(
        [{"periods"}],
        "Periods have no test for a single look.",
        "If the arms' shares never changed, {period} can be left out.",
    ),
    Limit(
        [{"finite"}],
        "A claim about these items alone needs no test.",
        "To test a claim about new items like them, give {INFINITE}.",
    ),
    Limit(
        [{"balance"}],
        "A macro average has no test for a single look.",
        "To get that test, leave out {balance} and compare the plain means.",
    ),
    Limit(
        [{"independent"}, _QUANTILES],
        "Quantiles of independent results have no test for a single look.",
        "Means have such a test, with {BOUNDS}.",
    ),
    Limit(
        [{"poisson", "exponential"}],
        "Poisson and exponential results have no test for a single look.",
        "Results with {BOUNDS} have such a test.",
    ),
    Limit(
        [{"summaries"}, _BOUNDED],
        "Bounded results that are given only as means have no test for a single look.",
        "There is such a test for single rows, for counts of successes, and for summaries with "
        "{GAUSSIAN}.",
    ),
    Limit(
        [{"votes"}, {"best"}, {"many arms"}],
        "Votes among three or more arms have no test for a single look.",
        "There is such a test against a {control} that was chosen before the votes were seen.",
    ),
]


def limit_on(traits: Set[str]) -> Limit | None:
    """Return the first reason why a question has no proof, if there is one."""
    return _first_that_applies(LIMITS, traits)


def obstacle_to_one_look(traits: Set[str]) -> Limit | None:
    """Return the first reason why a question has no test at one look, if there is one."""
    return _first_that_applies(WITHOUT_ONE_LOOK, traits)


def _first_that_applies(limits: list[Limit], traits: Set[str]) -> Limit | None:
    return next((x for x in limits if not any(map(traits.isdisjoint, x.sets))), None)


def has_proof(traits: Set[str]) -> bool:
    """Tell whether a question can be answered with the guarantee."""
    return limit_on(traits) is None


def require_proof(traits: Set[str]) -> None:
    """Refuse a question that has no proof, and say what would work."""
    if (limit := limit_on(traits)) is not None:
        raise NoProof(explain(limit))


def explain(limit: Limit) -> str:
    """Return a limit's reason and remedy, with each option spelt as the caller types it."""
    return f"{limit.reason} {limit.remedy}".format_map(_Options(_settings()))


def _settings() -> dict[str, str]:
    return {
        "BOUNDS": setting(bounds=BOUNDS),
        "COMMON": setting(sigma="common"),
        "FINAL": setting(final=True),
        "INFINITE": setting(population="infinite"),
        "GAUSSIAN": setting(family="gaussian"),
        "MEDIAN": setting(quantile=0.5),
    }


class _Options(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return option(name)
