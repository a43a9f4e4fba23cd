"""Ordered categories, stacked to 100%."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from bayeslogit.arrays import Floats
from bayeslogit.plots import canvas

# A share is written on its part of a bar only if it has room.
_ROOM = 0.05


def _fills(count: int) -> Floats:
    return mpl.colormaps["Blues"](np.linspace(0.14, 0.92, count))


def _ink(place: int, count: int) -> str:
    return "white" if place / (count - 1) > 0.55 else "black"


@canvas.chart
def stacked_bars(
    labels: Sequence[str],
    edges: Floats,
    faint: Sequence[bool],
    categories: Sequence[str],
    ax: Axes | None,
    *,
    title: str,
    note: str,
) -> Axes:
    """``edges`` is bars by thresholds by three: the share at or below each, and its interval."""
    ax = canvas.axes(ax, 0.9)
    y = canvas.rows(ax, labels, 0.55 if len(labels) < 12 else 0.34)
    starts = np.pad(edges[:, :, 0], [(0, 0), (1, 0)])
    shares, entries = np.diff(starts, append=1), []
    for place, (name, fill) in enumerate(zip(categories, _fills(len(categories)), strict=True)):
        bars = ax.barh(
            y, shares[:, place], 0.78, starts[:, place], color=fill, edgecolor="white", linewidth=0.8
        )
        entries.append((Patch(color=fill), name))
        for row, bar in enumerate(bars):
            bar.set_alpha(0.45 if faint[row] else 1)
            if (share := shares[row, place]) >= _ROOM:
                ink = "black" if faint[row] else _ink(place, len(categories))
                ax.text(
                    starts[row, place] + share / 2,
                    y[row] - 0.09,
                    f"{share:.0%}",
                    color=ink,
                    ha="center",
                    va="center",
                    fontsize=9,
                )
    # Neighbouring intervals can overlap, so they take turns at two heights.
    heights = y[:, None] + 0.22 + 0.09 * (np.arange(edges.shape[1]) % 2)
    ax.hlines(heights.ravel(), edges[:, :, 1].ravel(), edges[:, :, 2].ravel(), color="#e69f00", linewidth=1.8)
    canvas.percent_axis(ax.xaxis)
    ax.set(xlim=(0, 1), xlabel="Chance of each category")
    canvas.caption(ax, title, note)
    canvas.legend(ax, entries, across=True)
    return ax


@canvas.chart
def stacked_areas(
    x: Floats,
    edges: Floats,
    faint: Sequence[bool],
    categories: Sequence[str],
    ax: Axes | None,
    *,
    title: str,
    note: str,
    xlabel: str,
    log: bool,
) -> Axes:
    """The same along a number, with the lowest category at the bottom."""
    ax, entries = canvas.axes(ax), []
    bounds = np.pad(edges[:, :, 0].T, [(1, 1), (0, 0)], constant_values=[(0, 1), (0, 0)])
    for name, fill, low, high in zip(
        categories, _fills(len(categories)), bounds[:-1], bounds[1:], strict=True
    ):
        entries.append((ax.fill_between(x, low, high, color=fill, linewidth=0), name))
    for middle, lower, upper in edges.transpose(1, 2, 0):
        ax.plot(x, middle, color="white", linewidth=1.4)
        ax.plot(x, np.column_stack([lower, upper]), color="#e69f00", linewidth=1.1, linestyle=(0, (3, 2)))
    ax.fill_between(
        x,
        0,
        1,
        where=list(np.convolve(faint, [1, 1, 1], "same") > 0),
        color="white",
        alpha=0.5,
        linewidth=0,
        zorder=3,
    )
    ax.set(xlim=(x.min(), x.max()), ylim=(0, 1), ylabel="Chance of each category")
    if log:
        canvas.log_axis(ax)
    ax.set_xlabel(xlabel + " (each step multiplies)" * log)
    canvas.number_axis(ax.xaxis)
    canvas.percent_axis(ax.yaxis)
    canvas.caption(ax, title, note)
    canvas.legend(ax, entries, across=True)
    return ax
