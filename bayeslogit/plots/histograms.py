"""Distributions of draws."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayeslogit.arrays import Floats
from bayeslogit.plots import canvas


@canvas.chart
def histograms(
    draws: Mapping[str, Floats],
    xlabel: str,
    ax: Axes | None,
    *,
    title: str = "",
    note: str = "",
    percent: bool = False,
    span: tuple[float, float] | None = None,
    marks: Mapping[str, float] | None = None,
    interval: tuple[float, float] | None = None,
) -> Axes:
    """One filled histogram, or the outlines of several. ``interval`` is darkened, and ``marks`` are lines."""
    ax, marks = canvas.axes(ax), marks or {}
    pooled = np.concatenate([np.ravel(values) for values in draws.values()])
    low, high = span or np.quantile(pooled, [0.0005, 0.9995], method="nearest")
    # Counts and rates lie on a lattice, and bins that ignored it would show false teeth.
    spacing = 0 if span else np.diff(np.unique(pooled.round(12))).min(initial=high - low)
    if spacing > (high - low) / 1000:
        step = spacing * np.ceil((high - low) / spacing / 40)
        edges = np.arange(low - spacing / 2, high + step, step)
    else:
        edges = np.histogram_bin_edges(pooled, 40 if len(draws) == 1 else 20, (low, high))
    entries: list[tuple[Any, str]] = []
    for index, ((label, values), colour) in enumerate(
        zip(draws.items(), canvas.colours(len(draws)), strict=True)
    ):
        shares = np.histogram(values, edges)[0] / np.size(values)
        if len(draws) > 1:
            dashes = canvas.DASHES[index % len(canvas.DASHES)]
            entries.append((ax.stairs(shares, edges, color=colour, linewidth=2, linestyle=dashes), label))
            continue
        middles = (edges[1:] + edges[:-1]) / 2
        inside = (
            np.ones(len(middles), bool)
            if interval is None
            else (interval[0] <= middles) & (middles <= interval[1])
        )
        ax.bar(
            middles,
            shares,
            np.diff(edges),
            color=np.where(inside, "#4f86b5", "#cfdeec"),
            edgecolor="white",
            linewidth=0.5,
        )
    entries += canvas.mark(ax, marks)
    (canvas.percent_axis if percent else canvas.number_axis)(ax.xaxis)
    if span:
        ax.set_xlim(span)
    ax.set(xlabel=xlabel, ylabel="More plausible →", yticks=[])
    canvas.caption(ax, title, note)
    if entries:
        canvas.legend(ax, entries)
    return ax
