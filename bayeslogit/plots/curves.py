"""Probabilities along a predictor, and against what was observed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from bayeslogit.arrays import Floats
from bayeslogit.plots import canvas
from bayeslogit.plots.canvas import DASHES, GREY, MARKERS


@canvas.chart
def probability_chart(
    table: pd.DataFrame,
    ax: Axes | None,
    *,
    title: str,
    note: str,
    xlabel: str,
    ylabel: str,
    legend_title: str | None = None,
    ordered: bool = False,
    observed: pd.DataFrame | None = None,
    solid: Mapping[str, Floats],
    log: bool = False,
    from_the_top: bool = False,
) -> Axes:
    """Ribbons for a numeric ``x``, and points with bars otherwise.

    ``table`` has ``line``, ``x``, ``estimate``, ``.lower``, ``.upper``, ``faint`` and the ``place`` of x;
    ``observed`` has ``line``, ``x`` and ``rate``. ``solid`` has the starts and ends between which each line
    does not fade. ``from_the_top`` is for lines that fall from 100% over time.
    """
    ax = canvas.axes(ax)
    lines, numeric = list(table["line"].unique()), pd.api.types.is_numeric_dtype(table["x"])
    places = (
        {}
        if numeric
        else {label: index for index, label in enumerate(table.sort_values("place")["x"].unique())}
    )
    entries = []
    for index, (line, colour) in enumerate(zip(lines, canvas.colours(len(lines), ordered), strict=True)):
        rows, marker = table[table["line"] == line], MARKERS[index % len(MARKERS)]
        dodge = (index - (len(lines) - 1) / 2) * min(0.6 / len(lines), 0.16)
        if numeric:
            ax.fill_between(rows["x"], rows[".lower"], rows[".upper"], color=colour, alpha=0.16, linewidth=0)
            dashes = DASHES[(len(lines) - 1 - index if ordered else index) % len(DASHES)]
            (curve,) = ax.plot(rows["x"], rows["estimate"], color=colour, linestyle=dashes, linewidth=2.3)
            if rows["faint"].any():
                _fade(ax, curve, dashes, solid[line])
            handle = Line2D(
                [],
                [],
                color=colour,
                linestyle=dashes,
                linewidth=2.3,
                marker=marker if observed is not None else "",
                mfc="white",
            )
        else:
            x = rows["x"].map(places).to_numpy(float) + dodge
            faint = rows["faint"].to_numpy()
            ax.vlines(
                x,
                rows[".lower"],
                rows[".upper"],
                color=colour,
                linewidth=2,
                alpha=np.where(faint, canvas.FAINT, 1),
            )
            (handle,) = ax.plot(x, rows["estimate"], marker, color=colour, markersize=7, markevery=~faint)
            if faint.any():
                ax.scatter(
                    x[faint],
                    rows["estimate"][faint],
                    49,
                    colour if isinstance(colour, str) else [colour],
                    marker=marker,
                    alpha=canvas.FAINT,
                )
        entries.append((handle, str(line)))
        if observed is not None:
            seen = observed[observed["line"] == line]
            x = seen["x"].to_numpy(float) if numeric else seen["x"].map(places).to_numpy(float) + dodge + 0.05
            ax.scatter(
                x,
                seen["rate"],
                s=34,
                marker=marker,
                facecolor="white",
                edgecolor=colour,
                linewidth=1.4,
                zorder=3,
                clip_on=False,
            )
    shown = np.concatenate([table[".lower"], table[".upper"], [] if observed is None else observed["rate"]])
    ax.set_ylim(
        1 - 1.15 * (1 - shown.min()) if shown.min() > (0.3 if from_the_top else 0.85) else 0,
        1 if shown.max() > 0.7 else 1.12 * shown.max(),
    )
    canvas.percent_axis(ax.yaxis)
    ax.grid(axis="y", color="#e6e6e6")
    if numeric:
        ax.set_xlim(table["x"].min(), table["x"].max())
        if from_the_top:
            ax.xaxis.set_major_locator(
                MaxNLocator(7, steps=[1, 1.2, 2, 3, 6, 10], integer=table["x"].max() > 3)
            )
        if log:
            canvas.log_axis(ax)
            xlabel += " (each step multiplies)"
        canvas.number_axis(ax.xaxis)
    else:
        canvas.columns(ax, list(places))
        ax.set_xlim(-0.5, len(places) - 0.5)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    canvas.caption(ax, title, note)
    if len(lines) > 1:
        canvas.legend(ax, entries, legend_title)
    return ax


def _fade(ax: Axes, line: Line2D, dashes: Any, stretches: Floats) -> None:
    """Make a line faint, and redraw it in full within the stretches. Clipping keeps the dashes in step."""
    line.set_alpha(canvas.FAINT)
    if not len(stretches):
        return
    corners = [[(start, 0), (end, 0), (end, 1), (start, 1)] for start, end in stretches]
    full = PathPatch(
        line.get_path(),
        fill=False,
        color=line.get_color(),
        linestyle=dashes,
        linewidth=line.get_linewidth(),
        zorder=line.get_zorder(),
    )
    ax.add_patch(full)
    full.set_clip_path(Path.make_compound_path_from_polys(np.array(corners)), ax.get_xaxis_transform())


def mark_crossings(ax: Axes, probability: float, crossings: Floats) -> Axes:
    """Show on a probability chart where a threshold is passed: rows of the middle, and then the two ends.

    Intervals that would overlap step down from the threshold, each on a thread to its crossing.
    """
    ax.axhline(probability, color=GREY, linestyle=":", linewidth=1.2)
    (bottom, top), (left, right) = ax.get_ylim(), ax.get_xlim()
    bottom, top = ax.set_ylim(min(bottom, max(probability - 0.02, 0)), max(top, min(probability * 1.08, 1)))
    step = (top - bottom) * 0.035 * (-1 if probability > (top + bottom) / 2 else 1)
    reached: list[float] = []
    for middle, low, high in sorted(crossings[np.isfinite(crossings[:, 0])].tolist()):
        low, high = np.clip([np.fmax(low, left), np.fmin(high, right)], left, right)
        tier = next((at for at, end in enumerate(reached) if end < low - 0.02 * (right - left)), len(reached))
        reached[tier : tier + 1] = [high]
        height = probability + tier * step
        ax.vlines(middle, probability, height, color=canvas.ACCENT, linewidth=0.8, zorder=4)
        ax.hlines(height, low, high, color=canvas.ACCENT, linewidth=3, zorder=4)
        ax.plot(middle, height, "o", color=canvas.ACCENT, markersize=7, markeredgecolor="white", zorder=5)
    return ax


@canvas.chart
def reliability(table: pd.DataFrame, ax: Axes | None, title: str, note: str, as_errors: bool = False) -> Axes:
    """Observed against predicted rates, or their difference, with the band that chance allows."""
    ax = canvas.axes(ax)
    x = table["predicted"].to_numpy()
    base = x if as_errors else 0
    lower, upper = table[".lower"] - base, table[".upper"] - base
    band = (
        ax.fill_between(x, lower, upper, color=canvas.PALE, linewidth=0)
        if len(x) > 1
        else ax.vlines(x, lower, upper, color=canvas.PALE, linewidth=12)
    )
    top = min(1.08 * table[["predicted", "observed", ".upper"]].max().max(), 1)
    (ideal,) = ax.plot([0, top], [0, 0 if as_errors else top], color=GREY, linestyle="--", linewidth=1.2)
    (seen,) = ax.plot(x, table["observed"] - base, "o", color=canvas.INK, clip_on=False)
    ax.set(
        xlim=(0, top),
        xlabel="Predicted chance",
        ylabel="Observed minus predicted rate" if as_errors else "Observed rate",
    )
    if not as_errors:
        ax.set_ylim(0, top)
    canvas.percent_axis(ax.xaxis)
    canvas.percent_axis(ax.yaxis)
    canvas.caption(ax, title, note)
    canvas.legend(ax, [(seen, "Observed"), (ideal, "Perfect agreement"), (band, "Range left by chance")])
    return ax


@canvas.chart
def gains_chart(table: pd.DataFrame, ax: Axes | None, title: str, note: str, xlabel: str) -> Axes:
    """``estimate`` and its interval along ``share``, from the origin, with the first step labelled."""
    ax = canvas.axes(ax)
    x, middle, lower, upper = (
        np.append(0, table[name]) for name in ("share", "estimate", ".lower", ".upper")
    )
    ax.fill_between(x, lower, upper, color=canvas.PALE, linewidth=0)
    (model,) = ax.plot(x, middle, "o-", color=canvas.INK, linewidth=2.3, markersize=4, clip_on=False)
    (chance,) = ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1.2)
    ax.annotate(
        f"{middle[1]:.0%}", (x[1], upper[1]), (-4, 4), textcoords="offset points", ha="right", weight="bold"
    )
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel=xlabel, ylabel="Share of cases caught")
    canvas.percent_axis(ax.xaxis)
    canvas.percent_axis(ax.yaxis)
    ax.grid(color="#e6e6e6")
    canvas.caption(ax, title, note)
    canvas.legend(ax, [(model, "By the model"), (chance, "At random")])
    return ax


@canvas.chart
def by_row(
    values: pd.Series, ax: Axes | None, *, title: str, note: str, ylabel: str, limit: float | None = None
) -> Axes:
    """One point for each row of the data."""
    ax = canvas.axes(ax)
    ax.plot(values.index, values, ".", color=canvas.INK, alpha=0.6, rasterized=True)
    if limit is not None:
        ax.axhline(limit, color=canvas.ACCENT, linestyle="--")
    ax.set(xlabel="Row", ylabel=ylabel)
    canvas.caption(ax, title, note)
    return ax
