"""Rows that each stand for many results: counts of successes, means and sums."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._data.results import Results
from toptwo._model.families.base import _Family
from toptwo._model.families.bounded import Bernoulli
from toptwo._model.families.parametric import Poisson
from toptwo._model.summaries import check_possible, variance_of
from toptwo._read.tables.hints import sounds_like
from toptwo._read.tables.request import Request
from toptwo._utils.spelling import option
from toptwo._utils.validation import MAX_MAGNITUDE, Floats, first_failure, show

# The relative rounding error of a variance that comes from a sum of squares.
_FLOAT_ROUNDING = 1e-15


def rates(arms: NDArray[Any], numbers: dict[str, Floats], place: Callable[[int], str]) -> Results:
    """Return rows of successes and trials as means, which have no rounding error."""
    successes, trials = numbers["successes"], numbers["trials"]
    if (bad := first_failure(successes <= trials)) is not None:
        raise ValueError(
            f"{place(bad)}: there are {successes[bad]:,.0f} successes in "
            f"{trials[bad]:,.0f} trials. Are the columns swapped?"
        )
    unknown = np.full(len(arms), math.inf)
    return Results(
        arms.astype(np.intp), successes / trials.clip(1), trials, variance=unknown, are_rates=True
    )


def summaries(
    arms: NDArray[Any],
    numbers: dict[str, Floats],
    roundings: dict[str, Floats],
    request: Request,
    family: _Family,
    place: Callable[[int], str],
) -> tuple[Results, Floats]:
    """Return rows of means or sums as results, and the least variance that each row may have.

    The figures in a table are rounded. So each row records how far its mean may be off, and has the
    largest variance that its figures allow.
    """
    counts, unknown = numbers["count"], np.full(len(arms), math.nan)
    divisors = np.maximum(counts, 1)
    with np.errstate(over="ignore", invalid="ignore"):
        if request.kind == "mean":
            means, rounding = numbers["mean"], roundings["mean"]
            sds, slack = numbers.get("sd", unknown), roundings.get("sd", 0.0)
            if "sd" in numbers and sounds_like("not sd", request.columns["sd"]):
                raise ValueError(
                    f"{option('sd')} needs standard deviations, and {show(request.columns['sd'])} "
                    "sounds like something else. If it holds standard errors, the results would "
                    "seem less noisy than they are, and toptwo could certify a wrong answer. Leave "
                    f"out {option('sd')}. If the column does hold standard deviations, rename it."
                )
            impossible, problem = sds < 0, "the standard deviation is negative"
            most = variance_of(sds + slack, counts)
            least = np.where(np.isnan(sds), 0, variance_of(np.maximum(sds - slack, 0), counts))
        else:
            sums, slack = numbers["sum"], roundings["sum"]
            if isinstance(family, Bernoulli | Poisson):  # whole numbers add up to a whole number
                slack = np.where(slack <= 0.5, 0, slack)
            means, rounding = sums / divisors, slack / divisors
            squares = numbers.get("sum_squares", unknown) / divisors
            margin = roundings.get("sum_squares", 0.0) / divisors + _FLOAT_ROUNDING * squares
            most = squares + margin - np.maximum(np.abs(means) - rounding, 0) ** 2
            least = np.nan_to_num(squares - margin - (np.abs(means) + rounding) ** 2).clip(0)
            impossible = (most < 0) | ((counts == 0) & (sums != 0))
            problem = "no results can have that count, sum and sum of squares"
            most = np.where(np.isnan(most), math.inf, most)
        if (bad := first_failure(~impossible)) is not None:
            raise ValueError(f"{place(bad)}: {problem}. Is it the right column?")
        low, high = family._mean_range()
        rounding = np.minimum(rounding, min(high - low, MAX_MAGNITUDE))
        found = Results(arms.astype(np.intp), means, counts, variance=most, rounding=rounding)
        check_possible(found, least, family, place)
    return found, least
