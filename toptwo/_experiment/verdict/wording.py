"""The words of an experiment's claim, now and with the epsilon that would end it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from toptwo._data.labels import Label
from toptwo._experiment.experiment import AnyExperiment
from toptwo._model.goals.base import Wording
from toptwo._utils.text import listed
from toptwo._utils.validation import round_up


class Ending(NamedTuple):
    """A larger epsilon, as a user would type it, and what would then be certified."""

    epsilon: float | str
    words: Wording


def wording(experiment: AnyExperiment, answer: Sequence[int], epsilon: float) -> Wording:
    """Return the words for an answer. Epsilon is a fraction if the margins are relative."""
    settings, labels = experiment.settings, experiment.labels
    question, taken = (
        settings.question,
        {settings.question._control, *answer, *experiment.comparer.retired},
    )
    others = [label for arm, label in enumerate(labels) if arm not in taken]
    within = settings.margin_of(question._within)
    edge = round(within - epsilon, 12) if settings.is_relative else within - epsilon

    def margin(size: float) -> str:
        if not size:
            return ""
        return f"{100 * size:.6g}%" if settings.is_relative else f"{size:g}"

    def named(arms: Sequence[Label]) -> str:
        names = listed(arms)
        is_clear = not (arms and heading) or names.lower().startswith(heading.lower())
        return names if is_clear else f"{heading} {names}"

    headings = experiment.headings
    heading, metric = listed([headings.arm]), listed([headings.result])
    mark = f"{question._value:g}"
    if question._control is not None:
        mark = f"the control ({named([labels[question._control]])})"
    measure = settings.family._measure
    if headings.is_rate and metric:
        measure = f"rate of {metric}"
    elif metric:
        measure = metric if metric.lower().startswith(measure) else f"{measure} {metric}"
    return Wording(
        names=named([labels[arm] for arm in answer]),
        is_plural=len(answer) > 1,
        has_others=bool(others),
        only_other=named(others) if len(others) == 1 else "",
        maximize=settings.maximize,
        measure="" if experiment.comparer.counts_wins else measure,
        metric=metric,
        epsilon=margin(epsilon),
        within=margin(within),
        edge=margin(abs(edge)),
        mark=mark,
        is_edge_behind=edge > 0,
    )


def ending(experiment: AnyExperiment, least: float) -> Ending | None:
    """Return the least epsilon that would end the experiment, rounded up, or None.

    It is None if no epsilon would, or if one would fail an arm that may well be good enough.
    """
    settings, found = experiment.settings, experiment.findings()
    if experiment.stopped or not (experiment.may_raise_epsilon and 0 < least < math.inf):
        return None
    epsilon, within = round_up(least), settings.margin_of(settings.question._within)
    # Against a control or a value, epsilon settles an open arm only by leaving it out.
    answer = found.answer if not settings.question._has_mark else found.accepted
    if within and (answer != found.answer or epsilon > within):
        return None  # it would fail an arm that may well be good enough
    if epsilon >= (1 if settings.is_relative else experiment.comparer.largest_gap):
        return None
    typed = f"{100 * epsilon:.10g}%" if settings.is_relative else float(f"{epsilon:.10g}")
    return Ending(typed, wording(experiment, answer, epsilon))
