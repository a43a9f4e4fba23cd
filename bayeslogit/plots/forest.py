"""Estimates with intervals, one row each."""

from collections.abc import Mapping
from typing import Any, Literal

import pandas as pd
from matplotlib.axes import Axes

from bayeslogit.plots import canvas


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
    most: int = 40,
) -> Axes:
    """``table`` has ``label``, ``estimate``, ``.lower``, ``.upper`` and maybe ``series``.

    A series without an interval is drawn hollow. Past ``most`` labels, those with the highest and lowest
    estimates are shown.
    """
    labels = list(table["label"].unique())
    if len(labels) > most:
        note = f"{note} Only the highest and lowest {most // 2} of {len(labels):,} are shown."
        ranked = table.drop_duplicates("label").sort_values("estimate")["label"].tolist()
        labels = [label for label in labels if label in ranked[: most // 2] + ranked[-most // 2 :]]
        table = table[table["label"].isin(labels)]
    table = table if "series" in table else table.assign(series="")
    series = list(table["series"].unique())
    ranged = list(table.loc[table[".lower"].notna(), "series"].unique())
    wraps = max(len(str(label)) for label in labels) > 36
    ax = canvas.axes(
        ax,
        2.4 + len(labels) * (0.38 if len(labels) < 20 or wraps else 0.19) * max(0.6 * len(ranged), 1),
        note,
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
        canvas.log_axis(ax)
    (canvas.percent_axis if scale == "percent" else canvas.number_axis)(ax.xaxis)
    canvas.name_ticks(ax.yaxis, labels, 36)
    ax.set(ylim=(len(labels) - 0.4, -0.6), xlabel=xlabel)
    ax.grid(axis="x", color="#e6e6e6")
    indent = max(min(max(len(str(label)) for label in labels), 36) - 8, 0) / 85
    canvas.caption(ax, title, note, indent)
    if entries:
        canvas.legend(ax, entries, indent=indent)
    return ax
