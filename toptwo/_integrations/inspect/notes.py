"""What a report says of a race in Inspect, beside the verdict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from toptwo._utils.text import listed, printable

from .arms import Arm
from .ledger import Ledger


def on_the_metric(arms: Sequence[Arm]) -> Iterator[str]:
    """Yield the sentences that name the metric on which the arms were compared."""
    for sentence in dict.fromkeys(map(_metric, arms)):
        yield printable(sentence)


def _metric(arm: Arm) -> str:
    headline = arm.headline
    words = f"The race is on the mean of the score {headline.score!r}"
    if headline.group_key is not None:
        words += f", with the same weight for each {headline.group_key}"
    if arm.n_epochs > 1:
        words += f", over {arm.n_epochs} epochs that are reduced by {headline.reducer or 'mean'}"
    if not headline.is_mean:
        words += f". It says nothing of the task's own metric, {headline.metric}"
    return f"{words}."


def on_the_plan(ledger: Ledger) -> Iterator[str]:
    """Say what the claim assumes of prices that were measured, and of arms that came late."""
    if n_samples := ledger.race["n_priced"]:
        yield (
            f"An arm's price is its mean cost on the race's first {n_samples} samples, and the "
            "claim takes those prices as given."
        )
    if late := ledger.race["late"]:
        yield (
            "These arms joined after a race that took the samples in the same order: "
            f"{listed(late)}. The claim assumes that they were not tuned or chosen on that earlier "
            "race's samples."
        )


def on_failures(ledger: Ledger, arms: Sequence[Arm], missing: float | None) -> Iterator[str]:
    """Give each arm's calls that failed or could not be graded, if any arm has some."""
    n_calls = Counter(call.arm for call in ledger.calls)
    n_failed = Counter(call.arm for call in ledger.calls if call.failure is not None)
    if not any(n_failed[arm.label] for arm in arms):
        return
    each = (f"{n_failed[x.label]:,} of {n_calls[x.label]:,} for {x.label}" for x in arms)
    yield printable(f"Calls that failed or could not be graded: {', '.join(each)}.")
    if missing is not None:
        yield f"A call with no score counts as {missing:g}."
