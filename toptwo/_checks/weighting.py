"""Checks that the metric is the intended one, and that the covariate predates the assignment."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from toptwo._data.groups import numbered
from toptwo._data.moments import Moments
from toptwo._data.results import Results
from toptwo._model.families.quantile import Quantile
from toptwo._utils.spelling import option, setting
from toptwo._utils.validation import Floats, show

from .case import Case, Sign
from .variation import LEVEL, Residuals, chance_of_variation

_CLEAR_Z = 2  # In standard errors. That is enough, since the certified claim points the other way.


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
            "Without the covariate",
            lambda: [case.reread(rows.without_covariate())],
        )


def plain_metrics(case: Case) -> Iterator[Sign]:
    """Yield a sign if a plainer metric reverses a claim, since the user may have meant it."""
    if not case.has_claims:
        return
    if (ratios := case.source.ratios) is not None and (arms := _turned(case, ratios, 0 * ratios)):
        yield Sign(
            "weighting",
            "The mean of the rates gives a different answer from the ratio of the totals, which "
            f"is {_figures(case, ratios, arms)}.",
            f"For that ratio, give the successes as {option('reward')} and the trials as "
            f"{option('per')}. For the mean of the rates, give {setting(trust='weighting')}.",
        )
    for metric in case.source.plain_metrics():
        figures, errors = _with_errors(case, metric.results)
        if arms := _turned(case, figures, errors, metric.is_on_another_scale):
            problem = (
                f"If the arms are compared by {metric.name}, the answer is different: "
                f"{_figures(case, figures, arms)}."
            )
            yield Sign("weighting", problem, metric.remedy)


def _figures(case: Case, figures: Floats, arms: list[int]) -> str:
    return " and ".join(f"{figures[arm]:,.4g} for {show(case.judged.labels[arm])}" for arm in arms)


def _with_errors(case: Case, rows: Results) -> tuple[Floats, Floats]:
    """Return each arm's mean or quantile, and about its standard error."""
    if isinstance(family := case.family, Quantile):
        found = np.full((case.n_arms, 3), np.nan)
        for arm, (values, counts) in enumerate(rows.distributions(case.n_arms)):
            if total := counts.sum():
                noise = np.sqrt(total * family.q * (1 - family.q))
                ranks = family.q * total + noise * np.array([-1, 0, 1])
                found[arm] = values[np.searchsorted(counts.cumsum(), ranks.clip(0, total))]
        return found[:, 1], (found[:, 2] - found[:, 0]) / 2
    weights = np.ones(1) if rows.weight is None else rows.weight
    totals = np.bincount(rows.arm, rows.count * weights, case.n_arms)
    means = np.bincount(rows.arm, rows.count * weights * rows.value, case.n_arms) / totals
    squares = rows.count * weights**2 * ((rows.value - means[rows.arm]) ** 2 + rows.variances)
    return means, np.sqrt(np.bincount(rows.arm, squares, case.n_arms)) / totals


def _turned(case: Case, figures: Floats, errors: Floats, is_rescaled: bool = False) -> list[int]:
    """Return a settled arm whose claim these figures clearly reverse, and the reference arm."""
    settings, found, own = case.settings, case.judged.findings(), case.comparer.estimates()
    question, mark = settings.question, case.judged.reference()
    allowed = question._within * settings.sign if question._has_mark else 0
    if question._n_sides == 1:
        if is_rescaled:  # the value to beat has no meaning there
            return []
        own_edge = edge = question._value
    else:
        own_edge = own[mark] * np.exp(-allowed) if settings.is_relative else own[mark] - allowed
        edge, errors = figures[mark] - allowed, np.hypot(errors, errors[mark])
        if allowed and (settings.is_relative or is_rescaled):
            edge = figures[mark] * own_edge / own[mark]
    is_settled = np.isin(range(case.n_arms), found.accepted)
    is_settled |= ~np.isin(range(case.n_arms), found.candidates)
    is_turned = is_settled & (np.sign(own - own_edge) * (figures - edge) < -_CLEAR_Z * errors)
    return list(dict.fromkeys([int(is_turned.argmax()), mark])) if is_turned.any() else []
