"""Plots of experiments and studies. They need matplotlib, which the extra ``plot`` installs.

Each function draws on the Axes given, or on a new figure, and returns the Axes. Labels are drawn
as plain text.
"""

from ._plots.charts import allocation, distributions, evidence, intervals, sample_sizes

__all__ = ["allocation", "distributions", "evidence", "intervals", "sample_sizes"]
