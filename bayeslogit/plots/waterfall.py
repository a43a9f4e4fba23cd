"""Steps that add up to a total."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayeslogit.plots import canvas


@canvas.chart
def waterfall(
    table: pd.DataFrame, ax: Axes | None, *, title: str, note: str, xlabel: str, marks: Mapping[str, float]
) -> Axes:
    """``table`` has ``label``, ``estimate``, ``.lower``, ``.upper``, ``text`` and ``kind``.

    A ``"step"`` or the ``"rest"`` starts where the last one ended, and a ``"total"`` starts from zero, as
    does the ``"start"`` that the steps go on from. ``marks`` are drawn beside the last row.
    """
    ax = canvas.axes(ax, 0.9)
    sizes, kinds = table["estimate"].to_numpy(), table["kind"].to_numpy()
    places = canvas.rows(ax, table["label"].tolist(), 0.38)
    is_step = kinds != "total"
    starts = np.where(is_step, np.cumsum(sizes * is_step) - sizes, 0)
    colours = {"start": "#cccccc", "step": canvas.PALE, "rest": "#f0b98d", "total": "#cccccc"}
    ax.barh(places, sizes, 0.62, starts, color=[colours[kind] for kind in kinds])
    ends, lower, upper = (starts + table[name].to_numpy() for name in ("estimate", ".lower", ".upper"))
    ax.vlines(ends[:-1], places[:-1] - 0.31, places[1:] + 0.31, color=canvas.GREY, linewidth=0.8)
    ax.hlines(places, lower, upper, color=canvas.INK, linewidth=1.8)
    ax.plot(ends, places, "o", color=canvas.INK, markersize=4)
    ax.axvline(0, color=canvas.GREY, linewidth=1)
    entries = [
        (ax.plot(value, places[-1] + 0.2, "D", color=canvas.ACCENT, markersize=6)[0], label)
        for label, value in marks.items()
    ]
    canvas.figures_beside(ax, places, table["text"])
    ax.use_sticky_edges = False
    ax.margins(x=0.04)
    ax.set_xlabel(xlabel)
    ax.grid(axis="x", color="#e6e6e6")
    canvas.caption(ax, title, note)
    if entries:
        canvas.legend(ax, entries)
    return ax
