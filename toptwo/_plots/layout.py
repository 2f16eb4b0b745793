"""What the charts share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from toptwo._data.labels import Label
from toptwo._report import charts
from toptwo._utils.validation import MAX_ARMS, check_integer

from .labels import drawable

ARMS_SHOWN = charts.ARMS_SHOWN
BEST, IN_PLAY, OUT = "#009E73", "#0072B2", "#999999"
PALETTE = [BEST, IN_PLAY, "#D55E00", "#E69F00", "#56B4E9", "#CC79A7", "#F0E442"]  # Okabe-Ito


def axes_for(ax: Axes | None, height: float = 4) -> Axes:
    """Return the Axes given, or new ones."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=(7, height), layout="constrained").add_subplot()


def height_of(n_rows: int) -> float:
    """Return the inches that a row for each arm takes."""
    return min(max(3.2, 1.2 + 0.2 * n_rows), 200)


def check_max_arms(max_arms: int) -> int:
    """Return the most arms to show."""
    return check_integer("max_arms", max_arms, 1, MAX_ARMS)


def label_rows(ax: Axes, labels: Sequence[Label], n_arms: int) -> None:
    """Name a row for each arm."""
    names, plain = drawable(labels)
    ax.set_yticks(range(len(labels)), names, **plain)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    if len(labels) < n_arms:
        ax.set_ylabel(f"{len(labels)} of {n_arms:,} arms")


def legend_below(ax: Axes) -> None:
    """Put the legend under the axis's label, where it covers no data."""
    below = ax.transAxes + ScaledTranslation(0, -0.5, ax.figure.dpi_scale_trans)
    ax.legend(
        fontsize="small", ncols=4, frameon=False, loc="upper center", bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
    )  # fmt: skip


def name_arms(ax: Axes, handles: Sequence[Any], labels: Sequence[object]) -> None:
    """Put a legend of arms beside the plot."""
    # Named afterwards, since matplotlib hides a label that starts with an underscore.
    legend = ax.legend(
        handles,
        ["arm"] * len(handles),
        fontsize="small",
        loc="center left",
        bbox_to_anchor=(1, 0.5),
    )
    names, plain = drawable(labels)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **plain)
