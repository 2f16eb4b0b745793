"""The bases of the built-in environments, and how the package uses any environment."""

from __future__ import annotations

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from toptwo._core.sources import CallableSource, Source
from toptwo._data.labels import Label, align, check_arms
from toptwo._data.spending import unpack
from toptwo._experiment.comparer import Comparer
from toptwo._model.entries import unknown_arm
from toptwo._model.families.base import _Family
from toptwo._model.families.quantile import Quantile
from toptwo._utils.validation import Floats, as_floats, is_number, show, to_float

_Distributions = list[tuple[Floats, Floats]]  # each arm's values and their whole-number counts


class _Environment(ABC):
    """What the built-in environments share."""

    def __init__(self, labels: list[Label], family: _Family | None) -> None:
        self._index = {label: arm for arm, label in enumerate(labels)}
        self._family = family

    @property
    def arms(self) -> list[Label]:
        """The labels."""
        return list(self._index)

    @property
    def family(self) -> _Family | None:
        """The family that an identifier uses if you do not give it one."""
        return self._family

    def pull(self, arm: Label, rng: np.random.Generator) -> Any:
        """Draw one reward.

        Parameters
        ----------
        arm : label
            The arm to sample.
        rng : Generator
            The source of randomness.

        Returns
        -------
        float
        """
        if arm not in self._index:
            raise unknown_arm(arm, self._index)
        if not isinstance(rng, np.random.Generator):
            raise TypeError(f"rng must be a numpy.random.Generator, got {show(rng)}.")
        return self._pull(arm, rng)

    @abstractmethod
    def _pull(self, arm: Label, rng: np.random.Generator) -> Any: ...

    def _source(self, rng: np.random.Generator) -> Source | None:
        """Return a quicker way to draw than calling `pull`, if there is one."""
        return None

    def _distributions(self, rng: np.random.Generator) -> _Distributions | None:
        """Return the arms' distributions, if they are known and bounded."""
        return None

    def _quantiles(self, q: float) -> Floats | None:
        """Return the arms' true q-quantiles, if they are known."""
        if (known := self._distributions(np.random.default_rng(0))) is None:
            return None
        found = []
        for values, counts in known:
            below = np.cumsum(counts[order := np.argsort(values)])
            found.append(values[order[np.searchsorted(below, q * below[-1] * (1 - 1e-15))]])
        return np.array(found)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {show(self.arms)}, family={show(self.family)}>"


class _CompiledEnvironment(_Environment):
    """An environment whose draws need no Python."""

    _means: Floats

    @property
    def means(self) -> Floats:
        """The true means, aligned with ``arms``."""
        return self._means.copy()

    @abstractmethod
    def _compile(self) -> Source: ...

    @cached_property
    def _compiled(self) -> Source:
        return self._compile()

    def _source(self, rng: np.random.Generator) -> Source:
        return self._compiled

    def _pull(self, arm: Label, rng: np.random.Generator) -> float:
        return self._compiled.draw(self._index[arm], rng)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_compiled"}


class _ScoredEnvironment(_Environment):
    """Arms that are scored on shared items. An identifier's pull scores a random item."""

    _items: Sequence[Label]
    _function: Callable[[Any, Any], Any]
    _costs: Floats | None = None  # of shape (items, arms)
    _weights: Floats | None = None  # one for each item, scaled so that the largest is 1
    _known: Mapping[tuple[Label, Label], float]
    _objects: Mapping[Label, Any] = {}  # what the arms stand for, if not their labels

    @property
    def items(self) -> list[Label]:
        """The items' labels."""
        return list(self._items)

    def _arguments(self, arm: Label, item: Label) -> tuple[Any, Label]:
        """Return what the function is called with."""
        return self._objects.get(arm, arm), item

    def _pull(self, arm: Label, rng: np.random.Generator) -> Any:
        item = self._items[int(rng.integers(len(self._items)))]
        return self._function(*self._arguments(arm, item))

    def _table_for(self, family: _Family) -> Floats | None:
        """Return all the scores as an array (items, arms), if they are known and in the family."""
        return None


class _PreferenceEnvironment(ABC):
    """Arms that meet in votes."""

    _wins: Floats | None = None  # the chances of winning, if they are known

    def __init__(self, labels: list[Label]) -> None:
        self._index = {label: arm for arm, label in enumerate(labels)}

    @property
    def arms(self) -> list[Label]:
        """The labels."""
        return list(self._index)

    @abstractmethod
    def _vote(self, first: Label, second: Label, rng: np.random.Generator) -> Any: ...

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {show(self.arms)}>"


def check_env(env: Any) -> list[Label]:
    """Return the labels of an environment."""
    if isinstance(env, _PreferenceEnvironment):
        raise TypeError(f"A {type(env).__name__} has votes, so it needs a PreferenceRace.")
    if not (hasattr(env, "arms") and callable(getattr(env, "pull", None))):
        raise TypeError(
            "env must have `arms` and a method `pull(arm, rng)`, as those in toptwo.envs do, "
            f"got {show(env)}."
        )
    return check_arms(env.arms, "env.arms")


def _is_built_in(env: Any) -> bool:
    # A subclass or an instance with a `pull` of its own must be asked through it.
    if isinstance(env, _PreferenceEnvironment):
        return True
    return isinstance(env, _Environment) and getattr(env.pull, "__func__", 0) is _Environment.pull


def is_compiled(env: Any) -> bool:
    """Tell whether the environment can be sampled without the GIL."""
    if isinstance(env, _PreferenceEnvironment):
        return env._wins is not None
    return isinstance(env, _CompiledEnvironment) and _is_built_in(env)


def is_async(env: Any) -> bool:
    """Tell whether the environment's calls are sure to return something to await."""
    function = getattr(env, "_function", None) if _is_built_in(env) else env.pull
    return any(map(inspect.iscoroutinefunction, [function, type(function).__call__]))


def source_for(env: Any, rng: np.random.Generator, comparer: Comparer) -> Source:
    """Return the draws of an environment that has the comparer's arms, in any order."""
    labels = comparer.labels
    if _is_built_in(env) and env.arms == labels:
        source: Source | None = env._source(rng)
        if source is not None:
            return source
    spending, accepts = comparer.spending, comparer.settings.family._accepts

    def draw(arm: int) -> float:
        if type(result := env.pull(labels[arm], rng)) is float:
            return result
        if is_number(result):
            return to_float(result)
        if inspect.isawaitable(result):
            from .runners import wait_for

            result = wait_for(result)
        reward, cost = unpack(result, f"The reward of arm {show(labels[arm])}")
        if not math.isnan(cost) and accepts(reward):
            spending.add(arm, cost)
        return reward

    return CallableSource(draw, len(labels))


def usual_prices(env: Any) -> dict[Label, float] | None:
    """Return the arms' mean costs, if the environment has a table of them."""
    costs = env._costs if isinstance(env, _ScoredEnvironment) else None
    return None if costs is None else dict(zip(env.arms, costs.mean(axis=0).tolist(), strict=True))


def known_means(env: Any, labels: list[Label]) -> Floats | None:
    """Return the true means, if the environment has them."""
    if is_compiled(env) and type(env).means is _CompiledEnvironment.means:
        return env._means  # type: ignore[no-any-return]
    means = getattr(env, "means", None)
    if means is None:
        return None
    values = as_floats("env.means", align("env.means", means, labels))
    return values if np.isfinite(values).all() else None


def known_measures(env: Any, labels: list[Label], family: _Family) -> Floats | None:
    """Return the true values of the metric, such as the means or quantiles, if they are known."""
    if isinstance(env, _PreferenceEnvironment):  # each arm's expected score against each other
        return None if env._wins is None else (1 + env._wins - env._wins.T) / 2
    if isinstance(family, Quantile):
        return env._quantiles(family.q) if _is_built_in(env) else None
    if not family._clips:
        return known_means(env, labels)
    known = env._distributions(np.random.default_rng(0)) if is_compiled(env) else None
    if known is None:
        return None
    return np.array([np.average(family._as_counted(x), weights=n) for x, n in known])


def known_distributions(env: Any, rng: np.random.Generator) -> _Distributions | None:
    """Return the arms' distributions, if they are known and bounded."""
    return env._distributions(rng) if _is_built_in(env) else None
