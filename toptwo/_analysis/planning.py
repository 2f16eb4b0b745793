"""`toptwo.plan`."""

from __future__ import annotations

import json as json_module
import math
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from toptwo._data.labels import Label, check_arms
from toptwo._model.margins import as_shift
from toptwo._model.settings import Settings
from toptwo._utils.spelling import Keywords, current_spelling, option, spelt_as
from toptwo._utils.text import counted, listed, printable
from toptwo._utils.validation import check_integer, check_positive, round_up

from .options.declared import Options, checked, document_options
from .options.spec import save_spec
from .question import advice_on, family_of, parameters_of
from .sizing import Size, size_of_test

_MOST_ARMS = 100
_REPEATED = "bounds clip family sigma minimize expect control within delta epsilon split"


@dataclass(frozen=True, repr=False)
class PlannedTest:
    """The result of :func:`toptwo.plan`. Print it for the plan in words.

    Attributes
    ----------
    low, median, high : int or None
        The 10th, 50th and 90th percentiles of the samples in all, or None if there is no end.
    fixed_size : int
        What a one-sided test with a single look and 80% power would need.
    days : int or None
        The median, in days of ``per_day`` samples.
    command : str
        What to run at each look.
    """

    low: int | None
    median: int | None
    high: int | None
    fixed_size: int | None
    days: int | None
    command: str
    _text: str = field(compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes, as the command line's JSON has them.

        Returns
        -------
        dict
        """
        return {name: value for name, value in vars(self).items() if name[0] != "_"}

    def __repr__(self) -> str:
        return self._text


def plan(
    *,
    expect: Sequence[float],
    per_day: float | None = None,
    arms: int | Sequence[Any] | None = None,
    split: Mapping[Any, float] | None = None,
    control: Any = None,
    within: float | str | None = None,
    delta: float | None = None,
    epsilon: float | str | None = None,
    minimize: bool = False,
    maximize: bool = False,
    bounds: Sequence[float] | None = None,
    clip: bool = False,
    family: str | None = None,
    sigma: float | None = None,
    json: bool = False,
    save: str | os.PathLike[str] | None = None,
) -> PlannedTest:
    """Say how many samples and days a test will take, by simulating it.

    Results are successes or failures, unless you give ``bounds`` or a ``family``.

    Parameters
    ----------
    per_day : float, default=None
        The samples that arrive each day, in all arms together.
    arms : sequence of labels, or int, default=None
        The arms with the baseline first, or their number. None is two.
    save : str or path-like, default=None
        Write the design to this TOML file, which ``analyze`` takes as its ``spec``.
    {options}

    Returns
    -------
    PlannedTest

    Examples
    --------
    >>> import toptwo
    >>> toptwo.plan(expect=(0.10, 0.15), per_day=500).days
    4
    """
    given = {name: value for name, value in locals().items() if name not in ("per_day", "save")}
    with spelt_as(Keywords()):
        options = Options(**checked(given))
        for advice in advice_on(options):
            warnings.warn(advice, stacklevel=2)
        return plan_test(options, per_day, save)


plan.__doc__ = document_options(plan.__doc__, [*_REPEATED.split(), "maximize", "json"])


def plan_test(
    options: Options, per_day: float | None, save: str | os.PathLike[str] | None
) -> PlannedTest:
    """Return the plan for checked options."""
    if options.expect is None or len(options.expect) not in (2, 3):
        raise ValueError(
            f"A plan needs {option('expect')}: the baseline's mean, the mean to detect, and "
            "perhaps the standard deviation of a result."
        )
    baseline, target, *sd = options.expect
    labels = _labels(options)
    if options.family == "bernoulli" or not (options.family or options.bounds):
        options = replace(options, successes="successes", trials="trials")
    if options.family == "bounded" and not options.bounds:
        raise ValueError(f"The bounded family needs {option('bounds')}.")
    if options.family == "gaussian" and options.sigma is None:
        if not sd:
            raise ValueError(
                f"With the gaussian family, give {option('sigma')}, or the standard deviation as "
                f"the third number of {option('expect')}."
            )
        options = replace(options, expect=None)  # with an unknown spread, there is nothing to tune
    if options.within is None and target < baseline and not options.maximize:
        options = replace(options, minimize=True)
    if options.minimize and target > baseline and options.control is None and len(labels) > 2:
        raise ValueError(
            f"With {option('minimize')}, the mean to detect must be under the baseline's, got "
            f"{target:g} against {baseline:g}. Otherwise the other arms tie for the best."
        )
    means = np.full(len(labels), baseline if options.control is None else target)
    means[:2] = baseline, target
    daily = 1.0 if per_day is None else check_positive(option("per_day"), per_day)
    simulated = options
    margins = options.chosen(["within", "epsilon"]).items()
    if (family := family_of(options))._is_bounded and any(isinstance(x, str) for _, x in margins):
        # These margins are shares of the baseline.
        shares: dict[str, Any] = {n: baseline * math.expm1(as_shift(n, x)) for n, x in margins}
        simulated = replace(options, **shares)
    given = parameters_of(simulated, family)
    settings = Settings.check(given, labels, family, family._bets, {"independent"})
    size = size_of_test(settings, means, sd[0] if sd else None, daily)
    days = None
    if per_day is not None and size.median < math.inf:
        days = math.ceil(round(size.median / daily, 2))
    repeated = options.chosen(["successes", "trials", *_REPEATED.split()])
    if save is not None:  # the columns' names are not known yet
        columns = {name: repeated.pop(name) for name in ("successes", "trials") if name in repeated}
        save_spec(os.fspath(save), repeated)
        repeated = columns | {"spec": os.fspath(save)}
    command = current_spelling().call([], repeated)
    text = "\n".join(map(printable, _lines(size, days, labels, means, settings.delta, command)))
    low, median, high, fixed_size = (int(each) if each < math.inf else None for each in size)
    found = PlannedTest(low, median, high, fixed_size, days, command, text)
    return replace(found, _text=json_module.dumps(found.to_dict())) if options.json else found


def _labels(options: Options) -> list[Label]:
    """Return the arms, with the baseline first."""
    control = [] if options.control is None else [options.control]
    names, n_arms = list(options.arms or ()), 2
    if len(names) == 1 and names[0].isdecimal():
        n_arms, names = check_integer(option("arms"), int(names[0]), 2, _MOST_ARMS), []
    names = names or list(options.split or ())
    if not names:
        spare = (chr(ord("A") + n % 26) + str(n // 26 or "") for n in range(_MOST_ARMS))
        names = list(dict.fromkeys([*control, *spare]))[:n_arms]
    check_integer("The number of arms", len(check_arms(names, option("arms"))), 2, _MOST_ARMS)
    return sorted(names, key=lambda name: name not in control)


def _lines(
    size: Size, days: int | None, labels: list[Label], means: np.ndarray, delta: float, command: str
) -> list[str]:
    by_mean: dict[float, list[Label]] = {}
    for label, mean in zip(labels, means.tolist(), strict=True):
        by_mean.setdefault(mean, []).append(label)
    truth = ", and ".join(
        f"{'every arm' if arms == labels else listed(arms)} at {mean:g}"
        for mean, arms in by_mean.items()
    )
    low, median, high = (
        f"{round_up(each, 3):,.0f}" if each < math.inf else "unlimited" for each in size[:3]
    )
    return [
        f"Expect about {median} samples in all"
        + (f", or {counted(days, 'day')}." if days else "."),
        f"Eight tests in ten take from {low} to {high}. These are simulated, with {truth}.",
        f"You may look as often as you like. The chance of a wrong answer is at most {delta:g}.",
        "",
        f"A test with a single look would need {size.fixed_size:,.0f}, and would miss the "
        "difference one time in five.",
        "",
        "At each look, run this on all the results so far. Keep its settings as they are:",
        f"  {command}",
    ]
