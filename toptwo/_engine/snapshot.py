"""An experiment as plain data, for files, pickles and copies. Caches are left out."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from toptwo._core.families.bounded import BoundedArms
from toptwo._core.families.parametric import ParametricArms
from toptwo._utils.validation import MAX_SAMPLES, Floats

from .batch import from_distributions
from .experiment import Experiment


def take_snapshot(experiment: Experiment) -> dict[str, Any]:
    """Return the state: values that JSON can hold, and for bounded arms two float arrays."""
    arms = experiment.arms
    state: dict[str, Any] = {
        "arms": experiment.labels,
        "bets": experiment.settings.bets._asdict(),
        "precedence": experiment.precedence,
        "counts": [int(count) for count in arms.get_counts()],
        "pending": [int(count) for count in arms.get_pending()],
        "algorithm_rng": experiment.rng.bit_generator.state,
        "environment_rng": experiment.env_rng.bit_generator.state,
        "rule_memory": experiment.sampling.get_memory() if experiment.sampling else [],
        "verdict": None,
    }
    if experiment.stopped:
        state["verdict"] = {"best": experiment.loop.winner, **experiment.evidence().freeze()}
    if isinstance(arms, BoundedArms):
        batch = from_distributions([arms.distribution(arm) for arm in range(arms.n_arms)])
        state["n_distinct"] = np.bincount(batch.arms, minlength=arms.n_arms).tolist()
        state["rewards"], state["multiplicities"] = batch.rewards, batch.counts
    elif isinstance(arms, ParametricArms):
        state["sums"], state["sum_errors"] = arms.get_sums()
    return state


def restore_snapshot(experiment: Experiment, state: dict[str, Any]) -> None:
    """Fill a new experiment. The state may come from a file, so the core gets none unchecked."""
    n_arms = len(experiment.labels)
    counts = _whole_numbers(state, "counts", n_arms)
    if isinstance(experiment.arms, ParametricArms):
        experiment.arms.set_sums(counts, state["sums"], state["sum_errors"])
        low, high = experiment.settings.family._mean_range()
        means = np.array(experiment.arms.get_means())[counts > 0]
        _require("sums", np.all(np.isfinite(means) & (low <= means) & (means <= high)))
    else:
        n_distinct = _whole_numbers(state, "n_distinct", n_arms)
        rewards = state["rewards"]
        _require("rewards", len(rewards) == n_distinct.sum())
        _require("rewards", np.all(experiment.settings.family._accepts(rewards)))
        arms = np.repeat(np.arange(n_arms, dtype=np.intp), n_distinct.astype(np.intp))
        multiplicities = _whole_numbers(state, "multiplicities", len(rewards))
        experiment.loop.record_many(arms, np.ascontiguousarray(rewards, float), multiplicities)
        _require("counts", np.array_equal(counts, experiment.arms.get_counts()))

    for arm, pending in enumerate(_whole_numbers(state, "pending", n_arms)):
        experiment.loop.add_pending(arm, pending)
    _require("precedence", sorted(state["precedence"]) == list(range(n_arms)))
    experiment.set_precedence(state["precedence"])
    experiment.rng.bit_generator.state = state["algorithm_rng"]
    experiment.env_rng.bit_generator.state = state["environment_rng"]
    if experiment.sampling:
        _require("rule_memory", all(map(math.isfinite, state["rule_memory"])))
        experiment.sampling.set_memory(state["rule_memory"])
    if (verdict := state["verdict"]) is not None:
        _require("verdict", {verdict["best"], *verdict["candidates"]} <= set(range(n_arms)))
        _require("verdict", np.shape(verdict["intervals"]) == (n_arms, 2))
        experiment.loop.winner = verdict["best"]
        experiment.evidence().restore(verdict)


def _whole_numbers(state: dict[str, Any], name: str, length: int) -> Floats:
    values = np.array(state[name], dtype=np.float64)
    _require(name, values.shape == (length,) and values.sum() <= MAX_SAMPLES)
    _require(name, np.all((values >= 0) & (values == np.floor(values))))
    return values


def _require(name: str, consistent: object) -> None:
    if not consistent:
        raise ValueError(f"its entry {name!r} does not agree with the rest")
