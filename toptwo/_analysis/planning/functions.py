"""`toptwo.plan`."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from toptwo._analysis.options import kinds
from toptwo._analysis.options.declared import Options, checked, document_options
from toptwo._analysis.options.spec import save_spec
from toptwo._analysis.question import advice_on
from toptwo._data.labels import Label, check_arms
from toptwo._utils.progress import status_line
from toptwo._utils.spelling import Keywords, current_spelling, option, setting, spelt_as
from toptwo._utils.text import printable
from toptwo._utils.validation import MAX_SAMPLES, check_integer, check_positive, check_real

from .outline import expecting, for_difference, for_size
from .words import lines

USUAL_POWER = 0.8
_MOST_ARMS = 100
_OWN_KEYWORDS = "per_day", "power", "paired", "samples", "save"
_COLUMNS = "successes", "trials", "paired_by"
_REPEATED = [
    "bounds",
    "clip",
    "family",
    "sigma",
    "minimize",
    "expect",
    "control",
    "within",
    "delta",
    "epsilon",
    "split",
    "planned_end",
]


@dataclass(frozen=True, repr=False)
class PlannedTest:
    """The result of :func:`toptwo.plan`. Print it for the plan in words.

    Attributes
    ----------
    low, median, high : int or None
        The 10th, 50th and 90th percentiles of the number of samples, in all arms together, at which
        the test stops. One is None if too few simulated tests stopped. With ``paired``, these and
        the other sizes count items.
    size : int or None
        The number of samples that gives the test its ``power``. With ``planned_end``, this is the
        size at which to end it.
    difference : float
        How much better than the baseline the other arm must be for the test to have that power.
        With a margin such as ``within``, it may be 0 or less.
    fixed_size : int or None
        The number of samples that you would need if you looked only once, with ``final``.
    days : int or None
        The number of days that it takes to collect ``median`` samples, if you gave ``per_day``.
    command : str
        The call or command to run at each look.
    """

    low: int | None
    median: int | None
    high: int | None
    size: int | None
    difference: float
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
    power: float = USUAL_POWER,
    planned_end: bool = False,
    paired: bool = False,
    samples: int | None = None,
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
    save: str | os.PathLike[str] | None = None,
) -> PlannedTest:
    """Say how many samples and days a test will take, by simulating it.

    Results are successes or failures, unless you give ``bounds`` or a ``family``. The plan also
    says what each of the :doc:`three ways of looking </looks>` would need for the same power. Its
    figures are approximate.

    Parameters
    ----------
    per_day : float, default=None
        The samples that arrive each day, in all arms together.
    power : float, default=0.8
        The chance of finding the difference, from 0.1 to 0.99.
    paired : bool, default=False
        Whether every arm is tried on the same items. Sizes then count items, and the third number
        of ``expect`` is the standard deviation of the difference between two arms on one item.
    samples : int, default=None
        The number of samples that you will have in all arms together, or of items with ``paired``.
        The plan then finds the smallest difference that they can detect, and ``expect`` needs only
        the baseline's mean. If you give a second mean, it only says which direction is better.
    arms : sequence of labels, or int, default=None
        The arms' names with the baseline first, or the number of arms. By default there are two.
    save : str or path-like, default=None
        Write the options to this TOML file, which ``analyze`` takes as its ``spec``.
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
    given = dict(locals())
    own = {name: given.pop(name) for name in _OWN_KEYWORDS}
    with spelt_as(Keywords()):
        options = Options(**checked(given))
        for advice in advice_on(options):
            warnings.warn(advice, stacklevel=2)
        return plan_test(options, **own)


plan.__doc__ = document_options(plan.__doc__, [*_REPEATED, "maximize"])


@status_line("Planning")
def plan_test(
    options: Options,
    *,
    per_day: float | None,
    power: float,
    paired: bool,
    samples: int | None,
    save: str | os.PathLike[str] | None,
) -> PlannedTest:
    """Return the plan for checked options."""
    power = check_real(option("power"), power, "from 0.1 to 0.99", lambda x: 0.1 <= x <= 0.99)
    paired = bool(kinds.TOGGLE.check(option("paired"), paired))
    if per_day is not None:
        per_day = check_positive(option("per_day"), per_day)
    if samples is not None:
        samples = check_integer(option("samples"), samples, 2, int(MAX_SAMPLES / 100))
    labels, expect = _labels(options), _expected(options, paired, samples)
    options = _completed(options, expect, len(labels), paired)
    if samples is None:
        found = for_difference(options, labels, expect, power, per_day)
    else:
        found, expect = for_size(options, labels, expect, samples, power, per_day)
    command = _command(expecting(options, expect), save)
    sizes = *found.percentiles, found.sizes.one_look, found.size
    low, median, high, fixed_size, size = (math.ceil(x) if x < math.inf else None for x in sizes)
    return PlannedTest(
        low=low,
        median=median,
        high=high,
        size=size,
        difference=found.difference,
        fixed_size=fixed_size,
        days=found.days(found.percentiles[1]),
        command=command,
        _text="\n".join(map(printable, lines(found, command))),
    )


def _expected(options: Options, paired: bool, samples: int | None) -> list[float]:
    """Return the two means, and any standard deviation."""
    expect = list(options.expect or ())
    if samples is not None and len(expect) == 1:
        expect *= 2
    if len(expect) not in (2, 3):
        raise ValueError(
            f"A plan needs {option('expect')}: the baseline's mean, the mean to detect, and "
            "optionally the standard deviation of a result."
        )
    hint = "" if samples is None else " The second number may repeat the first."
    if len(expect) == 2 and paired:
        raise ValueError(
            f"With {option('paired')}, the third number of {option('expect')} is the standard "
            "deviation of the difference between two arms on one item. For results of 0 and 1, it "
            f"is about the square root of the share of items on which the arms differ.{hint}"
        )
    if len(expect) == 2 and options.family == "gaussian" and not isinstance(options.sigma, float):
        raise ValueError(
            f"With the gaussian family, give {option('sigma')}, or the standard deviation as "
            f"the third number of {option('expect')}.{hint}"
        )
    return expect


def _completed(options: Options, expect: list[float], n_arms: int, paired: bool) -> Options:
    """Return the options of the analysis that is being planned."""
    baseline, target, *_ = expect
    if isinstance(options.sigma, str):
        raise ValueError(
            f"A plan gives each arm its own variance, so leave out {setting(sigma='common')}, and "
            "add it when you analyze the results."
        )
    if options.family == "bernoulli" or not (options.family or options.bounds):
        if paired:
            options = replace(options, family="bernoulli")
        else:
            options = replace(options, successes="successes", trials="trials")
    if options.family == "bounded" and not options.bounds:
        raise ValueError(f"The bounded family needs {option('bounds')}.")
    if options.within is None and target < baseline and not options.maximize:
        options = replace(options, minimize=True)
    if options.minimize and target > baseline and options.control is None and n_arms > 2:
        raise ValueError(
            f"With {option('minimize')}, the mean to detect must be under the baseline's, got "
            f"{target:g} against {baseline:g}. Otherwise the other arms tie for the best."
        )
    return expecting(replace(options, paired_by=["item"] if paired else None), expect)


def _command(options: Options, save: str | os.PathLike[str] | None) -> str:
    """Return what to run at each look, and save the options in a spec if that was asked for."""
    columns, design = options.chosen(_COLUMNS), options.chosen(_REPEATED)
    if save is not None:  # the spec leaves out the columns, whose names are not known yet
        save_spec(os.fspath(save), design)
        design = {"spec": os.fspath(save)}
    return current_spelling().call([], {"arm": "arm"} | columns | design)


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
