"""Plots of experiments and simulations. They need matplotlib, which ``toptwo[plot]`` installs.

Each function draws on the Axes that you give it, or else on a new figure, and returns the Axes.
Labels are drawn as plain text, so a dollar sign does not start a formula.
"""

from ._plots.arms import differences, distributions, intervals, prices
from ._plots.history import allocation, evidence, periods
from ._plots.studies import errors, sample_sizes

__all__ = [
    "allocation",
    "differences",
    "distributions",
    "errors",
    "evidence",
    "intervals",
    "periods",
    "prices",
    "sample_sizes",
]
