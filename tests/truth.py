"""Checks what reports say against the true arms."""

import re
import warnings

import numpy as np

from toptwo import PairedRace, PeriodRace, SequentialTest, TopTwoIdentifier
from toptwo.families import Quantile
from toptwo.goals import BeatControl, BeatValue, Cheapest, TopK

from contract import ARMS, CASES, PRICES

# Close enough for wrong claims to be within reach, with one arm far from the rest.
MEANS = np.array([0.5, 0.55, 0.06, 0.49])
DESIGNS = [c for c in CASES if c.cls in (TopTwoIdentifier, SequentialTest, PairedRace, PeriodRace)]
# The chance that each kind of claim is false, in deltas, as the manual states it.
LEVELS = {"verdict": 1, "intervals": 1, "margins": 2, "differences": 1, "lifts": 1, "ranks": 2}


def beaten_arms(live):
    """Return the arms that the report rules out as not good enough, whatever their price."""
    return re.findall(r"^(\w)  .*ruled out by", str(live.report()), re.MULTILINE)


def _statuses_hold(live, frame, merits, sign):
    goal, epsilon, statuses = live.goal, live.epsilon, frame["status"].to_numpy()
    accepted, out = statuses == "certified", statuses == "ruled out"
    if isinstance(goal, BeatControl | BeatValue):
        is_value = isinstance(goal, BeatValue)
        leads = merits - (sign * goal.value if is_value else merits[ARMS.index(goal.control)])
        leads += 0 if is_value else goal.within
        return np.all(leads[accepted] > 0) and np.all(leads[out] <= epsilon)
    behind = merits.max() - merits
    if isinstance(goal, Cheapest):
        prices = np.array(list(PRICES.values()))
        cheaper = prices < min(prices[accepted], default=0)
        if out.any():  # A report takes time, and otherwise names no arm as beaten.
            cheaper |= np.isin(ARMS, beaten_arms(live))
        return np.all(behind[accepted] <= goal.within) and np.all(
            behind[cheaper] > goal.within - epsilon
        )
    ranked, k = np.sort(merits)[::-1], goal.k if isinstance(goal, TopK) else 1
    if "behind" in frame and np.any(behind > frame["behind"].to_numpy() + 1e-12):
        return False
    return np.all(merits[accepted] >= ranked[k - 1] - epsilon) and np.all(
        merits[out] <= ranked[k] + (epsilon if k > 1 else 0)
    )


def false_claims(live):
    """Return the kinds of claim that are false now."""
    frame, sign = live.to_frame().loc[ARMS], 1 if live.direction == "maximize" else -1

    def misses(bounds, truth):
        low, high = bounds
        return np.any((truth < low - 1e-12) | (truth > high + 1e-12))

    def columns(*names):
        return [frame[name].to_numpy() for name in names]

    reference = MEANS[ARMS.index(getattr(live.goal, "control", live.best_arm_) or ARMS[0])]
    found = {
        "verdict": not _statuses_hold(live, frame, sign * MEANS, sign),
        "intervals": misses(columns("low", "high"), MEANS),
        "differences": misses(live.difference_intervals().T, MEANS - reference),
    }
    if frame["best_rank"].notna().all():
        ranks = np.argsort(np.argsort(-sign * MEANS)) + 1
        found["ranks"] = misses(columns("best_rank", "worst_rank"), ranks)
    if "difference_low" in frame:
        leads = MEANS - getattr(live.goal, "value", reference)
        found["margins"] = misses(columns("difference_low", "difference_high"), leads)
    centres = live.estimates_ if isinstance(live.family, Quantile) else live.means_
    is_by_wins = isinstance(live, PairedRace) and isinstance(live.family, Quantile)
    if np.all(centres > 0) and not is_by_wins:
        found["lifts"] = misses(live.difference_intervals(relative=True).T, MEANS / reference - 1)
    return {kind for kind, is_false in found.items() if is_false}


def shares_of_false_claims(case, delta, n_runs, sizes=(8, 12, 300)):
    """Return, for each kind of claim, the share of runs in which it is false at some look."""
    n_false = dict.fromkeys(LEVELS, 0)
    for seed in range(n_runs):
        rng, found = np.random.default_rng(seed), set()
        params = {"direction": ["maximize", "minimize"][seed % 2], "delta": delta}
        params |= {"epsilon": 0.02 * (seed % 3 == 2), "random_state": seed}
        params |= {"population": "infinite"} if case.cls is PairedRace else {}
        live = case.start(**params)
        with warnings.catch_warnings(action="ignore"):
            for size in sizes:
                if not live.stopped_:
                    case.step(live, rng, size, MEANS)
                    found |= false_claims(live)
            if case.cls is PairedRace:  # whose logs have evidence of their own
                arms, items = zip(*live.scores_, strict=True)
                scores = list(live.scores_.values())
                found |= false_claims(live.fit(arms, scores, items=items, arms=ARMS))
        for kind in found:
            n_false[kind] += 1
    return {kind: n / n_runs for kind, n in n_false.items()}
