"""A whole posterior above its interval, as ggdist's ``stat_halfeye`` draws it."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from scipy.stats import gaussian_kde

from bayeslogit.arrays import Floats, mean_and_interval
from bayeslogit.plots import canvas
from bayeslogit.words import level_name

_INNER = 0.66


@canvas.chart
def half_eye(
    draws: Floats,
    ax: Axes | None,
    *,
    width: float,
    figures: str,
    title: str,
    note: str,
    xlabel: str,
    marks: Mapping[str, float],
) -> Axes:
    """The density, the mean with its ``figures``, a thin line for the interval and a thick one for 66%."""
    ax = canvas.axes(ax, 3.0)
    if np.ptp(draws) > 1e-9:
        low, high = np.quantile(draws, [0.0005, 0.9995])
        grid = np.linspace(low, high, 200)
        density = gaussian_kde(draws)(grid)
        ax.fill_between(grid, 0, density / density.max(), color=canvas.PALE, linewidth=0)
    entries = []
    for share, thickness in [(width, 1.6), *[(_INNER, 5)] * (width > _INNER)]:
        middle, *ends = mean_and_interval(draws, share)
        (line,) = ax.plot(ends, [0, 0], color=canvas.INK, linewidth=thickness, solid_capstyle="butt")
        entries.append((line, f"{level_name(share)} interval"))
    ax.plot(middle, 0, "o", color=canvas.INK, markersize=10, markeredgecolor="white")
    ax.annotate(
        figures,
        (middle, 0),
        (0, -10),
        textcoords="offset points",
        ha="center",
        va="top",
        weight="bold",
        bbox={"facecolor": "white", "linewidth": 0, "pad": 1},
    )
    ax.set(xlabel=xlabel, ylabel="More plausible →", yticks=[], ylim=(-0.2, 1.05))
    entries += canvas.mark(ax, marks)
    canvas.number_axis(ax.xaxis)
    canvas.caption(ax, title, note)
    canvas.legend(ax, entries)
    return ax
