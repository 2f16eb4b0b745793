"""From the arguments of `race` to one task for each arm, with its model."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping
from typing import Any

import inspect_ai

# Inspect has no public way to load a file's Task or Solver, or to read its settings as `eval` does.
from inspect_ai._eval.loader import load_tasks, solver_from_spec
from inspect_ai._util.config import resolve_args
from inspect_ai._util.dotenv import init_dotenv
from inspect_ai.model import GenerateConfig, Model, get_model
from inspect_ai.solver import SolverSpec

from toptwo._data.labels import Label, check_arms
from toptwo._utils.validation import show


def tasks_by_label(task: Any, models: Any, options: dict[str, Any]) -> dict[Label, inspect_ai.Task]:
    """Return each arm's own copy of its task, with its model.

    The options that are used up here, such as `task_args`, are removed from `options`.
    """
    init_dotenv()
    arguments = resolve_args(options.pop("task_args", {}))
    base_url, model_args = options.pop("model_base_url", None), options.pop("model_args", {})
    # Load the solver, since its name alone would not show that its prompt has changed.
    if isinstance(options.get("solver"), SolverSpec):
        options["solver"] = solver_from_spec(options["solver"])
    config = generate_config(options)

    def model_of(model: Any) -> Model:
        if not isinstance(model, str | Model):
            raise TypeError(f"A model must be a name or a Model, got {show(model)}.")
        return get_model(model, config=config, base_url=base_url, **resolve_args(model_args))

    if isinstance(task, Mapping):
        labels, model = check_arms(list(task), "task"), model_of(_only_model(models))
        pairs = [(_as_task(each, arguments), model) for each in task.values()]
    else:
        if isinstance(models, str | Model):
            raise TypeError(
                f"models must be a list of at least two, got {show(str(models))}. To compare "
                "prompts on one model, give task as a mapping from labels to tasks."
            )
        is_labelled = isinstance(models, Mapping)
        labels = check_arms(list(models if is_labelled else map(str, models)), "models")
        shared = _as_task(task, arguments)
        pairs = [(shared, model_of(x)) for x in (models.values() if is_labelled else models)]
    tasks = {}
    for label, (each, model) in zip(labels, pairs, strict=True):
        own = tasks[label] = copy.copy(each)
        own.model, own.early_stopping = model, None
    return tasks


def generate_config(options: Mapping[str, Any]) -> GenerateConfig:
    """Return the generation settings among the options of `eval`."""
    return GenerateConfig(**{k: x for k, x in options.items() if k in GenerateConfig.model_fields})


def _only_model(models: Any) -> Any:
    if isinstance(models, str | Model):
        return models
    if len(models := list(models.values() if isinstance(models, Mapping) else models)) != 1:
        raise ValueError(
            f"With a mapping of tasks, the tasks are the arms. Give one model, got {len(models)}."
        )
    return models[0]


def _as_task(task: Any, arguments: dict[str, Any]) -> inspect_ai.Task:
    if isinstance(task, str | os.PathLike):
        name = os.fspath(task)
        file, at, function = name.partition(".py@")
        if at or name.endswith(".py"):
            if not os.path.isfile(path := f"{file}.py" if at else name):
                raise FileNotFoundError(f"The task's file {path} does not exist.")
            # Inspect looks for a file by a pattern, which may not be an absolute path.
            name = os.path.relpath(path) + (f"@{function}" if at else "")
        found = load_tasks([name], arguments)
        if len(found) != 1:
            names = f": {show([each.name for each in found])}" if found else ""
            raise ValueError(
                f"{os.fspath(task)} must name one task, but it has {len(found)}{names}. Write "
                "'file.py@name' for one task of a file."
            )
        task = found[0]
    elif callable(task):
        task = task(**arguments)
    if not isinstance(task, inspect_ai.Task) or task.sample_source is not None:
        raise TypeError(
            "task must be a Task with a fixed dataset, a function that makes one, that function's "
            f"registered name, or its file, got {show(task)}."
        )
    return task
