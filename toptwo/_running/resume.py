"""Checking that nothing important has changed before an experiment is resumed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from toptwo._experiment.experiment import AnyExperiment
from toptwo._model.families.base import _Family
from toptwo._model.families.bounded import Bernoulli, Bounded
from toptwo._model.families.registry import _check_family
from toptwo._model.parameters import Limits, leaves_rule_as_saved
from toptwo._running.environment import check_env, known_means
from toptwo._utils.params import same_value
from toptwo._utils.validation import show

_ADVICE = "Change it back, or start afresh without resume."


def check_same_parameters(now: Mapping[str, Any], before: Mapping[str, Any]) -> None:
    """Refuse a change in any parameter that the guarantee rests on. The caller judges epsilon."""
    free = *Limits._fields, "random_state", "epsilon"
    for name, value in now.items():
        is_free = name in free or leaves_rule_as_saved(name, value, before[name])
        if not (is_free or same_value(value, before[name])):
            raise ValueError(
                f"{name} has changed since the experiment began, and the guarantee holds only if "
                f"it is fixed in advance. {_ADVICE}"
            )


def check_same_environment(experiment: AnyExperiment, env: Any, earlier: Any) -> None:
    """Refuse arms that can be seen to differ from those sampled so far."""
    experiment.check_same_arms(check_env(env))
    if earlier is env:
        return
    assumed = [_declared_family(earlier)]
    family = _declared_family(env)
    if experiment.settings.given["family"] is None:
        in_force = experiment.settings.family
        if (in_force, family) != (Bounded(), Bernoulli()):  # these two give the same results
            assumed.append(in_force)
    for before in assumed:
        if before and family and not before._agrees_with(family, experiment.labels):
            raise ValueError(
                f"The family has changed since the experiment began, from {show(before)} to the "
                f"environment's {show(family)}, which would void the guarantee. {_ADVICE}"
            )
    old, new = _means(earlier, experiment), _means(env, experiment)
    if old and new and not np.allclose(old, new, rtol=1e-12, atol=0):
        raise ValueError(
            f"The environment has changed since the experiment began: its means were {show(old)}, "
            f"and are now {show(new)}. The guarantee needs arms that do not change. {_ADVICE}"
        )


def _declared_family(env: Any) -> _Family | None:
    if getattr(env, "family", None) is None:
        return None
    return _check_family(None, env)._by_label(check_env(env))


def _means(env: Any, experiment: AnyExperiment) -> list[float] | None:
    if env is None or (means := known_means(env, labels := check_env(env))) is None:
        return None
    by_label = dict(zip(labels, means.tolist(), strict=True))
    return [by_label[label] for label in experiment.labels]
