"""An arm of the race: one task on one model, as Inspect would run it."""

from __future__ import annotations

import copy
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import inspect_ai
from inspect_ai import Epochs, Task
from inspect_ai.dataset import MemoryDataset
from inspect_ai.log import EvalSpec
from inspect_ai.model import BatchConfig, GenerateConfig, Model
from inspect_ai.scorer import Score, ScoreReducer, mean_score

from toptwo._data.labels import Label
from toptwo._read.tables.tools.inspect_headline import Headline, headline_of, scorer_names
from toptwo._read.tables.tools.inspect_logs import as_number, cluster_of
from toptwo._read.tables.tools.preset import Scope
from toptwo._utils.validation import show

from .fingerprints import fingerprint, generation_settings, model_identity
from .loading import generate_config
from .samples import Samples

_USUAL_BATCH = 100  # Inspect's default
# The entries of a log's configuration that can change a score.
_RULES = (
    "approval",
    "review",
    "sentinel",
    "message_limit",
    "token_limit",
    "token_limit_type",
    "turn_limit",
    "time_limit",
    "working_limit",
    "cost_limit",
)


@dataclass
class Arm:
    """One task on one model. Creating it refuses a reducer that does not give one number."""

    label: Label
    task: Task
    spec: EvalSpec  # from the log of a run with no samples
    options: Mapping[str, Any]  # for `eval`
    headline: Headline

    def __post_init__(self) -> None:
        if not isinstance(self.reduce([{"value": 1.0}] * self.n_epochs), float):
            raise ValueError(
                f"The task's reducer {show(self.headline.reducer)} does not turn the epochs of a "
                "sample into one number. Give another, such as epochs=Epochs(n, 'mean')."
            )

    @property
    def model(self) -> Model:
        """The model under test."""
        assert self.task.model is not None
        return self.task.model

    @property
    def n_epochs(self) -> int:
        """The number of epochs, which is the number of calls that one result takes."""
        return self.spec.config.epochs or 1

    @property
    def config(self) -> GenerateConfig:
        """The generation settings. The run's override the task's, which override the model's."""
        return self.model.config.merge(self.task.config).merge(generate_config(self.options))

    @property
    def n_connections(self) -> int:
        """How many of its calls may be in flight."""
        limits = self.spec.config.max_samples, self.config.max_connections
        if given := [each for each in limits if each]:
            return min(given)
        # Allow a whole batch, since Inspect sends a batch only once it is full, or after a long
        # wait.
        if batch := self.config.batch:
            size = batch.size if isinstance(batch, BatchConfig) else batch
            return _USUAL_BATCH if size is None or size is True else size
        return self.model.api.max_connections()

    @cached_property
    def reducer(self) -> ScoreReducer | None:
        """The task's own function for the epochs of a sample, if it has one."""
        epochs = self.options.get("epochs")
        given = epochs.reducer if isinstance(epochs, Epochs) else None
        reducers = self.task.epochs_reducer if given is None else given
        if not reducers:
            return None
        names: list[Any] = self.spec.config.epochs_reducer or [None]
        return reducers[names.index(self.headline.reducer)]

    def reduce(self, scores: Sequence[Mapping[str, Any]]) -> float | str | None:
        """Return the epochs of a sample as one number, or None if the reducer gives none."""
        if self.reducer is None:
            numbers = [Score(value=as_number(each["value"]) or 0.0) for each in scores]
            return as_number(mean_score()(numbers).value)
        value = self.reducer([Score(**each) for each in scores]).value
        return str(value) if isinstance(value, Mapping) else as_number(value)

    def parts(self) -> dict[str, str]:
        """Return a digest of each thing that affects the arm's scores, such as its solver.

        Each key is the phrase by which an error message names that thing.
        """
        task, header = self.task, self.spec.model_dump(mode="json")
        names = scorer_names({"eval": header})
        roles = {**(task.model_roles or {}), **(self.options.get("model_roles") or {})}
        parts = {
            "the model": model_identity(self.model),
            "the solver or its prompt": [task.setup, self.options.get("solver") or task.solver],
            "the scorer": (task.scorer or [])[names.index(self.headline.scorer)],
            "the score or its metric": [self.headline.score, self.headline.group_key],
            "the models in other roles": sorted(roles.items()),
            "the number of epochs": self.n_epochs,
            "the reducer": self.reducer,
            "the sandbox": self.spec.sandbox,
            "the task's name or version": [self.spec.task, self.spec.task_version],
            "the task's arguments": header["task_args"],
        }
        settings = generation_settings(self.config) | {x: header["config"].get(x) for x in _RULES}
        parts |= {f"the setting {name}": x for name, x in settings.items() if x is not None}
        return {name: fingerprint(each) for name, each in parts.items()}


def prepare(
    tasks: Mapping[Label, Task], scorer: str | None, options: Mapping[str, Any]
) -> tuple[list[Arm], Samples]:
    """Start each task with no samples run, and read from its log what Inspect would do."""
    trials: dict[Label, Task] = {}
    datasets: dict[int, MemoryDataset] = {}  # copies, since Inspect numbers and shuffles them
    for label, task in tasks.items():
        if id(data := task.dataset) not in datasets:
            own = [each.model_copy() for each in data]
            datasets[id(data)] = MemoryDataset(own, data.name, data.location, data.shuffled)
        trials[label] = inspect_ai.task_with(
            copy.copy(task), dataset=datasets[id(data)], metadata={"arm": len(trials)}
        )
    with tempfile.TemporaryDirectory() as scratch:
        quiet: dict[str, Any] = {**options, "metadata": None, "display": "none"}
        model = next(iter(tasks.values())).model
        logs = inspect_ai.eval(
            list(trials.values()), model, log_dir=scratch, run_samples=False, **quiet
        )
    specs = sorted((log.eval for log in logs), key=lambda spec: (spec.metadata or {})["arm"])
    arms = [
        Arm(label, task, spec, options, _headline(spec, scorer))
        for (label, task), spec in zip(tasks.items(), specs, strict=True)
    ]
    samples: dict[int, Samples] = {}
    for arm in arms:
        if id(data := arm.task.dataset) not in samples:
            chosen = set(arm.spec.dataset.sample_ids or ())
            own = [each for each in datasets[id(data)] if each.id in chosen]
            samples[id(data)] = Samples(own, all(each.id is not None for each in data))
        _check_comparable(arm, samples[id(data)], arms[0], next(iter(samples.values())))
    return arms, next(iter(samples.values()))


def refuse_clusters(arms: Sequence[Arm]) -> None:
    """Refuse a claim about new samples, if a task says that its samples come in clusters."""
    for arm in arms:
        if column := cluster_of(Scope({"eval": arm.spec.model_dump(mode="json")})):
            raise ValueError(
                f"The task's samples come in clusters, by {show(column)}, so they are not "
                "independent, and a race cannot certify a claim about new clusters. Leave out "
                "population='infinite' for a claim about these samples, or run the whole task and "
                "analyze its logs."
            )


def _check_comparable(arm: Arm, samples: Samples, first: Arm, its_samples: Samples) -> None:
    both = f"The tasks {show(first.label)} and {show(arm.label)}"
    if samples is not its_samples and (difference := samples.match(its_samples.contents)):
        raise ValueError(
            f"{both} must have the same samples, but they differ in {difference}. To compare "
            "prompts, put each prompt in its task's solver, and not in the samples. If a task "
            "shuffles its samples and keeps only some, give the shuffle a seed."
        )
    if arm.headline.group_key != first.headline.group_key:
        raise ValueError(f"{both} must average over the same groups of samples, or over none.")


def _headline(spec: EvalSpec, scorer: str | None) -> Headline:
    """Return the metric to race on. A user who names the score has asked for its mean."""
    header = {"eval": spec.model_dump(mode="json")}
    if not (names := scorer_names(header)):
        raise ValueError(f"The task {show(spec.task)} has no scorer, so there is nothing to race.")
    headline = headline_of(header, scorer)
    if headline.scorer not in names:
        raise ValueError(f"The task has no scorer {show(headline.scorer)}. It has {show(names)}.")
    if scorer is None and not headline.is_mean:
        raise ValueError(
            f"{headline.has_no_proof()} No call was made. To race on the mean of that score, give "
            f"scorer={headline.score!r}. For F1, precision or recall, run the whole task, and "
            "analyze its logs with the options `per` and `final`, as the manual's page on Inspect "
            "shows."
        )
    if any(sign in headline.field for sign in "*?["):
        raise ValueError(
            f"The task's metrics are for any field that fits the pattern {show(headline.field)}. "
            f"Say which field to race on, as in scorer='{headline.scorer}.name'."
        )
    return headline
