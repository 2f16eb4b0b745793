"""Which test suits the results of a finished experiment."""

from __future__ import annotations

from toptwo._data.results import Bins, Results
from toptwo._designs.shared_items.logged import LoggedRace
from toptwo._experiment.comparer import Comparer
from toptwo._model.families.parametric import CommonVariance, Gaussian

from .base import PairTest
from .bounded import AdjustedMeans, BoundedMeans, PairedMeans, PairedRatios, Votes
from .comparer import OneLook
from .planned_end import LastLook
from .signs import Signs


def at_one_look(usual: Comparer, results: Results, bins: Bins | None) -> Comparer:
    """Return the comparer for a final look. `usual` has judged the same results for any look."""
    kind = LastLook if usual.settings.look.name == "last" else OneLook
    return kind(usual, _test_for(usual, results, bins))


def _test_for(usual: Comparer, results: Results, bins: Bins | None) -> PairTest:
    settings = usual.settings
    if isinstance(settings.family, Gaussian):
        from . import normal  # which imports SciPy

        if not isinstance(usual, LoggedRace):
            return normal.NormalMeans(results, settings)
        is_common = isinstance(settings.family, CommonVariance)
        return normal.NormalBlocks(usual) if is_common else normal.NormalPairs(usual)
    if isinstance(usual, LoggedRace):
        if usual.counts_wins:
            return Signs(usual)
        return PairedMeans(usual) if results.weight is None else PairedRatios(usual, results)
    if results.opponent is not None:
        return Votes(results, len(settings.labels))
    if bins is not None:
        return BoundedMeans.of_bins(bins, settings)
    if results.covariate is not None:
        return AdjustedMeans(results, settings)
    return BoundedMeans.of(results, settings)
