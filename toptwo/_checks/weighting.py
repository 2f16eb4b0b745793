"""Whether the metric is the one that was meant, and its covariate came before the arms."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from toptwo._data.groups import numbered
from toptwo._data.moments import Moments
from toptwo._utils.spelling import option, setting
from toptwo._utils.validation import show

from .case import Case, Sign
from .variation import LEVEL, Residuals, chance_of_variation


def late_covariate(case: Case) -> Iterator[Sign]:
    """Test that the arms have the same covariates, within any periods."""
    if (rows := case.rows).covariate is None:
        return
    cells = rows.arm if rows.period is None else rows.period.codes * case.n_arms + rows.arm
    n_cells = case.n_arms * (1 if rows.period is None else len(rows.period.labels))
    moments = Moments.of(cells, n_cells, rows, case.family._mean_range())
    if not moments.c.any():
        return
    periods, arms = np.divmod(np.arange(n_cells), case.n_arms)
    residuals = Residuals.of(periods, moments.counts, moments.c, moments.cc)
    if chance_of_variation(residuals._replace(strata=0 * arms), numbered(arms)) < LEVEL:
        yield Sign(
            "covariate",
            "The covariate differs between the arms by more than chance, as if it was measured "
            "after they were assigned.",
            f"Leave out {option('covariate')}.",
            "Without it",
            lambda: [
                case.reread(replace(rows, covariate=None, covariate_variance=None, covariance=None))
            ],
        )


def ratio_of_totals(case: Case) -> Iterator[Sign]:
    """Doubt a claim on averaged rates that the ratio of the totals turns round."""
    if (ratios := case.source.ratios) is None:
        return
    judged, found = case.judged, case.judged.findings()
    mark, estimates = judged.reference(), case.comparer.estimates()
    is_settled = np.isin(range(case.n_arms), found.accepted)
    is_settled |= ~np.isin(range(case.n_arms), found.candidates)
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
