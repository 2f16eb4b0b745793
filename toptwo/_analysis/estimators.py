"""The estimators of `analyze`, which also judge weights, covariates and margins in percent."""

from __future__ import annotations

from typing import Any

from toptwo._data.labels import Label
from toptwo._data.moments import Covaried, Weighted, WeightedItems
from toptwo._designs.adjusted_periods import AdjustedPeriods
from toptwo._designs.covariates import with_shares_of_control
from toptwo._designs.independent.weighted import Units
from toptwo._designs.shared_items.logged import LoggedRace
from toptwo._designs.shared_items.weighted import WeightedLog
from toptwo._estimators.checking import Designs
from toptwo._estimators.estimator import Estimator
from toptwo._estimators.paired import PairedRace
from toptwo._estimators.periods import PeriodRace
from toptwo._estimators.preferences import PreferenceRace
from toptwo._estimators.sequential import SequentialTest
from toptwo._model.families.base import _Family
from toptwo._model.families.bets import BOUNDED_BETS
from toptwo._model.goals.beat import BeatControl
from toptwo._model.settings import Settings


def _family_of(estimator: Estimator[Any], is_weighted: bool) -> _Family | None:
    """Return the family for a design of metrics, or None if the usual design will do."""
    goal, family = estimator.goal, estimator.family
    assert family is not None
    if isinstance(goal, BeatControl) and str in (type(goal.within), type(estimator.epsilon)):
        family = estimator.family = with_shares_of_control(family)
    if is_weighted and not family._is_bounded:
        raise ValueError(f"Weights and covariates have a proof only with bounds, not {family!r}.")
    return family if is_weighted or (family._on_logs and family._is_bounded) else None


class _OfUnits(SequentialTest):
    def _judge_log(self, labels: list[Label], rows: Any, groups: Any = None) -> Any:
        is_weighted = isinstance(rows, Weighted | Covaried)
        if (family := _family_of(self, is_weighted)) is None or not is_weighted:
            return super()._judge_log(labels, rows, groups)
        settings = Settings.check(self, family, BOUNDED_BETS, labels)
        return Units(self._parameters(), labels, settings, rows)


class _OfPeriods(PeriodRace):
    def _judge_log(self, labels: list[Label], rows: Any, groups: Any = None) -> Any:
        if isinstance(rows, Weighted):
            raise ValueError("A ratio has no proof when the means move from period to period.")
        if (family := _family_of(self, isinstance(rows, Covaried))) is None:
            return super()._judge_log(labels, rows, groups)
        race = AdjustedPeriods(self._parameters(), labels, self._checked_settings(family, labels))
        race.tell_all(rows, groups[1], list(groups[0]))
        return race


class _OfItems(PairedRace):
    def _judge_log(
        self, labels: list[Label], rows: Any, groups: Any = None, cls: type[LoggedRace] = LoggedRace
    ) -> Any:
        is_plain = _family_of(self, isinstance(groups[0], WeightedItems)) is None
        return super()._judge_log(labels, rows, groups, cls if is_plain else WeightedLog)


DESIGNS: Designs = {
    "draws": _OfUnits,
    "periods": _OfPeriods,
    "log": _OfItems,
    "votes": PreferenceRace,
}
