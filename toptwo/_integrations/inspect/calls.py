"""Recording Inspect's finished samples in the ledger, and turning those records into results."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from inspect_ai.event import Event, ModelEvent
from inspect_ai.log import EvalSample, EvalSampleSummary
from inspect_ai.model import ModelCost, ModelUsage, get_model_info

from toptwo._data.labels import Label
from toptwo._read.tables.tools.inspect_logs import as_number
from toptwo._utils.validation import show

from .arms import Arm
from .ledger import Call, Ledger

_CANCELLED = "CancelledError(", "Cancelled("  # how Inspect words a sample that someone stopped
_LONGEST_CAUSE = 300  # characters


def rates_of(arm: Arm) -> ModelCost | None:
    """Return the model's dollars for a million tokens, if Inspect knows them."""
    info = get_model_info(arm.model)
    return None if info is None else info.cost


def unscored_call(
    label: Label, model: str, sample: EvalSample | EvalSampleSummary, price: float
) -> Call:
    """Return the record of a call, with its costs and without its score.

    Inspect reports no usage for an answer from its cache, so such an answer costs nothing.
    """
    costs = {name: each.total_cost or 0.0 for name, each in sample.model_usage.items()}
    own = costs.pop(model, 0.0)
    return Call(label, sample.id, sample.epoch, price, own, other_cost=sum(costs.values()))


def keep(ledger: Ledger, arm: Arm, price: float, sample: EvalSample) -> None:
    """Add a sample to the ledger. Its cost is recorded even if its score is refused."""
    call = unscored_call(arm.label, str(arm.model), sample, price)
    # The sample's usage is that of its last try. Of each earlier try, Inspect keeps the last call.
    retried = (event for each in sample.error_retries or () for event in each.events or ())
    cost = call.cost + sum(each.total_cost or 0 for each in _usages(arm, retried, False))
    call = call._replace(cost=cost, cached_cost=_cached_cost(arm, sample))
    try:
        failure = sample.error.message[:_LONGEST_CAUSE] if sample.error else None
        if failure is not None and failure.startswith(_CANCELLED):
            raise RuntimeError("The sample was cancelled in Inspect.")
        if (score := _score(arm, sample)) is None:
            failure = failure or "the scorer could not grade it"
        call = call._replace(score=score, failure=failure)
    finally:
        ledger.add("call", call._asdict())


def _usages(arm: Arm, events: Iterable[Event], are_cached: bool) -> list[ModelUsage]:
    """Return the usage of the arm's own model: its cached calls, or else its uncached calls."""
    return [
        event.output.usage or ModelUsage()
        for event in events
        if isinstance(event, ModelEvent) and event.model == str(arm.model)
        if (event.cache == "read") == are_cached
    ]


def _cached_cost(arm: Arm, sample: EvalSample) -> float:
    hits = _usages(arm, sample.events, True)
    if not hits or (rates := rates_of(arm)) is None:
        return 0.0
    return 1e-6 * sum(
        usage.input_tokens * rates.input
        + usage.output_tokens * rates.output
        + (usage.input_tokens_cache_write or 0) * rates.input_cache_write
        + (usage.input_tokens_cache_read or 0) * rates.input_cache_read
        for usage in hits
    )


def _score(arm: Arm, sample: EvalSample) -> dict[str, Any] | None:
    """Return the score to race on, with what a reducer may need of it, or None if there is none."""
    scorer, field = arm.headline.scorer, arm.headline.field
    if (score := (sample.scores or {}).get(scorer)) is None:
        return None
    value: Any = score.value
    if isinstance(value, dict):
        if field not in value and (field or len(value) != 1):
            names = [f"{scorer}.{name}" for name in value]
            raise ValueError(
                f"Say which score to race on, by giving scorer. The scores are {show(names)}."
            )
        value = value[field or next(iter(value))]
    elif field and as_number(value) is not None:
        raise ValueError(f"The score {show(scorer)} is one value, with no field {show(field)}.")
    if isinstance(number := as_number(value), str):
        raise ValueError(f"The score {show(number)} is not a number, nor one of Inspect's grades.")
    if number is None:
        return None
    needed = set() if arm.reducer is None else {"answer", "metadata"}
    return score.model_dump(mode="json", include=needed, exclude_none=True) | {"value": value}


class Scores:
    """The ledger's calls as results, where a failure gets the score `missing`."""

    def __init__(self, ledger: Ledger, missing: float | None) -> None:
        self.ledger, self.missing = ledger, missing

    def _epochs(self, arm: Arm, sample_id: Any) -> list[Call | None]:
        epochs = range(1, arm.n_epochs + 1)
        return [self.ledger.latest.get((arm.label, sample_id, epoch)) for epoch in epochs]

    def epochs_to_run(self, arm: Arm, sample_id: Any) -> list[int]:
        """Return the epochs that still need a call.

        An epoch that failed is run again, unless Inspect scored it anyway or `missing` is given.
        """
        return [
            epoch
            for epoch, call in enumerate(self._epochs(arm, sample_id), 1)
            if call is None or (call.score is None and self.missing is None)
        ]

    def calls(self, arm: Arm, sample_id: Any) -> list[Call]:
        """Return the latest call of each epoch that has one."""
        return [call for call in self._epochs(arm, sample_id) if call is not None]

    def _reduced(self, arm: Arm, sample_id: Any) -> float | str | None:
        calls = self.calls(arm, sample_id)
        return arm.reduce([call.score or {"value": self.missing} for call in calls])

    def result(self, arm: Arm, sample_id: Any) -> float:
        """Return the score of a sample whose epochs have all been run."""
        failures = [call.failure for call in self.calls(arm, sample_id) if call.score is None]
        if failures and self.missing is None:
            raise _no_score(failures[0])
        if isinstance(score := self._reduced(arm, sample_id), float):
            return score
        if self.missing is None:
            raise _no_score(f"the reducer {arm.headline.reducer} gave none")
        return self.missing

    def is_filled_in(self, arm: Arm, sample_id: Any) -> bool:
        """Tell whether `missing` stands in for a result, or for any of its epochs."""
        has_gap = any(call.score is None for call in self.calls(arm, sample_id))
        return has_gap or not isinstance(self._reduced(arm, sample_id), float)

    def known(self, arms: list[Arm]) -> dict[tuple[Any, Any], float]:
        """Return every result that needs no more calls."""
        by_label = {arm.label: arm for arm in arms}
        return {
            (label, sample_id): self.result(by_label[label], sample_id)
            for label, sample_id, epoch in self.ledger.latest
            if epoch == 1 and label in by_label
            if not self.epochs_to_run(by_label[label], sample_id)
        }


def _no_score(cause: str | None) -> ValueError:
    return ValueError(
        f"The sample has no score ({cause}). Leaving it out would bias the race. Run the same line "
        "again to retry the sample. Or say what score a failed sample gets, such as with missing=0."
    )
