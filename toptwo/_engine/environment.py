"""How the package uses an environment, whether built in or a user's own."""

from __future__ import annotations

from typing import Any

import numpy as np

from toptwo._core.sources import CallableSource, Source
from toptwo._envs.independent import _CompiledEnvironment, _Distributions, _Environment
from toptwo._utils.validation import Floats, as_floats, is_number, show, to_float

from .labels import Label, align, check_arms


def check_env(env: Any) -> list[Label]:
    """Return the labels of an environment."""
    if not (hasattr(env, "arms") and callable(getattr(env, "pull", None))):
        raise TypeError(
            "env must have `arms` and a method `pull(arm, rng)`, as those in toptwo.envs do, "
            f"got {show(env)}."
        )
    return check_arms(env.arms, "env.arms")


def _is_built_in(env: Any) -> bool:
    # A subclass or an instance with a `pull` of its own must be asked through it.
    return isinstance(env, _Environment) and getattr(env.pull, "__func__", 0) is _Environment.pull


def is_compiled(env: Any) -> bool:
    """Tell whether the environment can be sampled without the GIL."""
    return isinstance(env, _CompiledEnvironment) and _is_built_in(env)


def source_for(env: Any, labels: list[Label], rng: np.random.Generator) -> Source:
    """Return the draws of an environment whose arms are these labels, in any order."""
    if _is_built_in(env) and env.arms == labels:
        source: Source | None = env._source(rng)
        if source is not None:
            return source

    def draw(arm: int) -> float:
        reward = env.pull(labels[arm], rng)
        if type(reward) is not float and not is_number(reward):
            raise TypeError(
                f"The reward of arm {show(labels[arm])} must be a number, got {show(reward)}."
            )
        return to_float(reward)

    return CallableSource(draw, len(labels))


def known_means(env: Any, labels: list[Label]) -> Floats | None:
    """Return the true means, if the environment has them."""
    means = getattr(env, "means", None)
    if means is None:
        return None
    values = as_floats("env.means", align("env.means", means, labels))
    return values if np.isfinite(values).all() else None


def known_distributions(env: Any, rng: np.random.Generator) -> _Distributions | None:
    """Return the arms' distributions, if they are known and bounded."""
    return env._distributions(rng) if _is_built_in(env) else None
