"""How a run's answers compare with the truth."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from toptwo._experiment.experiment import AnyExperiment
from toptwo._running.environment import known_measures


class Grade(NamedTuple):
    """Whether an answer is right (None if the truth is not known), and its regret."""

    correct: bool | None
    regret: float  # how far a single arm is behind the best, in the rewards' units


def grader(experiment: AnyExperiment, env: Any) -> Callable[[tuple[int, ...]], Grade]:
    """Return a function that grades the answer of any run with this experiment's settings."""
    settings = experiment.settings
    means = marks = known_measures(env, experiment.labels, settings.family)
    if experiment.comparer.counts_wins:
        marks = None  # the claim is about wins on items, which the arms' own medians do not tell
    elif means is not None and settings.is_relative:
        marks = np.log(means) if means.min() > 0 else None

    @cache
    def grade(answer: tuple[int, ...]) -> Grade:
        if means is None or marks is None:
            return Grade(None, math.nan)
        epsilon = settings.epsilon + 1e-14 * np.abs(marks).max()  # for rounding
        correct = settings.question._is_right(list(answer), marks, settings.sign, epsilon)
        if not settings.question._is_best_arm or means.ndim > 1:
            return Grade(correct, math.nan)
        merits = settings.sign * means
        return Grade(correct, float(merits.max() - merits[answer[0]]))

    return grade
