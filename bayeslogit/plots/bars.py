"""Counts and scores as bars."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayeslogit.plots import canvas


@canvas.chart
def count_bars(table: pd.DataFrame, ax: Axes | None, width: str, title: str, note: str = "") -> Axes:
    """``observed`` as bars, with ``predicted``, ``.lower`` and ``.upper`` on them, for each ``label``."""
    ax, places = canvas.axes(ax), np.arange(len(table))
    bars = ax.bar(places, table["observed"], 0.7, color=canvas.PALE)
    lines = ax.vlines(places, table[".lower"], table[".upper"], color=canvas.INK, linewidth=2)
    (points,) = ax.plot(places, table["predicted"], "o", color=canvas.INK)
    canvas.columns(ax, table["label"].tolist())
    canvas.number_axis(ax.yaxis)
    ax.set_ylabel("Count")
    canvas.caption(ax, title, note)
    canvas.legend(
        ax, [(bars, "Observed count"), (points, "Predicted median"), (lines, f"Predicted {width} interval")]
    )
    return ax


@canvas.chart
def ranked_bars(
    values: pd.Series, xlabel: str, ax: Axes | None, title: str = "", limit: float | None = None
) -> Axes:
    """Horizontal bars from the top down, with those past ``limit`` picked out."""
    ax = canvas.axes(ax, 0.9)
    places = canvas.rows(ax, values.index.tolist())
    past = np.zeros(len(values), bool) if limit is None else values.to_numpy() > limit
    ax.barh(places, values, 0.7, color=np.where(past, canvas.ACCENT, canvas.PALE))
    ax.plot(values, places, "o", color=canvas.INK, markersize=5, clip_on=False)
    ax.set_xlabel(xlabel)
    canvas.caption(ax, title)
    if limit is not None:
        canvas.legend(
            ax, [(ax.axvline(limit, color="black", linestyle="--", linewidth=1.2), "Fails beyond this line")]
        )
    return ax


@canvas.chart
def confusion(table: pd.DataFrame, ax: Axes | None, title: str, note: str) -> Axes:
    """A two-by-two table of counts."""
    ax = canvas.axes(ax, 3.0)
    counts = table.to_numpy(float)
    ax.imshow(counts, cmap="Blues", vmin=0, vmax=counts.max() * 1.1, aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if count > 0.6 * counts.max() else "black"
        ax.text(
            column,
            row,
            f"{count:,.0f}\n{count / counts.sum():.1%} of all",
            ha="center",
            va="center",
            fontsize=12,
            color=colour,
        )
    canvas.columns(ax, table.columns.tolist())
    ax.set_yticks([0, 1], [textwrap.fill(label, 16) for label in table.index])
    canvas.caption(ax, title, note)
    return ax
