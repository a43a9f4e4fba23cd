"""Estimates with intervals, one row each."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from bayeslogit.plots import canvas

_MOST_ROWS = 40


@canvas.chart
def forest(
    table: pd.DataFrame,
    ax: Axes | None,
    *,
    title: str,
    note: str,
    xlabel: str,
    scale: Literal["number", "percent", "log"] = "number",
    marks: Mapping[str, float] | None = None,
) -> Axes:
    """``table`` has ``label``, ``estimate``, ``.lower``, ``.upper`` and maybe ``series``.

    A series without an interval is drawn hollow. Of a long table, only both ends are shown.
    """
    labels = list(table["label"].unique())
    if len(labels) > _MOST_ROWS:
        note = f"{note} Only the first and last {_MOST_ROWS // 2} of {len(labels):,} are shown."
        labels = labels[: _MOST_ROWS // 2] + labels[-_MOST_ROWS // 2 :]
        table = table[table["label"].isin(labels)]
    table = table if "series" in table else table.assign(series="")
    series = list(table["series"].unique())
    ranged = list(table.loc[table[".lower"].notna(), "series"].unique())
    wraps = max(len(str(label)) for label in labels) > 36
    ax = canvas.axes(
        ax, 2.4 + len(labels) * (0.38 if len(labels) < 20 or wraps else 0.19) * max(0.6 * len(ranged), 1)
    )
    entries: list[tuple[Any, str]] = []
    for index, (name, colour) in enumerate(zip(series, canvas.colours(len(series)), strict=True)):
        rows = table[table["series"] == name]
        y = rows["label"].map({label: place for place, label in enumerate(labels)}).to_numpy(float)
        if name in ranged:
            y = y + (ranged.index(name) - (len(ranged) - 1) / 2) * 0.55 / len(ranged)
            ax.hlines(y, rows[".lower"], rows[".upper"], color=colour, linewidth=2)
        face = colour if name in ranged else "none"
        (points,) = ax.plot(
            rows["estimate"],
            y,
            canvas.MARKERS[index % len(canvas.MARKERS)],
            color=colour,
            mfc=face,
            markersize=6,
        )
        if len(series) > 1:
            entries.append((points, name))
    for index, (label, value) in enumerate((marks or {}).items()):
        line = ax.axvline(
            value,
            color=(canvas.GREY, canvas.ACCENT)[index % 2],
            linestyle=("--", ":")[index % 2],
            linewidth=1.3,
            zorder=1,
        )
        entries.append((line, label))
    if scale == "log":
        ax.set_xscale("log")
        decades = np.ptp(np.log10(ax.get_xlim()))
        steps = (1,) if decades > 3 else (1, 2, 5) if decades > 0.9 else (1, 1.25, 1.5, 2, 3, 4, 5, 6.5, 8)
        ax.xaxis.set_major_locator(LogLocator(subs=steps))
        ax.xaxis.set_minor_formatter(NullFormatter())
    (canvas.percent_axis if scale == "percent" else canvas.number_axis)(ax.xaxis)
    canvas.name_ticks(ax.yaxis, labels, 36)
    ax.set(ylim=(len(labels) - 0.4, -0.6), xlabel=xlabel)
    ax.grid(axis="x", color="#e6e6e6")
    indent = max(min(max(len(str(label)) for label in labels), 36) - 8, 0) / 85
    canvas.caption(ax, title, note, indent)
    if entries:
        canvas.legend(ax, entries, indent=indent)
    return ax
