"""Writes numbers with as many digits as a reader needs."""

from __future__ import annotations

import math
import statistics
from typing import Any, NamedTuple, Self

import numpy as np

from toptwo._utils.validation import round_up

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


class Scale(NamedTuple):
    """How the figures of one kind are written."""

    decimals: int | None  # None means six significant digits instead
    factor: float = 1.0
    suffix: str = ""

    @classmethod
    def of(cls, values: Any, widths: Any, time_unit: str | None = None) -> Self:
        """Return a scale for these values, given the widths of their intervals.

        It has enough decimals to show three digits of the narrowest width. With no widths, it shows
        four digits of a typical value.
        """
        values, widths = (np.abs(np.ravel(each)) for each in (values, widths))
        values, widths = (each[np.isfinite(each) & (each > 0)] for each in (values, widths))
        factor, suffix, size = 1.0, "", statistics.median(values.tolist()) if len(values) else 1.0
        if time_unit is not None:
            seconds = size * SECONDS[time_unit]
            name = max(
                (n for n in SECONDS if SECONDS[n] <= seconds), key=SECONDS.__getitem__, default="ns"
            )
            factor, suffix = SECONDS[time_unit] / SECONDS[name], f" {name}"
        finest = factor * min(widths.min(initial=math.inf), size if len(widths) else size / 10)
        if not (1e-8 < finest < 1e12 and factor * size < 1e15):
            return cls(None, factor, suffix)
        return cls(max(0, 2 - math.floor(math.log10(finest))), factor, suffix)

    @classmethod
    def of_rates(cls, values: Any, widths: Any) -> Self:
        """Return the scale that `of` would choose, for rates, which are written in percent."""
        return cls(cls.of(100 * np.asarray(values), 100 * np.asarray(widths)).decimals, 100.0, "%")

    @property
    def of_gaps(self) -> Scale:
        """The scale for differences between such figures."""
        return self._replace(suffix=" points") if self.suffix == "%" else self

    def __call__(self, value: float) -> str:
        """Write a number. One that is not 0 is never written as 0, since its sign may matter."""
        if math.isnan(value):
            return "-"
        if math.isinf(value):
            return "no limit"
        if 0 < abs(value) < 1e-300:
            return "just above 0" if value > 0 else "just below 0"
        value = value * self.factor + 0.0
        if self.decimals is None or abs(value) >= 1e15:
            return f"{value:.6g}{self.suffix}"
        if value and not round(value, self.decimals):
            return f"{value:.2g}{self.suffix}"
        return f"{value:,.{self.decimals}f}{self.suffix}"

    def signed(self, value: float) -> str:
        """Write a change, with a plus sign if it is a rise."""
        return f"+{self(value)}" if 0 < value < math.inf else self(value)

    def at_most(self, value: float) -> str:
        """Write an upper bound, without rounding it down."""
        return "0" if value == 0 and self.decimals is None else self(self._rounded_up(value))

    def _rounded_up(self, value: float) -> float:
        if self.decimals is None or not 1e-300 < abs(value) < 1e15:
            return value
        unit = 10.0**-self.decimals / self.factor
        if abs(value) < unit / 2:  # so small a value is written with two significant digits
            unit = 10.0 ** (math.floor(math.log10(abs(value) * self.factor)) - 1) / self.factor
        return math.ceil(value / unit - 1e-9) * unit or value

    def span(self, low: float, high: float) -> str:
        """Write an interval, rounded outwards."""
        low, high = -self._rounded_up(-low), self._rounded_up(high)
        if math.isnan(low) or math.isnan(high):
            return "-"
        if math.isinf(low):
            return "no limits" if math.isinf(high) else f"at most {self(high)}"
        if math.isinf(high):
            return f"at least {self(low)}"
        unit = "" if self.suffix == "%" else self.suffix  # as in "1 to 2 ms", but "1% to 2%"
        return f"{self(low).removesuffix(unit)} to {self(high)}"


PERCENT = Scale(1, 100.0, "%")


def money(amount: float) -> str:
    """Write a price or a cost, which may be in any unit."""
    return f"{amount:,.0f}" if amount >= 1000 else f"{amount:.4g}"


def level(chance: float) -> str:
    """Write a confidence level. The chance of error is rounded up, to three digits."""
    return f"{100 - 100 * round_up(float(f'{1 - chance:.6g}'), 3) if chance < 1 else 100:.10g}%"


def confidence(delta: float) -> str:
    """Write 1 - 2 delta, which is the confidence level that a report states for its intervals."""
    return level(max(1 - 2 * delta, 0))


def chance(delta: float) -> str:
    """Write an error rate in percent, without rounding it down."""
    return f"{100 * round_up(float(f'{delta:.6g}'), 3):.10g}%"
