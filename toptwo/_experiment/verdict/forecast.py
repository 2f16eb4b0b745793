"""How much longer an experiment may take, and what would end it now."""

from __future__ import annotations

import math
from typing import Any, NamedTuple, Self

import numpy as np

from toptwo._experiment.experiment import AnyExperiment
from toptwo._experiment.verdict.bounds import ShiftSearch
from toptwo._experiment.verdict.weights import Comparisons
from toptwo._model.families.bounded import Bounded
from toptwo._utils.spelling import setting
from toptwo._utils.validation import Floats

_Z = -1.2816, 0.0, 1.2816  # of the 10th, 50th and 90th percentiles
_TIE = 1e-18  # a transportation cost this small is only rounding noise
# Arms are far apart if normal results would give them this many times the evidence needed.
_CLEARLY_APART = 3


class Claim(NamedTuple):
    """The first arm, given the shift and perhaps epsilon as a head start, beats the second."""

    first: int
    second: int
    shift: float
    has_epsilon: bool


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
        are the true ones. They are 0 once the experiment has stopped, and infinite if the arms tie
        and there is no ``epsilon``. They are NaN if an arm in play has no result, if the
        certificate is withheld, or if ``stopping`` is None.
    epsilon : float
        About the least ``epsilon`` with which the experiment could stop now, or infinity if none
        is known. If you ask for the best arm, it is the most that you can lose by choosing the
        leader now, and unlike the other figures it has the guarantee. If the margins are in
        percent, it is a fraction, such as 0.03 for "3%".
    cost : tuple of three floats
        What ``low``, ``median`` and ``high`` samples would cost. It uses the ``prices``, or else
        each arm's mean cost so far.
    note : str
        Advice, if loose bounds seem to be the cause of the delay.

    Examples
    --------
    >>> from toptwo import SequentialTest
    >>> test = SequentialTest().fit_summary(["a", "b"], [0.30, 0.35], counts=[1000, 1000])
    >>> ahead = test.forecast()
    >>> ahead.low < 4000 < ahead.high, round(ahead.epsilon, 2)
    (True, 0.03)
    """

    epsilon: float = math.nan
    cost: tuple[float, ...] = (math.nan,) * 3
    note: str = ""

    def _replace(self, /, **changes: Any) -> Self:
        changed = super()._replace(**changes)
        vars(changed).update(vars(self))
        return changed

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value:_.0f}" for name, value in self._asdict().items())
        note = f", note={self.note!r}" if self.note else ""
        return f"Forecast({figures}, epsilon={self.epsilon:.3g}{note})"


def forecast(experiment: AnyExperiment) -> tuple[Forecast, Floats]:
    """Return the forecast, and each arm's median number of further samples."""
    further = np.full((3, len(experiment.labels)), 0.0 if experiment.stopped else math.nan)
    epsilon, note = experiment.settings.epsilon if experiment.stopped else math.inf, ""
    may_stop_later = experiment.settings.stopping and not experiment.settings.look.is_final
    if may_stop_later and not (experiment.stopped or experiment.withheld) and _all_seen(experiment):
        needs = _needs(experiment)
        further = _further_samples(experiment, needs)
        epsilon, note = _closing_epsilon(experiment, needs), loose_bounds_note(experiment)
        if experiment.readings() != [experiment]:  # a safe reading may need a larger one
            epsilon = math.inf
        # A user's own rule may recommend an arm that the evidence is not about.
        if experiment.leader() != experiment.comparer.goal.evidence.current_leader():
            epsilon = math.inf
    found = Forecast(*np.ceil(further.sum(axis=1)).tolist())
    found.epsilon = experiment.settings.epsilon_of(epsilon)
    found.cost, found.note = (
        tuple((further @ experiment.comparer.spending.expected()).tolist()),
        note,
    )
    return found, further[1]


def _all_seen(experiment: AnyExperiment) -> bool:
    return experiment.leader() is not None and bool(
        experiment.comparer.counts()[experiment.in_play()].all()
    )


def _needs(experiment: AnyExperiment) -> list[list[Claim]]:
    """Return what is left to certify, the closest first. Any one claim of each list will do."""
    needs = [list(map(Claim._make, claims)) for claims in experiment.comparer.goal.needs(False)]
    merits = np.nan_to_num(np.append(experiment.comparer.merits(), 0), neginf=-1e300).tolist()
    return sorted(needs, key=lambda claims: abs(merits[claims[0].first] - merits[claims[0].second]))


def _further_samples(experiment: AnyExperiment, needs: list[list[Claim]]) -> Floats:
    counts, epsilon = (
        experiment.comparer.counts().astype(float).clip(1e-9),
        experiment.settings.epsilon,
    )
    if not needs:
        return np.zeros((3, len(counts)))
    if experiment.comparer.rate_of_evidence(*needs[0][0][:3]) is not None:
        return _further_for_each(experiment, needs)

    def easiest_of(claims: list[Claim]) -> tuple[tuple[float, float], Claim]:
        costed = [
            (
                experiment.comparer.best_evidence(
                    *each[:2], each.shift + each.has_epsilon * epsilon
                ),
                each,
            )
            for each in claims
        ]
        return max(costed, key=lambda found: sum(found[0]))

    easiest = list(map(easiest_of, needs))
    parts = np.array([each for each, _ in easiest]).clip(_TIE, 1e9)
    model = Comparisons.fit(np.array([claim[:2] for _, claim in easiest]), parts, counts)
    least, found = parts.sum(axis=1).min(), experiment.findings()
    shares, drops_out = experiment.comparer.future_shares(experiment.allocation())

    def further(cost: float) -> Floats:
        scaled = model._replace(noises=model.noises * cost)
        if shares is None:
            prices = experiment.settings.price_list
            needed = scaled.least_counts(counts, scaled.noises.sum(axis=1), 200, 0.01, prices)
        else:
            totals = scaled.samples_at(counts, shares)
            lasts = np.full(len(counts), 0.0 if drops_out else totals.max())
            np.maximum.at(lasts, model.arms, totals[:, None])
            needed = counts + shares * lasts
        if least < 10 * _TIE:
            needed[model.arms[parts.sum(axis=1).argmin()]] = math.inf
        needed = experiment.comparer.without_replacement(needed, experiment.in_play())
        return np.asarray((needed - counts).clip(0))

    # A threshold may grow with the samples.
    total = min(counts.sum() + further(experiment.comparer.target(counts.sum())).sum(), 1e18)
    lack = max(
        experiment.comparer.target(total) - least, min(found.threshold - found.statistic, 2), 0.01
    )
    # Noise makes the evidence cross the threshold somewhat before its trend does.
    lack *= lack / (lack + 1)
    return np.array([further(least + gain) for gain in _gains_to_cover(lack)])


def _gains_to_cover(lack: float) -> Floats:
    """Return the expected gain in evidence by which 10%, 50% and 90% of runs have gained `lack`.

    Evidence whose expected gain is t has a variance of about 2 t.
    """
    return np.array([(z + math.sqrt(z * z + 2 * lack)) ** 2 / 2 for z in _Z])


def _further_for_each(experiment: AnyExperiment, needs: list[list[Claim]]) -> Floats:
    """Return the further samples if each comparison has samples of its own, as votes do.

    A comparison's samples are listed under its arm that is not the reference.
    """
    found, hub = np.zeros((3, len(experiment.labels))), experiment.reference()
    threshold, epsilon = experiment.findings().threshold, experiment.settings.epsilon
    for claims in needs:
        first, second, shift, has_epsilon = max(
            claims, key=lambda each: experiment.comparer.goal.evidence.lead_in(*each[:3])
        )
        shift += has_epsilon * epsilon
        now, gain = experiment.comparer.rate_of_evidence(first, second, shift) or (0, 0)
        if now <= threshold:
            gains = _gains_to_cover(threshold - now)
            found[:, first + second - hub] = gains / gain if gain > _TIE else math.inf
    return found


def _closing_epsilon(experiment: AnyExperiment, needs: list[list[Claim]]) -> float:
    settings = experiment.settings
    if experiment.comparer.goal.has_many_comparisons() or not settings.question._ends_with_epsilon:
        return math.inf
    epsilon, search = settings.epsilon, ShiftSearch(experiment, n_halvings=24)
    for claim in (claim for claims in needs for claim in claims if claim.has_epsilon):
        shift = search.least(claim.first, claim.second, claim.shift + epsilon)
        if shift == math.inf:
            return shift
        if shift > claim.shift + epsilon:
            epsilon = shift - claim.shift
    return epsilon


def loose_bounds_note(experiment: AnyExperiment) -> str:
    """Return advice, if the arms are undecided though far apart for their spread."""
    family = experiment.settings.family
    if not isinstance(family, Bounded) or not _all_seen(experiment):
        return ""
    costs = [experiment.comparer.normal_cost(*each[0][:2]) for each in _needs(experiment)[:20]]
    is_clear = min(costs, default=0) > _CLEARLY_APART * experiment.comparer.target(
        experiment.comparer.n_samples
    )
    if not is_clear or experiment.comparer.counts()[experiment.in_play()].min() < 10:
        return ""
    return (
        f"The bounds {family.low:g} to {family.high:g} are loose. The results vary far less than "
        "that, but toptwo must allow for a rare result near a bound, which could reverse the "
        "order. Give tighter bounds if you know them, or if the results are about normal, use "
        f"{setting(family='gaussian')}."
    )
