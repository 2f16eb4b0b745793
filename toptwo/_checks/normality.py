"""Checks for the t tests of `final`, which rely on normality more than the other tests do."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toptwo._data.adjusting import adjusted_means
from toptwo._data.results import Results
from toptwo._model.families.bounded import Bounded
from toptwo._model.families.parametric import CommonVariance, Gaussian
from toptwo._utils.spelling import BOUNDS, option, setting
from toptwo._utils.validation import Floats, show

from .case import Case, Sign

_LEVEL = 1e-3  # how often the test of the spreads raises a sign on sound data
_CLEAR_Z = 3.3  # a z score that chance passes about as often
_HARMLESS_SKEW = 0.05  # a difference of means may have this much skewness without harm
_LEAST_FOR_A_SPREAD = 4  # an arm needs this many results for its spread to be tested


def _applies(case: Case) -> bool:
    is_t_test = case.settings.look.takes_one_look_test and isinstance(case.family, Gaussian)
    return is_t_test and not case.rows.are_summaries


def _has_blocks(case: Case) -> bool:
    """Tell whether the test uses a fit's residuals. With two arms, those are the differences."""
    is_common = isinstance(case.family, CommonVariance)
    return is_common and case.rows.item is not None and case.n_arms > 2


def _scores(case: Case) -> Results:
    """Return the results that the test used: on shared items, one for each arm and item."""
    return case.rows if case.rows.item is None else case.rows.combined(case.rows.item.codes)


class _Shapes(NamedTuple):
    """The size, the variance and the skewness of each of some samples."""

    sizes: Floats
    variances: Floats  # on any one scale
    skews: Floats

    @classmethod
    def of(cls, rows: Results, n_arms: int) -> _Shapes:
        sizes = rows.counts_by_arm(n_arms)

        def average(values: Floats) -> Floats:
            return np.asarray(np.bincount(rows.arm, rows.count * values, n_arms) / sizes)

        residuals = rows.value - average(rows.value)[rows.arm]
        residuals /= np.abs(residuals).max(initial=0) or 1  # so that no cube overflows
        variances = average(squares := residuals * residuals)
        return cls(sizes, variances, np.nan_to_num(average(squares * residuals) / variances**1.5))

    def pooled(self) -> _Shapes:
        """Return the same sizes, with one variance and one skewness for all."""
        skew = self.sizes @ self.skews / self.sizes.sum()
        return _Shapes(self.sizes, np.ones(len(self.sizes)), np.full(len(self.sizes), skew))

    def skews_of_means(self, reference: int | None) -> Floats:
        """Return the skewness of each mean, less the reference's mean if there is one."""
        variances = self.variances / self.sizes
        thirds = self.skews * self.variances**1.5 / self.sizes**2
        if reference is not None:
            variances, thirds = variances + variances[reference], thirds - thirds[reference]
        return np.asarray(np.nan_to_num(thirds / variances**1.5))


def _is_clear(skews: Floats, sizes: Floats | float, n_tests: int = 1) -> NDArray[np.bool_]:
    """Tell which skews are too large for chance, allowing for `n_tests` such tests."""
    least = np.sqrt(_CLEAR_Z**2 + 2 * np.log(n_tests))
    return np.asarray(np.abs(skews) * np.sqrt(np.divide(sizes, 6)) > least)


def _differences(scores: Results, reference: int) -> Results:
    """Return each score less the reference's on the same item, where it has one."""
    assert scores.item is not None
    names, items = scores.item
    own = np.full(len(names), np.nan)
    own[items[scores.arm == reference]] = scores.value[scores.arm == reference]
    differences = replace(scores, value=scores.value - own[items])
    return differences.take(np.flatnonzero(~np.isnan(differences.value)))


def _harmful_skew(case: Case) -> float:
    """Return a skewness that is beyond chance and that skews some comparison, or else 0."""
    scores, question = _scores(case), case.settings.question
    references: list[int | None] = [None]
    if question._n_sides == 2:
        answer = [] if question._has_mark else case.judged.findings().answer
        references = list(dict.fromkeys([case.judged.reference(), *answer]))
        if _has_blocks(case):
            scores = replace(_residuals(scores, case.n_arms), item=None)
    own, n_tests = _Shapes.of(scores, case.n_arms), max(case.n_arms - 1, 1)
    for reference in references:
        if scores.item is not None and reference is not None:
            shapes = _Shapes.of(_differences(scores, reference), case.n_arms)
            skews, sizes = shapes.skews, shapes.sizes
            is_harmful = np.abs(shapes.skews_of_means(None)) > _HARMLESS_SKEW
            is_harmful &= _is_clear(skews, sizes, n_tests)
        else:
            pooled = own.pooled()
            is_clear = _is_clear(own.skews, own.sizes, n_tests)
            is_clear |= _is_clear(pooled.skews, own.sizes.sum())
            skews = own.skews
            if reference is not None:
                is_clear |= is_clear[reference]
                skews = np.where(np.abs(skews) > abs(skews[reference]), skews, skews[reference])
            of_means = np.abs([each.skews_of_means(reference) for each in (own, pooled)])
            is_harmful = is_clear & (of_means.max(axis=0) > _HARMLESS_SKEW)
        if is_harmful.any():
            return float(max(skews[is_harmful], key=abs))
    return 0.0


def skewness(case: Case) -> Iterator[Sign]:
    """Test whether the results are skewed, by enough to move the error rate of a t test."""
    if not _applies(case) or not (skew := _harmful_skew(case)):
        return
    low, high = float(case.means.min()), float(case.means.max())
    are_paired = case.rows.item is not None and case.settings.question._n_sides == 2
    what = "residuals" if _has_blocks(case) else "differences"
    yield Sign(
        "skewness",
        f"The {what if are_paired else 'results'} are not normal: they have a skewness of "
        f"{skew:.2g}. At these sample sizes, a t test then makes more errors than its stated rate.",
        f"Give {setting(bounds=BOUNDS)} in place of {option('family')}, with {option('clip')} if a "
        "result may pass them.",
        "With the least and the greatest result taken as bounds",
        lambda: [case.reread(case.rows, Bounded(low, high))] if high - low > 1e-305 else [],
    )


def _residuals(scores: Results, n_arms: int) -> Results:
    """Return the scores less the effects of any items. Each arm keeps its own level."""
    if scores.item is None:
        return scores
    items = scores.item.codes
    rest = scores.value - adjusted_means(scores, n_arms)[scores.arm]
    sizes = np.bincount(items)[items]
    residuals = replace(scores, value=rest - np.bincount(items, rest)[items] / sizes)
    return residuals.take(np.flatnonzero((sizes > 1) & ~np.isnan(rest)))


def unequal_spreads(case: Case) -> Iterator[Sign]:
    """Test that the arms have one variance, by the test of Brown and Forsythe."""
    if not (_applies(case) and isinstance(case.family, CommonVariance)):
        return
    tallies = _residuals(_scores(case), case.n_arms).distributions(case.n_arms)
    arms = [arm for arm, (_, counts) in enumerate(tallies) if counts.sum() >= _LEAST_FOR_A_SPREAD]
    if len(arms) < 2:
        return
    sizes, spreads, scatters = np.array([_distances_from_median(*tallies[a]) for a in arms]).T
    freedoms = len(arms) - 1, sizes.sum() - len(arms)
    between = sizes @ (spreads - np.average(spreads, weights=sizes)) ** 2
    from scipy.special import fdtrc

    if fdtrc(*freedoms, between / freedoms[0] / (scatters.sum() / freedoms[1])) < _LEVEL:
        most, least = (
            f"{spreads[at]:.3g} for {show(case.judged.labels[arms[at]])}"
            for at in (spreads.argmax(), spreads.argmin())
        )
        yield Sign(
            "unequal_spreads",
            "The arms do not have one variance: the mean distance of a result from its arm's "
            f"median is {most} and {least}.",
            f"Leave out {option('sigma')}.",
            "Without assuming one variance",
            lambda: [case.reread(case.rows, Gaussian())],
        )


def _distances_from_median(values: Floats, counts: Floats) -> tuple[float, float, float]:
    """Return the number, the mean and the sum of squares of the distances from the median.

    The values must be in increasing order. The squares are taken around the mean distance.
    """
    ends, size = np.cumsum(counts), float(counts.sum())
    median = values[np.searchsorted(ends, [size / 2, size // 2 + 1])].mean()
    mean = float(counts @ (distances := np.abs(values - median))) / size
    return size, mean, float(counts @ (distances - mean) ** 2)
