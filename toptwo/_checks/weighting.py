"""Whether the metric is the one that was meant, and its covariate came before the arms."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from toptwo._data.moments import Moments
from toptwo._utils.spelling import option, setting
from toptwo._utils.validation import show

from .log import Log, Sign
from .variation import LEVEL, Residuals, chance_of_variation, numbered


def late_covariate(log: Log) -> Iterator[Sign]:
    """Test that the arms have the same covariates, within any periods."""
    moments: Moments | None = getattr(log.judged, "moments", None)
    if moments is None or not moments.c.any():
        return
    periods, arms = np.divmod(np.arange(moments.counts.size), log.n_arms)
    residuals = Residuals.of(periods, *map(np.ravel, (moments.counts, moments.c, moments.cc)))
    if chance_of_variation(residuals._replace(strata=0 * arms), numbered(arms)) < LEVEL:
        yield Sign(
            "covariate",
            "The covariate differs between the arms by more than chance, as if it was measured "
            "after they were assigned.",
            f"Leave out {option('covariate')}.",
            "Without it",
            lambda: [log.again()],
        )


def ratio_of_totals(log: Log) -> Iterator[Sign]:
    """Doubt a claim on averaged rates that the ratio of the totals turns round."""
    if (ratios := log.ratios) is None:
        return
    judged, found = log.judged, log.judged.findings()
    mark, estimates = judged.reference(None), judged.estimates()
    is_settled = np.isin(range(log.n_arms), found.accepted)
    is_settled |= ~np.isin(range(log.n_arms), found.candidates)
    own, total = estimates - estimates[mark], ratios - ratios[mark]
    settings = judged.settings
    if settings.question._n_sides == 1:
        own, total = (each - settings.question._value for each in (estimates, ratios))
    edge = settings.question._within * settings.sign if settings.question._has_mark else 0
    is_turned = is_settled & ((own + edge) * (total + edge) < 0)
    if is_turned.any():
        arms = dict.fromkeys([int(is_turned.argmax()), mark])
        figures = " and ".join(f"{ratios[arm]:.3g} for {show(judged.labels[arm])}" for arm in arms)
        yield Sign(
            "weighting",
            "The mean of the rates gives another answer than the totals, whose ratio is "
            f"{figures}.",
            f"For that ratio, give the successes as {option('reward')} and the trials as "
            f"{option('per')}. For the mean of the rates, give {setting(trust='weighting')}.",
        )
