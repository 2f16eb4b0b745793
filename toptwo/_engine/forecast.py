"""How much longer an experiment may take, and what would end it now."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from toptwo._utils.validation import Floats

from .bisection import last_rejected
from .design import Design
from .families import Bounded
from .goals.base import Claim
from .weights import Comparisons

_Z = -1.2816, 0.0, 1.2816  # of the 10th, 50th and 90th percentiles
_TIE = 1e-18  # a cost that only rounding has made positive
_CLEARLY_APART = 3  # times the threshold, if the rewards were normal


class _Percentiles(NamedTuple):
    low: float
    median: float
    high: float


class Forecast(_Percentiles):
    """The result of ``forecast``: a tuple of three estimates, with **no guarantee**.

    Attributes
    ----------
    low, median, high : float
        The 10th, 50th and 90th percentiles of the further samples needed, if the present means
        are the true ones. They are 0 once stopped, infinite for a tie with no ``epsilon``, and
        NaN while an arm has no result.
    epsilon : float
        About the least ``epsilon`` with which the present evidence is enough. For the best arm,
        that is the most that choosing the leader now can lose, and this has the guarantee.
    note : str
        Advice, if loose bounds seem to be the cause of the delay.

    Examples
    --------
    >>> from toptwo import SequentialTest
    >>> test = SequentialTest().fit_summary(["a", "b"], [0.30, 0.35], counts=[1000, 1000])
    >>> ahead = test.forecast()
    >>> ahead.low < 4000 < ahead.high, round(ahead.epsilon, 2)
    (True, 0.04)
    """

    epsilon: float
    note: str

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value:_.0f}" for name, value in self._asdict().items())
        note = f", note={self.note!r}" if self.note else ""
        return f"Forecast({figures}, epsilon={self.epsilon:.3g}{note})"


def forecast(design: Design) -> tuple[Forecast, Floats]:
    """Return the forecast, and each arm's median number of further samples."""
    further = np.full((3, len(design.labels)), 0.0 if design.stopped else math.nan)
    epsilon, note = design.settings.epsilon if design.stopped else math.inf, ""
    if not design.stopped and _all_seen(design):
        needs = list(_needs(design))
        further = _further_samples(design, needs)
        epsilon, note = _closing_epsilon(design, needs), loose_bounds_note(design)
    found = Forecast(*np.ceil(further.sum(axis=1)).tolist())
    found.epsilon, found.note = epsilon, note
    return found, further[1]


def _all_seen(design: Design) -> bool:
    return design.leader() is not None and bool(design.counts()[design.in_play()].all())


def _needs(design: Design) -> Iterator[list[Claim]]:
    """Yield the goal's needs, those nearest the edge of the answer first."""
    is_open, answer = set(design.open_arms()), set(design.evidence().answer)
    ranked = [arm for arm in design.ranking() if arm in is_open]
    inside = [arm for arm in ranked if arm in answer]
    return design.settings.aim._needs(inside[::-1], [arm for arm in ranked if arm not in answer])


def _further_samples(design: Design, needs: list[list[Claim]]) -> Floats:
    counts, epsilon = design.counts().astype(float).clip(1e-9), design.settings.epsilon
    if not needs:
        return np.zeros((3, len(counts)))

    def easiest_of(claims: list[Claim]) -> tuple[tuple[float, float], Claim]:
        costed = [(design.parts(*each[:2], each.lenient * epsilon), each) for each in claims]
        return max(costed, key=lambda found: sum(found[0]))

    easiest = list(map(easiest_of, needs))
    parts = np.array([each for each, _ in easiest]).clip(_TIE, 1e9)
    model = Comparisons.fit(np.array([claim[:2] for _, claim in easiest]), parts, counts)
    least, found = parts.sum(axis=1).min(), design.evidence()
    shares, drops_out = design.future_shares()

    def further(cost: float) -> Floats:
        scaled = model._replace(noises=model.noises * cost)
        if shares is None:
            needed = scaled.least_counts(counts, scaled.noises.sum(axis=1), 200, 0.01)
        else:
            totals = scaled.samples_at(counts, shares)
            lasts = np.full(len(counts), 0.0 if drops_out else totals.max())
            np.maximum.at(lasts, model.arms, totals[:, None])
            needed = counts + shares * lasts
        if least < 10 * _TIE:
            needed[model.arms[parts.sum(axis=1).argmin()]] = math.inf
        return np.asarray((design.fewer_if_finite(needed) - counts).clip(0))

    # A threshold may grow with the samples.
    total = min(counts.sum() + further(design.target(counts.sum())).sum(), 1e18)
    lack = max(design.target(total) - least, min(found.threshold - found.statistic, 2), 0.01)
    # Evidence that gains t nats on average has the variance 2 t.
    return np.array([further(least + (z + math.sqrt(z * z + 2 * lack)) ** 2 / 2) for z in _Z])


def _closing_epsilon(design: Design, needs: list[list[Claim]]) -> float:
    low, high = design.settings.family._mean_range()
    epsilon, level = design.settings.epsilon, design.evidence().threshold
    most, step = 0.999999 * (high - low), float(np.nanmax(np.abs(design.means()))) * 1e-9 or 1e-9

    def passes(first: int, second: int, shift: float) -> bool:
        return design.duel(first, second, shift) > level

    for first, second, _ in (each[-1] for each in needs):
        if not passes(first, second, epsilon):
            epsilon = last_rejected(partial(passes, first, second), most, epsilon, step)
            if epsilon == most:
                return math.inf
    return epsilon


def loose_bounds_note(design: Design) -> str:
    """Return advice, if the arms are undecided though far apart for their spread."""
    family = design.settings.family
    if not isinstance(family, Bounded) or not _all_seen(design):
        return ""
    costs = [design.normal_cost(*each[0][:2]) for each in islice(_needs(design), 20)]
    is_clear = min(costs, default=0) > _CLEARLY_APART * design.target(design.n_samples)
    if not is_clear or design.counts()[design.in_play()].min() < 10:
        return ""
    return (
        f"The bounds {family.low:g} to {family.high:g} are loose: the results vary far less, but "
        "a rare one near a bound could reverse the order. Give tighter bounds if you know them, "
        "or if the results are about normal, use Gaussian() (--family gaussian)."
    )
