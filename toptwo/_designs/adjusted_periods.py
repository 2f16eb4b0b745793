"""Periods, with a covariate or with margins in percent."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._data.adjusting import adjusted_means
from toptwo._data.moments import Covaried, Moments
from toptwo._designs.periods import Periods, Tallies, add_periods
from toptwo._model.entries import Batch
from toptwo._model.summaries import Summaries
from toptwo._utils.validation import Floats

from .covariates import SLOPES, average_evidence, head_start, on_covariate

_FAR_AHEAD = 3  # times the other arm's mean. A larger factor would only add to the spread.


class AdjustedPeriods(Periods):
    """The intervals are those of the plain results."""

    slopes: tuple[float, ...] = (0.0,)
    moments: Moments  # of shape (periods, arms)

    def tell_all(
        self, given: Batch | Summaries | Covaried, periods: NDArray[Any], names: list[str]
    ) -> None:
        """Take all the periods, and test once."""
        rows, covariates = given if isinstance(given, Covaried) else (given, None)
        shape, self.slopes = (len(names), len(self.labels)), SLOPES if covariates else (0.0,)
        counted = rows
        if isinstance(rows, Batch):
            counted = rows._replace(rewards=self.settings.family._as_counted(rows.rewards))
        cells = periods.astype(np.intp) * shape[1] + rows.arms
        found = Moments.of(cells, shape[0] * shape[1], counted, covariates, (self.low, self.high))
        self.moments = Moments._make(each.reshape(shape) for each in found)
        if isinstance(rows, Batch):
            self.tell_results(rows, periods, names)
        else:
            self.tell(rows, periods, names)

    def _gains(self, first: int, second: int, shift: float) -> list[tuple[Any, Any]]:
        """Return a comparison's G and V for each slope."""
        arms = [first, second] if self.settings.maximize else [second, first]
        high, low = (Moments._make(each[:, arm] for each in self.moments) for arm in arms)
        matches, found = np.minimum(high.counts, low.counts), []
        factor, extra = head_start(self.settings.family, shift)
        behind = float(matches @ low.x) / max(float(matches @ high.x), 1e-300)
        factor = min(factor, max(_FAR_AHEAD * behind, 1))
        for slope in self.slopes:
            spreads = (
                Tallies(own.counts, own.x, own.roundings, own.variances(times, slope)).spread(
                    matches
                )
                for own, times in ((high, factor), (low, 1))
            )
            gaps = factor * high.x - low.x - slope * (high.c - low.c)
            slack = factor * high.roundings + low.roundings
            # A matched difference is at least -(1 + slope), whatever the factor.
            sums, scale = add_periods(matches, gaps, slack, np.add(*spreads)), 1 + slope
            found.append(
                ((sums.gain - sums.slack + sums.weight * extra) / scale, sums.spread / scale**2)
            )
        return found

    def _gain(self, first: int, second: int, shift: float) -> tuple[Any, Any]:
        """Return those of the slope that is nearest to the regression's."""
        nearest = np.abs(np.subtract(self.slopes, self.moments.regression()[0])).argmin()
        return self._gains(first, second, shift)[nearest]

    def duel(self, first: int, second: int, shift: float) -> float:
        """See `Tournament`."""
        gains = self._gains(first, second, shift)
        return average_evidence([float(self._log_wealth(*each)) for each in gains])

    def estimates(self) -> Floats:
        """See `Experiment`."""
        periods, arms = cells = np.nonzero(self.moments.counts)
        means = self.low + self.width * self.moments.adjusted()[cells]
        rows = Batch(arms, means, self.moments.counts[cells])
        return adjusted_means(rows, periods, len(self.labels), by_size=True)

    def remarks(self) -> list[str]:
        """See `Experiment`."""
        return [on_covariate(self.moments)] * (len(self.slopes) > 1)
