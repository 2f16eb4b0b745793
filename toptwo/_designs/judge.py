"""Makes an experiment from results. The columns that the results have decide its design."""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any

import numpy as np

from toptwo._core.support.state import State
from toptwo._data.labels import Label
from toptwo._data.results import Bins, Results
from toptwo._experiment.comparer import Comparer
from toptwo._experiment.experiment import Experiment
from toptwo._model.families.base import _Family
from toptwo._model.families.registry import _check_family
from toptwo._model.settings import Settings

from . import periods, votes
from .independent.draws import Draws
from .independent.sampler import NO_SAMPLER, Sampler
from .independent.weighted import WeightedDraws
from .one_look.choice import at_one_look
from .shared_items import comparer as shared_items
from .shared_items.live import LiveRace
from .shared_items.logged import LoggedRace

_SAVED: dict[str, type[Comparer]] = {
    each.saved_as: each for each in (LiveRace, LoggedRace, periods.Periods, votes.VoteRace)
}


def judge(
    results: Results,
    labels: list[Label],
    parameters: Mapping[str, Any],
    sampler: Sampler = NO_SAMPLER,
    traits: Set[str] = frozenset(),
    bins: Bins | None = None,
) -> Experiment[Any]:
    """Test the stopping rule once on checked results, in the design that their columns call for.

    `parameters` are those of an estimator. `sampler` chooses any further samples, and is used only
    for independent draws with no weights or covariate. `traits` are any traits from `proofs` that
    cannot be read off the results or the parameters. If the results are summaries, `bins` may give
    a histogram of the single results behind them, for a test at one look.

    It raises `NoProof` if the question has no proof.
    """
    family, traits = _check_family(parameters.get("family")), {"new", *traits, *_traits(results)}
    if bins is not None:
        traits.discard("summaries")
    if results.are_rates:
        results = results.as_outcomes()
    comparer: Comparer
    if results.opponent is not None:
        comparer = votes.VoteRace.of(results, votes.check_settings(parameters, labels, traits))
    elif results.item is not None:
        settings = shared_items.check_settings(parameters, labels, family, traits)
        comparer = LoggedRace.of(results, settings)
    elif results.period is not None:
        settings = periods.check_settings(parameters, labels, family, traits)
        comparer = periods.Periods.of(results, settings)
    else:
        settings = Settings.check(
            parameters, labels, family, family._bets, {"independent", *traits}
        )
        comparer = _independent(results, settings, sampler)
    if comparer.settings.look.takes_one_look_test:
        comparer = at_one_look(comparer, results, bins)
    return Experiment(comparer)


def _traits(results: Results) -> set[str]:
    holds = {
        "summaries": results.are_summaries and not results.are_rates,
        "successes": results.are_rates,
        "per": results.weight is not None,
        "weights by arm": results.has_weights_by_arm,
        "balance": results.stratum is not None,
        "covariate": results.covariate is not None,
    }
    return {trait for trait in holds if holds[trait]}


def _independent(results: Results, settings: Settings, sampler: Sampler) -> Comparer:
    if results.weight is not None or results.covariate is not None:
        is_whole = results.count.all()
        return WeightedDraws(
            results if is_whole else results.take(np.flatnonzero(results.count)), settings
        )
    if results.are_summaries:
        return Draws.of(replace(results, arm=results.arm.astype(np.intp)), settings, sampler)
    # Reduce the rows to each arm's distinct values and their counts. That is quick to record, and
    # nothing can then depend on the order of the rows.
    tally = Results.of_distributions(results.distributions(len(settings.labels)))
    return Draws.of(tally, settings, sampler)


def restore(
    parameters: Mapping[str, Any], family: _Family, state: State, sampler: Sampler = NO_SAMPLER
) -> Experiment[Any]:
    """Return the experiment that had this state."""
    if state["design"] == Draws.saved_as:
        return Experiment.restored(Draws.restore(parameters, family, state, sampler), state)
    return Experiment.restored(_SAVED[state["design"]].restore(parameters, family, state), state)
