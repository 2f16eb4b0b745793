"""Checks whether results are missing at random.

If they may not be, the safe reading fills them in with the values that are worst for the claim.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from toptwo._data.groups import Codes, first_rows, numbered, of_cells
from toptwo._data.results import Results
from toptwo._designs.shared_items.comparer import Place
from toptwo._designs.shared_items.live import LiveRace
from toptwo._experiment.experiment import AnyExperiment, Experiment
from toptwo._model.families.quantile import Quantile
from toptwo._utils.spelling import setting
from toptwo._utils.text import natural_order
from toptwo._utils.validation import MAX_MAGNITUDE, Floats, show

from .case import Case, Sign
from .source import Failures
from .variation import LEVEL, chance_of_shares

_CLEAR_Z = 3.3  # a z score that chance passes once in 1,000
# An arm that was dropped early needs this much, since later items may well differ from earlier
# ones.
_CLEAR_CORRELATION = 0.5
# An arm may have been dropped early if it reached under this many items for each that it scored.
# score on.
_FEW_GAPS = 1.1
# At most this many arms have their gaps compared with the scores of the arm that has the most.
_MOST_CHECKED = 20
_MOST_CELLS = 20_000_000  # past this many arms times items, gaps get no safe reading
_FAR = 1e6  # times the results' size, which is as good as infinite to a quantile
_READING = "With the missing results counted against the winner"


def _shares_differ(counts: Floats, n_rows: Floats) -> bool:
    arms, is_missing = np.divmod(np.arange(2 * len(counts)), 2)
    sizes = np.column_stack([n_rows - counts, counts]).ravel()
    return bool(counts.any()) and chance_of_shares(arms, is_missing, sizes) < LEVEL


def _extremes(case: Case, counts: Floats, n_rows: Floats) -> str:
    shares, labels = counts / n_rows, case.judged.labels
    ends = np.nanargmax(shares), np.nanargmin(shares)
    return " and ".join(f"{shares[arm]:.1%} for {show(labels[arm])}" for arm in ends)


def worst_and_best(case: Case) -> tuple[float, float] | None:
    """Return the worst and the best value of a missing result, or None if it has no bounds."""
    low, high = case.family._mean_range()
    if isinstance(case.family, Quantile):
        high = min(_FAR * float(np.abs(case.means).max()) + 1, MAX_MAGNITUDE)
        low = float(case.means.min()) / _FAR if case.means.min() > 0 else -high
    elif not case.family._is_bounded:
        return None
    return (low, high) if case.settings.maximize else (high, low)


def _against_the_claims(case: Case, lost: Failures) -> list[AnyExperiment]:
    """Return the safe readings in which the missing results count against the winner.

    All of the winner's missing results get the worst value. If a rival has a larger share of
    missing results, its extra ones get the best value.
    """
    if (ends := worst_and_best(case)) is None:
        return []
    readings = []
    for winners in case.favoured():
        is_winner = np.isin(np.arange(case.n_arms), winners)
        share = min((lost.counts / lost.n_rows.clip(1))[winners], default=0)
        excess = np.ceil(lost.counts - share * lost.n_rows - 1e-9).clip(0)
        filled = lost.fill(np.where(is_winner, lost.counts, excess), np.where(is_winner, *ends))
        if filled is None:
            return []
        readings.append(case.reread(filled))
    return readings


def failures(case: Case) -> Iterator[Sign]:
    """Test whether the arms have the same share of blank or failed rows."""
    if case.is_finite:
        return
    for lost in case.source.failures(case.settings.sign):
        if _shares_differ(lost.counts, lost.n_rows):
            yield Sign(
                "gaps",
                f"The share of rows that {lost.what} differs between the arms: "
                f"{_extremes(case, lost.counts, lost.n_rows)}.",
                lost.remedy,
                _READING,
                partial(_against_the_claims, case, lost),
            )


def failures_in_race(
    case: Case, race: LiveRace, failed: Sequence[Place], missing: float
) -> Iterator[Sign]:
    """Test whether a race's arms have the same share of failures, which were scored `missing`."""
    counts = np.bincount([arm for _, arm in failed], minlength=case.n_arms).astype(float)
    n_rows, ends = race.counts().astype(float), worst_and_best(case)
    if not _shares_differ(counts, n_rows):
        return
    problem = (
        "The share of samples that failed differs between the arms: "
        f"{_extremes(case, counts, n_rows)}."
    )
    if ends is not None and missing == ends[0]:
        yield Sign(
            "gaps",
            problem,
            "If the failures are not the arms' fault, fix their cause, and run the race again "
            "without the parameter missing. It then tries those samples again.",
            "With each failure counted against its own arm",
            lambda: [case.judged],
        )
        return

    def reread() -> Iterator[AnyExperiment]:
        assert ends is not None
        for winners in case.favoured():
            changes = {place: ends[place[1] not in winners] for place in failed}
            yield Experiment(race.replayed(changes))

    yield Sign(
        "gaps",
        problem,
        "Set the parameter missing to the worst score, so that a failure counts against its arm. "
        "If the failures have nothing to do with any score, give the estimator trust='gaps'.",
        _READING,
        None if ends is None else reread,
    )


def gaps(case: Case) -> Iterator[Sign]:
    """Test the items that have no score in paired results.

    It is a sign if their share differs between the arms, or depends on how another arm scored.
    """
    if case.rows.item is None or case.is_finite:
        return
    (names, items), arms = case.rows.item, case.rows.arm
    sizes = np.bincount(of_cells(numbered(arms, items), arms))
    short = np.flatnonzero((sizes > 0) & (sizes < len(names)))
    if not len(short):
        return
    order = np.argsort(arms, kind="stable")
    items_of = np.split(items[order], np.searchsorted(arms[order], np.arange(1, case.n_arms)))
    fullest = int(sizes.argmax())
    turns = [np.argsort(natural_order(names)), _as_written(items_of[fullest], len(names))]
    n_gaps, n_reached = np.zeros((2, case.n_arms))
    n_reached[: len(sizes)], reached, is_tied_to_scores = sizes, {}, False
    for place, arm in enumerate(short.tolist()):
        has = np.bincount(items_of[arm], minlength=len(names)) > 0
        if not case.source.is_cut_short and _lacks_whole_parts(case, has):
            continue
        own = min((each <= each[has].max() for each in turns), key=np.count_nonzero)
        # A dropped arm never reached the rest, though it may have a few gaps before that.
        if case.source.is_cut_short or own.sum() >= _FEW_GAPS * sizes[arm]:
            own = np.ones_like(has)
        is_dropped = own.sum() == sizes[arm]
        least = _CLEAR_CORRELATION if is_dropped else 0
        other = fullest if arm != fullest else int(np.argsort(sizes)[-2])
        if place < _MOST_CHECKED and _goes_with(
            case.means[arms == other], has[items_of[other]], least
        ):
            is_tied_to_scores, is_dropped, own = True, False, np.ones_like(has)
        if not is_dropped:
            n_gaps[arm], n_reached[arm] = own.sum() - sizes[arm], own.sum()
            if len(short) * len(names) <= _MOST_CELLS:
                reached[arm] = np.flatnonzero(own & ~has)
    if not (is_tied_to_scores or _shares_differ(n_gaps, n_reached)):
        return

    def fill(counts: Floats, values: Floats) -> Results | None:
        if not reached:  # there are too many gaps
            return None
        new = [(arm, item) for arm, own in reached.items() for item in own[: int(counts[arm])]]
        new_arms, new_items = np.array(new, np.intp).reshape(-1, 2).T
        alike = case.rows.take(first_rows(items)[new_items])  # which have those items' weights
        added = replace(alike, arm=new_arms, value=values[new_arms], count=np.ones(len(new)))
        if case.rows.has_weights_by_arm:  # then a missing score may have had the largest weight
            added = replace(added, weight=added.count)
        return case.rows.followed_by(added)

    cause = "depends on the other arms' scores" if is_tied_to_scores else "differs between the arms"
    yield Sign(
        "gaps",
        f"The share of items with no score {cause}: {_extremes(case, n_gaps, n_reached)}.",
        "Score those items, or give a failed call a bad score. If the gaps have nothing to do "
        f"with any score, give {setting(trust='gaps')}.",
        _READING,
        partial(_against_the_claims, case, Failures("", "", n_gaps, n_reached, fill)),
    )


def _as_written(items: Codes, n_items: int) -> Codes:
    """Return each item's turn among these rows. One that they lack comes last."""
    turns = np.full(n_items, len(items))
    turns[items[::-1]] = np.arange(len(items))[::-1]
    return turns


def _lacks_whole_parts(case: Case, has: Codes) -> bool:
    """Tell whether an arm lacks just some whole years or sites, as a trial's plan would have it."""
    assert case.rows.groups is not None
    is_had = has[case.rows.groups[1]]
    return any(
        numbered(part, is_had).max() == numbered(part).max() for part in case.source.parts_of_items
    )


def _goes_with(scores: Floats, is_shared: Codes, least: float) -> bool:
    if not (len(scores) and np.ptp(scores) > 0 and 0 < is_shared.sum() < len(scores)):
        return False
    scores = np.searchsorted(np.sort(scores), scores).astype(float)  # so that no one score decides
    correlation = abs(np.corrcoef(scores, is_shared)[0, 1])
    return bool(correlation > max(least, _CLEAR_Z / np.sqrt(len(scores))))
